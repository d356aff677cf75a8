"""Route counts and alerts from the pixels of the built-in junction, against its truth.

Usage: python -m benchmarks.junction_counts [--seconds 600] [--seed 1]

Each flow stands for the route that most of its tracks took, and all that it counted go to that route.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np

import streamscene as ss
from streamscene.sources.synthetic import Truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    scene = ss.Junction(fps=10, duration_s=options.seconds, seed=options.seed, gives=[ss.Frame, Truth])
    pipeline, nearest, counted, alerted = ss.Pipeline(scene), defaultdict(Counter), defaultdict(list), []
    for message in pipeline:
        kind, data = message["kind"], message["data"]
        if kind == "tracks" and (truth := pipeline.value(Truth)).routes:
            for track, box in zip(data["id"], data["box"], strict=True):
                nearest[track][truth.routes[np.abs(truth.boxes - box).sum(axis=1).argmin()]] += 1
        elif kind == "flow.passed" and data["flow"]:
            counted[data["flow"]].append(data["track"])
        elif kind == "flow.died" and data["merged_into"]:
            counted[data["merged_into"]] += counted.pop(data["flow"], [])
        elif kind == "flow.anomaly":
            alerted.append(data["track"])

    def route(tracks):
        return max(
            sum((nearest[track] for track in tracks), Counter({"nobody": 1})).items(), key=lambda x: x[1]
        )[0]

    counts = defaultdict(list)
    for tracks in counted.values():
        counts[route(tracks)].append(len(tracks))
    passages = list(scene.passages())
    for name, entered in sorted(Counter(each.route for each in passages).items()):
        left = sum(each.complete for each in passages if each.route == name)
        print(f"{name}: {entered} entered and {left} left; counted {counts[name] or 'on no flow'}")
    print("alerts:", dict(Counter(route([track]) for track in alerted)))


if __name__ == "__main__":
    main()
