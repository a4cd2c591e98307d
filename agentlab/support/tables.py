"""A table that can go to the terminal, a page, a spreadsheet or a paper."""

import csv
import io
import math
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from agentlab.support import latex
from agentlab.support.digits import PValue, Size, rounded
from agentlab.support.intervals import Estimate

_BOUNDS = ("mean", "low", "high")


@dataclass
class Table:
    """Rows under named columns, with a `note` below them.

    A cell is text, a number, an `Estimate`, a `PValue`, or None for a gap. Leave numbers as numbers: each way of
    showing the table rounds them as it should. The first `keys` columns say which row it is.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    keys: int = 1

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers alone."""
        return [
            all(row[index] is None or isinstance(row[index], Real | Estimate) for row in self.rows)
            for index in range(len(self.columns))
        ]

    def cells(self) -> list[list[str]]:
        """The rows as people read them."""
        return [[show(value) for value in row] for row in self.rows]

    def blocks(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """The columns, which have these `widths`, in as few sets as fit the `room`. Each is led by the key columns."""
        keys = list(range(self.keys))
        blocks = [list(keys)]
        for column in range(self.keys, len(widths)):
            if len(blocks[-1]) > len(keys) and sum(widths[index] for index in (*blocks[-1], column)) > room:
                blocks.append(list(keys))
            blocks[-1].append(column)
        return blocks

    def csv(self) -> str:
        """The numbers in full. A column of estimates becomes three: NAME mean, NAME low and NAME high."""
        split = [any(isinstance(row[index], Estimate) for row in self.rows) for index in range(len(self.columns))]
        header = [
            name
            for column, triple in zip(self.columns, split, strict=True)
            for name in ([f"{column} {bound}".strip() for bound in _BOUNDS] if triple else [column])
        ]
        rows = (
            [part for value, triple in zip(row, split, strict=True) for part in (_bounds(value) if triple else [value])]
            for row in self.rows
        )
        return "".join(map(csv_line, (header, *rows)))

    def latex(self) -> str:
        """Text to `\\input` into a paper that uses the booktabs package. The title and note are comments.

        A table that would overflow an A4 page comes as several, each with the key columns and the header.
        """
        cells, numeric = self.cells(), self.numeric
        widths = latex.column_widths(self.columns, cells, numeric, self.keys)
        comments = [f"% {' '.join(text.split())}\n" for text in (self.title, self.note) if text]
        blocks = self.blocks([least for least, _ in widths], latex.ROOM)
        return "".join(comments) + latex.tabulars(self.columns, cells, numeric, widths, blocks)


def show(value: Any) -> str:
    """One cell as text."""
    if isinstance(value, float | np.floating) and not isinstance(value, PValue | Size):
        return "–" if math.isnan(value) else rounded(float(value))
    return "–" if value is None else str(value)


def csv_line(cells: Iterable[Any]) -> str:
    """One row of a CSV file, in which no text can be read as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(for_spreadsheet, cells))
    return text.getvalue()


def _bounds(value: Any) -> Sequence[Any]:
    return value[:3] if isinstance(value, Estimate) else (value, None, None)


def for_spreadsheet(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        if isinstance(value, Size):
            return float(value)
        return max(float(value), sys.float_info.min) if isinstance(value, PValue) else value
    risky = (
        isinstance(value, str) and re.match(r"\s*[-=+@]", value) and not re.fullmatch(r"[-+][\d.]+(e[-+]?\d+)?", value)
    )
    return f"'{value}" if risky else value
