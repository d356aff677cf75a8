"""The `table` section with no limit on its time, which shows whether the cost grows."""

from functools import partial

from benchmarks.costs import table

section = partial(table.section, limit_s=None)
