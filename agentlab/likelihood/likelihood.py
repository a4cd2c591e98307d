"""The log-likelihood of people's trials, as a function of some settings."""

import copy
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Self

import numpy as np

from agentlab.experiment.fields import find_field
from agentlab.experiment.lab import Lab
from agentlab.likelihood.kernels import Evaluator, SideBySide, backend_for, essence
from agentlab.likelihood.replay import Replay, names_of
from agentlab.model.champions import identities_of
from agentlab.people.people import People
from agentlab.support import stopping
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

_STEP = 6e-6  # of a central difference, as a share of the setting's size
_SMALLEST_SIZE = 0.01


def settings_of_people(lab: Lab, people: People, agents: Array) -> Arrays:
    """Each person's value of every setting that differs between them, under the names of its conditions."""
    brought = who.settings if (who := identities_of(agents)) else {}
    own = lab.settings_of(agents, slice(0, len(people)))
    return {name: brought.get(name, own[key]) for key in own for name in names_of(key, lab, people)}


class Likelihood:
    """The log-likelihood of each person's choices and ratings under an experiment's own parts.

    `likelihood(people, values)` takes a person's number for each candidate, and its settings as a row in the order of
    `names`. Settings at which a part fails, as by an overflow, give NaN. It is fastest when each person's candidates
    follow one another, and several threads may call it at once.

    Args:
        lab: An experiment with `data.file`.
        keys: The settings that a candidate gives. They must be among its `fit`, which is the default.
        agents: Champions that have each person's weights and other settings, if `init` gave any.
        people: Others in place of the experiment's, with the same columns.

    Attributes:
        names: The `keys`, each with a name for every condition of `data.by`.
        bounds: The least and the greatest value of each name, as (2, name).
        settings: Each person's value of every setting that differs between them, before any fit.
        failure: What a part said when it first failed.
    """

    def __init__(
        self, lab: Lab, keys: Sequence[str] | None = None, agents: Array | None = None, people: People | None = None
    ) -> None:
        if (people := people or lab.people) is None:
            raise UserError("There are no people to fit. Name their trials with data.file=FILE.")
        self.lab, self.people, self.agents = lab, people, lab.origin[None] if agents is None else agents
        lab.find_means(agents)
        self.keys = {
            name: key for key in (lab.settings.fit if keys is None else keys) for name in names_of(key, lab, people)
        }
        self.names, self.settings = [*self.keys], settings_of_people(lab, people, self.agents)
        self.bounds = np.reshape(
            [find_field(key, lab.roster, "fit").bounds.closed for key in self.keys.values()], (-1, 2)
        ).T
        self.replay, self.failure, self._offset = Replay(lab, people, self.agents), list[str](), 0
        self._rows = [self.replay.rows[name] for name in self.names]
        self._usual = self.replay.personal(self.settings, len(people)).T
        self._is_direct = self.replay.engine.variation.is_direct
        given = np.array(self._rows, int) if self._is_direct else np.arange(self.replay.size)
        self._values = Evaluator(self.replay, backend_for(self.replay), self._usual, given, 1)

    @cached_property
    def _gradients(self) -> Evaluator | None:
        if not (self._is_direct and self._rows) or essence(self.replay) is None:
            return None
        backend = backend_for(self.replay, self._rows)
        return Evaluator(self.replay, backend, self._usual, np.array(self._rows), len(self._rows) + 1)

    @property
    def suits_threads(self) -> bool:
        """Whether so little of it runs in Python that threads can share the work."""
        return self._is_direct and not self.replay.engine.uses_python

    @property
    def has_derivatives(self) -> bool:
        """Whether gradients come from the program, and not from differences."""
        return self._gradients is not None

    def prepare(self) -> None:
        """Compile now, rather than at first use."""
        for evaluator in filter(None, (self._values, self._gradients)):
            evaluator.prepare()

    def early(self) -> Self:
        """The same for the first four fifths of each person's rows."""
        early = copy.copy(self)
        early._offset, early._gradients = len(self.people), self._gradients
        return early

    def __call__(self, people: Array, values: Array) -> Array:
        return self._guarded(self._value, people, values, 1)[:, 0]

    def with_gradient(self, people: Array, values: Array) -> tuple[Array, Array]:
        """The log-likelihoods, and their derivatives as (candidate, name)."""
        if self._gradients is None:
            return self._by_differences(people, values)
        found = self._guarded(self._gradients, people, values, len(self._rows) + 1)
        # An overflow on the way, as in 1 / (1 + exp(800)), can spoil a derivative and not the value.
        if not np.isfinite(found.sum()) and (spoilt := np.isfinite(found[:, 0]) & ~np.isfinite(found.sum(1))).any():
            found[spoilt, 1:] = self._by_differences(people[spoilt], values[spoilt])[1]
        return found[:, 0], found[:, 1:]

    def for_each_of(self, people: Array) -> Callable[[Array], tuple[Array, Array]]:
        """`with_gradient` for one candidate each of the same people again and again, which is faster. Each thread
        needs its own.
        """
        weights, general = self.replay.weights[:, :-1], partial(self.with_gradient, people)
        if self._gradients is None or self.replay.assembly.areas.rehearses or (weights != weights[0]).any():
            return general
        evaluate = SideBySide(self.replay, self._usual, self._rows, people)

        def function(values: Array) -> tuple[Array, Array]:
            with suppress(UserError):
                if math.isfinite((found := evaluate(values)).sum()):
                    return found[:, 0], found[:, 1:]
            return general(values)

        return function

    def _value(self, people: Array, values: Array) -> Array:
        if not self._is_direct:
            settings = {name: each[people % len(self.people)] for name, each in self.settings.items()}
            values = self.replay.personal(settings | dict(zip(self.names, values.T, strict=True)), len(people)).T
        return self._values(people, values)

    def _guarded(self, function: Callable[[Array, Array], Array], people: Array, values: Array, outputs: int) -> Array:
        """A failure stops the whole call, so the candidates at fault are found by halving."""
        if not len(people):
            return np.empty((0, outputs))
        try:
            return function(people + self._offset if self._offset else people, values)
        except (UserError, ArithmeticError, ValueError, AssertionError) as error:
            if stopping.requested.is_set():
                raise KeyboardInterrupt from None
            self.failure[:] = self.failure or [str(error)]
        if len(people) == 1:
            return np.full((1, outputs), np.nan)
        halves = zip(np.array_split(people, 2), np.array_split(values, 2), strict=True)
        return np.concatenate([self._guarded(function, *half, outputs) for half in halves])

    def _by_differences(self, people: Array, values: Array) -> tuple[Array, Array]:
        count, size = values.shape
        step = _STEP * np.maximum(np.abs(values), _SMALLEST_SIZE)
        above, below = np.minimum(values + step, self.bounds[1]), np.maximum(values - step, self.bounds[0])
        moved = [np.where(np.eye(size, dtype=bool), each[:, None], values[:, None]) for each in (above, below)]
        candidates = np.hstack([values[:, None], *moved]).reshape(-1, size)
        heights = self(people.repeat(2 * size + 1), candidates).reshape(count, -1)
        with np.errstate(invalid="ignore"):
            return heights[:, 0], (heights[:, 1 : size + 1] - heights[:, size + 1 :]) / (above - below)
