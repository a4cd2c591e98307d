"""The interfaces whose methods run inside the loop.

A method that takes a `tick` is written for one agent, as arithmetic plus `agentlab.ops`. The
engine runs it on many trials side by side, compiled or not.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from agentlab.model.channels import Declaration, Wiring
from agentlab.support.arrays import Array, Arrays

if TYPE_CHECKING:
    from agentlab.experiment.lab import Lab

# Its attributes are the channels, known only once the parts are put together.
Tick = Any
TRACE = ("feelings_before", "feelings", "outputs", "reward")


class Settings(BaseModel):
    """Typed fields from which config keys, defaults, validation and help come."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Part(Settings):
    """Something a plugin offers as the config option `<kind>=<option>`."""

    kind: ClassVar[str]
    option: ClassVar[str]
    # Overrides of a small experiment in which `agentlab check` can try the part, if it needs one.
    example: ClassVar[Sequence[str]] = ()

    # For a key that was added after a run folder was written: the value that gives that run's behaviour.
    earlier_defaults: ClassVar[dict[str, Any]] = {}

    @classmethod
    def title(cls) -> str:
        return f"{cls.kind}={cls.option}"


class LoopPart(Part):
    # False for a part that calls ordinary Python libraries; it then runs on NumPy.
    compiles: ClassVar[bool] = True

    def needs(self) -> Sequence[str]:
        """Channels of other parts without which this one is refused."""
        return ()

    def channels(self, wiring: Wiring) -> Sequence[Declaration]:
        """What this part owns."""
        return ()

    def keep(self, device: str) -> Arrays:
        """Arrays that are slow or impossible to make again exactly. The run folder stores them."""
        return {}

    def recall(self, kept: Arrays) -> None:
        """Receive what `keep` returned in an earlier run, whose settings may have been different."""

    def birth(self, tick: Tick) -> None:
        """Set traits, once per agent."""

    def reset(self, tick: Tick) -> None:
        """Set whatever does not start a trial at zero."""


class Environment(LoopPart):
    """The world's state and rules.

    It reports outcomes in `correct` and `wrong` (counts), `confidence` and `reward`, and ends a
    trial with `terminated` or `truncated`.
    """

    kind = "environment"

    @property
    @abstractmethod
    def max_steps(self) -> int:
        """After this many steps the engine truncates a trial."""

    def present(self, tick: Tick) -> None:
        """Report an outcome that comes before the agent acts."""

    @abstractmethod
    def respond(self, tick: Tick) -> None:
        """Apply the actions and report their outcome."""

    def episode_statistics(self, wiring: Wiring, trace: Arrays) -> Arrays:
        """Numbers per agent to keep for a training episode, from the (step, agent) arrays of `TRACE`."""
        return {}

    def assess(self, lab: "Lab", champions: Array, history: Arrays) -> tuple[dict[str, float], Arrays]:
        """Further results of the test phase: numbers to report, and arrays to keep."""
        return {}, {}


class Body(LoopPart):
    """Turns the world into senses, and motors into the environment's actions."""

    kind = "body"

    def sense(self, tick: Tick) -> None:
        """Write the senses."""

    @abstractmethod
    def actuate(self, tick: Tick) -> None:
        """Read the motors and write the actions."""


class Affect(LoopPart):
    """Turns outcomes into named feelings."""

    kind = "affect"
    # True for an affect that reads other affects' feelings, and so comes after them.
    derived: ClassVar[bool] = False

    to_input: bool | list[str] = Field(True, description="feelings the controller sees: all, none or a list")
    reward_weight: float | dict[str, float] = Field(
        0.0, description="weight in the reward of a feeling's change, for all or by name"
    )

    @abstractmethod
    def appraise(self, tick: Tick) -> None:
        """Update the feelings after `present` (`tick.acted` is 0) and after `respond` (1)."""

    def attend(self, tick: Tick) -> None:
        """Update the feelings once the body has sensed, before the controller acts."""


class Layer(NamedTuple):
    weights: str
    bias: str
    activation: Literal["relu", "logistic", "tanh", "identity"]


class Controller(LoopPart):
    """Turns `tick.inputs` into `tick.outputs`, from the `Weights` it declares."""

    kind = "controller"

    @abstractmethod
    def act(self, tick: Tick) -> None:
        """Write the outputs, each between 0 and 1."""

    def layers(self) -> Sequence[Layer] | None:
        """The same function as a stack of layers, if it is one. Gradient learners need it."""
        return None


class Control(LoopPart):
    """Stands between the controller and the rest, so that an experiment can cut either link."""

    kind = "control"
    # True to have an unrelated trial of the same agent run before each trial.
    rehearses: ClassVar[bool] = False
    # True for the one control that cuts nothing. Reports compare the others with it.
    intact: ClassVar[bool] = False

    def witness(self, tick: Tick) -> None:
        """See each outcome, as an affect does."""

    def relay(self, tick: Tick) -> None:
        """Write `tick.felt`, the controller's view of the feelings."""
        for index in range(len(tick.felt)):
            tick.felt[index] = tick.feelings[int(tick.routes[index])]

    def drive(self, tick: Tick) -> None:
        """Write the motors from the controller's outputs."""
        for index in range(len(tick.motors)):
            tick.motors[index] = tick.outputs[index]
