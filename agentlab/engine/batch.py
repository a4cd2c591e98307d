"""The stepped driver: many trials, one stage at a time, with every channel open by name."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.driver import ACT, BEGIN, PERCEIVE, REHEARSE, RESPOND, STEP, TO_THE_END
from agentlab.engine.engine import Engine
from agentlab.engine.work import Lives, Owners, Seating
from agentlab.model.parts import LoopPart
from agentlab.model.ticks import Tick
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class _Places(NamedTuple):
    """Where a channel is among the numbers of all frames: as (trial, ...), and with the spare lanes too."""

    read: Array
    written: Array
    is_on_off: bool


class Batch:
    """Trials that you step by hand: call `perceive`, `act` and `respond` in turn, or `step` for all three.

    `batch["fear"]` is a copy of a channel, as (trial,) or (trial, element), and assigning to it writes the channel.
    With several champions, the trials of the first come first. A trial that has ended stays as it is, with `running`
    at 0. If a part has a channel with one of the engine's names, `batch["tick.NAME"]` is the engine's.
    """

    def __init__(self, engine: Engine, lives: Lives, owners: Owners) -> None:
        self._engine, self._lanes = engine, Seating(lives, engine.width)
        self._work = engine.pack(self._lanes, lives, owners, keeps_results=False)
        self._frames = engine.frames(self._lanes.blocks)
        self._drive = engine.driver(self._work, self._frames)
        self._numbers_in_frames, self._places = self._frames.reshape(-1), dict[str, _Places]()
        trials = np.arange(lives.keys[0].size).reshape(lives.keys[:1].shape)
        self._trial_of_lane = self._lanes.pack(trials).ravel()
        self._lived = 0
        self._close = weakref.finalize(self, self._work.close)

    def close(self) -> None:
        """Close the Python objects that the parts hold. Otherwise that happens when the batch is gone."""
        self._close()

    def start(self, age: int = 0) -> None:
        """Live the trials before `age`, and begin that one."""
        if not 0 <= age < self._engine.assembly.options.lifetime:
            raise UserError(f"A life has no trial of age {age}. Ages run from 0 to lifetime - 1.")
        if age:
            self._drive(BEGIN | REHEARSE | STEP | TO_THE_END, range(age))
        self._lived = age
        self._advance(BEGIN | REHEARSE)

    def next_trial(self) -> None:
        """Finish the present trial of each life, and begin the next."""
        self._advance(STEP | TO_THE_END)
        self._lived += 1
        self._advance(BEGIN | REHEARSE)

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
        owner, life = divmod(trial, self._lanes.lives)
        block, lane = divmod(life, self._lanes.width)
        own = self._engine.interpreter.lane(self._work, self._frames, owner * self._lanes.blocks_each + block, lane)
        own.spaces["frame"] = own.spaces["frame"][: self._engine.assembly.rows].astype(float)
        index = next(index for index, each in enumerate(self._engine.assembly.parts) if each.title() == part.title())
        tick: Any = self._engine.interpreter.tick(own, index)
        return tick

    def __getitem__(self, name: str) -> Array:
        return self._numbers_in_frames.take((self._places.get(name) or self._locate(name)).read)

    def __setitem__(self, name: str, values: Array | float) -> None:
        places = self._places.get(name) or self._locate(name)
        if places.is_on_off:
            raise UserError(
                f"'{name}' holds an on/off sense, which only its body writes. Use a lesion, or engine=scalar."
            )
        values = np.asarray(values)
        by_lane = values.reshape(places.read.shape).take(self._trial_of_lane, 0) if values.ndim else values
        self._numbers_in_frames[places.written] = by_lane

    def _locate(self, name: str) -> _Places:
        """A learner reads and writes in every step, so the places are worked out once."""
        slot, kernel = self._engine.assembly.locate(name), self._engine.kernel
        blocks, rows, width = self._frames.shape
        starts = np.add.outer(np.arange(blocks) * rows * width, np.arange(width))
        within = (slot.offset + np.arange(slot.size).reshape(slot.shape)) * width
        read, written = (np.add.outer(each.ravel(), within) for each in (self._lanes.unpack(starts), starts))
        self._places[name] = _Places(read, written, bool(kernel and slot.offset in kernel.geometry.lights))
        return self._places[name]

    def _advance(self, orders: int) -> None:
        self._drive(orders, range(self._lived, self._lived + 1))
