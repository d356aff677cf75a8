"""Solids of flat faces. A solid faces along x, with y to its left, and stands on z = 0."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamscene.sources.synthetic.view import Floats


class Polyhedron(NamedTuple):
    points: Floats
    """(v, 5): x, y, z, 1, and how far forward the point swings at full stride. Faces share no points."""
    spans: list[slice]
    """Each face's rows of `points`."""
    normals: Floats
    """(f, 3)"""
    offsets: Floats
    """(f,): a face's plane is normal . point = offset."""
    paints: NDArray[np.int64]
    """(f,): rows of a palette."""
    anchors: Floats
    """(f, 3): faces are drawn by rising z of their anchors, then from the far anchor to the near."""
    outline: Floats
    """(u, 5): the distinct points."""
    half_size: Floats
    """(2,): half the footprint's length and width."""
    lamps: Floats
    """(l, 3): head lamps at positive x, and tail lamps at negative x."""


def ring(z: float, rear: float, front: float, half_width: float, bevel: float, y: float = 0.0) -> Floats:
    """A level rectangle with cut corners. Its sides 0, 2, 4 and 6 are the front, left, rear and right."""
    w, b = half_width, bevel
    xs = [front, front, front - b, rear + b, rear, rear, rear + b, front - b]
    ys = np.array([b - w, w - b, w, w, w - b, b - w, -w, -w]) + y
    return np.column_stack((xs, ys, np.full(8, z)))


def patch(quad: Floats, left: float, right: float, low: float, high: float) -> Floats:
    """A part of a four-sided face, in shares of its width and height."""
    u, v = np.array([[left, right, right, left], [low, low, high, high]])[..., None]
    return np.asarray((1 - v) * ((1 - u) * quad[0] + u * quad[1]) + v * ((1 - u) * quad[3] + u * quad[2]))


class Builder:
    """Collects convex faces. Within one part, a later face is painted over an earlier one."""

    def __init__(self) -> None:
        self._faces: list[tuple[Floats, int, tuple[float, float, float]]] = []
        self._lamps: list[Floats] = []
        self.part(0)

    def part(self, level: int, x: float = 0, y: float = 0, pivot_z: float = 0, swing: float = 0) -> None:
        """Begin a part that covers those of lower levels. A limb swings about its pivot."""
        self._anchor, self._pivot_z, self._swing = (x, y, float(level)), pivot_z, swing

    def face(self, corners: ArrayLike, paint: int) -> None:
        """The corners run anticlockwise as seen from outside."""
        points = np.asarray(corners, np.float64)
        swing = self._swing * (self._pivot_z - points[:, 2])
        self._faces.append((np.column_stack((points, np.ones(len(points)), swing)), paint, self._anchor))

    def lamp(self, corners: Floats, paint: int) -> None:
        """A face that shines at night."""
        self.face(corners, paint)
        self._lamps.append(corners.mean(axis=0))

    def loft(self, rings: Sequence[Floats], paints: Sequence[int]) -> list[list[Floats]]:
        """Join rings from the bottom up, with a paint per band and one for the lid. Gives the sides."""
        bands = []
        for (low, high), paint in zip(pairwise(rings), paints[:-1], strict=True):
            bands.append(list(np.stack((low, np.roll(low, -1, 0), np.roll(high, -1, 0), high), axis=1)))
            for side in bands[-1]:
                self.face(side, paint)
        self.face(rings[-1], paints[-1])
        return bands

    def mesh(self) -> Polyhedron:
        faces, paints, anchors = zip(*self._faces, strict=True)
        corners = np.array([face[[0, len(face) // 4, len(face) // 2, -1], :3] for face in faces])
        normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        ends = np.cumsum([0, *map(len, faces)]).tolist()
        points = np.concatenate(faces)
        reach = np.abs(points[:, :2]) + np.abs(points[:, 4:]) * [1, 0]
        return Polyhedron(
            points,
            [slice(*span) for span in pairwise(ends)],
            normals,
            (normals * corners[:, 0]).sum(axis=1),
            np.array(paints),
            np.array(anchors),
            np.unique(points, axis=0),
            reach.max(axis=0),
            np.array(self._lamps).reshape(-1, 3),
        )
