"""Which column fills which channel, and what its cells mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from agentlab.people.files import as_list, column_for, listed, says
from agentlab.people.settings import DataSettings
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices
from agentlab.support.spreadsheets import cell_name, find_column, numbers

if TYPE_CHECKING:
    from pandas import DataFrame

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Wanted:
    """One number of a channel that a column may fill. With `levels`, it takes only that many evenly spaced values.

    Only a channel of the `world` needs a value in every trial that was not missed.
    """

    label: str
    channel: str
    role: Literal["choice", "rating", "world"] = "world"
    low: float = -math.inf
    high: float = math.inf
    levels: int = 0
    required: bool = False

    def holds(self, values: Array) -> Array:
        fits = (self.low - _ROUNDING <= values) & (values <= self.high + _ROUNDING)
        if self.levels > 1:
            steps = (values - self.low) / (self.high - self.low) * (self.levels - 1)
            fits &= np.abs(steps - np.rint(steps)) < _ROUNDING * self.levels
        return fits | np.isnan(values)


def match_columns(table: "DataFrame", wanted: Sequence[Wanted], settings: DataSettings) -> dict[Wanted, str]:
    """The column of each channel that has one: the one that `data.columns` names, or else the one of its own name."""
    known = {name for each in wanted for name in (each.label, each.channel)}
    for name in settings.columns.keys() - known:
        raise UserError(f"data.columns: {name} is not a channel that data can fill. {choices(name, known)}")
    matched = {}
    for each in wanted:
        named = settings.columns.get(each.label, settings.columns.get(each.channel, ""))
        if each.label not in settings.columns and named:
            siblings = [other for other in wanted if other.channel == each.channel]
            if len(as_list(named)) != len(siblings):
                raise UserError(f"data.columns: {each.channel} has {len(siblings)} numbers. List a column for each.")
            named = as_list(named)[siblings.index(each)]
        if named:
            matched[each] = column_for(table, ",".join(as_list(named)), "data.columns")
        elif named is not None and (own := find_column(table, each.label) or _with_underscores(table, each)):
            matched[each] = own
        elif each.required:
            raise UserError(
                f"{table.attrs['file']} has no column {each.label} for the choice. Name it with "
                f"'data.columns={{{each.label}:COLUMN}}'. The file has: {', '.join(table.columns)}."
            )
    coded = {name for each, column in matched.items() for name in (each.label, each.channel, column)}
    for name in settings.codes.keys() - coded:
        raise UserError(f"data.codes: no column of {table.attrs['file']} fills {name}. {choices(name, coded)}")
    return matched


def _with_underscores(table: "DataFrame", each: Wanted) -> str | None:
    """`points_left` fills `points.left`. `points_1` does not fill `points.1`, since people often count from 1."""
    return None if each.label.rpartition(".")[2].isdecimal() else find_column(table, each.label.replace(".", "_"))


def read_column(table: "DataFrame", column: str, wanted: Wanted, settings: DataSettings) -> Array:
    """The column's numbers, after `data.codes`. One that the channel cannot hold is refused."""
    names = (wanted.label, wanted.channel, column)
    codes: Mapping[str, float | None] = next((settings.codes[name] for name in names if name in settings.codes), {})
    places, cells = table[column].factorize()
    meanings = [next((spelt for spelt in codes if says(cell, spelt)), None) for cell in cells]
    values = np.array([math.nan if spelt is None else codes[spelt] for spelt in meanings], float)[places]
    plain = np.array([spelt is None for spelt in meanings], bool)[places]
    remedy = (
        f"Say what the cells mean with 'data.codes={{{wanted.label}:{{CELL:NUMBER}}}}', where null is a blank, or "
        f"leave rows out with data.where. The column has: {listed(sorted(cells))}."
    )
    values[plain] = numbers(table if plain.all() else table[plain], column, remedy)
    if (wrong := ~wanted.holds(values)).any():
        at = int(np.argmax(wrong))
        raise UserError(
            f"{cell_name(table, table.index[at], column)}: {wanted.label} cannot be {values[at]:g}, since it takes "
            f"{_range_of(wanted)}. {_counting_from_one(wanted, values) or remedy}"
        )
    return values


def _range_of(wanted: Wanted) -> str:
    if wanted.levels > 1:
        return "only " + listed(f"{value:g}" for value in np.linspace(wanted.low, wanted.high, wanted.levels))
    return f"values from {wanted.low:g} to {wanted.high:g}"


def _counting_from_one(wanted: Wanted, values: Array) -> str | None:
    if wanted.low != 0 or wanted.levels != wanted.high + 1 or not wanted.holds(values - 1).all():
        return None
    pairs = ",".join(f"{option + 1}:{option}" for option in range(wanted.levels))
    return f"If the file counts from 1, add 'data.codes={{{wanted.label}:{{{pairs}}}}}'."
