"""The mathematics, against slow and obvious forms of it."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from streamscene_restore import Prior, groups
from streamscene_restore.base_image import BaseImage
from streamscene_restore.manifold import orientations
from streamscene_restore.mrf import ConditionalMrf
from streamscene_restore.patches import gather, grid, pixels_of
from streamscene_restore.variational_em import fit_manifold

import streamscene as ss

rng = np.random.default_rng(0)


def covariance(manifold, choice, noise):
    plane, axes = choice // 8, manifold.turned[choice].astype(float)
    residue = manifold.residues[plane]
    return axes.T * (manifold.variances[plane] - residue) @ axes + (residue + noise) * np.eye(64)


def test_energies_are_those_of_full_gaussians():
    fine, patches = Prior.shipped().fine, rng.normal(0, 20, (5, 64)).astype(np.float32)
    patches -= patches.mean(1, keepdims=True)
    level = np.linalg.svd(np.ones((1, 64)))[2][1:]  # All directions but the mean.
    choices = range(0, 8 * len(fine.shares), 13)
    exact = [
        -2 * multivariate_normal(cov=level @ covariance(fine, each, 100) @ level.T).logpdf(patches @ level.T)
        - 2 * np.log(fine.shares[each // 8])
        for each in choices
    ]
    assert fine.energies(patches, 100.0)[:, choices].T + 63 * np.log(2 * np.pi) == pytest.approx(
        np.array(exact), abs=0.1
    )


def test_a_turned_patch_is_cleaned_as_the_patch_is(scene):
    patches = gather(scene[..., 0].astype(np.float32), grid((96, 128), 8, 8), 8)
    patches += rng.normal(0, 10, patches.shape)
    patches -= patches.mean(1, keepdims=True)
    fine = Prior.shipped().fine
    for order in orientations(8):
        difference = fine.clean(patches[:, order], 100.0)[0] - fine.clean(patches, 100.0)[0][:, order]
        assert np.quantile(np.abs(difference), 0.98) < 0.01


def test_the_field_reaches_the_mean_of_its_gaussian():
    fine, corners = Prior.shipped().fine, grid((12, 12), 8, 2)
    choices = rng.integers(0, 8 * len(fine.shares), len(corners))
    precision, centre = np.zeros((144, 144)), np.eye(64) - 1 / 64
    for pixels, choice in zip(pixels_of(corners, 8, 12), choices, strict=True):
        precision[np.ix_(pixels, pixels)] += centre @ np.linalg.inv(covariance(fine, choice, 4)) @ centre
    plane, free = rng.normal(100, 20, (12, 12)).astype(np.float32), np.arange(50, 70)
    fixed = np.setdiff1d(np.arange(144), free)
    exact = -np.linalg.solve(
        precision[np.ix_(free, free)], precision[np.ix_(free, fixed)] @ plane.flat[fixed]
    )
    ConditionalMrf(fine, 12, corners, choices, 4.0).solve(plane, free, 40)
    assert plane.flat[free] == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("shape", [(8, 8), (9, 31), (40, 17)])
def test_every_grid_covers_every_pixel(shape):
    for step, turn in product((4, 5), range(6)):
        assert np.array_equal(
            np.unique(pixels_of(grid(shape, 8, step, turn), 8, shape[1])), np.arange(np.prod(shape))
        )


def test_groups_are_the_nearest_patches_within_reach():
    guide = rng.normal(0, 1, (40, 50)).astype(np.float32)
    found = groups.similar(guide, 7, 32, 0)
    for group, (top, left) in ((found[0], (0, 0)), (found[-1], (33, 43))):
        near = np.array(
            [y * 50 + x for y, x in np.ndindex(34, 44) if max(abs(y - top), abs(x - left)) <= groups.REACH]
        )
        distances = np.square(gather(guide, near, 7) - guide[top : top + 7, left : left + 7].ravel()).sum(1)
        assert set(group) == set(near[np.argsort(distances)[:32]])


def test_learning_finds_a_plane_in_all_its_orientations_and_the_weight_of_the_tails():
    down, across = np.indices((8, 8))
    axes = np.array([np.cos(0.9 * across + 0.3 * down), np.sin(0.9 * across + 0.3 * down)]).reshape(2, 64)
    axes -= axes.mean(1, keepdims=True)

    def fitted(residues):
        def draw():
            canonical = rng.normal(0, 30, (2000, 2)) @ axes + residues((2000, 64))
            patches = np.take_along_axis(canonical, orientations(8)[rng.integers(0, 8, 2000)], 1)
            return (patches - patches.mean(1, keepdims=True)).astype(np.float32)

        return fit_manifold(draw, 1, 2, 12)

    heavy = fitted(lambda shape: rng.standard_t(5, shape))
    assert min(np.linalg.norm(axes - axes @ each.T @ each) for each in heavy.turned) < 0.02 * np.linalg.norm(
        axes
    )
    assert heavy.residues[0] == pytest.approx(5 / 3, rel=0.2)
    assert 2.2 < heavy.tail < 3.5 and fitted(rng.standard_normal).tail > 10


def test_the_base_follows_what_is_near_and_falls_back_on_the_mean():
    planes, hole = np.zeros((1, 1, 60), np.float32), np.ones((1, 60), bool)
    planes[0, 0, :3], hole[0, :3], hole[0, -3:] = 100, False, False
    filled = BaseImage(1000, 50, 10).fill(planes, hole, 10)[0, 0]
    assert filled[[3, 30, -4]] == pytest.approx([100, 50, 0], abs=5)


def test_a_prior_is_stored_and_a_wrong_file_refused(tmp_path):
    Prior.shipped().save(path := tmp_path / "a.npz")
    assert Prior.load(path).coarse.axes.shape == Prior.shipped().coarse.axes.shape
    assert np.array_equal(Prior.load(path).fine.variances, Prior.shipped().fine.variances)
    stored = dict(np.load(path))
    for cause, change in [
        ("version 9", {"version": 9}),
        ("not a prior", {"fine_residues": -stored["fine_residues"]}),
        ("not a prior", {"fine_axes": stored["coarse_axes"]}),
    ]:
        np.savez(path, **stored | change)
        with pytest.raises(ss.StreamsceneError, match=cause):
            Prior.load(path)
    path.write_text("text")
    with pytest.raises(ss.StreamsceneError, match="not a prior"):
        Prior.load(path)
