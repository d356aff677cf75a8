import numpy as np
import pytest

import streamscene as ss
from streamscene import testing
from streamscene.monitor.overlay import Overlay

PATHS = testing.Paths({}, size=(200, 100))


def drawn(*calls):
    """The picture, at twice the source's size, after a stage has drawn each list of shapes in turn."""

    class Artist(ss.Stage):
        def start(self):
            for shapes in calls:
                self.draw(*shapes)

        def process(self, tracks: ss.Tracks) -> None: ...

    overlay, picture = Overlay(), np.zeros((200, 400, 3), np.uint8)
    overlay.take(testing.run(Artist, PATHS).messages)
    overlay.draw(picture, ss.Moment(0, 0, 200, 100))
    return picture


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("point", [(100, 50)]),
        ("line", [(50, 50), (150, 50)]),
        ("arrow", [(100, 90), (100, 50)]),
        ("box", [(150, 90), (50, 50)]),
        ("polygon", np.array([(150, 50), (100, 90), (50, 50)])),
    ],
)
def test_a_shape_shows_in_its_place_and_colour(kind, points):
    blue, green, red = drawn([ss.Shape(kind, points, colour="#ff0000")])[99:101, 199:201].max(axis=(0, 1))
    assert (blue, green, red > 128) == (0, 0, True)


def test_filling_tints_the_inside_and_a_later_drawing_replaces_the_earlier():
    box = ss.Shape("box", [(20, 30), (180, 90)], "yard", "#00ff00", filled=True)
    assert drawn([box])[120, 200].tolist() == [0, 64, 0]
    assert not drawn([box], []).any()


@pytest.mark.parametrize(
    "shape",
    [
        ss.Shape("star", [(0, 0)]),
        ss.Shape("line", [(0, 0)]),
        ss.Shape("point", [(0, np.nan)]),
        ss.Shape("point", [(0, 0)], colour="red"),
    ],
)
def test_a_shape_that_cannot_be_drawn_fails_its_stage(shape):
    with pytest.raises(ss.StreamsceneError, match="artist did not start: ValueError: a shape"):
        drawn([shape])


def test_a_label_on_a_dark_colour_is_written_light():
    assert drawn([ss.Shape("point", [(50, 50)], "Hall", "#0000c0")])[..., 1].max() > 150
