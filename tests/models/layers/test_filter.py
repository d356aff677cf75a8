import numpy as np
from scipy.ndimage import map_coordinates

from streamscene.models.layers import filter as layers


def test_an_update_is_a_kalman_step_on_the_picture_at_the_cell_centres():
    rng = np.random.default_rng(0)
    picture = rng.integers(0, 256, (3, 40, 50), np.uint8)
    foreground = (rng.random((40, 50)) < 0.6).astype(np.uint8)
    cells = layers.prior_cells(1)
    cells.covariance[:] = rng.uniform(0.1, 0.8, cells.covariance.shape)
    mask, template, _, covariance = (each[0].copy() for each in cells)
    visible, others = rng.uniform(0.3, 1, cells.mask.shape).astype(np.float32), np.zeros_like(cells.mask)

    layers.update(
        cells, np.array([[5.3, 7.1, 41.7, 30.2]]), np.array([True]), visible, others, picture, foreground, 0.1
    )

    y, x = np.meshgrid(np.linspace(7.1, 30.2, 33)[1::2], np.linspace(5.3, 41.7, 33)[1::2], indexing="ij")
    seen = np.array([map_coordinates(plane.astype(float), (y - 0.5, x - 0.5), order=1) for plane in picture])
    covered = foreground[y.astype(int), x.astype(int)]
    p = covariance[0] + 0.1 * layers.TEMPLATE_Q_PER_S
    gain = p / (p + 1 / (visible[0] * np.where(covered, 1, layers.BACKGROUND_WEIGHT)))
    np.testing.assert_allclose(cells.template[0], template + gain * (seen - template), rtol=1e-5)
    np.testing.assert_allclose(cells.covariance[0, 0], (1 - gain) * p, rtol=1e-5)
    p = covariance[1] + 0.1 * layers.MASK_Q_PER_S
    np.testing.assert_allclose(cells.mask[0], mask + p / (p + 1) * (covered - mask), rtol=1e-5)
