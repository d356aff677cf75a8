"""Made-up crowds of any size: as pictures, as a detector's boxes, and as a table of tracks."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

import streamscene as ss
from benchmarks.cache import cached
from benchmarks.footage import FPS, NOISE, Format, film
from benchmarks.track_sets import TrackSet

MAX_COVER = 0.2
TALLEST = 0.1
ASPECT = 0.4


class Walkers:
    """People who cross the picture both ways and pass in front of each other. One enters as one leaves.

    They shrink as they get more, so that together they cover no more than a fifth of the picture.
    """

    def __init__(self, number: int, form: Format) -> None:
        rng, (width, height) = np.random.default_rng(number), form.size
        tall = min(TALLEST * height, np.sqrt(MAX_COVER * width * height / ASPECT / max(number, 1)))
        self.number, self.form = number, form
        self._body = np.array([ASPECT * tall, tall])
        self._room = form.size - self._body
        self._starts = rng.uniform(0, self._room, (number, 2))
        speeds = rng.choice([-1, 1], number) * rng.uniform(0.7, 1.3, number)
        self._steps = np.column_stack([speeds, rng.normal(0, 0.1, number)]) * tall / FPS
        self._clothes = rng.integers(0, 256, (number, 3, 3)).tolist()

    def clip(self) -> Path:
        return film(f"walkers-{self.number}", self.form, self._pictures)

    def detections(self) -> Path:
        """MOTChallenge text, with the boxes a few percent off."""
        return cached(f"walkers-{self.number}-{self.form.lines}p-{self.form.frames}.txt", self._write_boxes)

    def _corners(self, frame: int) -> np.ndarray:
        return (self._starts + frame * self._steps) % self._room

    def _pictures(self) -> Iterator[np.ndarray]:
        ground = ss.Junction(size=self.form.size).background()
        rng, band = np.random.default_rng(0), self._body / (1, 3)
        for frame in count():
            image, corners = ground.copy(), self._corners(frame)
            for each in np.argsort(corners[:, 1]) if frame else ():
                for index, colour in enumerate(self._clothes[each]):
                    corner = corners[each] + (0, index * band[1])
                    cv2.rectangle(image, corner.astype(int), (corner + band - 1).astype(int), colour, -1)
            noise = NOISE * rng.standard_normal((*image.shape[:2], 1), np.float32)
            yield np.clip(image + noise, 0, 255).astype(np.uint8)

    def _write_boxes(self, path: Path) -> None:
        rng, ones = np.random.default_rng(0), np.ones(self.number)
        # A file cannot be empty, so with nobody there it holds one box, in the warm-up.
        rows = [] if self.number else [[[1, -1, 0, 0, *self._body, 0.9]]]
        for frame in range(self.form.frames):
            boxes = np.column_stack([self._corners(frame), np.outer(ones, self._body)])
            boxes += rng.normal(0, 0.02, boxes.shape) * np.tile(self._body, 2)
            rows.append(np.column_stack([(frame + 1) * ones, -ones, boxes, 0.9 * ones]))
        np.savetxt(path, np.concatenate(rows), "%g", ",")


def concourse(people: int) -> TrackSet:
    """People who walk between the doors of a hall, about 75 at a time, noted in every 20th frame."""
    rng, size, step = np.random.default_rng(0), (1920, 1080), 20
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    doors = (0.5 + 0.42 * np.column_stack([np.cos(angles), np.sin(angles)])) * size
    popularity, rows = rng.dirichlet(np.full(len(doors), 2)), []
    for person in range(people):
        start, end = rng.choice(doors, 2, False, popularity) + rng.normal(0, 20, (2, 2))
        share = np.linspace(0, 1, 2 + int(np.linalg.norm(end - start) / rng.uniform(22, 34)))[:, None]
        points = start + share * (end - start) + np.sin(np.pi * share) * rng.normal(0, 50, 2)
        frames = step * (int(0.47 * person) + np.arange(len(share)))
        rows.append(np.c_[frames, np.full(len(share), person), points + rng.normal(0, 2, points.shape)])
    return TrackSet("concourse", np.concatenate(rows).round(), FPS, size, 8)
