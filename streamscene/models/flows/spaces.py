"""Vector spaces of flows (thesis 4.3), each with its Gaussian prior (4.4.4).

A space is a function from (n, 2) points to the (n, 2, L) velocities of its base flows there. The base flows
are scaled and mixed so that the prior over their coefficients is N(0, I).
"""

from collections.abc import Callable

import numpy as np

from streamscene.models.flows.lie import SUBGROUPS, act
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.prior import gp_root
from streamscene.models.jit import Float2, Float3

Space = Callable[[Float2], Float3]


def affine_space(centre: tuple[float, float], radius: float, speed: float, subgroup: str = "affine") -> Space:
    """One flow of a subgroup. Each generator moves points at `radius` from the centre at about `speed`."""

    def base_flows(points: Float2) -> Float3:
        return speed * act(SUBGROUPS[subgroup], (points - centre) / radius).transpose(1, 2, 0)

    return base_flows


def mesh_space(mesh: Mesh, speed: float, reach: float, rank: int | None = None) -> Space:
    """Affine flows on triangles, which agree where they meet (4.30)."""
    root = gp_root(mesh.sites, speed, reach, rank)

    def base_flows(points: Float2) -> Float3:
        flows = np.zeros((len(points), 2, 2, root.shape[1]))
        flows[:, 0, 0] = flows[:, 1, 1] = mesh.weights(points) @ root
        return flows.reshape(len(points), 2, 2 * root.shape[1])

    return base_flows


def windows(points: Float2, centres: Float2, radius: float) -> Float2:
    """(n, m): a partition of unity (4.31), over the points that are within `radius` of some centre."""
    distance = np.minimum(np.linalg.norm(points[:, None] - centres, axis=2) / radius, 1)
    bumps = (1 - distance) ** 4 * (4 * distance + 1)  # Wendland's, with two continuous derivatives.
    return np.asarray(bumps / np.maximum(bumps.sum(axis=1, keepdims=True), 1e-300))


def blended_space(
    centres: Float2, radius: float, speed: float, reach: float, subgroup: str = "affine"
) -> Space:
    """A local flow about each centre, blended smoothly by a partition of unity (4.32)."""
    root = gp_root(centres, speed, reach)
    local_spaces = [affine_space((x, y), radius, 1.0, subgroup) for x, y in centres]

    def base_flows(points: Float2) -> Float3:
        local = np.stack([space(points) for space in local_spaces], axis=3)
        blended = local * windows(points, centres, radius)[:, None, None]
        return np.reshape(blended @ root, (len(points), 2, -1))

    return base_flows
