"""Runs a Gymnasium task inside the loop, each trial on an instance that is as good as new."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, JsonValue, field_validator

from agentlab import Array, Canvas, Declaration, Environment, Measure, State, Tick, Wiring, as_written

if TYPE_CHECKING:
    from agentlab_gym.task import Task

_STEPS_WITHOUT_A_LIMIT = 1000


class Foreign(Environment):
    """A task that another library makes from its id.

    A task with no time limit is given one of 1,000 steps, and the measure `cut_short` says which trials met it.
    """

    time_limit = True
    compiles = False

    # `module:Name` would have Gymnasium import whatever a run folder names.
    id: str = Field(pattern=r"^[\w./-]+$", description="such as Pendulum-v1; register others in a --plugin file")
    steps: int | None = Field(None, ge=1, le=10_000_000, description="truncate here; null for the task's own limit")
    options: dict[str, JsonValue] = Field({}, description="numbers, switches, text and lists for the library's `make`")
    most_options: int = Field(16, ge=0, le=1000, description="a whole-numbered action with more values is an amount")

    @field_validator("options")
    @classmethod
    def _name_no_code(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        # Some tasks pass an option on as another task's id.
        if found := re.search(r"'[A-Za-z_][\w.]+:[A-Za-z_][\w./-]*'", repr(options)):
            raise ValueError(f"{found[0]} names code to import. Register the task with it in a --plugin file")
        return options

    @cached_property
    @abstractmethod
    def task(self) -> Any:
        """Its spaces, its time limit and its instances."""

    @abstractmethod
    def own_channels(self, wiring: Wiring) -> Sequence[Declaration]:
        """Its observations and actions."""

    @property
    def max_steps(self) -> int:
        return self.task.time_limit or _STEPS_WITHOUT_A_LIMIT

    def relies_on(self) -> Sequence[object]:
        return self.task.code

    def channels(self, wiring: Wiring) -> list[Declaration]:
        if self.task.seed != (seed := wiring.seed):
            vars(self)["task"] = type(self.task)(self.id, self.steps, self.options, self.most_options, seed)
        measures = [] if self.task.time_limit else [Measure("cut_short", 0, 1)]
        return [*self.own_channels(wiring), *measures, State("task_seed", 0, 2**32 - 1)]

    def begin_trial(self, tick: Tick) -> Any:
        """Returns the instance for a new trial, and draws its `task_seed`."""
        from agentlab_gym.task import Trial

        if "trial" in tick.objects:
            tick.objects.pop("trial").close()
        trial = tick.objects["trial"] = Trial(self.task)
        tick.task_seed = int(np.random.rand() * 2**24) * 2**8 + int(np.random.rand() * 2**8)
        return trial.env

    def note_cut(self, tick: Tick, has_ended: bool) -> None:
        """Fills `cut_short`, after a step."""
        if not self.task.time_limit:
            tick.cut_short = tick.step + 1 >= _STEPS_WITHOUT_A_LIMIT and not has_ended

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        from gymnasium.error import DependencyNotInstalled

        try:
            picture = tick.objects["trial"].picture()
        except (DependencyNotInstalled, ImportError) as error:
            canvas.text(0, 0, f"No picture: {error}")
            return
        if picture is not None:
            canvas.image(picture)


class Gym(Foreign):
    """A registered Gymnasium task. A positive reward counts as correct, a negative one as wrong.

    A task with no time limit is given one of 1,000 steps, and the measure `cut_short` says which trials met it.
    """

    option = "gym"
    example = ("+experiment=gym", "environment.id=CartPole-v1")
    earlier_defaults = {"most_options": 0}

    @cached_property
    def task(self) -> "Task":
        """Its spaces, its time limit and its instances."""
        from agentlab_gym.task import Task

        return Task(self.id, self.steps, self.options, self.most_options)

    def own_channels(self, wiring: Wiring) -> Sequence[Declaration]:
        return [self.task.observation, *self.task.actions.channels]

    def reset(self, tick: Tick) -> None:
        tick.observation = self.task.flatten(self.begin_trial(tick).reset(seed=int(tick.task_seed))[0])

    @as_written(draws=lambda self: not self.task.is_forgetful)
    def respond(self, tick: Tick) -> None:
        task = self.task
        observed, reward, terminated, truncated, _ = tick.objects["trial"].env.step(task.actions.value(tick.actions))
        tick.reward = reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        tick.terminated, tick.truncated = bool(terminated), bool(truncated)
        tick.correct, tick.wrong = reward > 0, reward < 0
        self.note_cut(tick, terminated or truncated)
        tick.observation = task.flatten(observed)

    def numbers_of(self, observation: Any) -> Array:
        """One of the task's observations as a row of numbers. `run.policy()` calls it."""
        return np.asarray(self.task.flatten(observation), float)

    def action_of(self, actions: Array) -> Any:
        """The task's action for a row of `tick.actions`. `run.policy()` calls it."""
        return self.task.actions.value(actions)
