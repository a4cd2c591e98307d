"""People's trials as numbers: all that a fit uses of the raw files, and all that its folder keeps of them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agentlab.people.files import listed
from agentlab.support.arrays import Array, Arrays
from agentlab.support.tables import Table

_MOST_VALUES_COUNTED = 6


class Factor(NamedTuple):
    """Text that many rows or people share. `codes` has the place of each one's text in `levels`."""

    levels: Sequence[str]
    codes: Array

    def texts(self) -> Array:
        return np.array(self.levels, str)[self.codes]


@dataclass(frozen=True, eq=False)
class People:
    """Rows of trials, person after person and session after session.

    Attributes:
        names: Each person's name.
        person: For each row, the person's place in `names`.
        session: For each row, the session, counted over all people. An agent is born at the start of each.
        values: For each channel that has a column, its value in each row. NaN is a blank.
        headers: For each of those channels, what the files call its column.
        choices: Those of them that hold what the person chose.
        trial: For each row, whether `data.trial` says that a trial begins there.
        groups: Each person's group. People who are not grouped share one without a name.
        conditions: For each column of `data.by`, its text in each row.
    """

    names: Sequence[str]
    person: Array
    session: Array
    values: Mapping[str, Array]
    headers: Mapping[str, str]
    choices: Sequence[str]
    trial: Array
    groups: Factor
    conditions: Mapping[str, Factor]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def missed(self) -> Array:
        """For each row, whether a choice is lacking."""
        return np.isnan(sum((self.values[name] for name in self.choices), np.zeros(len(self.person))))

    @cached_property
    def first_rows(self) -> Array:
        """Where each session begins, and then where the last one ends."""
        return np.flatnonzero(np.diff(self.session, prepend=-1, append=-1))

    def total(self, rows: Array) -> Array:
        """Each person's sum of a number that every row has."""
        return np.bincount(self.person, rows, len(self))

    def first(self, count: int) -> "People":
        """The first so many people."""
        rows = slice(np.searchsorted(self.person, count))
        return replace(
            self,
            names=self.names[:count],
            person=self.person[rows],
            session=self.session[rows],
            values={label: values[rows] for label, values in self.values.items()},
            trial=self.trial[rows],
            groups=self.groups._replace(codes=self.groups.codes[:count]),
            conditions={name: own._replace(codes=own.codes[rows]) for name, own in self.conditions.items()},
        )

    def digest(self, scored: Sequence[Array]) -> str:
        """A text that is equal for the same people with the same values in the rows that are `scored`."""
        columns = sorted(np.nan_to_num(values + 0.0, nan=np.inf).tobytes() for values in scored)
        pieces = [repr(list(self.names)).encode(), self.person.astype(np.int64).tobytes(), *columns]
        return hashlib.blake2b(b"".join(pieces), digest_size=16).hexdigest()

    def summary(self) -> Table:
        """What was read, for a person to hold against what they know of the study."""
        counts, sessions = np.bincount(self.person), len(self.first_rows) - 1
        each = f"{counts.min():,}" + (f" to {counts.max():,}" if counts.max() > counts.min() else "")
        title = f"{len(self):,} {'person' if len(self) == 1 else 'people'}, {counts.sum():,} trials ({each} each)"
        title += f", {self.missed.sum():,} missed" + (f", {sessions:,} sessions" if sessions > len(self) else "")
        rows = [[name, self.headers[name], _describe(values[~self.missed])] for name, values in self.values.items()]
        factors = dict(self.conditions) | ({"group": self.groups} if any(self.groups.levels) else {})
        for name, (levels, codes) in factors.items():
            rows.append(["", name, listed(map("{} ({:,})".format, levels, np.bincount(codes)))])
        return Table(title, ["channel", "column", "values"], rows)

    def as_arrays(self) -> Arrays:
        """Plain arrays, for a file."""
        arrays = {"names": np.array(self.names, str), "person": self.person, "session": self.session}
        arrays |= {"channels": np.array(list(self.values), str), "choices": np.array(self.choices, str)}
        arrays |= {"headers": np.array([self.headers[name] for name in self.values], str)}
        arrays |= {f"values.{place}": values for place, values in enumerate(self.values.values())}
        arrays |= {"conditions": np.array(list(self.conditions), str), "trial": self.trial}
        for place, (levels, codes) in enumerate([self.groups, *self.conditions.values()]):
            arrays |= {f"levels.{place}": np.array(levels, str), f"codes.{place}": codes}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "People":
        """The opposite of `as_arrays`."""
        channels, conditions = arrays["channels"].tolist(), arrays["conditions"].tolist()
        groups, *factors = (
            Factor(arrays[f"levels.{place}"].tolist(), arrays[f"codes.{place}"]) for place in range(len(conditions) + 1)
        )
        return cls(
            arrays["names"].tolist(),
            arrays["person"],
            arrays["session"],
            {name: arrays[f"values.{place}"] for place, name in enumerate(channels)},
            dict(zip(channels, arrays["headers"].tolist(), strict=True)),
            arrays["choices"].tolist(),
            arrays["trial"],
            groups,
            dict(zip(conditions, factors, strict=True)),
        )


def _describe(values: Array) -> str:
    blank = np.isnan(values)
    distinct, counts = np.unique(values[~blank], return_counts=True)
    if len(distinct) > _MOST_VALUES_COUNTED:
        pieces = [f"{distinct[0]:.4g} to {distinct[-1]:.4g}, mean {values[~blank].mean():.4g}"]
    else:
        pieces = list(map("{:g} ({:,})".format, distinct, counts))
    return ", ".join(pieces + ([f"blank ({blank.sum():,})"] if blank.any() else []))
