"""The stepped driver: many trials, one stage at a time, with every channel open by name."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.driver import ACT, BEGIN, PERCEIVE, RESPOND, STEP, TO_THE_END
from agentlab.engine.engine import Engine
from agentlab.engine.work import Endowment, Lives
from agentlab.model.parts import LoopPart
from agentlab.model.ticks import Tick
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class _Places(NamedTuple):
    """Where a channel's `elements` are among some `numbers`: for each trial, and for each lane, spare ones too."""

    numbers: Array
    elements: Array
    read: Array
    written: Array


class _Channel(NamedTuple):
    places: list[_Places]  # one for each precision in which any of it is kept
    shape: tuple[int, ...]
    is_packed: bool


class Batch:
    """Trials that you step by hand: call `perceive`, `act` and `respond` in turn, or `step` for all three.

    `batch["fear"]` is a copy of a channel, as (trial,) or (trial, element), and assigning to it writes the channel.
    With several champions, the trials of the first come first. A trial that has ended stays as it is, with `running`
    at 0. If a part has a channel with one of the engine's names, `batch["tick.NAME"]` is the engine's. With several
    players, `batch["player1.fear"]` is one player's, and a plain name is the first player's, or that of `player` if
    one is given. A player that has left keeps its last values, and its element of `playing` is 0.
    """

    def __init__(self, engine: Engine, lives: Lives, given: Endowment, player: int | None = None) -> None:
        self._engine, self.player = engine, player
        self._lanes, self._work = engine.pack(lives, given)
        self._frames = engine.backend.frames(self._lanes.blocks)
        self._drive = engine.backend.bind(self._work, self._frames)
        self._channels: dict[str, _Channel] = {}
        self._count = lives.keys[0].size
        self._trial_of_lane = self._lanes.pack(np.arange(self._count).reshape(lives.keys[:1].shape)).ravel()
        self._lived = 0
        self._close = weakref.finalize(self, self._frames.close)

    def close(self) -> None:
        """Close the Python objects that the parts hold. Otherwise that happens when the batch is gone."""
        self._close()

    def start(self, age: int = 0) -> None:
        """Live the trials before `age`, and begin that one."""
        if not 0 <= age < self._engine.assembly.options.lifetime:
            raise UserError(f"A life has no trial of age {age}. Ages run from 0 to lifetime - 1.")
        if age:
            self._drive(BEGIN | STEP | TO_THE_END, range(age))
        self._lived = age
        self._advance(BEGIN)

    def finish_trial(self) -> None:
        """Take the present trial of each life to its end."""
        self._advance(STEP | TO_THE_END)

    def next_trial(self) -> None:
        """Finish the present trial of each life, and begin the next."""
        self.finish_trial()
        self._lived += 1
        self._advance(BEGIN)

    def perceive(self) -> None:
        """The world presents, the affects appraise, and the body senses."""
        self._advance(PERCEIVE)

    def act(self) -> None:
        """The controller computes `outputs`. A learner may write them instead, or change them afterwards."""
        self._advance(ACT)

    def respond(self) -> None:
        """The body acts, the world responds, the affects appraise, the reward is settled, and the parts learn."""
        self._advance(RESPOND)

    def step(self) -> None:
        """`perceive`, `act` and `respond`."""
        self._advance(STEP)

    def tick(self, trial: int, part: LoopPart) -> Tick:
        """One trial as `part` sees it, for reading."""
        return self.glimpse(trial, part)[1]

    def glimpse(self, trial: int, part: LoopPart) -> tuple[Any, Tick]:
        """`part` with the values that its varied or evolved settings have in that trial, and its `tick`."""
        return self._engine.interpreter.glimpse(self._work, self._frames, *self._lanes.place(trial), part)

    def __getitem__(self, name: str) -> Array:
        places, shape, _ = self._channels.get(name) or self._locate(name)
        if len(places) == 1:
            return places[0].numbers.take(places[0].read).astype(float, copy=False)
        values = np.empty((self._count, *shape))
        for numbers, elements, read, _ in places:
            values[:, elements] = numbers.take(read)
        return values

    def __setitem__(self, name: str, values: Array | float) -> None:
        places, shape, is_packed = self._channels.get(name) or self._locate(name)
        if is_packed:
            raise UserError(f"'{name}' is kept as bits that only `light_up` writes. Use a lesion, or engine=scalar.")
        values = np.asarray(values)
        by_lane = values.reshape(self._count, *shape).take(self._trial_of_lane, 0) if values.ndim else values
        for numbers, elements, _, written in places:
            numbers[written] = by_lane[:, elements] if len(places) > 1 and values.ndim else by_lane

    def _locate(self, name: str) -> _Channel:
        """A learner reads and writes in every step, so the places are worked out once."""
        rows, first_single, places = (
            self._engine.assembly.locate(name, self.player or 0),
            self._frames.double.shape[1],
            [],
        )
        for array, first in ((self._frames.double, 0), (self._frames.single, first_single)):
            blocks, height, width = array.shape
            if (elements := (rows >= first) & (rows < first + height)).any():
                within = ((rows if elements.all() else rows[elements]) - first) * width
                starts = np.add.outer(np.arange(blocks) * height * width, np.arange(width))
                read, written = (np.add.outer(each.ravel(), within) for each in (self._lanes.unpack(starts), starts))
                places.append(_Places(array.reshape(-1), elements, read, written))
        is_packed = bool(rows.size) and int(rows.flat[0]) in self._engine.backend.packed_rows
        return self._channels.setdefault(name, _Channel(places, rows.shape, is_packed))

    def _by_lane(self, blocks: Array) -> Array:
        """From (block, row, lane) to (trial, row)."""
        return self._lanes.unpack(blocks).reshape(self._count, blocks.shape[1])

    def _packed(self, values: Array) -> Array:
        """The opposite of `_by_lane`."""
        return self._lanes.pack(values.T.reshape(values.shape[1], *self._lanes.shape))

    def _advance(self, orders: int) -> None:
        self._drive(orders, range(self._lived, self._lived + 1))
