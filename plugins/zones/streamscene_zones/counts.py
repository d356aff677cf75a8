"""The counts, as event-sourced state, so that the journal can bring a checkpoint up to date."""

from collections import defaultdict
from typing import Any

import streamscene as ss

VERSION = 1


class Counts:
    """Keyed by name. The counts of a shape that leaves the settings stay, in case it comes back."""

    def __init__(self) -> None:
        self.crossed: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.entered: defaultdict[str, int] = defaultdict(int)
        self.loitered: defaultdict[str, int] = defaultdict(int)
        self.inside: defaultdict[str, set[int]] = defaultdict(set)
        self.placed: dict[str, str] = {}
        """For each area of regions, the `outline` that was last announced, or the `reason` it was lost."""

    def apply(self, kind: str, data: dict[str, Any]) -> None:
        """Events carry totals, so the latest alone sets a count right."""
        match kind:
            case "zone.crossed":
                self.crossed[data["line"]][data["direction"]] = data["count"]
            case "zone.entered":
                self.entered[data["area"]] = data["count"]
                self.inside[data["area"]].add(data["track"])
            case "zone.loitering":
                self.loitered[data["area"]] = data["count"]
            case "zone.left":
                self.inside[data["area"]].discard(data["track"])
            case "zone.placed":
                self.placed[data["area"]] = data["outline"]
            case "zone.lost":
                self.placed[data["area"]] = data["reason"]
            case "zone.reset":
                for counts in (self.crossed, self.entered, self.loitered):
                    if data["name"] is None:
                        counts.clear()
                    else:
                        counts.pop(data["name"], None)

    def save(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "crossed": {name: dict(counts) for name, counts in self.crossed.items()},
            "entered": dict(self.entered),
            "loitered": dict(self.loitered),
            "inside": {name: sorted(tracks) for name, tracks in self.inside.items()},
            "placed": dict(self.placed),
        }

    def load(self, saved: dict[str, Any]) -> None:
        if saved["version"] != VERSION:
            raise ss.StreamsceneError(f"its counts have version {saved['version']}, and not {VERSION}")
        self.crossed.update({name: dict(counts) for name, counts in saved["crossed"].items()})
        self.entered.update(saved["entered"])
        self.loitered.update(saved["loitered"])
        self.placed.update(saved["placed"])
        self.inside.update({name: set(tracks) for name, tracks in saved["inside"].items()})
