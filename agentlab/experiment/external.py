"""An environment that is stepped by someone else's loop, and what passes between that loop and an agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from agentlab.engine.batch import Batch
from agentlab.engine.declarations import OUTCOME
from agentlab.experiment.composition import Composition
from agentlab.model.as_written import as_written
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

    def __init__(self, experiment: Composition) -> None:
        kinds = Observation, Signal, Measure
        self.channels: list[Channel] = [
            each for kind in kinds for each in experiment.roster.world.declared if isinstance(each, kind)
        ]
        self.actions = list(experiment.wiring.of(Action))
        sizes = {each.name: each.rows for each in self.channels} | dict.fromkeys(OUTCOME, 1)
        ends = np.cumsum(list(sizes.values())).tolist()
        self.places = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.size, self.observed = ends[-1], sum(each.rows for each in experiment.wiring.of(Observation))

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


class _Given:
    """The world after its response, and as it presents the next step. The part's copy for each life shares it."""

    responded: Array | None
    presented: Array

    def __deepcopy__(self, memo: object) -> "_Given":
        return self


class Outside(Environment):
    """Stands in for an environment: it has the same channels, and writes in them the row that it was given."""

    option = "outside"
    compiles = False

    steps: int
    goes_on: bool
    _declared: Sequence[Declaration] = ()
    _fields: list[tuple[str, slice, tuple[int, ...]]] = PrivateAttr(default_factory=list)
    _given: _Given = PrivateAttr(default_factory=_Given)

    @staticmethod
    def replacing(experiment: Composition, world: World) -> "Outside":
        """One that calls for the affects' `appraise` as often as the experiment's own environment does."""
        presents = type(experiment.environment).present is not Environment.present
        outside = (Presenting if presents else Outside)(
            steps=experiment.wiring.max_steps, goes_on=experiment.environment.time_limit
        )
        shapes = {each.name: each.shape for each in world.channels}
        outside._declared = experiment.roster.world.declared
        outside._fields = [(name, place, shapes.get(name, ())) for name, place in world.places.items()]
        return outside

    @property
    def max_steps(self) -> int:
        return self.steps

    @property
    def time_limit(self) -> bool:  # type: ignore[override]
        return self.goes_on

    def channels(self, wiring: Wiring) -> Sequence[Declaration]:
        return self._declared

    def give(self, responded: Array | None, presented: Array) -> None:
        """Set what `respond` and `present` write. With None, the first raises `ActionIsKnown` instead."""
        self._given.responded, self._given.presented = responded, presented

    @as_written(lambda part: False)
    def respond(self, tick: Tick) -> None:
        if self._given.responded is None:
            raise ActionIsKnown
        self._write(tick, self._given.responded)

    def _write(self, tick: Tick, row: Array) -> None:
        for name, place, shape in self._fields:
            setattr(tick, name, row[place].reshape(shape)[()])

    @as_written(lambda part: False)
    def reset(self, tick: Tick) -> None:
        self.respond(tick)


class Presenting(Outside):
    """For an environment that has a `present`."""

    option = "outside_presenting"

    @as_written(lambda part: False)
    def present(self, tick: Tick) -> None:
        self._write(tick, self._given.presented)
