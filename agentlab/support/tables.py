"""A table that can go to the terminal, a page or a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    keys: int = 1  # leading columns that say which row it is

    def cells(self) -> list[list[str]]:
        return [[show(value) for value in row] for row in self.rows]

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in (self.columns, *self.rows))
        return text.getvalue()


def show(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:,.3f}".rstrip("0").rstrip(".")
    return str(value)


def _inert(value: Any) -> Any:
    """Keeps a spreadsheet from reading text as a formula."""
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, tuple):  # an estimate, which is made of numbers alone
        return str(value)
    risky = (
        isinstance(value, str) and re.match(r"\s*[-=+@]", value) and not re.fullmatch(r"[-+][\d.]+(e[-+]?\d+)?", value)
    )
    return f"'{value}" if risky else value
