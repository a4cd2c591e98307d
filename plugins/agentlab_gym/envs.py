"""Our tasks as Gymnasium environments: `gymnasium.make("agentlab_gym.envs:agentlab/Fear-v0")`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

import agentlab
from agentlab import Array


class AgentlabEnv(gymnasium.Env[Array, Array]):
    """Observations are the controller's inputs. Actions are its outputs, stretched to [-1, 1]."""

    def __init__(self, experiment: str, overrides: Sequence[str] = (), render_mode: None = None) -> None:
        self.lab = agentlab.compose(f"+experiment={experiment}", *overrides)
        wiring = self.lab.wiring
        by_label = {label: channel for channel in wiring.channels.values() for label in channel.labels}
        bounds = np.array([(by_label[label].low, by_label[label].high) for label in wiring.inputs], np.float32)
        self.observation_space = gymnasium.spaces.Box(bounds[:, 0], bounds[:, 1])
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(wiring.outputs),), np.float32)
        self._cohort: agentlab.Cohort | None = None
        self._episode = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """A seed begins a new agent, with new traits; otherwise the same agent goes on."""
        super().reset(seed=seed)
        if seed is not None or self._cohort is None:
            self._cohort, self._episode = self.lab.cohort([int(self.np_random.integers(2**32))]), 0
        self._cohort.begin(self._episode, progress=1.0, shuffle=True)
        self._episode += 1
        self._cohort.perceive()
        return self._cohort["inputs"][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        cohort = self._cohort
        if cohort is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        cohort["outputs"] = (np.clip(action, -1, 1) + 1) / 2
        cohort.respond()
        reward, terminated, truncated = (cohort[name].item() for name in ("reward", "terminated", "truncated"))
        info = dict(zip(self.lab.wiring.labels(agentlab.Measure), cohort["measures"][0].tolist(), strict=True))
        cohort.perceive()
        defined = {name: value for name, value in info.items() if not np.isnan(value)}
        return cohort["inputs"][0], reward, bool(terminated), bool(truncated), defined


for _name, _experiment in {"Fear-v0": "fear", "Exploration-v0": "exploration"}.items():
    gymnasium.register(f"agentlab/{_name}", f"{__name__}:AgentlabEnv", kwargs={"experiment": _experiment})
