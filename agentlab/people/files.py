"""Finds a study's files, and picks out the rows that are trials."""

import glob
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from agentlab.discovery.registry import registry
from agentlab.people.settings import DataSettings
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices
from agentlab.support.spreadsheets import BLANKS, SUFFIXES, as_table, find_column, number, numbers, read_table

if TYPE_CHECKING:
    from pandas import DataFrame

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_MOST_LISTED = 8
T = TypeVar("T", str, Path)


def as_list(names: T | list[T] | None) -> list[T]:
    return names if isinstance(names, list) else [] if names is None else [names]


def in_natural_order(text: object) -> list[str | int]:
    """A sorting key under which run-2 comes before run-10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(text))]


def listed(cells: Iterable[object]) -> str:
    """The first few of some values, for a message."""
    texts = [str(cell) or "blank" for cell in cells]
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def find_files(places: Sequence[Path]) -> list[Path]:
    """The files that `data.file` names, each once."""
    found: dict[Path, Path] = {}
    for place in places:
        path = place.expanduser()
        matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = {file for match in matches for file in (_tables_in(match) if match.is_dir() else [match])}
        if not files:
            raise UserError(f"data.file: there is no table at {place}. Give a file, a folder or a pattern with *.")
        for file in sorted(files, key=in_natural_order):
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _tables_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not any(step.startswith((".", "~$")) for step in file.relative_to(folder).parts)
    ]
    # The other tables of a BIDS data set describe the people and the scans.
    return [file for file in files if file.name.endswith("_events.tsv")] or files


def read_files(files: Sequence[Path], settings: DataSettings) -> Iterator["DataFrame"]:
    """Each file's table. What its path says becomes columns: `file`, `folder`, and BIDS's `sub`, `ses`, `run`..."""
    return (_read_file(path, settings) for path in files)


def _read_file(path: Path, settings: DataSettings) -> "DataFrame":
    import pandas as pd

    frame = registry().hook.agentlab_read_table(path=path)
    table = read_table(path, settings.sheet) if frame is None else as_table(frame, str(path))
    entities = dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9]+)(?=_|$)", path.stem))
    for name, value in (entities | {"file": path.stem, "folder": path.resolve().parent.name}).items():
        if find_column(table, name) is None:
            table[name] = pd.Series(value, table.index, object)
    return table


def column_for(table: "DataFrame", name: str, key: str) -> str:
    """The table's spelling of the column that the config's `key` names."""
    column = find_column(table, name)
    if column is None:
        raise UserError(f"{key}: {table.attrs['file']} has no column {name}. {choices(name, table.columns)}")
    return column


def says(cell: str, wanted: str) -> bool:
    """Whether a cell is what the config spells as `wanted`: the same word or number, or any blank for "blank"."""
    if cell.casefold() == wanted.casefold() or (wanted in ("blank", "null") and cell.lower() in BLANKS):
        return True
    value = number(cell, ",")
    value = number(cell) if value is None else value
    return value is not None and value == number(wanted)


def kept_rows(table: "DataFrame", settings: DataSettings) -> "DataFrame":
    """The rows that meet all of `data.where`. Words come first, so that a comparison meets only rows of trials."""
    conditions = [(column_for(table, name, "data.where"), as_list(wanted)) for name, wanted in settings.where.items()]
    for column, wanted in conditions:
        table = table[_is_among(table, column, [each for each in wanted if not each.startswith(("<", ">"))])]
    for column, wanted in conditions:
        for each in wanted:
            if sign := next((sign for sign in _COMPARISONS if each.startswith(sign)), None):
                limit = number(each.removeprefix(sign).strip())
                if limit is None:
                    raise UserError(f"data.where: {each} does not compare {column} with a number. Write it as '<=80'.")
                table = table[_COMPARISONS[sign](numbers(table, column), limit)]
    return table


def _is_among(table: "DataFrame", column: str, wanted: Sequence[str]) -> Array:
    allowed = [each for each in wanted if not each.startswith("!=")]
    barred = [each.removeprefix("!=").strip() for each in wanted if each.startswith("!=")]
    places, cells = table[column].factorize()
    kept = [
        (not allowed or any(says(cell, each) for each in allowed)) and not any(says(cell, each) for each in barred)
        for cell in cells
    ]
    return np.array(kept, bool)[places]
