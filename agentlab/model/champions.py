"""Whole agents: rows of weights that remember whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from agentlab.support.arrays import Array, Arrays


@dataclass(frozen=True)
class Identities:
    """What a cohort's agents are besides their weights. Each array has a row for each agent."""

    seed: int  # with an agent's number, it keys the draws of its birth
    numbers: Array
    ages: Array
    learnt: Arrays = field(default_factory=dict)  # each trait that has changed since birth, as `KIND=OPTION.NAME`

    def __getitem__(self, rows: Any) -> "Identities":
        learnt = {name: values[rows] for name, values in self.learnt.items()}
        return Identities(self.seed, self.numbers[rows], self.ages[rows], learnt)


class Champions(np.ndarray[Any, np.dtype[np.float32]]):
    """An array of (agent, weight) whose rows also carry each agent's number and the traits that it has learnt.

    A selection of rows, such as `champions[2:4]`, is still those agents, and so is a copy.
    """

    identities: Identities | None

    @classmethod
    def of(cls, weights: Array, identities: Identities | None) -> Self:
        """Rows of weights as the agents that `identities` describes."""
        champions = np.array(weights, np.float32).view(cls)
        champions.identities = identities
        return champions

    @classmethod
    def joined(cls, groups: Sequence[Array]) -> Self:
        """Several groups of agents as one. A trait is NaN for those that have not changed it."""
        each = [identities for group in groups if (identities := identities_of(group))]
        sizes = {name: values.shape[1] for own in each for name, values in own.learnt.items()}
        learnt = {
            name: np.concatenate([own.learnt.get(name, np.full((len(own.ages), size), np.nan)) for own in each])
            for name, size in sizes.items()
        }
        numbers, ages = (np.concatenate([getattr(own, name) for own in each]) for name in ("numbers", "ages"))
        return cls.of(np.concatenate(groups), Identities(each[0].seed, numbers, ages, learnt))

    def __array_finalize__(self, source: Any) -> None:
        self.identities = identities_of(source) if self.shape == np.shape(source) else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array.shape == self.shape and array.dtype.kind == "f":
            return super().__array_wrap__(array, context, return_scalar)
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __getitem__(self, index: Any) -> Any:
        chosen = np.asarray(self)[index]
        rows = index[0] if isinstance(index, tuple) and index else index
        if self.identities is None or self.ndim != 2 or np.shape(chosen)[1:] != self.shape[1:] or rows is None:
            return chosen
        champions = chosen.view(Champions)
        champions.identities = self.identities[rows]
        return champions

    def __reduce__(self) -> Any:
        return Champions.of, (np.asarray(self), self.identities)


def identities_of(weights: Any) -> Identities | None:
    """None for rows of weights that belong to no agent in particular, as those from evolution do."""
    return getattr(weights, "identities", None)
