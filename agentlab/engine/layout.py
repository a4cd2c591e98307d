"""Gives every value of a life its rows in the frame.

A frame is an array of (row, lane), with one life in each lane. The world has an area of it, and so has each player.
Players that are alike have areas that are alike and follow one another, so that one loop can serve them all. The rows
that are kept as float32 come after all others.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agentlab.language.program import Slot, Space


class Rows(NamedTuple):
    """A request for one value of some `shape`, or for a run of the `inner` ones that has a name of its own."""

    key: str
    shape: tuple[int, ...] = ()
    inner: Sequence["Rows"] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape) if self.inner is None else sum(rows.size for rows in self.inner)


def run_of(key: str, inner: Iterable[Rows]) -> Rows:
    return Rows(key, inner=list(inner))


class Repeat(NamedTuple):
    """Some `rows` of the `first` player, whose like for each further player lie `stride` further on."""

    space: Space
    rows: range
    first: int
    stride: int


def shift_for(repeats: Sequence[Repeat], space: Space, offset: int, player: int) -> int:
    """How far a player's own rows lie beyond those that the program names."""
    found = (each for each in repeats if each.space == space and offset in each.rows)
    return next(((player - each.first) * each.stride for each in found), 0)


@dataclass
class Area:
    """What the world asks for, or some players that are alike. `slots` are those of the first of them.

    Attributes:
        trial: What is 0 at the start of a trial.
        single: The same, where float32 will do.
        kept: What outlasts a trial.
        kept_single: The same, where float32 will do.
    """

    players: range | None
    trial: list[Rows] = field(default_factory=list)
    single: list[Rows] = field(default_factory=list)
    kept: list[Rows] = field(default_factory=list)
    kept_single: list[Rows] = field(default_factory=list)
    slots: dict[str, Slot] = field(default_factory=dict)

    def add(self, rows: Rows, single: bool = False) -> None:
        """Asks for rows that start each trial at 0."""
        (self.single if single else self.trial).append(rows)


class Layout:
    """Places the areas. `first_single` is the first row that may be kept as float32."""

    def __init__(self, areas: Sequence[Area]) -> None:
        self.rows, self.repeats = 0, list[Repeat]()
        for area in areas:
            self._place_for_each(area, [run_of("trial_rows", area.trial), *area.kept])
        self.first_single = self.rows
        for area in areas:
            self._place_for_each(area, [run_of("single_rows", area.single), *area.kept_single])

    def _place_for_each(self, area: Area, requests: Sequence[Rows]) -> None:
        start = self.rows
        for rows in requests:
            self._place(area, rows)
        if area.players and len(area.players) > 1:
            self.repeats.append(Repeat("frame", range(start, self.rows), area.players[0], self.rows - start))
            self.rows += (len(area.players) - 1) * (self.rows - start)

    def _place(self, area: Area, rows: Rows) -> None:
        shape = tuple(map(int, rows.shape)) if rows.inner is None else (int(rows.size),)
        area.slots[rows.key] = slot = Slot("frame", self.rows, shape)
        if rows.inner is None:
            self.rows += slot.size
        for inner in rows.inner or ():
            self._place(area, inner)


def piece(slot: Slot, start: int, size: int) -> Slot:
    """Some consecutive numbers of a slot, as an array."""
    return replace(slot, offset=slot.offset + start, shape=(size,))


def flat(slot: Slot) -> Slot:
    return piece(slot, 0, slot.size)


def rows_of(slot: Slot) -> range:
    return range(slot.offset, slot.offset + slot.size)
