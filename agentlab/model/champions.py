"""Whole agents: rows of weights that remember whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from agentlab.support.arrays import Array, Arrays, named_under

_TRAIT, _SETTING = "trait.", "setting."


@dataclass(frozen=True)
class Identities:
    """What some agents are besides their weights. Each array has a row for each agent."""

    seed: int  # with an agent's number, it keys the draws of its birth
    numbers: Array
    ages: Array
    learnt: Arrays = field(default_factory=dict)  # each trait that has changed since birth, as `KIND=OPTION.NAME`
    settings: Arrays = field(default_factory=dict)  # its own value of each varied or fitted setting, by key
    names: Array | None = None  # of the people that they were fitted to

    def __getitem__(self, rows: Any) -> "Identities":
        learnt, settings = (
            {name: values[rows] for name, values in own.items()} for own in (self.learnt, self.settings)
        )
        names = None if self.names is None else self.names[rows]
        return Identities(self.seed, self.numbers[rows], self.ages[rows], learnt, settings, names)

    def older(self, trials: int, learnt: Arrays, settings: Arrays) -> "Identities":
        """After so many more trials. They keep the traits of parts that they lacked meanwhile, such as a world's."""
        kept = {name: values for name, values in self.learnt.items() if not name.startswith("other.")}
        return Identities(self.seed, self.numbers, self.ages + trials, kept | learnt, settings, self.names)

    def as_arrays(self) -> Arrays:
        """Plain arrays, for a file or a checkpoint."""
        arrays = {"agents": self.numbers, "ages": self.ages, "birth_seed": np.array(self.seed)}
        arrays |= {_TRAIT + name: values for name, values in self.learnt.items()}
        arrays |= {} if self.names is None else {"names": self.names}
        return arrays | {_SETTING + key: values for key, values in self.settings.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Identities | None":
        """The opposite of `as_arrays`, which ignores other arrays. None if these name no agents."""
        if "agents" not in arrays:
            return None
        learnt, settings = (named_under(prefix, arrays) for prefix in (_TRAIT, _SETTING))
        return cls(int(arrays["birth_seed"]), arrays["agents"], arrays["ages"], learnt, settings, arrays.get("names"))


class Champions(np.ndarray[Any, np.dtype[np.float32]]):
    """An array of (agent, weight) whose rows also carry each agent's number and the traits that it has learnt.

    A selection of rows, such as `champions[2:4]`, is still those agents, and so is a copy.
    """

    identities: Identities | None

    @classmethod
    def of(cls, weights: Array, identities: Identities | None) -> Self:
        """Rows of weights as the agents that `identities` describes. They may all share a single row."""
        rows = np.array(distinct_rows(weights), np.float32)
        if identities and len(rows) < len(identities.ages):
            rows = np.broadcast_to(rows, (len(identities.ages), rows.shape[1]))
        champions = rows.view(cls)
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
        settings = {key: np.concatenate([own.settings[key] for own in each]) for key in each[0].settings}
        return cls.of(np.concatenate(groups), Identities(each[0].seed, numbers, ages, learnt, settings))

    @property
    def rows(self) -> Array:
        """The weights as a plain array, with a single row if all the agents share it."""
        return distinct_rows(self)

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
        return Champions.of, (distinct_rows(self), self.identities)


def distinct_rows(weights: Array) -> Array:
    """The one row that all these agents share, if that is how they are held, and else every row."""
    rows = np.asarray(weights)
    return rows[:1] if identities_of(weights) and not (rows.strides[0] and rows.size) else rows


def identities_of(weights: Any) -> Identities | None:
    """None for rows of weights that belong to no agent in particular, as those from evolution do."""
    return getattr(weights, "identities", None)
