"""An environment that is stepped by someone else's loop, and what passes between that loop and an agent."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from agentlab.engine.batch import Batch
from agentlab.engine.wiring import OUTCOME
from agentlab.experiment.composition import Cast
from agentlab.model.channels import Action, Channel, Choice, Declaration, Measure, Observation, Signal
from agentlab.model.parts import Environment
from agentlab.model.ticks import Tick
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array


class World:
    """All that an experiment's environment shows to the other parts, as one row of numbers.

    The row begins with the observations. `places` says where each channel, and each part of the outcome, lies in it.
    A task that is taken out puts two such rows in its `info` under `KEY`: after its response, and after `present`.
    """

    KEY = "agentlab_world"

    def __init__(self, cast: Cast) -> None:
        kinds = Observation, Signal, Measure
        self.channels: list[Channel] = [each for kind in kinds for each in cast.declared[0] if isinstance(each, kind)]
        self.actions = list(cast.wiring.of(Action))
        sizes = {each.name: each.rows for each in self.channels} | dict.fromkeys(OUTCOME, 1)
        ends = np.cumsum(list(sizes.values())).tolist()
        self.places = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.size, self.observed = ends[-1], sum(each.rows for each in cast.wiring.of(Observation))

    def read(self, batch: Batch, responded: bool) -> Array:
        """As (trial, number). Once the world has `responded`, its own reward is no longer in `reward`."""
        names = ("task_reward" if responded and name == "reward" else name for name in self.places)
        return np.concatenate([values.reshape(len(values), -1) for values in map(batch.__getitem__, names)], axis=1)

    def action_of(self, actions: Array) -> Any:
        """A row of `tick.actions` in the form that the task's action space has outside.

        That is a whole number for one `Choice`, an array for several or for amounts, and a dictionary for a mixture.
        """
        chosen = [isinstance(each, Choice) for each in self.actions]
        if not any(chosen):
            return actions.astype(np.float32)
        if all(chosen):
            return int(actions[0]) if len(chosen) == 1 else actions.astype(np.int64)
        pieces = np.split(actions, np.cumsum([each.rows for each in self.actions])[:-1])
        named = zip(self.actions, chosen, pieces, strict=True)
        return {each.name: int(own[0]) if is_choice else own.astype(np.float32) for each, is_choice, own in named}


class ActionIsKnown(Exception):  # it is no error
    """Breaks off a step at the point where the world would respond."""


class Outside(Environment):
    """Stands in for an environment: it has the same channels, and writes in them the row that it was given."""

    option = "outside"
    compiles = False

    steps: int
    _declared: Sequence[Declaration] = ()
    _fields: list[tuple[str, slice, tuple[int, ...]]] = PrivateAttr(default_factory=list)
    _given: SimpleNamespace = PrivateAttr(default_factory=SimpleNamespace)  # which the copy for each life shares

    @staticmethod
    def replacing(cast: Cast, world: World) -> "Outside":
        """One that calls for the affects' `appraise` as often as the experiment's own environment does."""
        presents = type(cast.environment).present is not Environment.present
        outside = (Presenting if presents else Outside)(steps=cast.wiring.max_steps)
        shapes = {each.name: each.shape for each in world.channels}
        outside._declared = cast.declared[0]
        outside._fields = [(name, place, shapes.get(name, ())) for name, place in world.places.items()]
        return outside

    @property
    def max_steps(self) -> int:
        return self.steps

    def channels(self, wiring: Wiring) -> Sequence[Declaration]:
        return self._declared

    def give(self, row: Array | None) -> None:
        """Set what the next method writes. With None, it raises `ActionIsKnown` instead."""
        self._given.row = row

    def respond(self, tick: Tick) -> None:
        if (row := self._given.row) is None:
            raise ActionIsKnown
        for name, place, shape in self._fields:
            setattr(tick, name, row[place].reshape(shape))

    def reset(self, tick: Tick) -> None:
        self.respond(tick)


class Presenting(Outside):
    """For an environment that has a `present`."""

    option = "outside_presenting"

    def present(self, tick: Tick) -> None:
        self.respond(tick)
