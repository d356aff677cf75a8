"""A small street with plain shapes on it, for tests that need to stage one situation exactly."""

import cv2
import numpy as np

import streamscene as ss

WIDTH, HEIGHT = 256, 192
PIXEL_STAGES = ["detect", "track", "layers", "order"]
RED, BLUE, YELLOW = (40, 40, 170), (170, 70, 30), (30, 190, 200)


def backdrop(seed=0):
    """Mottled ground with a few walls and kerbs, wider than the view so that the camera can turn."""
    rng = np.random.default_rng(seed)
    ground = (
        cv2.resize(rng.normal(0, 8, (24, 64, 3)), (2 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) + 125
    )
    for x, y, w, h in rng.integers((0, 0, 10, 6), (2 * WIDTH, HEIGHT, 50, 30), (50, 4)):
        ground[y : y + h, x : x + w] += rng.choice([-28, 28])
    return cv2.GaussianBlur(ground.clip(70, 175), None, 0.8)


def paint(image, box, colour):
    """A two-tone object."""
    x1, y1, x2, y2 = np.round(box).astype(int).clip(0)
    image[y1:y2, x1:x2] = colour
    image[(y1 + y2) // 2 : y2, x1:x2] = np.array(colour) / 3
    return image


def textured(image, box, colour):
    """An object with markings that move and scale with it, as optical flow needs."""
    x1, y1, x2, y2 = box
    marks = np.random.default_rng(sum(colour)).uniform(0.3, 1.3, (5, 8, 1)).repeat(8, 0).repeat(8, 1)
    sx, sy = (x2 - x1) / 64, (y2 - y1) / 40
    move = np.array([[sx, 0, x1 + sx / 2 - 0.5], [0, sy, y1 + sy / 2 - 0.5]])
    return cv2.warpAffine(marks * colour, move, image.shape[1::-1], image, borderMode=cv2.BORDER_TRANSPARENT)


def film(draw, duration_s, fps=10):
    """Noisy frames of `draw(empty view, time)`."""
    rng, empty = np.random.default_rng(1), backdrop()[:, :WIDTH]
    noise = rng.normal(0, 2, (7, HEIGHT, WIDTH, 1))
    for frame in range(round(duration_s * fps)):
        yield (draw(empty.copy(), frame / fps) + noise[frame % 7]).clip(0, 255).astype(np.uint8)


def watch(draw, duration_s, fps=10, **options):
    source = ss.open_source(film(draw, duration_s, fps), fps=fps)
    messages = list(ss.Pipeline(source, **{"stages": PIXEL_STAGES} | options))
    assert not of_kind(messages, "stage.failed")
    return messages


def of_kind(messages, kind):
    return [message for message in messages if message["kind"] == kind]


def boxes_at(messages, time):
    """By id."""
    data = min(of_kind(messages, "tracks"), key=lambda message: abs(message["time"] - time))["data"]
    return dict(zip(data["id"], data["box"], strict=True))


def id_at(messages, time, box):
    """Of the track that is on this box, to within a fifth of its size."""
    found = boxes_at(messages, time)
    track = min(found, key=lambda each: np.abs(np.subtract(found[each], box)).max())
    assert np.abs(np.subtract(found[track], box)).max() < 0.2 * max(box[2] - box[0], box[3] - box[1])
    return track


def walker(x, foot=140):
    return x - 7, foot - 40, x + 7, foot


def detector(find):
    class Detector(ss.Stage):
        def process(self, moment: ss.Moment) -> ss.Detections | None:
            if (found := find(moment)) is None:
                return None
            boxes, scores, labels = zip(*found, strict=True) if found else ((), (), ())
            return ss.Detections(np.array(boxes, np.float32), np.array(scores, np.float32), labels)

    return Detector
