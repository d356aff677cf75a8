import numpy as np
import pytest
from streamscene_zones.stage import Zones

import streamscene as ss
from streamscene import testing

NONE = ss.Regions()


def street(kerb=32, road=1):
    """In a picture of 640x480: a road on the left with an island, 3, and a lawn, 2, from x = 10 * kerb."""
    labels = np.full((48, 64), road, np.int32)
    labels[:, kerb:] = 2
    labels[16:32, 10:20] = 3
    return ss.Regions(labels)


def run(area, charts, path=((30, 240),) * 30, **options):
    """`charts` says what the regions are from each frame on."""

    class Giver(ss.Stage):
        def process(self, moment: ss.Moment) -> ss.Regions | None:
            return charts[max(frame for frame in charts if frame <= moment.frame)]

    return testing.run(Zones, testing.Paths({1: path}), before=[Giver], areas={"here": area}, **options)


def story(result):
    return [each["kind"].removeprefix("zone.") for each in result.messages if "seq" in each]


ACROSS = [(x, 240) for x in range(20, 620, 10)]


@pytest.mark.parametrize("area", [{"regions": [1]}, {"regions_at": [[0.05, 0.1]]}])
def test_a_region_is_an_area_without_its_holes(area):
    result = run(area, {0: street()}, ACROSS)
    assert story(result) == ["placed", "entered", "left", "entered", "left"]
    assert [each["position"][0] // 50 for each in result.events("zone.left")] == [2, 6]
    state = result.states("zone.counts")[-1]["areas"]["here"]
    assert (state["regions"], len(state["points"]), len(state["other_rings"])) == ([1], 4, 1)


def test_several_regions_are_one_area():
    result = run({"regions": [1], "regions_at": [[150, 240]]}, {0: street()}, ACROSS, drawn_on=[640, 480])
    assert story(result) == ["placed", "entered", "left"]
    assert result.events("zone.placed")[0].items() >= {"regions": [1, 3], "share": 0.5}.items()


def test_an_area_waits_quietly_for_the_first_regions():
    result = run({"regions": [1]}, {0: NONE, 5: street()})
    assert story(result) == ["placed", "entered", "left"]
    assert result.states("zone.counts")[0]["areas"]["here"]["points"] == []


def test_a_new_outline_is_announced_and_a_stay_goes_on_in_it():
    result = run({"regions": [1]}, {0: street(), 10: street(), 15: None, 20: street(kerb=36)})
    assert story(result) == ["placed", "entered", "placed", "left"]
    assert result.events("zone.left")[0]["reason"] == "ended"


def test_a_track_that_a_new_outline_leaves_outside_has_left():
    result = run({"regions": [1]}, {0: street(), 10: street(kerb=24)}, [(290, 240)] * 30)
    assert [each["reason"] for each in result.events("zone.left")] == ["left"]


@pytest.mark.parametrize(("after", "reason"), [(NONE, "has no regions"), (street(road=8), "no region 1")])
def test_an_area_whose_region_is_gone_says_so_and_counts_nothing(after, reason):
    result = run({"regions": [1]}, {0: street(), 10: after})
    assert story(result) == ["placed", "entered", "lost", "left"]
    assert reason in result.events("zone.lost")[0]["reason"]
    assert result.events("zone.left")[0]["reason"] == "interrupted"


def test_a_number_that_never_was_is_reported():
    assert run({"regions": [1, 7]}, {0: street()}).events("zone.lost") == [
        {"area": "here", "reason": "there is no region 7"}
    ]


def test_a_restart_announces_only_a_change():
    saved = run({"regions": [1]}, {0: street()}).saved
    assert "placed" not in story(run({"regions": [1]}, {0: street()}, saved=saved))
    assert "placed" in story(run({"regions": [1]}, {0: street(kerb=36)}, saved=saved))


@pytest.mark.parametrize(
    ("area", "said"),
    [
        ({"regions": [1]}, "areas.here is made of regions, and no stage gives them"),
        ({"regions": [1], "points": [[0, 0], [1, 0], [1, 1]]}, "both points and regions"),
        ({"regions_at": [[300, 200]]}, "leaves the picture"),
        ({}, "or else regions"),
    ],
)
def test_an_area_that_cannot_be_placed_is_refused_at_the_start(area, said):
    with pytest.raises(ss.StreamsceneError, match=said):
        testing.run(Zones, testing.Paths({}), areas={"here": area})


def test_a_ragged_outline_counts_like_a_plain_one():
    y, x = np.indices((240, 320))
    disc = ss.Regions((np.hypot(x - 160, y - 120) < 80 + 5 * np.sin(y / 3)).astype(np.int32))
    result = run({"regions": [1]}, {0: disc}, ACROSS)
    (entered,), (left,) = result.events("zone.entered"), result.events("zone.left")
    assert 150 <= entered["position"][0] <= 180 and 480 <= left["position"][0] <= 510
