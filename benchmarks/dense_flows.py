"""Trajectories from a geometric flow against those from OpenCV's DIS optical flow (thesis 4.5.2).

Usage: python -m benchmarks.dense_flows

Both see 20 frames of a made-up scene, and then carry 20 points for 100 frames.
"""

from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from streamscene.models.flows.concurrent import ConcurrentFlows
from streamscene.models.flows.entries import Entries
from streamscene.models.flows.field import Field
from streamscene.models.flows.mesh import Mesh
from streamscene.models.flows.spaces import mesh_space

WIDTH, HEIGHT, SEEN, CARRIED, POINTS = 320, 240, 20, 100, 20
CENTRE = np.array([160, 120])
PIXELS = np.indices((HEIGHT, WIDTH))[::-1].reshape(2, -1).T + 0.5


def track(points):
    """Round an oval, faster on the outside."""
    x, y = (points - CENTRE).T
    return 0.012 * np.column_stack((-1.3 * y, x / 1.3)) * (1.2 - np.hypot(x / 1.3, y)[:, None] / 400)


def road(points):
    """Along a bend, and faster towards the camera."""
    x = points[:, 0]
    return (0.6 + x / 400)[:, None] * np.column_stack((np.ones(len(x)), 0.35 * np.cos(x / 90)))


def on_track(points):
    return np.abs(np.hypot(*((points - CENTRE) / (1.3, 1)).T) - 80) < 28


def on_road(points):
    return np.abs(points[:, 1] - 110 - 31.5 * np.sin(points[:, 0] / 90)) < 45


SCENES = {"runners": (track, on_track, 0.6), "cars": (road, on_road, 0.2), "water": (road, on_road, 1.0)}
"""The true velocities, their domain, and the share of it that moving things cover."""


def carry(velocity, points, frames):
    """A field of one coefficient borrows the integrator."""
    return Field(lambda places: velocity(places)[..., None], np.ones(1)).trace(points, frames, abs(frames))


def lookup(picture, points):
    return map_coordinates(picture, points[:, ::-1].T - 0.5, order=1, mode="mirror")


def film(velocity, domain, covered, rng):
    def texture(blur):
        pattern = cv2.GaussianBlur(rng.normal(size=(HEIGHT, WIDTH)), (0, 0), blur)
        return pattern / pattern.std()

    ground, paint, blobs, origins = 110 + 12 * texture(2), 130 + 35 * texture(2), texture(6), PIXELS
    for _ in range(SEEN):
        shown = domain(PIXELS) & (lookup(blobs, origins) >= np.quantile(blobs, 1 - covered))
        picture = np.where(shown, lookup(paint, origins), ground.ravel()) + rng.normal(0, 4, len(PIXELS))
        yield picture.reshape(HEIGHT, WIDTH).clip(0, 255).astype(np.uint8)
        origins = carry(velocity, origins, -1)[-1]


def optical_flows(frames):
    """The mean over the frames, and a mean that favours the frames in which a pixel moved."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    flows = np.array([search.calc(before, after, None) for before, after in pairwise(frames)])
    weights = np.square(flows).sum(axis=3, keepdims=True) + 1e-9
    return {
        "DIS, mean": flows.mean(axis=0),
        "DIS, weighted": (weights * flows).sum(axis=0) / weights.sum(axis=0),
    }


def geometric_flows(frames):
    """One flow over a background, on the thesis's mesh of 6 x 5. What changed is the flow's seed."""
    height, width = frames[0].shape
    pixels, pairs = [], []
    for before, after in pairwise(frames):
        smooth = (cv2.GaussianBlur(each.astype(float), (0, 0), 1.0) for each in (before, after))
        pixels.append(Entries.of_images(*smooth, 1.0, 0.3, 2.0).pooled(6))
        corners = cv2.goodFeaturesToTrack(before, 400, 0.01, 5)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, winSize=(9, 9), maxLevel=1)
        pairs.append(Entries.of_pairs(corners[found == 1] + 0.5, moved[found == 1] + 0.5, 1.0, 0.1))
    space = mesh_space(Mesh(float(width), float(height), 6, 5), 1.0, 100 * width / WIDTH)
    for name, parts in {"pixels": pixels, "point pairs": pairs, "both": pixels + pairs}.items():
        entries = Entries.join(*parts)
        flows = ConcurrentFlows(space, entries, 1 * (np.hypot(*entries.changes.T) > 3))
        for _ in range(8):
            flows.step()
        yield f"geometric, {name}", flows.fields[1]


def trajectory_errors(scene, rng):
    velocity, domain, _ = scene
    frames = list(film(*scene, rng))
    starts = rng.permutation(PIXELS[domain(PIXELS)])[:500]
    truth = carry(velocity, starts, CARRIED)
    stays = np.all([domain(each) & (each[:, 0] < WIDTH - 5) for each in truth], axis=0)
    starts, truth = starts[stays][:POINTS], truth[:, stays][:, :POINTS]
    guesses = {name: field.trace(starts, CARRIED, CARRIED) for name, field in geometric_flows(frames)}
    for name, flow in optical_flows(frames).items():
        x, y = flow.transpose(2, 0, 1)
        guesses[name] = carry(lambda at, x=x, y=y: np.c_[lookup(x, at), lookup(y, at)], starts, CARRIED)
    return {name: np.linalg.norm(guess - truth, axis=2).mean() for name, guess in guesses.items()}


def main():
    print("Mean distance from the true trajectories in pixels, over three films each")
    for name, scene in SCENES.items():
        runs = [trajectory_errors(scene, np.random.default_rng(seed)) for seed in range(3)]
        figures = (f"{method} {np.mean([run[method] for run in runs]):.2f}" for method in runs[0])
        print(name, *figures, sep="; ", flush=True)


if __name__ == "__main__":
    main()
