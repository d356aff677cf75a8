"""The image prior, and its file."""

import os
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import streamscene as ss
from streamscene_restore.base_image import BaseImage
from streamscene_restore.manifold import Manifold

VERSION = 1
SIDES = {"fine": 8, "coarse": 16}
MAX_PLANES, MAX_BYTES = 128, 32_000_000


@dataclass(frozen=True)
class Prior:
    """A picture is a smooth base plus a texture, whose patches of two sizes lie near their manifolds."""

    base: BaseImage
    fine: Manifold
    coarse: Manifold

    @staticmethod
    @cache
    def shipped() -> "Prior":
        return Prior.load(Path(__file__).with_name("prior.npz"))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Prior":
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                    raise ValueError
                if (version := int(stored["version"])) != VERSION:
                    raise ss.StreamsceneError(f"{path}: the prior has version {version}, and not {VERSION}")
                base = BaseImage(*_positive(stored["base"]).tolist())
                return cls(base, *(_manifold(stored, name) for name in SIDES))
        except OSError as error:
            raise ss.StreamsceneError(f"{path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ss.StreamsceneError(f"{path}: not a prior that `streamscene train-prior` made") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays: dict[str, Any] = {"version": VERSION, "base": self.base}
        for name in SIDES:
            manifold = getattr(self, name)
            for key in ("shares", "variances", "residues", "tail"):
                arrays[f"{name}_{key}"] = getattr(manifold, key)
            arrays[f"{name}_axes"] = manifold.axes.astype(np.float16)
        with ss.atomic_write(Path(path)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)


def _manifold(stored: Any, name: str) -> Manifold:
    keys = "shares", "variances", "residues"
    shares, variances, residues = (_positive(stored[f"{name}_{key}"]) for key in keys)
    axes, tail = stored[f"{name}_axes"].astype(np.float32), float(stored[f"{name}_tail"])
    count, rank = variances.shape
    fits = axes.shape == (count, rank, SIDES[name] ** 2) and shares.shape == residues.shape == (count,)
    if not (fits and 0 < count <= MAX_PLANES and tail > 1 and np.isfinite(axes).all()):
        raise ValueError
    # Sixteen bits leave the axes too far from orthonormal for the field's energy to stay positive.
    axes = np.ascontiguousarray(np.linalg.qr(axes.swapaxes(1, 2)).Q.swapaxes(1, 2))
    return Manifold(shares, axes, variances, residues, tail)


def _positive(values: Any) -> Any:
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError
    return values.astype(np.float32)
