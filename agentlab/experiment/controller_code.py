"""Runs a controller's methods on symbols, and knows what each number that they read stands for."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.declarations import TICK_NAMES
from agentlab.engine.layout import shift_for
from agentlab.engine.variation import Setting, Variation
from agentlab.graph.flattening import Flattening, Symbol, Value, symbols_in
from agentlab.graph.regrouping import Regrouping
from agentlab.graph.tensors import ANY, Tensor
from agentlab.language.facts import Facts
from agentlab.language.program import Buffer, Slot, Statement, Unsupported
from agentlab.language.reader import Reader
from agentlab.language.values import TickValue
from agentlab.model.channels import Channel, Trait, Weights
from agentlab.support.arrays import Array, Arrays

Runs = dict[str, list[Value]]
INPUTS, OUTPUTS, PERSONAL = "inputs", "outputs", "personal"
# Before a channel's name: it is as `learn` finds it, after the world has responded.
LATER = "later "
_METHODS = ("act", "learn", "reset", "birth")


def given_in(runs: Runs) -> list[str]:
    """The names of all that they are made from, in the order in which the controller read them."""
    symbols = symbols_in(value for values in runs.values() for value in values)
    return [str(symbol.detail) for symbol in symbols if symbol.operation == "given"]


class _Read(NamedTuple):
    """Each method's program or why it has none, and the numbers that they read but no part writes."""

    programs: dict[str, list[Statement] | Unsupported]
    numbers: Arrays
    personal: Variation


class ControllerCode:
    """One player's controller.

    Attributes:
        blocks: The shape of each of its blocks of weights.
        channels: All that it can read, by its own names. Those that `learn` finds changed are there twice.
        own: The channels that it declares.
        lasting: Those of them that are traits.
        clamps: For each row of its own channels, the value at which a lesion holds it, or NaN.
    """

    def __init__(self, assembly: Assembly, clamps: Array, varied: Sequence[Setting], kept: Arrays, player: int) -> None:
        self._assembly, self._varied, self._kept, self._player = assembly, varied, kept, player
        self.controller, declared = assembly.roster.seats[player].members[-2]
        view = assembly.controller_of(player, "act")[1]
        self.own = [each.name for each in declared if isinstance(each, Channel)]
        self.lasting = [each.name for each in declared if isinstance(each, Trait)]
        self.blocks = {each.name: view[each.name].shape for each in declared if isinstance(each, Weights)}
        self._block_at = {view[name].offset: name for name in self.blocks if view[name].size}
        self.clamps = np.full(assembly.rows, np.nan)
        for slot in (view[name] for name in self.own):
            self.clamps[slot.span] = clamps[assembly.of_player(slot, player).span]
        self.channels: dict[str, Slot] = {}
        self._names: dict[str, dict[int, str]] = {}
        for method in ("act", "learn"):
            self._name_rows(method, assembly.controller_of(player, method)[1])
        self._given = cache(lambda name: Symbol("given", (), name))
        self._element = cache(lambda name, place: Symbol("row", (self._given(name),), place))

    @cached_property
    def _read(self) -> _Read:
        assembly, programs = self._assembly, dict[str, list[Statement] | Unsupported]()
        reader = Reader(assembly.parts, Facts())
        for method in _METHODS:
            number, view = assembly.controller_of(self._player, method)
            try:
                programs[method] = reader.read(
                    number, method, TickValue(self.controller.title(), view, assembly.tick_methods)
                )
            except Unsupported as reason:
                programs[method] = Unsupported(f"{reason.reason}, so Python runs its {method}", reason.place)
        if not self.controller.compiles:
            programs["act"] = Unsupported("it runs in Python, since it has `compiles = False`")
        numbers = reader.facts.settings(assembly.parts), reader.tables, assembly.constants
        spaces = dict(zip(("settings", "tables", "constants"), map(np.asarray, numbers), strict=True))
        return _Read(programs, spaces, Variation(assembly, reader.facts, self._varied, self._kept))

    @property
    def personal(self) -> Variation:
        """Lays out those of the settings and constants of which each agent has its own."""
        return self._read.personal

    def _name_rows(self, method: str, view: dict[str, Slot]) -> None:
        """Of the names that a row has, the inputs come first, then the controller's own, and then the smallest."""
        slots = {name: slot for name, slot in view.items() if slot.space == "frame" and not name.startswith("_")}
        order = sorted(
            slots,
            key=lambda name: (name == INPUTS, name in (*self.own, OUTPUTS), -slots[name].size, name not in TICK_NAMES),
        )
        self._names[method] = {}
        for name in order:
            label = LATER + name if method == "learn" and name not in (*self.own, INPUTS) else name
            self.channels[label] = slots[name]
            self._names[method] |= dict.fromkeys(self._rows(label), label)

    def _rows(self, name: str) -> range:
        return range(self.channels[name].offset, self.channels[name].span.stop)

    def _in_frame(self, method: str, row: int) -> Value:
        name = self._names[method][row]
        return self._element(name, row - self.channels[name].offset)

    def _at_reset(self, row: int) -> Value:
        if (name := self._names["act"][row]) in self.own and name not in self.lasting:
            return float(np.nan_to_num(self.clamps[row]))
        return Symbol("unknown", (), f"its reset makes a memory from both weights and '{name}'")

    def _unchanging(self, buffer: Buffer) -> tuple[Symbol | Array, int]:
        if buffer.space == "weights":
            return self._given(self._block_at[buffer.offset]), 0
        if (place := self.personal.places.get((buffer.space, buffer.offset))) is not None:
            return self._given(PERSONAL), place + shift_for(self.personal.repeats, "personal", place, self._player)
        if buffer.space not in self._read.numbers:
            return Symbol("unknown", (), f"it reads tick.{buffer.space}"), 0
        return self._read.numbers[buffer.space], buffer.offset

    def _run(self, flattening: Flattening, method: str, in_frame: Callable[[int], Value]) -> Flattening:
        if isinstance(program := self._read.programs[method], Unsupported):
            raise program
        flattening.in_frame = in_frame
        flattening.run(program)
        return flattening

    def after(self, method: str) -> Flattening:
        """The memory after its `act`, its `reset` or its `birth`."""
        in_frame = self._at_reset if method == "reset" else partial(self._in_frame, "act")
        return self._run(Flattening(in_frame, self._unchanging, self.clamps), method, in_frame)

    def learn(self, acted: Flattening) -> None:
        """Goes on after `act`. The outputs are by then those that were taken, noise and all."""
        acted.forget(self._rows(OUTPUTS))
        self._run(acted, "learn", partial(self._in_frame, "learn"))

    def contents(self, flattening: Flattening, names: Iterable[str]) -> Runs:
        return {name: list(map(flattening.row, self._rows(name))) for name in names}

    def changed(self, acted: Flattening) -> Runs:
        """The contents of those of its own channels that `act` has written."""
        runs = self.contents(acted, self.own).items()
        return {name: run for name, run in runs if run != [self._in_frame("act", row) for row in self._rows(name)]}

    def regrouped(self, runs: Runs) -> Regrouping:
        """Each block of weights is given as one column."""
        given = {name: Tensor.given(name, slot.size, ANY) for name, slot in self.channels.items()}
        given |= {name: Tensor.given(name, math.prod(shape)) for name, shape in self.blocks.items()}
        return Regrouping(runs, given | {PERSONAL: Tensor.given(PERSONAL, self.personal.size)})
