import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def scene():
    """Edges at several angles, stripes and a gradient: (96, 128, 3)."""
    picture = np.zeros((384, 512, 3), np.uint8)
    picture[:] = np.linspace((60, 90, 70), (150, 170, 140), 512)
    cv2.circle(picture, (130, 150), 90, (200, 60, 50), -1)
    cv2.fillPoly(picture, [np.array([(250, 30), (490, 90), (330, 220)])], (40, 200, 220))
    for left in range(20, 500, 40):
        cv2.line(picture, (left, 280), (left + 30, 384), (30, 30, 30), 14)
    picture = cv2.resize(picture, (128, 96), interpolation=cv2.INTER_AREA)
    picture.setflags(write=False)
    return picture


@pytest.fixture(scope="session")
def noisy():
    def add(picture, sigma, seed=0):
        noise = np.random.default_rng(seed).normal(0, sigma, picture.shape)
        return (picture + noise).round().clip(0, 255).astype(np.uint8)

    return add
