"""A registered Gymnasium task: what it is like, and fresh instances of it."""

import copy
import os
from contextlib import closing
from typing import Any

import gymnasium

from agentlab import UserError, seeded
from agentlab_gym.spaces import Actions, flattener, observation_channel

# A seeded reset makes these as good as new, and they draw from no generator but their own.
_FORGETFUL = ("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.", "gymnasium.envs.mujoco.")
_STATELESS = (gymnasium.wrappers.TimeLimit, gymnasium.wrappers.OrderEnforcing)


class Task:
    """Made from the settings of `environment=gym`. It looks at one instance, and closes it.

    What a constructor draws, such as a maze, depends on `seed` alone, so that every instance is the same task.
    """

    def __init__(self, name: str, steps: int | None, options: dict[str, Any], most_options: int, seed: int = 0) -> None:
        self._settings, self.seed = (name, steps, options, most_options, seed), seed
        with closing(self._make(name)) as sample:
            layers = [sample]
            while isinstance(layers[-1], gymnasium.Wrapper):
                layers.append(layers[-1].env)
            self.observation_space, self.action_space = sample.observation_space, sample.action_space
            self._spec = gymnasium.registry[sample.unwrapped.spec.id]
            # A function that makes the task may give it a limit of its own.
            inner = (each.spec.max_episode_steps for each in layers if each.spec)
            self.time_limit: int | None = steps or next(filter(None, inner), None)
        maker = self._spec.entry_point
        self.code: list[object] = [*dict.fromkeys([*map(type, layers), *([maker] if callable(maker) else [])])]
        if not str(maker).startswith("gymnasium."):  # what the user's `register` says is part of the task
            self.code.append({"max_episode_steps": self._spec.max_episode_steps, **self._spec.kwargs})
        self.is_forgetful = (
            str(maker).startswith(_FORGETFUL)
            and all(type(each) in _STATELESS for each in layers[:-1])
            and "render_mode" not in options
        )
        self.observation = observation_channel(self.observation_space, name)
        self.flatten, self.actions = flattener(self.observation_space), Actions(self.action_space, most_options, name)
        self.spare: list[Any] = []

    def instance(self) -> Any:
        """One that nothing earlier has left a trace in."""
        return self.spare.pop() if self.spare else self._make(self._spec)

    def _make(self, task: Any) -> Any:
        name, steps, options, _, seed = self._settings
        try:
            with seeded("gymnasium.make", seed):
                return gymnasium.make(task, steps, disable_env_checker=True, **copy.deepcopy(options))
        except Exception as error:  # what a task raises of a wrong option is up to it
            raise cannot_be_made(name, options, error) from error

    def __reduce__(self) -> Any:
        """Another process must know the task, and any that it makes in turn, as they were registered here."""
        own = {name: spec for name, spec in gymnasium.registry.items() if callable(spec.entry_point)}
        return _registered, (own | {self._spec.id: self._spec}, self._settings)


def cannot_be_made(name: str, options: dict[str, Any], error: BaseException) -> UserError:
    """What to tell the user of an error in a task's constructor."""
    said = (str(error).splitlines() or [""])[0].rstrip(".")
    if isinstance(error, ImportError | gymnasium.error.DependencyNotInstalled):
        return UserError(f"environment.id={name} needs a package that is not installed: {said}.")
    if isinstance(error, gymnasium.error.Error):
        return UserError(f"environment.id={name}: {said}.")
    remedy = f"Check environment.options, which is {options}." if options else "Mend the task."
    return UserError(f"environment.id={name} cannot be made: {type(error).__name__}: {said}. {remedy}")


def _registered(specs: dict[str, Any], settings: tuple[Any, ...]) -> Task:
    gymnasium.registry.update(specs)
    return Task(*settings)


class Trial:
    """An instance of the task, for as long as one trial needs it."""

    def __init__(self, task: Any) -> None:
        self.env, self._task, self._is_reusable = task.instance(), task, task.is_forgetful

    def picture(self) -> Any:
        """The task's own picture of this moment, as (row, column, 3), or None if it makes none."""
        inner = self.env.unwrapped
        if "rgb_array" not in inner.metadata.get("render_modes", ()):
            return None
        for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # or pygame complains that there is no screen or sound
            os.environ.setdefault(driver, "dummy")
        mode, inner.render_mode, self._is_reusable = inner.render_mode, "rgb_array", False
        try:
            return self.env.render()
        finally:
            inner.render_mode = mode

    def close(self) -> None:
        """Close the instance, unless it holds nothing and another trial can take it as new."""
        if self._is_reusable:
            self._task.spare.append(self.env)
        else:
            self.env.close()
