"""What the interfaces are handed. `Lab` and `Batch` are all of these things."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from agentlab.model.champions import Identities
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays


class Outcomes(NamedTuple):
    """How some lives went. Each array is (row of weights, life); unless `lifetime` is set, a life is one trial."""

    fitness: Array
    """The task's own return, as a mean over the life's trials."""
    length: Array
    """The steps of a trial, likewise."""
    measures: Arrays
    """Each `Measure`, by its label."""
    shaped: Array
    """The return with the feelings' share, which is what learners maximise."""
    by_age: Arrays
    """For lives of several trials: each of the above as (row of weights, age), the mean over that row's lives."""
    tampered: bool = False
    """Whether a lesion or a control changed any value that an agent saw."""
    agents: Identities | None = None
    """From `Lab.live`: the agents as they are after these lives."""

    def of_rows(self, rows: Array) -> "Outcomes":
        """The outcomes of some of the rows of weights."""
        measures, by_age = (
            {name: values[rows] for name, values in own.items()} for own in (self.measures, self.by_age)
        )
        return Outcomes(self.fitness[rows], self.length[rows], measures, self.shaped[rows], by_age, self.tampered)


class Trials(Protocol):
    """Trials that are stepped by hand. `trials[name]` reads or writes a channel, as (trial,) or (trial, element)."""

    def perceive(self) -> None: ...

    def act(self) -> None: ...

    def respond(self) -> None: ...

    def step(self) -> None: ...

    def close(self) -> None: ...

    def __getitem__(self, name: str) -> Array: ...

    def __setitem__(self, name: str, values: Array | float) -> None: ...


class Tester(Protocol):
    """What an environment gets in `assess`. The methods are those of `Lab`."""

    wiring: Wiring
    seed: int
    device: str
    test_trials: int

    def rng(self, *key: int | str) -> np.random.Generator: ...

    def test(self, champions: Array, trials: int, stream: str = "test") -> Outcomes: ...

    def record(self, champions: Array, trials: int, names: Sequence[str], stream: str = "test") -> Arrays: ...

    def batch(self, champions: Array, trials: int, stream: str = "test") -> Trials: ...
