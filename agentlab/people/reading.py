"""From the tables of a study to `People`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agentlab.people.columns import Wanted, match_columns, read_column
from agentlab.people.files import as_list, column_for, find_files, in_natural_order, kept_rows, listed, read_files
from agentlab.people.people import Factor, People
from agentlab.people.settings import DataSettings
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.spreadsheets import BLANKS, cell_name, find_column, number, numbers

if TYPE_CHECKING:
    from pandas import DataFrame

# What hBayesDM, PsychoPy, jsPsych, Gorilla and BIDS call the person.
_SUBJECTS = (
    "subject",
    "subjID",
    "participant",
    "subject_id",
    "participant_id",
    "Participant Private ID",
    "sub",
    "agent",
)


def read_people(settings: DataSettings, wanted: Sequence[Wanted]) -> People:
    """The people in `data.file`, with a column for each of the `wanted` that has one."""
    if not settings.file:
        raise UserError("There are no people to fit. Name their trials with data.file=FILE.")
    files = find_files(as_list(settings.file))
    rows = _Rows(settings, wanted, several=len(files) > 1)
    for table in read_files(files, settings):
        rows.add(table)
        del table  # or the last one would stay in memory
    return rows.people()


class _Rows:
    """Keeps the needed columns of one table after another, so that only one raw table is in memory."""

    def __init__(self, settings: DataSettings, wanted: Sequence[Wanted], several: bool) -> None:
        """If there are `several` tables, one that does not name its person is a person."""
        self.settings, self.wanted, self.several = settings, wanted, several
        self.conditions = list(dict.fromkeys(settings.by.values()))
        self.headers: dict[str, str] = {}
        self.first_file = self.emptiness = ""
        self.file_names: set[str] = set()  # those that have been taken for a person's
        self.pieces: defaultdict[tuple[str, str], list[Array]] = defaultdict(list)

    def add(self, whole: "DataFrame") -> None:
        settings, table = self.settings, kept_rows(whole, self.settings)
        if table.empty:
            self.emptiness = _why_empty(whole, settings)
            return
        self._add_values(table)
        texts = {("subject", ""): self._subject(table)}
        for key, name in (("session", settings.session), ("trial", settings.trial), ("group", settings.group)):
            texts |= {(key, ""): column_for(table, name, f"data.{key}")} if name else {}
        texts |= {("condition", name): column_for(table, name, "data.by") for name in self.conditions}
        for place, column in texts.items():
            if any(_is_blank(cell, place[0]) for cell in table[column].unique()):
                row = next(row for row, cell in table[column].items() if _is_blank(cell, place[0]))
                raise UserError(f"{cell_name(table, row, column)} is blank. Fill it, or skip it with data.where.")
            self.pieces[place].append(table[column].to_numpy(copy=True))
        for name in as_list(settings.order):
            self.pieces["order", name].append(numbers(table, column_for(table, name, "data.order")))
        if settings.order is None:
            _refuse_disorder(table, texts["subject", ""])

    def _add_values(self, table: "DataFrame") -> None:
        matched = match_columns(table, self.wanted, self.settings)
        headers, file = {each.label: column for each, column in matched.items()}, table.attrs["file"]
        if not self.first_file:
            self.headers, self.first_file = headers, file
        for label in headers.keys() ^ self.headers.keys():
            has, lacks = (file, self.first_file) if label in headers else (self.first_file, file)
            raise UserError(f"{has} has a column for {label}, and {lacks} has none. Give all files the same columns.")
        values = {each: read_column(table, column, each, self.settings) for each, column in matched.items()}
        missed = np.isnan([np.zeros(len(table)), *(values[each] for each in values if each.role == "choice")]).any(0)
        for each, column in matched.items():
            if each.role == "world" and (blank := np.isnan(values[each]) & ~missed).any():
                raise UserError(
                    f"{cell_name(table, table.index[np.argmax(blank)], column)} is blank in a trial that was not "
                    f"missed. Give blanks a value with 'data.codes={{{each.label}:{{blank:0}}}}', or skip such rows "
                    "with data.where."
                )
            self.pieces["value", each.label].append(values[each])

    def _subject(self, table: "DataFrame") -> str:
        if self.settings.subject:
            return column_for(table, self.settings.subject, "data.subject")
        if column := next(filter(None, (find_column(table, name) for name in _SUBJECTS)), None):
            return column
        column = column_for(table, "file", "data.subject")
        if not self.several or table[column].iloc[0] in self.file_names:
            raise UserError(
                f"Which column of {table.attrs['file']} names the person? Add data.subject=COLUMN. The columns file "
                f"and folder hold the names in its path. It has: {', '.join(table.columns)}."
            )
        self.file_names.add(table[column].iloc[0])
        return column

    def people(self) -> People:
        if not self.pieces:
            raise UserError(self.emptiness)
        columns = {place: np.concatenate(self.pieces.pop(place)) for place in list(self.pieces)}
        names, person = _factor(columns["subject", ""])
        order = np.lexsort([*(columns["order", name] for name in reversed(as_list(self.settings.order))), person])
        person = person[order]

        def changes(key: str) -> Array:
            codes = _factor(columns[key, ""][order]).codes if (key, "") in columns else np.zeros_like(person)
            return np.diff(codes, prepend=codes[0]) != 0

        begins = (np.diff(person, prepend=-1) != 0) | changes("session")
        people = People(
            names,
            person,
            (np.cumsum(begins) - 1).astype(np.int32),
            {label: columns.pop(("value", label))[order] for label in self.headers},
            self.headers,
            [each.label for each in self.wanted if each.role == "choice" and each.label in self.headers],
            changes("trial"),
            self._groups(columns["group", ""][order], names, person)
            if self.settings.group
            else Factor([""], np.zeros(len(names), np.int32)),
            {name: _factor(columns["condition", name][order]) for name in self.conditions},
        )
        if people.missed.all():
            raise UserError(
                f"Every trial counts as missed, since {listed(self.headers[label] for label in people.choices)} is "
                "blank in all of them. Check data.columns and data.codes."
            )
        return people

    def _groups(self, cells: Array, names: Sequence[str], person: Array) -> Factor:
        levels, codes = _factor(cells)
        first = codes[np.searchsorted(person, np.arange(len(names)))]
        if (changes := codes != first[person]).any():
            at = np.argmax(changes)
            raise UserError(
                f"data.group: {names[person[at]]} is in both {levels[first[person[at]]]} and {levels[codes[at]]}. For "
                f"a column that changes within a person, use 'data.by={{KEY:{self.settings.group}}}'."
            )
        return Factor(levels, first)


def _is_blank(cell: str, role: str) -> bool:
    """A condition or a group may well be called "none"."""
    return cell.lower() in BLANKS and (role == "subject" or cell.lower() != "none")


def _factor(cells: Array) -> Factor:
    import pandas as pd

    codes, seen = pd.factorize(cells)
    order = sorted(range(len(seen)), key=lambda place: in_natural_order(seen[place]))
    return Factor(seen[order].tolist(), np.argsort(order).astype(np.int32)[codes])


def _why_empty(table: "DataFrame", settings: DataSettings) -> str:
    if table.empty:
        return f"{table.attrs['file']} has no rows under its header."
    held = (f"{name} has {listed(table[column_for(table, name, 'data.where')].unique())}" for name in settings.where)
    return f"data.where leaves no rows. In {table.attrs['file']}, {'; '.join(held)}."


def _refuse_disorder(table: "DataFrame", subject: str) -> None:
    """Learning depends on the order, and a spreadsheet is easily sorted by something else."""
    column = find_column(table, "trial")
    if column is None:
        return
    places, cells = table[column].factorize()
    trials = np.array([number(cell) for cell in cells], float)[places]
    person = table[subject].factorize()[0]
    order = np.argsort(person, kind="stable")
    person, trials = person[order], trials[order]
    falls = np.flatnonzero((np.diff(person) == 0) & (np.diff(trials) < 0)) + 1
    starts = np.searchsorted(person, np.arange(person[-1] + 2))
    for at in falls[np.unique(person[falls], return_index=True)[1]]:
        own = trials[starts[person[at]] : starts[person[at] + 1]]
        if len(np.unique(own)) == len(own):  # Numbers that recur count the trials of each block.
            raise UserError(
                f"{cell_name(table, table.index[order[at]], column)}: trial {trials[at]:g} comes after trial "
                f"{trials[at - 1]:g}. Add data.order={column} to sort the rows, or 'data.order=[]' to keep their order."
            )
