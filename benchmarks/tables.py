"""Results as Markdown."""

import math
from collections.abc import Iterable, Mapping, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as it comes. Floats get three digits, and None a dash."""
    _line(header)
    print("|---" * len(header) + "|")
    for row in rows:
        _line(row)
    print(flush=True)


def records(rows: Sequence[Mapping[str, object]]) -> None:
    """A table with a column for each key of any row."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    table(header, ([row.get(key) for key in header] for row in rows))


def cell(value: object) -> str:
    if isinstance(value, float):
        whole_digits = 1 + math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 3
        return f"{value:,.{min(3, max(0, 3 - whole_digits))}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value).replace("|", r"\|")


def _line(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(cell, cells))} |", flush=True)
