"""People's rows, laid out as the loop reads them."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from agentlab.likelihood.loop import A_SESSION, A_TRIAL, BEGINS, FIRST_VALUE, MISSED
from agentlab.people.people import People
from agentlab.support.arrays import Array

# The share of each person's rows from which the rest are predicted.
EARLY_SHARE = 0.8
# A fit has several engines, and a large study's table is most of its memory.
_tables: WeakKeyDictionary[People, dict[object, tuple[Array, Array]]] = WeakKeyDictionary()


class Columns:
    """The place in a row of each channel that data fill, of each observation's next value, and of each condition.

    The last place is always NaN. It stands for a rating that has no column.
    """

    def __init__(self, filled: Sequence[str], ahead: Sequence[str], conditions: Sequence[str]) -> None:
        places = iter(range(FIRST_VALUE, FIRST_VALUE + len(filled) + len(ahead) + len(conditions) + 1))
        self.filled, self.ahead, self.conditions = (
            {name: next(places) for name in each} for each in (filled, ahead, conditions)
        )
        self.blank = next(places)
        self.width = self.blank + 1

    def table(self, people: People, before: Array, by_trial: bool) -> tuple[Array, Array]:
        """The numbers `before`, the directory and the rows as one array, and a view of the rows.

        The directory has an entry for `side_by_side`, then one for each person, and one for each one's early rows.
        `by_trial` says whether trials begin where the data say.
        """
        key = repr(vars(self)), before.tobytes(), by_trial
        if key not in (tables := _tables.setdefault(people, {})):
            tables[key] = self._laid_out(people, before, by_trial)
        return tables[key]

    def _laid_out(self, people: People, before: Array, by_trial: bool) -> tuple[Array, Array]:
        count, total = len(people), len(people.person)
        bounds = np.searchsorted(people.person, np.arange(count + 1))
        first, end = bounds[:-1], bounds[1:]
        entries = np.tile(np.c_[first, end, np.roll(first, -1), np.roll(end, -1)], (2, 1))
        entries[count:, 1] = first + np.ceil(EARLY_SHARE * (end - first))
        longest = [0, (end - first).max() * self.width] * 2
        whole = np.concatenate(
            [before, longest, entries.size + self.width * entries.ravel(), np.empty(total * self.width)]
        )
        rows = whole[-total * self.width :].reshape(total, self.width)
        rows[:, BEGINS], rows[:, MISSED], rows[:, self.blank] = people.trial * by_trial * A_TRIAL, people.missed, np.nan
        rows[people.first_rows[:-1], BEGINS] = A_SESSION
        # The world goes on through a missed trial, and must not meet a blank there. It finds the nearest trial's value.
        taken = np.flatnonzero(~people.missed)
        near = taken[np.minimum(np.searchsorted(taken, np.arange(total)), len(taken) - 1)]
        for name, place in self.filled.items():
            rows[:, place] = np.where(
                people.missed & np.isnan(people.values[name]), people.values[name][near], people.values[name]
            )
        for name, place in self.ahead.items():
            rows[:, place] = np.roll(rows[:, self.filled[name]], -1)
        for name, place in self.conditions.items():
            rows[:, place] = people.conditions[name].codes
        return whole, rows


def side_by_side(rows: Array, person: Array, people: Array) -> Array:
    """The rows of some people, as (person, number). Missed trials fill each one's up to the length of the longest."""
    first, end = np.searchsorted(person, [people, people + 1])
    places = first[:, None] + np.arange(np.bincount(person).max())
    padded, is_spare = rows[np.minimum(places, end[:, None] - 1)], places >= end[:, None]
    padded[is_spare, BEGINS], padded[is_spare, MISSED] = A_SESSION, 1
    return padded.reshape(len(people), -1)
