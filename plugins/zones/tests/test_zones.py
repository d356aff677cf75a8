import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from streamscene_zones.stage import Zones

import streamscene as ss
from streamscene import testing

# In a picture of 640x480. The gate runs upwards at x = 320, so its right is the east.
GATE = {"gate": {"points": [[0.5, 0.75], [0.5, 0.25]], "directions": ["east", "west"]}}
# From x = 160 to 480, and from y = 120 to 360.
YARD = {"yard": {"points": [[0.25, 0.25], [0.75, 0.25], [0.75, 0.75], [0.25, 0.75]], "loiter_s": 5}}


def walk(*corners, steps=10):
    legs = [np.linspace(a, b, steps, endpoint=False) for a, b in pairwise(corners)]
    return [*map(tuple, np.concatenate(legs).tolist()), corners[-1]]


def wobble(x, y, frames=200, seed=0):
    return list(map(tuple, np.random.default_rng(seed).uniform((x - 5, y - 5), (x + 5, y + 5), (frames, 2))))


def run(*paths, labels=None, size=(640, 480), **settings):
    source = testing.Paths(dict(enumerate(paths, 1)), size=size, labels=labels or {})
    return testing.run(Zones, source, **settings)


def directions(*paths, lines=GATE, **settings):
    return [each["direction"] for each in run(*paths, lines=lines, **settings).events("zone.crossed")]


def story(result):
    return [each["kind"].removeprefix("zone.") for each in result.messages if "seq" in each]


class Script(ss.Source):
    """Items as they are, and for a tuple a frame of track 1: (x, y, measured, width, height)."""

    name, gives = "test", frozenset({ss.Tracks})

    def __init__(self, items):
        self.items = items

    def read(self):
        for frame, item in enumerate(self.items):
            if isinstance(item, ss.Link):
                yield item
                continue
            if item is None:  # Time passes.
                continue
            x, y, measured, *size = (*item, *(True, 640, 480)[len(item) - 2 :])
            box, ids = np.array([[x - 10, y - 40, x + 10, y]], float), np.array([1])
            tracks = ss.Tracks(ids, box, np.zeros((1, 2)), [None], np.array([measured]), ids[:0])
            yield ss.Sample(ss.Moment(frame, frame / 10, *size), (tracks,))


def started(items, saved=None, since=()):
    pipeline = ss.Pipeline(Script(items), stages=[Zones], settings={"zones.lines": GATE, "zones.areas": YARD})
    pipeline.start()
    return pipeline, pipeline.restore(saved or {}, since)


def play(pipeline):
    return [message for item in pipeline.source.read() for message in pipeline.step(item)]


def counts(messages):
    return [each["data"] for each in messages if each["kind"] == "zone.counts"][-1]


def test_each_crossing_counts_with_its_direction():
    result = run(walk((200, 240), (440, 240), (200, 240), (440, 240)), lines=GATE)
    said = [(each["direction"], each["count"]) for each in result.events("zone.crossed")]
    assert said == [("east", 1), ("west", 1), ("east", 2)]
    assert result.states("zone.counts")[-1]["lines"]["gate"]["counts"] == {"east": 2, "west": 1}


def test_passing_the_end_of_a_line_is_no_crossing():
    assert directions(walk((200, 400), (440, 400), (440, 240))) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_box_that_wobbles_on_a_line_counts_once_or_not_at_all_if_it_turns_back(seed):
    there = [(200, 240), *wobble(320, 240, seed=seed)]
    assert directions([*there, (440, 240)]) == ["east"]
    assert directions([*there, (200, 240)]) == []
    assert directions(wobble(320, 240, seed=seed)) == []


def test_a_wobble_around_the_tip_of_a_line_is_no_crossing():
    assert directions([(200, 358), *[(318, 358), (322, 358), (322, 362), (318, 362)] * 3, (200, 358)]) == []


def test_a_bent_line_is_crossed_once_at_its_corner():
    bent = {"bent": {"points": [[0.25, 0.25], [0.5, 0.5], [0.25, 0.75]]}}
    assert directions(walk((440, 240), (200, 240), (440, 240)), lines=bent) == ["forward", "backward"]


def test_a_track_that_ends_or_starts_just_past_a_line_has_crossed_it():
    assert directions(walk((200, 240), (323, 240)), [None] * 20 + walk((323, 240), (200, 240))) == [
        "east",
        "west",
    ]


def test_a_track_that_crosses_while_missing_counts_when_it_is_back():
    assert directions([(200, 240), *[None] * 30, (440, 240)]) == ["east"]


def test_a_coasting_guess_crosses_nothing():
    guesses = [(x, 240, False) for x in range(300, 600, 20)]
    result = testing.run(Zones, Script([(280, 240), *guesses, (285, 240)]), lines=GATE, areas=YARD)
    assert story(result) == ["entered", "left"]


def test_labels_choose_what_counts():
    path, cars = walk((200, 240), (440, 240)), {"gate": GATE["gate"] | {"labels": ["Car"]}}
    crossed = run(path, path, path, labels={1: "person", 2: "car"}, lines=cars).events("zone.crossed")
    assert [each["track"] for each in crossed] == [2]


@pytest.mark.parametrize("seed", range(5))
def test_a_box_that_wobbles_on_a_border_makes_one_stay(seed):
    edge = wobble(160, 240, 15, seed)
    assert story(run([(50, 240), *edge, (300, 240), *edge, (50, 240)], areas=YARD)) == ["entered", "left"]


def test_someone_who_stands_just_inside_is_inside():
    assert story(run([(162, 240)] * 15, areas=YARD)) == ["entered", "left"]


def test_an_area_narrower_than_the_margin_is_entered():
    strip = {"strip": {"points": [[300, 0], [308, 0], [308, 480], [300, 480]]}}
    result = run(walk((200, 240), (400, 240), steps=50), areas=strip, drawn_on=[640, 480])
    assert story(result) == ["entered", "left"]


def test_an_area_drawn_nearly_to_the_edge_holds_boxes_that_the_edge_cuts():
    porch = {"porch": {"points": [[0.2, 0.7], [0.8, 0.7], [0.8, 0.995], [0.2, 0.995]]}}
    assert story(run([(320, 480)] * 15, areas=porch)) == ["entered", "left"]


def test_loitering_is_said_once_a_stay_and_goes_on_through_a_gap():
    stay = [(300, 240)] * 20 + [None] * 20 + [(300, 240)] * 100
    result = run([*stay, (50, 240), *[(300, 240)] * 30], areas=YARD)
    assert story(result) == ["entered", "loitering", "left", "entered", "left"]
    assert result.events("zone.loitering")[0]["duration_s"] == pytest.approx(5, abs=0.11)


def test_a_track_that_ends_inside_leaves():
    result = run([(300, 240)] * 11, [(350, 240)] * 30, areas=YARD)
    first = result.events("zone.left")[0]
    assert (first["track"], first["reason"], first["duration_s"], first["occupancy"]) == (1, "ended", 1, 1)
    assert result.states("zone.counts")[-1]["areas"]["yard"]["occupancy"] == 0


def test_a_lost_camera_empties_the_areas_and_joins_no_path():
    items = [(200, 240), ss.Link(False, ""), *[None] * 100, (440, 240)]
    result = testing.run(Zones, Script(items), lines=GATE, areas=YARD)
    assert [each["reason"] for each in result.events("zone.left")] == ["interrupted", "closed"]
    assert not result.events("zone.crossed")


def test_a_line_crossed_during_a_short_reconnect_counts():
    result = testing.run(Zones, Script([(200, 240), ss.Link(False, ""), (440, 240)]), lines=GATE, areas=YARD)
    assert [each["reason"] for each in result.events("zone.left")] == ["closed"]
    assert len(result.events("zone.crossed")) == 1


def test_nothing_counts_while_the_camera_looks_away():
    class Away(Script):
        def read(self):
            for sample in super().read():
                sample.values[0].doubt = ("moved",)
                yield sample

    assert story(testing.run(Zones, Away(walk((200, 240), (440, 240))), lines=GATE, areas=YARD)) == []


def test_shapes_stay_in_place_when_the_resolution_changes():
    items = [(300, 240), (340, 240), (300, 480, True, 1280, 960), (660, 480, True, 1280, 960)]
    gate = {"gate": {"points": [[960, 810], [960, 270]]}}
    result = testing.run(Zones, Script(items), lines=gate, drawn_on=[1920, 1080])
    assert [each["position"] for each in result.events("zone.crossed")] == [[340, 240], [660, 480]]


def test_counts_go_on_after_a_restart(tmp_path):
    source, settings = Script(walk((100, 240), (440, 240))), {"zones.lines": GATE, "zones.areas": YARD}
    for _ in range(3):
        last = counts(ss.run(source, stages=[Zones], settings=settings, state=tmp_path))
    assert (last["lines"]["gate"]["counts"]["east"], last["areas"]["yard"]["entered"]) == (3, 3)


@pytest.mark.parametrize("checkpointed", [True, False])
def test_after_a_crash_the_journal_brings_the_counts_up_to_date(checkpointed):
    lap = walk((100, 240), (440, 240), (100, 240))
    crashed, _ = started(lap)
    play(crashed)
    saved = crashed.save()
    crashed.source.items = lap + walk((100, 240), (440, 240))
    since = [each for each in play(crashed) if "seq" in each]

    restarted, said = started([(50, 50)], saved if checkpointed else None, since)
    assert [(each["kind"], each["data"]["reason"]) for each in said] == [("zone.left", "restart")]
    last = counts(play(restarted))
    assert last["lines"]["gate"]["counts"] == {"east": 3, "west": 2}
    assert (last["areas"]["yard"]["entered"], last["areas"]["yard"]["occupancy"]) == (3, 0)


def test_a_reset_clears_one_count_and_survives_a_crash():
    pipeline, _ = started(walk((100, 240), (440, 240)))
    play(pipeline)
    saved = pipeline.save()
    with pytest.raises(ss.StreamsceneError, match="no line or area named 'door'"):
        pipeline.handle("zones", "reset", name="door")
    restarted, _ = started([(50, 50)], saved, pipeline.handle("zones", "reset", name="gate"))
    last = counts(play(restarted))
    assert (last["lines"]["gate"]["counts"]["east"], last["areas"]["yard"]["entered"]) == (0, 1)


def test_the_command_resets_the_counts_of_a_camera_at_rest(tmp_path):
    source, settings = Script(walk((100, 240), (440, 240))), {"zones.lines": GATE, "zones.areas": YARD}
    list(ss.run(source, stages=["zones"], settings=settings, state=tmp_path))
    command = [sys.executable, "-m", "streamscene", "reset-zones", "test", "gate", "--state", tmp_path]
    subprocess.run(command, check=True)
    last = counts(ss.run(source, stages=["zones"], settings=settings, state=tmp_path))
    assert (last["lines"]["gate"]["counts"]["east"], last["areas"]["yard"]["entered"]) == (1, 2)


def test_the_overlay_shows_the_counts_and_which_way_is_which():
    shapes = run(walk((200, 240), (440, 240)), lines=GATE, areas=YARD).states("overlay.zones")[-1]["shapes"]
    points = {shape["text"]: shape["points"] for shape in shapes}
    assert points.keys() == {"yard 0", "gate", "east 1", "west 0"}
    assert points["west 0"][1][0] < 320 < points["east 1"][1][0]


@pytest.mark.parametrize(
    ("table", "points", "said"),
    [
        ("lines", [[10, 10], [200, 10]], "drawn_on"),
        ("lines", [[0.5, 0.5], [0.5, 0.5]], "two different points"),
        ("lines", [[0, 1], [1, 1]], "picture's edge"),
        ("areas", [], "three corners"),
        ("areas", [[0.1, 0.1], [0.2, 0.2], [0.3, 0.3]], "three corners"),
        ("areas", [[0, 0], [1, 1], [1, 0], [0, 1]], "crosses itself"),
    ],
)
def test_a_shape_that_cannot_count_is_refused(table, points, said):
    with pytest.raises(ss.StreamsceneError, match=rf"{table}\.bad .*{said}"):
        run([(0, 0)], **{table: {"bad": {"points": points}}})
