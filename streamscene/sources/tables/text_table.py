"""A CSV reader for columns of numbers, which detects the dialects that programs and spreadsheets write."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from streamscene.values.errors import StreamsceneError

SEPARATORS = "\t;|, "
HEAD_LINES = 200
BLOCK_CHARACTERS = 1 << 20
MAX_LINE_LENGTH = 1 << 16
MAX_EXACT_INTEGER = 2**53
FRAME_SPELLINGS = "frame", "frameid", "frameno", "framenumber", "framenum", "frameindex", "frameidx"
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})

COMMENT = re.compile(r"\s*#(?![A-Z/\d]+[!?,;\t])")  # But not a spreadsheet's #N/A or #REF!.
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
# Such as 1,234 or 1.234: it takes the rest of the file to tell a fraction from thousands.
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d{mark}]\d*)?") for mark in ".,"}


class Column(NamedTuple):
    name: str
    at: int
    whole: bool = False
    """It holds whole numbers, and none may be missing. In other columns a missing value reads as NaN."""
    words: dict[str, int] | None = None
    """Given for a column of text, and filled as it is read: each word in lower case, and its number."""

    def number_of(self, word: str) -> float:
        assert self.words is not None
        word = word.strip().lower()
        return np.nan if word in MISSING else self.words.setdefault(word, len(self.words))


class TextTable:
    """Finds the separator, the header if there is one, and the decimal mark from the first lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            head = list(islice(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), HEAD_LINES))
        if any("\0" in line or len(line) >= MAX_LINE_LENGTH for line in head):
            raise self.error("it is not a table in UTF-8 text: save it as CSV UTF-8")
        self._separator = max(SEPARATORS, key=lambda each: sum(_is_data(_split(x, each)) for x in head))
        rows = [_split(line, self._separator) for line in head]
        rows = [row[1:] if row[:1] == ["#"] and self._separator == " " else row for row in rows]
        first = next((index for index, cells in enumerate(rows) if _is_data(cells)), None)
        if first is None:
            raise self.error("it holds no rows of at least four numbers")
        headers = [index for index in range(first) if _is_header(rows[index])]
        self._skip = headers[-1] + 1 if headers else first
        self.names = [_key(cell) for cell in rows[headers[-1]]] if headers else []
        """The header's cells in lower case, without units, spaces or punctuation."""
        self.width = len(self.names or rows[first])
        self._sample = rows[first:]

    def error(self, problem: str) -> StreamsceneError:
        return StreamsceneError(f"{self.path}: {problem}")

    def find(self, spellings: Mapping[str, Sequence[str]]) -> dict[str, int]:
        """The index of each wanted column that the header has, under the first of its spellings."""
        found = {}
        for name, options in spellings.items():
            if spelling := next((each for each in options if each in self.names), None):
                if self.names.count(spelling) > 1:
                    raise self.error(f"two columns are named {spelling}: keep one")
                found[name] = self.names.index(spelling)
        return found

    def read(self, columns: Sequence[Column]) -> list[NDArray[np.float64]]:
        """One array for each column. NumPy parses the clean blocks, and only the others go row by row."""
        cells = [row[each.at] for row in self._sample for each in columns if each.at < len(row)]
        decimal = _decimal_mark(cells)
        parts: list[list[NDArray[np.float64]]] = [[] for _ in columns]
        with self._open() as file:
            line = 1 + sum(1 for _ in islice(file, self._skip))
            while block := file.readlines(BLOCK_CHARACTERS):
                rows = self._parse_clean(block, columns, decimal)
                if rows is None:
                    rows = np.reshape(list(self._parse(block, line, columns, decimal)), (-1, len(columns)))
                for part, values in zip(parts, rows.T, strict=True):
                    part.append(values.copy())
                line += len(block)
        return [np.concatenate(parts.pop(0)) for _ in columns]

    def _open(self) -> TextIO:
        try:
            return self.path.open(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise self.error(str(error.strerror)) from error

    def _parse_clean(
        self, block: list[str], columns: Sequence[Column], decimal: str | None
    ) -> NDArray[np.float64] | None:
        text, separator = "".join(block), self._separator
        if len(_split(block[0], separator)) > self.width:
            return None
        if separator != " " and '"' not in text and text.count(separator) > len(block) * (self.width - 1):
            return None
        if decimal == ",":
            if "." in text or separator == ",":
                return None
            block = text.replace(",", ".").split("\n")
        with suppress(ValueError):
            rows = np.loadtxt(
                [*block, separator.join("0" * (1 + max(each.at for each in columns)))],
                delimiter=separator.strip(" ") or None,
                usecols=[each.at for each in columns],
                converters={each.at: each.number_of for each in columns if each.words is not None},
                comments=None,
                quotechar='"',
                ndmin=2,
            )[:-1]  # The added row keeps NumPy from warning of a block that is all blank.
            whole = rows[:, [each.whole for each in columns]]
            if np.all(np.abs(rows) < MAX_EXACT_INTEGER) and np.all(whole == np.rint(whole)):
                return rows
        return None

    def _parse(
        self, block: list[str], first_line: int, columns: Sequence[Column], decimal: str | None
    ) -> Iterator[list[float]]:
        for line, text in enumerate(block, first_line):
            if len(text) >= MAX_LINE_LENGTH:
                raise self.error(f"line {line} is longer than {MAX_LINE_LENGTH} characters")
            cells = _split(text, self._separator)
            if not any(map(NUMBER.match, cells)) or COMMENT.match(text):
                # Blank rows, units and remarks hold no data. Files joined end to end repeat their header.
                if self.names and _is_header(cells) and [_key(cell) for cell in cells] != self.names:
                    raise self.error(f"line {line} is a second header with other columns")
                continue
            try:
                if any(cells[self.width :]):
                    raise ValueError(f"it has {len(cells)} values for {self.width} columns")
                yield [_value(cells, column, decimal) for column in columns]
            except ValueError as error:
                raise self.error(f"line {line}: {error}") from None


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(separator)]


def _is_data(cells: list[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= 3 and len(cells) >= 4


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= 4 and any(_key(cell) in FRAME_SPELLINGS for cell in cells)


def _key(cell: str) -> str:
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", cell.lower())


def _decimal_mark(cells: list[str]) -> str | None:
    for cell in filter(NUMBER.fullmatch, cells):
        marks = [each for each in cell if each in ".,"]
        if marks and not GROUPED[marks[-1]].fullmatch(cell):
            return marks[-1]
    return None


def _value(cells: list[str], column: Column, decimal: str | None) -> float:
    if column.words is not None:
        return column.number_of(cells[column.at] if column.at < len(cells) else "")
    if column.at >= len(cells):
        raise ValueError(f"it ends before {column.name}")
    cell = cells[column.at]
    if cell.lower() in MISSING and not column.whole:
        return np.nan
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})", "", cell).replace("\u2212", "-")
    thousands = "." if decimal == "," else ","
    if thousands in text and GROUPED[thousands].fullmatch(text):
        if decimal is None and not column.whole:
            raise ValueError(f"{column.name} {cell!r} may be a fraction or thousands: use a decimal point")
        text = text.replace(thousands, "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{column.name} is {cell[:40]!r}, which is not a number") from None
    if not abs(value) < MAX_EXACT_INTEGER:
        raise ValueError(f"{column.name} is {cell[:40]!r}, which is too large")
    if column.whole and not value.is_integer():
        raise ValueError(f"{column.name} is {cell[:40]!r}, which is not a whole number")
    return value
