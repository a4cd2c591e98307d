"""The interface of whatever improves weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from agentlab.model.networks import Network
from agentlab.model.parts import Controller, Environment, Part
from agentlab.model.protocols import Outcomes, Trials
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays


class Lanes(Trials, Protocol):
    """Agents that a learner steps itself. The methods are those of `Cohort`."""

    agents: Sequence[int]

    def begin(
        self,
        episode: int | Array,
        birth: bool = False,
        progress: float | None = None,
        shuffle: bool = False,
        *,
        which: Array | None = None,
    ) -> None: ...

    def use(self, weights: Array) -> None: ...

    def champions(self, weights: Array) -> Array: ...

    def state(self) -> Arrays: ...

    def lives(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


class Evaluator(Protocol):
    """What a learner gets of the experiment. The methods are those of `Lab`."""

    wiring: Wiring
    environment: Environment
    controller: Controller
    seed: int
    agents: int
    players: int | None
    threads: int
    device: str
    lifetime: int | None
    test_trials: int

    @property
    def origin(self) -> Array: ...

    @property
    def testing(self) -> "Evaluator": ...

    @property
    def has_init(self) -> bool: ...
    def rng(self, *key: int | str) -> np.random.Generator: ...

    def progress(self, iteration: int) -> float: ...

    def evaluate(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array: ...

    def returns(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array: ...

    def outcomes(
        self,
        population: Array,
        generation: int,
        trials: int,
        same_trials: bool | Array = True,
        relatedness: float = 1,
        residents: int = 0,
    ) -> Outcomes: ...

    def within_bounds(self, weights: Array) -> Array: ...

    def evolved(self, weights: Array) -> dict[str, float]: ...

    def live(self, champions: Array, first: int, count: int, stream: str = "test") -> Outcomes: ...

    def batch(self, champions: Array, trials: int, stream: str = "test") -> Trials: ...

    def test(self, champions: Array, trials: int, stream: str = "test") -> Outcomes: ...

    def cohort(self, agents: Sequence[int], initial: Array | None = None) -> Lanes: ...

    def rollouts(
        self, agents: Sequence[int], lanes: int, recorders: Mapping[int, Any], initial: Array | None = None
    ) -> Any: ...

    def networks(self, initial: Array | None = None) -> Sequence[Network]: ...


class Training(ABC):
    """A learner at work. It draws from `lab.rng`, so that a restored one goes on identically."""

    @abstractmethod
    def step(self, index: int) -> dict[str, float]:
        """Do generation or episode number `index`, counted from 0. Returns its metrics, `best` and `mean` first."""

    @abstractmethod
    def state(self) -> Arrays:
        """Everything that `restore` needs, as plain arrays. It is called for each checkpoint."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Continue from what `state` returned. It is called right after `Learner.start`, when a run is resumed."""

    @abstractmethod
    def champions(self) -> Array:
        """The weights to test, as (champion, weight): one row, or what `Cohort.champions` gives."""

    def population(self) -> Array:
        """The rows of weights that `init=` hands to another run, best first."""
        return self.champions()

    def history(self) -> Arrays:
        """Arrays of (episode, agent) to keep for the report."""
        return {}

    def outcomes(self) -> Outcomes | None:
        """The champions' test, if the steps were that test already."""
        return None

    def findings(self) -> tuple[dict[str, object], Arrays]:
        """What it has found besides the champions: entries for result.json, and arrays for test.npz.

        An entry `test` adds to the test's numbers, and `notes` are sentences to show with the results. An array called
        `about.NAME`, with a number for each agent, becomes a column of agents.csv.
        """
        return {}, {}

    def write_posterior(self, path: Path) -> None:  # noqa: B027
        """Write its draws in ArviZ's format, if it has any."""


class Learner(Part):
    """Improves the weights. Its fields are its settings, and `start` returns the `Training` that does the work."""

    kind = "learner"
    unit: ClassVar[str] = "generation"
    """What one step is called. Unless `length` is overridden, the field of that name plus "s" says how many there
    are."""
    searches: ClassVar[bool] = True
    """False for a learner that leaves the weights as they are, and so has no learning curve."""
    trains_each_agent: ClassVar[bool] = False
    """True for a learner that gives each of the `agents` weights of its own, and steps them in a `Cohort`. It cannot
    search for the settings that `evolve=` names."""
    fits_people: ClassVar[bool] = False
    """True for a learner whose agents are the people in `data.file`, and which estimates the settings in `fit`."""
    scales_inputs: ClassVar[bool] = False
    """What `scale_inputs` is, unless the config says."""

    @property
    def may_keep_noise(self) -> bool:
        """What `output_noise` is, unless the config says. The row of weights then has a block of that name."""
        return False

    @property
    def length_key(self) -> str | None:
        """The setting that makes the run longer, if there is one."""
        return f"{self.unit}s"

    @property
    def side_by_side(self) -> int:
        """How many trials of one row of weights it runs at once. Few trials get a narrower kernel."""
        return 16

    def length(self, lab: Evaluator) -> int:
        """How many times `Training.step` is called."""
        return int(getattr(self, str(self.length_key)))

    def only_testing(self) -> dict[str, int]:
        """The settings under which it leaves the weights from `init` as they are."""
        return {self.length_key: 0} if self.length_key else {}

    def check(self, lab: Evaluator) -> None:
        """Raise `UserError` if this learner cannot work on the experiment. It is called before any work."""

    def memory(self, lab: Evaluator) -> int:
        """Roughly the bytes that training takes, so that an impossible size is refused at once."""
        return 0

    def prepare(self, lab: Evaluator) -> None:
        """Do what is too slow for `check`, such as compiling. A `UserError` from here leaves no run folder behind."""

    @abstractmethod
    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        """Begin from scratch, or from the rows of weights that `init=` gives, best first."""
