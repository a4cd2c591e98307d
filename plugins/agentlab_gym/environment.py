"""Runs a Gymnasium task inside the loop, one instance for each trial."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from agentlab import Action, Choice, Declaration, Environment, Observation, Tick, UserError, Wiring

_MOST_CHANNELS = 100_000


class Gym(Environment):
    """A registered Gymnasium task. A positive reward counts as correct, a negative one as wrong."""

    option = "gym"
    compiles = False
    example = ("+experiment=gym", "environment.id=CartPole-v1")

    # `module:Name` would have Gymnasium import whatever a run folder names.
    id: str = Field(pattern=r"^[\w./-]+$", description="such as Pendulum-v1; register others in a --plugin file")
    steps: int | None = Field(None, ge=1, le=10_000_000, description="truncate here; null for the task's own limit")
    options: dict[str, bool | int | float | str] = Field({}, description="numbers and switches for gymnasium.make")

    def make(self) -> Any:
        import gymnasium

        try:
            return gymnasium.make(self.id, self.steps, disable_env_checker=True, **self.options)
        except (gymnasium.error.Error, TypeError) as error:
            raise UserError(f"environment.id={self.id}: {str(error).splitlines()[0]}") from None

    @cached_property
    def sample(self) -> Any:
        return self.make()

    @property
    def max_steps(self) -> int:
        if not self.sample.spec.max_episode_steps:
            raise UserError(f"{self.id} has no time limit. Give one with environment.steps=N.")
        return int(self.sample.spec.max_episode_steps)

    def channels(self, wiring: Wiring) -> list[Declaration]:
        from gymnasium import spaces

        seen, space = self.sample.observation_space, self.sample.action_space
        if not seen.is_np_flattenable or spaces.flatdim(seen) > _MOST_CHANNELS:
            raise UserError(
                f"{self.id} observes {seen}, which does not flatten to {_MOST_CHANNELS:,} numbers or fewer."
            )
        flat: Any = spaces.flatten_space(seen)
        observation = Observation("observation", float(flat.low.min()), float(flat.high.max()), flat.shape[0])
        if isinstance(space, spaces.Box):
            bounds = enumerate(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))
            return [observation, *(Action(f"action_{index}", low, high) for index, (low, high) in bounds)]
        if isinstance(space, spaces.Discrete):
            return [observation, Choice("choice", int(space.n))]
        raise UserError(f"{self.id} acts in {space}. Wrap it to act in a Box or a Discrete.")

    def reset(self, tick: Tick) -> None:
        if "task" in tick.objects:
            tick.objects["task"].close()
        task = tick.objects["task"] = self.make()
        self._observe(tick, task.reset(seed=np.random.randint(2**24) * 2**8 + np.random.randint(2**8))[0])

    def respond(self, tick: Tick) -> None:
        space = self.sample.action_space
        if hasattr(space, "n"):
            action = tick.choice + space.start
        else:
            action = tick.actions.reshape(space.shape).astype(space.dtype).clip(space.low, space.high)
        observed, tick.reward, tick.terminated, tick.truncated, _ = tick.objects["task"].step(action)
        self._observe(tick, observed)
        tick.correct, tick.wrong = tick.reward > 0, tick.reward < 0

    def _observe(self, tick: Tick, observed: Any) -> None:
        from gymnasium import spaces

        tick.observation = spaces.flatten(self.sample.observation_space, observed)
