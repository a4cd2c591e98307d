"""Any experiment's task as a Gymnasium environment: `make_env("environment=forage", "affect=fear")`.

`gymnasium.make` and `make_vec` know it as `agentlab_gym.envs:agentlab/Task-v0`, which takes a list of `overrides`.
"""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

import agentlab
from agentlab import Array, UserError
from agentlab_gym.outlet import Outlet, Step

RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}


def make_env(*overrides: str, render_mode: str | None = None) -> "AgentlabEnv":
    """The environment, body and affects that the overrides describe, for another library to learn on.

    An observation is what the controller would see: the task's own, followed by any feelings. The reward includes the
    feelings' share. `info` has `task_reward`, which does not, and each feeling and measure by name. With
    `render_mode="rgb_array"`, `render` gives the picture that the task's `draw` makes.
    """
    return AgentlabEnv(overrides=overrides, render_mode=render_mode)


def make_vector_env(*overrides: str, num_envs: int, render_mode: str | None = None) -> "AgentlabVectorEnv":
    """As `make_env`, for `num_envs` agents that the engine steps together."""
    return AgentlabVectorEnv(num_envs, overrides=overrides, render_mode=render_mode)


def check_render_mode(render_mode: str | None) -> None:
    """Refuse one that these environments do not have."""
    if render_mode not in (None, *RENDERING["render_modes"]):
        raise UserError(f"These environments have no render_mode={render_mode}. Give 'rgb_array', or None.")


def _outlet(experiment: str | None, overrides: Sequence[str], render_mode: str | None) -> Outlet:
    check_render_mode(render_mode)
    overrides = [overrides] if isinstance(overrides, str) else overrides
    lab = agentlab.compose(*([f"+experiment={experiment}"] if experiment else []), *overrides)
    return Outlet(lab, stretched=experiment is not None)


def _agent(generator: np.random.Generator) -> int:
    return int(generator.integers(2**32))


class AgentlabEnv(gymnasium.Env[Any, Any]):
    """What `make_env` gives. With the name of an `experiment`, actions are the controller's outputs from -1 to 1."""

    metadata = dict(RENDERING)

    def __init__(
        self, experiment: str | None = None, overrides: Sequence[str] = (), render_mode: str | None = None
    ) -> None:
        self._outlet = outlet = _outlet(experiment, overrides, render_mode)
        self.lab, self.observation_space, self.action_space = (
            outlet.lab,
            outlet.terms.observation_space,
            outlet.terms.action_space,
        )
        self._is_running, self.render_mode = False, render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """A seed begins a new agent. Otherwise the same one goes on, and is born again every `lifetime` trials."""
        super().reset(seed=seed)
        if seed is not None or not self._outlet.has_agents:
            self._outlet.bear([_agent(self.np_random)])
        observation, *_, info = self._told(self._outlet.reset())
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """An amount beyond its bounds is taken as the nearest bound."""
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("No trial is running. Call reset before step.")
        return self._told(self._outlet.step(action))

    def render(self) -> Any:
        """The picture that the task's `draw` makes of this moment, as (row, column, 3). None without `render_mode`."""
        return self._outlet.pictures()[0] if self.render_mode else None

    def close(self) -> None:
        """Close whatever the parts hold."""
        self._outlet.close()

    def _told(self, step: Step) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = step.reward.item(), step.terminated.item(), step.truncated.item()
        self._is_running = not (terminated or truncated)
        info = {name: values[0] if values.ndim > 1 else values.item() for name, values in step.info.items()}
        defined = {name: value for name, value in info.items() if not (isinstance(value, float) and math.isnan(value))}
        return self._outlet.terms.observation(step.inputs[0]), reward, terminated, truncated, defined


class AgentlabVectorEnv(VectorEnv[Any, Any, Array]):
    """What `make_vector_env` gives. An agent whose trial has ended begins its next in the following step."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP} | RENDERING

    def __init__(
        self,
        num_envs: int,
        experiment: str | None = None,
        overrides: Sequence[str] = (),
        render_mode: str | None = None,
    ) -> None:
        if num_envs < 1:
            raise UserError(f"num_envs={num_envs}: it should be at least 1.")
        self._outlet = outlet = _outlet(experiment, overrides, render_mode)
        self.lab, self.num_envs, self._ended = outlet.lab, num_envs, np.zeros(num_envs, bool)
        self.single_observation_space, self.single_action_space = (
            outlet.terms.observation_space,
            outlet.terms.action_space,
        )
        self.observation_space = batch_space(outlet.terms.observation_space, num_envs)
        self.action_space, self.render_mode = batch_space(outlet.terms.action_space, num_envs), render_mode

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """As for one environment. They get the seeds `seed`, `seed + 1` and so on, or each its own from a list."""
        if not np.all((options or {}).get("reset_mask", True)):
            raise UserError("These environments reset themselves one by one, so leave out reset_mask.")
        if seed is not None or not self._outlet.has_agents:
            first = seed if isinstance(seed, int | np.integer) else None
            seeds: Any = seed if first is None else range(first, first + self.num_envs)
            seeds = [None] * self.num_envs if seeds is None else list(seeds)
            if len(seeds) != self.num_envs:
                raise UserError(f"Give one seed, or a list of {self.num_envs}.")
            super().reset(seed=seeds[0])
            self._outlet.bear([_agent(seeding.np_random(each)[0]) for each in seeds])
        observations, *_, info = self._told(self._outlet.reset())
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """The action of an agent whose trial ended in the last step is ignored."""
        return self._told(self._outlet.step(actions, self._ended))

    def render(self) -> Any:
        """A picture for each agent. None without `render_mode`."""
        return tuple(self._outlet.pictures()) if self.render_mode else None

    def close_extras(self, **options: Any) -> None:
        """Close whatever the parts hold."""
        self._outlet.close()

    def _told(self, step: Step) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        self._ended, space = step.terminated | step.truncated, self.single_observation_space
        observations: Any
        if isinstance(space, gymnasium.spaces.Box):
            observations = step.inputs.astype(space.dtype).reshape(self.num_envs, *space.shape)
        else:
            each = list(map(self._outlet.terms.observation, step.inputs))
            empty: Any = create_empty_array(space, self.num_envs)
            observations = concatenate(space, each, empty)
        everywhere = np.ones(self.num_envs, bool)
        masks = {f"_{name}": values == values if values.ndim == 1 else everywhere for name, values in step.info.items()}
        return observations, step.reward, step.terminated, step.truncated, step.info | masks


for _name, _experiment in {"Task-v0": None, "Fear-v0": "fear", "Exploration-v0": "exploration"}.items():
    gymnasium.register(
        f"agentlab/{_name}",
        f"{__name__}:AgentlabEnv",
        vector_entry_point=f"{__name__}:AgentlabVectorEnv",
        kwargs={"experiment": _experiment},
    )
