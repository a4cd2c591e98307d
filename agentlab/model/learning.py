"""The interface of whatever improves weights."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from agentlab.model.parts import Part
from agentlab.support.arrays import Array, Arrays

if TYPE_CHECKING:
    from agentlab.experiment.lab import Lab


class Training(ABC):
    """A learner at work. It draws from `lab.rng`, so that a restored one goes on identically."""

    @abstractmethod
    def step(self, index: int) -> dict[str, float]:
        """Do one generation or episode. Returns its metrics, `best` and `mean` first."""

    @abstractmethod
    def state(self) -> Arrays:
        """Everything that `restore` needs, as plain arrays."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Continue from what `state` returned."""

    @abstractmethod
    def champions(self) -> Array:
        """The weights to test: one row, or one for each agent of a cohort."""

    def population(self) -> Array:
        """The weights that `init=` hands to another run, best first."""
        return self.champions()

    def history(self) -> Arrays:
        """Arrays of (episode, agent) to keep for the report."""
        return {}


class Learner(Part):
    kind = "learner"
    # What one step is called. The field of that name plus "s" says how many there are.
    unit: ClassVar[str] = "generation"

    @property
    def iterations(self) -> int:
        return int(getattr(self, f"{self.unit}s"))

    def only_testing(self) -> dict[str, int]:
        """The settings under which it leaves the weights from `init` as they are."""
        return {f"{self.unit}s": 0}

    def check(self, lab: "Lab") -> None:
        """Raise `UserError` if this learner cannot work on the experiment."""

    def memory(self, lab: "Lab") -> int:
        """Roughly the bytes that training takes, so that an impossible size is refused at once."""
        return 0

    @abstractmethod
    def start(self, lab: "Lab", initial: Array | None) -> Training:
        """Begin from scratch, or from rows of weights."""
