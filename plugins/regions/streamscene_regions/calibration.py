"""The constants that are fitted to people's segmentations, and their file."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import Field

import streamscene as ss
from streamscene_regions.arrays import Floats

MAX_BYTES = 100_000
Weight = Annotated[float, Field(ge=-1e3, le=1e3)]


class Calibration(pydantic.BaseModel):
    """Each list is a logistic regression: a weight for each cue, and then the bias."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)

    version: Literal[1]
    discount: float = Field(ge=0, le=0.9)
    concentration: float = Field(ge=0.01, le=50)
    border: tuple[Weight, ...] = Field(min_length=24, max_length=24)
    """Whether a border between two superpixels is a contour."""
    contour: tuple[Weight, ...] = Field(min_length=10, max_length=10)
    """Whether a border between two groups of them is."""
    pair: tuple[Weight, ...] = Field(min_length=7, max_length=7)
    """Whether any two superpixels are in one region."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as file:
                return cls.model_validate_json(file.read(MAX_BYTES))
        except OSError as error:
            raise ss.StreamsceneError(f"{path}: {error.strerror}") from error
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            reason = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise ss.StreamsceneError(f"{path}: not a file from `calibrate-regions` ({reason})") from error

    def write(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.model_dump_json() + "\n")


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json((files("streamscene_regions") / "calibration.json").read_bytes())


def log_odds(weights: tuple[float, ...], cues: Floats) -> Floats:
    """A regression's answer for each row of (..., k) cues."""
    return cues @ np.array(weights[:-1], cues.dtype) + weights[-1]
