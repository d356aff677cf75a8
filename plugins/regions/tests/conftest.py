import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def street():
    """A picture and its truth: a road, a pavement of slabs, a rough lawn and a pond in it."""
    rng = np.random.default_rng(0)
    y, x = np.indices((144, 192))
    truth = np.digitize(x + y // 4, [75, 125])
    truth[np.hypot(x - 158, y - 80) < 22] = 3
    colours = np.array([[80, 78, 76], [165, 180, 190], [50, 140, 70], [190, 110, 40]], float)
    grain = cv2.GaussianBlur(rng.normal(size=x.shape), (0, 0), 0.8) * np.array([8, 10, 35, 4])[truth]
    slabs = -20 * ((x % 8 == 0) | (y % 8 == 0)) * (truth == 1)
    return (colours[truth] + (grain + slabs)[..., None]).clip(0, 255).astype(np.uint8), truth
