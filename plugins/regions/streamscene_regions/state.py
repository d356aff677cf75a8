"""A camera's regions as event-sourced state, so that the journal can restore it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

import streamscene as ss
from streamscene_regions.arrays import Floats, Ints

VERSION = 1


@dataclass
class RegionsState:
    found: dict[str, Any] | None = None
    """The data of the last `regions.found`."""
    landmarks: Floats = field(default_factory=lambda: np.empty((0, 34), np.float32))
    """Of the picture that was divided then. If a crash loses them, no number outlasts the next move."""
    next_number: int = 1
    moved: bool = False
    """Whether the camera has been moved since."""
    asked: bool = False

    @property
    def due(self) -> bool:
        return self.found is None or self.moved or self.asked

    def apply(self, kind: str, data: dict[str, Any]) -> None:
        if kind == "regions.found":
            self.found, self.moved, self.asked = data, False, False
            self.next_number = max(self.next_number, 1 + max(data["map"]["numbers"]))
            self.landmarks = self.landmarks[:0]
        elif kind == "regions.lost":
            self.moved = True
        elif kind == "regions.asked":
            self.asked = True

    def save(self) -> dict[str, Any]:
        return {"version": VERSION, **vars(self)}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "RegionsState":
        if saved["version"] != VERSION:
            raise ss.StreamsceneError(f"its regions have version {saved['version']}, and not {VERSION}")
        return cls(**{key: value for key, value in saved.items() if key != "version"})


def run_length_encode(labels: Ints) -> dict[str, Any]:
    """As runs of one number, in reading order."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    lengths = np.diff(starts, append=flat.size)
    return {"size": list(labels.shape[::-1]), "numbers": flat[starts].tolist(), "lengths": lengths.tolist()}


def run_length_decode(runs: dict[str, Any]) -> ss.Regions:
    labels = np.repeat(np.array(runs["numbers"], np.int32), runs["lengths"]).reshape(runs["size"][::-1])
    labels.setflags(write=False)
    return ss.Regions(labels)
