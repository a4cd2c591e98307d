"""Tables as spreadsheets and experiment software save them.

Every format becomes a table of text first, so that a name such as `02` stays what it was.
"""

import csv
import io
import json
import math
import re
import statistics
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

if TYPE_CHECKING:
    from pandas import DataFrame

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")
# How R, pandas, Excel, PsychoPy, jsPsych and BIDS write that there is no value, in lower case.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "[]"})
# What Gorilla and a spreadsheet's table put under the data.
_LAST_LINES = frozenset({"END OF FILE", "Total", "TOTAL"})
_ROWS_THAT_SHOW_THE_LAYOUT = 100
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
# 1,234 and 1.234 are each a fraction in some countries and over a thousand in others.
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")

Row = Sequence[str]


def read_table(path: Path | str, sheet: str | None = None) -> "DataFrame":
    """The CSV, TSV, text, xlsx or JSON file at `path`, as stripped text under its header's names.

    The index is the row number that a spreadsheet shows, or in JSON the record's number from 1. Titles above the
    header, empty rows and columns without a name are left out. `attrs["file"]` names the file for messages.
    """
    path = Path(path)
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _table(_sheet_rows(path, sheet), str(path))
        if path.suffix.lower() == ".json":
            return _table(_json_rows(path), str(path), header_at=0)
        return _table(_text_rows(path), str(path))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (csv.Error, json.JSONDecodeError, BadZipFile) as error:
        raise UserError(f"{path} cannot be read as a table: {error}. Save it again as CSV.") from None


def as_table(frame: "DataFrame", name: str = "the DataFrame") -> "DataFrame":
    """A pandas table in the form that `read_table` gives. Its rows count from 1, and a named index becomes columns."""
    frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns])
    rows = chain([frame.columns], frame.astype(object).where(frame.notna(), None).itertuples(index=False))
    return _table(([_as_text(value) for value in row] for row in rows), name, header_at=0)


def find_column(table: "DataFrame", name: str) -> str | None:
    """The table's own spelling of the column `name`, whose letter case may differ."""
    if name in table.columns:
        return name
    alike = [column for column in table.columns if column.casefold() == name.casefold()]
    if len(alike) > 1:
        raise UserError(f"{table.attrs['file']} has the columns {' and '.join(alike)}. Name one of them exactly.")
    return alike[0] if alike else None


def cell_name(table: "DataFrame", row: int, column: str) -> str:
    """Where a person finds a cell, for the start of a message."""
    return f"{table.attrs['file']}, row {row}, column {column}"


def numbers(table: "DataFrame", column: str, remedy: str = "Write a number there.") -> Array:
    """A column as floats, with NaN for a blank. TRUE and FALSE are 1 and 0, and 50% is 0.5.

    A comma is a decimal mark where the file shows that it is. `remedy` ends the message about a cell of other text.
    """
    places, cells = table[column].factorize()
    mark = None
    if any(_EITHER.fullmatch(cell) for cell in cells):
        mark = _decimal_mark(cells) or _decimal_mark(chain.from_iterable(table[name].unique() for name in table))
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        value = number(cell, mark)
        if value is None:
            where = cell_name(table, table.index[np.argmax(places == index)], column)
            if _EITHER.fullmatch(cell):
                fraction, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
                raise UserError(f"{where}: {cell} may be {fraction} or {whole}. Write {fraction}0 or {whole}.")
            raise UserError(f"{where}: '{cell}' is not a number. {remedy}")
        values[index] = value
    return values[places]


def number(cell: str, mark: str | None = None) -> float | None:
    """What one cell says: NaN for a blank, and None for text or an ambiguous number. `mark` is the decimal mark."""
    text = " ".join(cell.lower().replace("−", "-").split())
    if text in BLANKS:
        return math.nan
    if text in ("true", "false"):
        return float(text == "true")
    if text.endswith("%"):
        share = number(text[:-1], mark) if text[:-1] else None
        return None if share is None else share / 100
    if _EITHER.fullmatch(text):
        if ("," in text) != (mark == ","):
            return None
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) and math.isfinite(float(text)) else None


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the fractions that can be read in only one way, if they agree."""
    fractions = (re.fullmatch(r"[-+−]?\d*([.,])\d+", cell) for cell in cells if not _EITHER.fullmatch(cell))
    marks = {fraction[1] for fraction in fractions if fraction}
    return marks.pop() if len(marks) == 1 else None


def _table(rows: Iterable[Row], file: str, header_at: int | None = None) -> "DataFrame":
    """`header_at` is the number of the first row, where that is known to be the header."""
    import pandas as pd

    numbered = ((at, row) for at, row in enumerate(rows, 1 if header_at is None else header_at) if any(row))
    top = list(islice(numbered, _ROWS_THAT_SHOW_THE_LAYOUT))
    start = _find_header([row for _, row in top]) if header_at is None else 0
    if not top or start is None:
        raise UserError(f"{file} has no header. Put the columns' names in a row above the data.")
    header = top[start][1]
    named = [name for name in header if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise UserError(f"{file} has two columns called {twice}. Rename one.")
    index, cells, width = array("q"), list[str](), len(header)
    for at, row in chain(top[start + 1 :], numbered):
        if row[0] in _LAST_LINES or row == header:  # A header recurs where files were joined.
            continue
        if len(row) != width:
            if any(row[width:]):
                raise UserError(f"{file}, row {at} has more cells than the header. Look for a stray separator in it.")
            row = [*row, *[""] * width][:width]
        index.append(at)
        cells.extend(map(sys.intern, row))  # Most cells repeat, and a large study would not fit in memory otherwise.
    body = np.array(cells, object).reshape(len(index), width)
    table = pd.DataFrame(body, pd.Index(np.array(index)), header, dtype=object, copy=False)
    table = table if len(named) == width else table[named]
    table.attrs["file"] = file
    return table


def _find_header(rows: Sequence[Row]) -> int | None:
    """The first row that is as wide as most are, unless it holds only numbers. A title or a comment is narrower."""
    widths = [max(place for place, cell in enumerate(row) if cell) for row in rows]
    usual = statistics.median_high(widths or [0])
    first = next((at for at, width in enumerate(widths) if width >= usual and not rows[at][0].startswith("# ")), None)
    return None if first is None or all(number(cell, ",") is not None for cell in rows[first]) else first


def _text(path: Path) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise UserError(f"{path} is not a table that agentlab reads. Save it as one of: {', '.join(SUFFIXES)}.")
    return text


def _text_rows(path: Path) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(_text(path).encode()), "utf-8", newline="")

    def split(separator: str, strict: bool = False) -> Iterator[Row]:
        lines.seek(0)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        return (list(map(str.strip, row)) for row in rows)

    def regularity(separator: str) -> int:
        """How many of the first rows it cuts into as many cells as the header, if that is several."""
        rows = [row for row in islice(split(separator), _ROWS_THAT_SHOW_THE_LAYOUT) if any(row)]
        start = _find_header(rows)
        if start is None or len(rows[start]) < 2:
            return 0
        return sum(len(row) == len(rows[start]) for row in rows[start:])

    # The first of equals wins. A file of one column has no tab, so its decimal commas stay in their cells.
    separator = max("\t;,|", key=regularity)
    if not regularity(separator) and regularity(" ") > 1:
        separator = " "
    return split(separator, strict=True)


def _sheet_rows(path: Path, sheet: str | None) -> Sequence[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except KeyError as error:
        raise BadZipFile("it is not a workbook") from error
    if sheet is not None and sheet not in book.sheetnames:
        raise UserError(f"{path} has no sheet {sheet}. {choices(sheet, book.sheetnames)}")
    sheets = {}
    for page in book.worksheets:
        if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
            page.reset_dimensions()  # Some programs store a wrong size.
            rows = [[_as_text(value) for value in row] for row in page.iter_rows(values_only=True)]
            if any(map(any, rows)):
                sheets[page.title] = rows
    # A sheet of notes has one column.
    sheets = {title: rows for title, rows in sheets.items() if any(any(row[1:]) for row in rows)} or sheets
    if len(sheets) > 1:
        raise UserError(
            f"{path} has several sheets: {', '.join(sheets)}. Save the one that you mean as a file of its own."
        )
    rows = next(iter(sheets.values()), [])
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _json_rows(path: Path) -> Iterator[Row]:
    found = json.loads(_text(path))
    if isinstance(found, dict):
        found = _records_in(found)
    if not isinstance(found, list) or not all(isinstance(record, dict) for record in found):
        raise UserError(f"{path} is not a table. It should be a list with an object for each row.")
    records = [dict(_fields(record)) for record in found]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    yield [name.strip() for name in names]
    yield from ([_as_text(record.get(name)) for name in names] for record in records)


def _records_in(whole: Mapping[str, object]) -> object:
    """The rows of an object that has a list for each column, or one list of rows beside facts that hold for all."""
    lists = {name: value for name, value in whole.items() if isinstance(value, list) and value}
    shared = {name: value for name, value in whole.items() if name not in lists}
    nested = [value for value in lists.values() if all(isinstance(each, dict) for each in value)]
    if len(nested) == 1:
        return [shared | record for record in nested[0]]
    if not nested and len({len(value) for value in lists.values()}) == 1:
        return [shared | dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return None


def _fields(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _as_text(value: object) -> str:
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() else repr(float(value))
        return f"{text}0" if _EITHER.fullmatch(text) else text  # It is known to be a fraction.
    return "" if value is None else str(value).strip()
