"""False alerts, wrong-way catches, forecasts and the steadiness of ids, through the two flow stages.

Usage: python -m benchmarks.route_alerts [FOLDER...] [--share 0.01]     (for FOLDER, see track_sets.py)

Every alert on the tracks as they are counts as false. A second run reverses one track in 20 of the second
half. Forecasts are scored on the second half, against the better of two constant velocities.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import streamscene as ss
from benchmarks.track_sets import load


def run(scene, tracks, share):
    said = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "tracks.csv")
        np.savetxt(table, np.concatenate(tracks), "%.10g", ",", header="frame,id,x,y", comments="")
        source = ss.open_source(table, fps=scene.fps, size=scene.size)
        settings = {"flow.horizon_s": scene.horizon_s, "flow.false_alert_share": share}
        for message in ss.Pipeline(source, settings=settings):
            if message["kind"].startswith("flow."):
                said[message["kind"]].append(message["data"] | {"frame": message["frame"]})
    return said


def forecast_ratio(scene, tracks, said):
    forecasts = defaultdict(list)
    for message in said["flow.tracks"]:
        for track, forecast in zip(message["id"], message["forecast"], strict=True):
            forecasts[track].append(forecast)
    ahead, errors = scene.horizon_s * scene.fps, np.zeros(3)
    for track in tracks:
        frames, places = track[:, 0], track[:, 2] + 1j * track[:, 3]
        straight = [places + n * (places - np.interp(frames - ahead / n, frames, places)) for n in (4, 8)]
        guesses = np.array([np.array(forecasts[track[0, 1]]) @ (1, 1j), *straight])
        scored = (frames >= frames[0] + ahead / 4) & (frames + ahead <= frames[-1])
        errors += np.abs(guesses - np.interp(frames + ahead, frames, places))[:, scored].sum(axis=1)
    return errors[0] / errors[1:].min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--share", type=float, default=0.01)
    options = parser.parse_args()
    for scene in map(load, options.folders or [None]):
        tracks = sorted(scene.tracks, key=lambda track: track[0, 0])
        half, hours = len(tracks) // 2, np.ptp(scene.rows[:, 0]) / scene.fps / 3600
        said = run(scene, tracks, options.share)
        alerts, passed = len(said["flow.anomaly"]), said["flow.passed"]
        early = {each["flow"] for each in passed[: len(passed) // 2]}
        late = [each["flow"] for each in passed[len(passed) // 2 :] if each["flow"]]

        turned = {track[0, 1] for track in tracks[half::20]}
        tampered = [np.c_[each[:, :2], each[::-1, 2:]] if each[0, 1] in turned else each for each in tracks]
        caught = turned & {each["track"] for each in run(scene, tampered, options.share)["flow.anomaly"]}
        print(
            f"{scene.name}: {len(passed)} passages in {hours:.2f} h",
            f"{len(said['flow.phase'][-1]['flows'])} flows at the end",
            f"{np.mean([each['flow'] is not None for each in passed]):.0%} on a flow",
            f"{np.mean([flow in early for flow in late]):.0%} of late counts on flows of the first half",
            f"false alerts {alerts / len(passed):.2%} or {alerts / hours:.1f} an hour",
            f"caught {len(caught)} of {len(turned)} reversed",
            f"forecast error {forecast_ratio(scene, tracks[half:], said):.2f} of constant velocity's",
            sep="; ",
            flush=True,
        )


if __name__ == "__main__":
    main()
