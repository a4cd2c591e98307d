"""The interfaces whose methods run inside the loop.

A method that takes a `tick` is ordinary Python about one trial. The engine compiles it where it can.
"""

import linecache
import sys
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from agentlab.model.canvas import Canvas
from agentlab.model.channels import Declaration
from agentlab.model.protocols import Tester
from agentlab.model.ticks import Tick
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays

# The arrays that `Environment.episode_statistics` gets, besides `running`.
TRACE = ("feelings_before", "feelings", "outputs", "reward")


class Settings(BaseModel):
    """Typed fields from which config keys, defaults, validation and help come."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Part(Settings):
    """Something a plugin offers as the config option `<kind>=<option>`. Its fields are its config keys."""

    kind: ClassVar[str]
    option: ClassVar[str]
    """The part's name in configs, as in `affect=NAME`."""
    example: ClassVar[Sequence[str]] = ()
    """Overrides of a small experiment in which `agentlab check` can try the part, if it needs one."""
    citations: ClassVar[Sequence[str]] = ()
    """The works that a paper which uses this part should cite. The report's methods list them."""
    earlier_defaults: ClassVar[dict[str, Any]] = {}
    """For a key that was added after a run folder was written: the value that gives that run's behaviour."""

    @classmethod
    def title(cls) -> str:
        """How it is typed on the command line, such as `affect=pride`."""
        return f"{cls.kind}={cls.option}"

    def relies_on(self) -> Sequence[object]:
        """Classes or functions that decide what the part does, but that its methods do not name.

        A run records a fingerprint of their code with that of the part's own.
        """
        return ()


class LoopPart(Part):
    """What the environment, body, affects, controller and control have in common."""

    compiles: ClassVar[bool] = True
    """False has Python run the part without a notice, for one that is known to call other libraries."""

    precision: ClassVar[Literal["float64", "float32"]] = "float64"
    """With "float32" the part is up to twice as fast, keeps seven digits, and counts exactly up to 16,777,216."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # The source is read now, because the file may be edited while a sweep is still starting jobs.
        linecache.getlines(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")

    def needs(self) -> Sequence[str]:
        """The names of other parts' channels and traits that it reads. Without them the experiment is refused."""
        return ()

    def channels(self, wiring: Wiring) -> Sequence[Declaration]:
        """The channels, weights and constants that this part owns. `wiring` has those of the parts before it."""
        return ()

    def keep(self, device: str) -> Arrays:
        """Arrays that are slow or impossible to make again exactly. The run folder stores them."""
        return {}

    def recall(self, kept: Arrays) -> None:
        """Receive what `keep` returned in an earlier run, whose settings may have been different."""

    def birth(self, tick: Tick) -> None:
        """Set the traits that do not start at 0. It is called once in a life, before its first `reset`."""

    def reset(self, tick: Tick) -> None:
        """Set the channels that do not start at 0. It is called at the start of each trial."""

    def learn(self, tick: Tick) -> None:
        """Change traits in the light of a step. It is called at the end of each, when the reward is known.

        `tick.terminated` and `tick.truncated` say whether this step ends the trial. The senses are still those on which
        the agent acted, while the feelings are those after the outcome.
        """

    def land(self, tick: Tick) -> None:
        """Learn from where the agent landed. It is called only after the last step of a trial that was cut short.

        The agent has then taken one more look, so its senses and feelings are those of the step that never comes. All
        that this look changes is undone afterwards, but for the traits of the parts that define this method.
        """


class Environment(LoopPart):
    """The world's state and rules.

    It declares `Observation`, `Action`, `Choice`, `Signal` and `Measure` channels. It reports outcomes in
    `tick.correct`, `tick.wrong`, `tick.confidence` and `tick.reward`, and ends a trial with `tick.terminated`.

    An environment with a setting `players` holds that many agents. Its observations, actions and outcomes then have a
    first axis of players.
    """

    kind = "environment"
    time_limit: ClassVar[bool] = False
    """True if `max_steps` only cuts short a trial that could have gone on. Learners then count on what would follow."""

    @property
    @abstractmethod
    def max_steps(self) -> int:
        """After this many steps a trial has ended."""

    @property
    def trials_in_a_life(self) -> int | None:
        """How many trials a life has, if the environment decides that, as a protocol of phases does."""
        return sum(trials for _, trials in self.phases_of_life) or None

    @property
    def phases_of_life(self) -> Sequence[tuple[str, int]]:
        """The name and the count of trials of each phase that a life goes through. Reports keep phases apart."""
        return ()

    def present(self, tick: Tick) -> None:
        """Show the agent something, or report an outcome. It is called in each step, before the body senses."""

    @abstractmethod
    def respond(self, tick: Tick) -> None:
        """Apply the actions and report their outcome. It is called in each step, after the body has acted."""

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        """Draw the world as it is at the end of a step, for `agentlab replay`. Python runs it, and it only reads."""

    def episode_statistics(self, wiring: Wiring, trace: Arrays) -> Arrays:
        """Numbers to keep of a DDPG training episode, each as (agent,). They end up in the run's `history`.

        `trace` has the arrays that `TRACE` names, as (step, agent, ...), and `running`, which says which steps count.
        """
        return {}

    def assess(self, lab: Tester, champions: Array, history: Arrays) -> tuple[dict[str, float], Arrays]:
        """Further results, worked out once after the test: numbers for `result.json`, and arrays for `test.npz`.

        `lab` is the experiment under the test's conditions, `champions` is (champion, weight), and `history` has what
        `episode_statistics` returned, as (episode, agent).
        """
        return {}, {}


class Body(LoopPart):
    """Turns the world into `Sense` channels, and `Motor` channels into the environment's actions."""

    kind = "body"

    def sense(self, tick: Tick) -> None:
        """Write the senses. It is called in each step, before the controller acts."""

    @abstractmethod
    def actuate(self, tick: Tick) -> None:
        """Read the motors and write the actions. It is called in each step, after the controller has acted."""


class Affect(LoopPart):
    """Turns outcomes into `Feeling` channels, which can reach the controller and the reward."""

    kind = "affect"
    derived: ClassVar[bool] = False
    """True for an affect that reads other affects' feelings, and so comes after them."""

    to_input: bool | list[str] = Field(True, description="feelings the controller sees: all, none or a list")
    reward_weight: float | dict[str, float] = Field(0.0, description="of the feelings in the reward: all, or by name")
    reward_on: Literal["change", "level"] = Field(
        "change", description="reward a feeling's change across the world's response, or its level after it"
    )
    expressed: bool | list[str] = Field(False, description="feelings that other players sense: all, none or a list")
    expression_gain: float = Field(1.0, ge=0, le=1, description="the share of a feeling's strength that is shown")

    def appraise(self, tick: Tick) -> None:
        """Update the feelings from the latest outcome.

        It is called after the environment's `respond`, with `tick.acted` at 1. If the environment has a `present`, it
        is also called after that, with `tick.acted` at 0.
        """

    def attend(self, tick: Tick) -> None:
        """Update the feelings from the senses. It is called in each step, just before the controller acts."""


class Controller(LoopPart):
    """Turns `tick.inputs` into `tick.outputs`. It may declare `Weights`, and `Unit` channels for its activity."""

    kind = "controller"

    @abstractmethod
    def act(self, tick: Tick) -> None:
        """Write the outputs, each from 0 to 1. It is called once in each step."""


class Control(LoopPart):
    """Stands between the controller and the rest, so that an experiment can cut either link."""

    kind = "control"
    rehearses: ClassVar[bool] = False
    """True to have another life lived alongside, in a world of its own, one unscored trial ahead of the agent's.

    `tick.rehearsal` is 1 in its trials. Only the control's own traits pass between the two lives.
    """
    intact: ClassVar[bool] = False
    """True for the one control that cuts nothing. Reports compare the others with it."""

    feelings: list[str] | None = Field(None, description="the feelings or affects to replace; null for all")

    def witness(self, tick: Tick) -> None:
        """See each outcome. It is called after the affects' `appraise`."""

    def relay(self, tick: Tick) -> None:
        """Write `tick.felt`, which the agent gets in place of the feelings at the places `tick.routes`.

        Feelings are read before the agent acts, and again after the outcome. The control has a separate copy of its
        states and traits for each such moment, so each copy relays once in a step.
        """
        tick.felt = tick.feelings[tick.routes]

    def drive(self, tick: Tick) -> None:
        """Write `tick.motors` from the controller's `tick.outputs`."""
        tick.motors = tick.outputs
