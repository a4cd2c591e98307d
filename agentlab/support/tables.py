"""A table that can go to the terminal, a page, a spreadsheet or a paper."""

import csv
import io
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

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

    def cells(self) -> list[list[str]]:
        """The rows as people read them."""
        return [[show(value) for value in row] for row in self.rows]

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
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_for_spreadsheet, row) for row in (header, *rows))
        return text.getvalue()

    def latex(self) -> str:
        """A `tabular` to `\\input` into a paper that uses the booktabs package. The title and note are comments."""
        numeric = [
            all(row[index] is None or isinstance(row[index], Real | Estimate) for row in self.rows)
            for index in range(len(self.columns))
        ]
        # The braces keep a cell that begins with [ or * from being read as an option of the line break before it.
        header, *rows = ("{}" + " & ".join(map(_for_latex, row)) + r" \\" for row in (self.columns, *self.cells()))
        comments = (f"% {' '.join(text.split())}" for text in (self.title, self.note) if text)
        begin = rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}"
        lines = [*comments, begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines) + "\n"


def show(value: Any) -> str:
    """One cell as text."""
    if isinstance(value, float | np.floating) and not isinstance(value, PValue | Size):
        return "–" if math.isnan(value) else rounded(float(value))
    return "–" if value is None else str(value)


def _bounds(value: Any) -> Sequence[Any]:
    return value[:3] if isinstance(value, Estimate) else (value, None, None)


def _for_spreadsheet(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        if isinstance(value, Size):
            return float(value)
        return max(float(value), sys.float_info.min) if isinstance(value, PValue) else value
    # Text must not be read as a formula.
    risky = (
        isinstance(value, str) and re.match(r"\s*[-=+@]", value) and not re.fullmatch(r"[-+][\d.]+(e[-+]?\d+)?", value)
    )
    return f"'{value}" if risky else value


@cache
def _latex_encoder() -> Any:
    from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

    signs = {ord("−"): "$-$", ord("|"): r"\textbar{}"}
    rules = [UnicodeToLatexConversionRule(RULE_DICT, signs), "defaults"]
    return UnicodeToLatexEncoder(conversion_rules=rules, unknown_char_warning=False)


def _for_latex(text: str) -> str:
    text = re.sub(r"(?<![\w.-])-(?=\d)", "−", " ".join(text.split()))
    if re.fullmatch(r"[\d−.,\[\] ]*", text):  # most cells, which need not go through the encoder's slow loop
        return text.replace("−", "$-$")
    return _latex_encoder().unicode_to_latex(text)
