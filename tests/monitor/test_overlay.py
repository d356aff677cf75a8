from contextlib import closing

import av
import numpy as np
import pytest

import streamscene as ss
from streamscene.monitor.draw.colours import ALERT, flow_colour, track_colour
from streamscene.monitor.draw.depth_order import stacks
from streamscene.monitor.draw.streamlines import streamlines
from streamscene.monitor.overlay import ALERT_S, Overlay
from streamscene.monitor.render import Renderer

SIZE = (768, 576)


def message(kind, time=0.0, **data):
    return {"kind": kind, "time": time, "data": data}


def tracks(boxes, time=0.0):
    return message("tracks", time, id=list(boxes), box=list(boxes.values()), label=[None] * len(boxes))


def eastward(id=1, **changes):
    cells = list(range(15 * 32, 18 * 32))
    flow = {"id": id, "name": None, "forbidden": False, "share": 1, "count": 5, "source": "tracks"}
    flow |= {"cells": cells, "velocity": [[50, 0]] * 96, "weight": [1] * 96, "path": [[0, 396], [768, 396]]}
    return flow | changes


def field(*flows):
    return message("flow.field", size=SIZE, grid=[32, 24], flows=list(flows))


def drawn(*messages):
    overlay, picture = Overlay(), np.zeros((576, 768, 3), np.uint8)
    overlay.take(messages)
    overlay.draw(picture, ss.Moment(0, 0, *SIZE))
    return picture


def share(pixels, colour):
    return (np.abs(pixels.astype(int) - colour).max(axis=-1) < 30).mean()


def test_nothing_is_drawn_where_nothing_is_known():
    assert not drawn(tracks({}), message("order", pairs=[]), field()).any()


@pytest.mark.parametrize(("front", "back"), [(1, 2), (2, 1)])
def test_the_box_behind_is_dashed_where_the_front_one_covers_it(front, back):
    boxes = {1: [100, 100, 300, 300], 2: [200, 200, 400, 400]}
    picture = drawn(tracks(boxes), message("order", pairs=[[front, back, 0.9]]))
    inner_edges = {1: picture[210:290, 298:300], 2: picture[210:290, 200:202]}
    assert share(inner_edges[front], track_colour(front)) == 1
    assert 0.1 < share(inner_edges[back], track_colour(back)) < 0.6


def test_stacks_run_from_front_to_back_group_by_group():
    assert stacks([(5, 3, 1), (7, 5, 1), (9, 8, 1), (7, 3, 1)]) == [[7, 5, 3], [9, 8]]
    assert stacks([(1, 2, 1), (2, 3, 1), (3, 1, 1)]) == []


def test_a_trail_and_a_forecast_take_the_colour_of_the_flow():
    steps = [tracks({1: [100 * t, 280, 100 * t + 20, 300.5]}, t) for t in range(6)]
    picture = drawn(*steps, message("flow.tracks", id=[1], flow=[3], forecast=[[700, 300.5]]))
    assert not picture[:, :200].any()
    assert share(picture[300, 420:490], flow_colour(3)) == 1
    assert 0.2 < share(picture[300, 530:690], flow_colour(3)) < 0.9


def test_an_alert_outlasts_its_track_for_a_while():
    alert = [tracks({4: [100, 300, 200, 400]}), message("flow.anomaly", track=4, reason="wrong_way")]
    assert share(drawn(*alert)[320:380, 100:103], ALERT) == 1
    assert share(drawn(*alert, tracks({}, 1))[:40], ALERT) > 0.05
    assert not drawn(*alert, tracks({}, ALERT_S + 1)).any()


def test_a_flow_is_drawn_in_its_own_colour_over_its_domain_only():
    picture = drawn(field(eastward(5)))
    np.testing.assert_allclose(picture[395, 100], np.multiply(flow_colour(5), 0.55), atol=25)
    assert picture[362:385].any() and not picture[50:340].any() and not picture[450:].any()


def test_streamlines_follow_a_whirl_on_cells_that_are_not_square():
    rows, columns = np.divmod(np.arange(400), 20)
    x, y = (columns + 0.5) * 30 - 300, (rows + 0.5) * 15 - 150
    whirl = {"cells": list(range(400)), "velocity": np.column_stack((-y, x)), "weight": [1] * 400}
    lines = [line - (300, 150) for line in streamlines(whirl, (20, 20), (600, 300))]
    assert len(lines) > 30
    for line in lines:
        (x, y), (dx, dy) = line[:-1].T, np.diff(line, axis=0).T
        turning = (x * dy - y * dx) / np.hypot(x, y) / np.hypot(dx, dy)
        assert (turning[np.hypot(x, y) > 30] > 0.95).all()


@pytest.mark.parametrize(
    "odd",
    [
        field(eastward(name="Königstraße\n\0" * 500, forbidden=True)),
        field(
            eastward(path=[], velocity=[[0, 0]] * 96), eastward(2, path=[[5, 5]], source="pixels", count=0)
        ),
        field(eastward(cells=[], velocity=[], weight=[], path=[[5, 5], [5, 5]])),
        field(*map(eastward, range(1, 60))),
        tracks({1: [-1e12, -1e12, 1e12, 1e12], 2: [5, 5, 5, 5], 10**15: [900, 900, 950, 950]}),
    ],
)
def test_odd_messages_are_drawn_without_covering_the_picture(odd):
    assert 0 < drawn(odd, message("order", pairs=[[2, 1, 0.5], [77, 1, 1]])).any(axis=2).mean() < 0.3


@pytest.mark.parametrize("pixels", [True, False])
def test_a_run_is_rendered_large_enough_to_read_with_or_without_pixels(tmp_path, pixels):
    scene = ss.Junction(size=(256, 192), fps=2, duration_s=3, gives=[ss.Tracks] + [ss.Frame] * pixels)
    pipeline = ss.Pipeline(scene, stages=[])
    with closing(Renderer(tmp_path / "out.mp4")) as renderer:
        for sample in scene.read():
            messages = pipeline.step(sample)
            renderer.write(sample.moment, pipeline.value(ss.Frame), messages)
    with av.open(tmp_path / "out.mp4") as video:
        frames = [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0)]
    assert [frame.shape for frame in frames] == [(576, 768, 3)] * 6
    assert (frames[0].mean() > 80) == pixels
    left, top, _, _ = (3 * pipeline.value(ss.Tracks).boxes[0]).astype(int)
    assert share(frames[-1][top - 15 : top - 2, left + 2 : left + 14], track_colour(1)) > 0.3
