"""The same file through the Python API and through the command line."""

from pathlib import Path

import numpy as np

from benchmarks.costs.comparison import baselines, side_by_side
from benchmarks.costs.timing import FrameCost, best_of, through_api, through_command
from benchmarks.footage import base, street
from benchmarks.tables import records


def section(data: Path | None, quick: bool) -> None:
    clip = street(data, base(quick))
    runs = baselines(clip) | {
        "`ss.run`": lambda: through_api(clip),
        "`streamscene run --jsonl`": lambda: FrameCost.of(np.diff(through_command(clip).cpu_s)),
    }
    print(f"{base(quick)}, in CPU ms a frame:\n")
    records(side_by_side(best_of(runs, quick)))
