"""Any experiment of several players as a PettingZoo environment: `make_parallel_env("+experiment=alarm")`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded

import agentlab
from agentlab import Cohort, UserError
from agentlab_gym.envs import RENDERING, check_render_mode
from agentlab_gym.terms import Terms, in_own_units
from agentlab_gym.zoo_task import library

if TYPE_CHECKING:
    from agentlab.report import Camera

    ParallelEnv = Any
else:
    ParallelEnv = library().ParallelEnv

ByAgent = dict[str, Any]


def make_parallel_env(*overrides: str, render_mode: str | None = None) -> "AgentlabParallelEnv":
    """The environment that the overrides describe, with each player's body and affects, for another library.

    The agents are `player_0`, `player_1` and so on. Each has the observation, the reward and the `info` that
    `make_env` gives to one agent, and its observation ends with what it senses of the others' feelings.
    """
    return AgentlabParallelEnv(*overrides, render_mode=render_mode)


class AgentlabParallelEnv(ParallelEnv):
    """What `make_parallel_env` gives."""

    metadata = {"name": "agentlab_v0", "is_parallelizable": True} | RENDERING

    def __init__(self, *overrides: str, render_mode: str | None = None) -> None:
        check_render_mode(render_mode)
        self.lab, self.render_mode = in_own_units(agentlab.compose(*overrides)), render_mode
        if not self.lab.players:
            raise UserError(f"{self.lab.environment.title()} is for one agent. Take it out with make_env.")
        self._terms = {f"player_{player}": Terms(self.lab, player) for player in range(self.lab.players)}
        self.possible_agents, self.agents = list(self._terms), list[str]()
        self.observation_spaces = {agent: terms.observation_space for agent, terms in self._terms.items()}
        self.action_spaces = {agent: terms.action_space for agent, terms in self._terms.items()}
        self._cohort: Cohort | None = None
        self._camera: Camera | None = None
        self._episode = 0

    def observation_space(self, agent: str) -> Any:
        """That agent's, which is the same object every time."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """That agent's, which is the same object every time."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """A seed begins a new group. Otherwise the same one goes on, and is born again every `lifetime` trials."""
        if seed is not None or self._cohort is None:
            self.close()
            self._cohort, self._episode = self.lab.cohort([int(np.random.default_rng(seed).integers(2**32))]), 0
        self._cohort.begin(self._episode, progress=1.0, shuffle=True)
        self._episode, self.agents, self._camera = self._episode + 1, list(self.possible_agents), None
        infos = self._infos(self._cohort)
        return self._observations(self._cohort, []), infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Takes an action for each of `agents`. An amount beyond its bounds is taken as the nearest bound."""
        if (cohort := self._cohort) is None or not self.agents:
            raise ResetNeeded("No trial is running. Call reset before step.")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise UserError(f"There is no action for {', '.join(missing)}. Give one for each of env.agents.")
        own = {agent: self._terms[agent] for agent in self.agents}
        for agent, terms in own.items():
            cohort[terms.named("outputs")] = terms.outputs(actions[agent], 1)
        cohort.respond()
        rewards, terminated, truncated = (
            {agent: kind(cohort[terms.named(name)].item()) for agent, terms in own.items()}
            for name, kind in (("reward", float), ("terminated", bool), ("truncated", bool))
        )
        infos, ended = self._infos(cohort), [agent for agent in own if terminated[agent] or truncated[agent]]
        if len(ended) == len(own):  # so that they all take the last look
            cohort["tick.playing"] = np.isin(self.possible_agents, ended)
        observations = self._observations(cohort, ended)
        self.agents = [agent for agent in own if agent not in ended]
        return observations, rewards, terminated, truncated, infos

    def _infos(self, cohort: Cohort) -> ByAgent:
        found = {agent: self._terms[agent].info(cohort) for agent in self.agents}
        return {
            agent: {name: values.item() for name, values in own.items() if not math.isnan(values.item())}
            for agent, own in found.items()
        }

    def _observations(self, cohort: Cohort, ended: list[str]) -> ByAgent:
        cohort.perceive()
        own = ((agent, self._terms[agent]) for agent in self.agents)
        return {agent: terms.observation(terms.inputs(cohort, np.array([agent in ended]))[0]) for agent, terms in own}

    def render(self) -> Any:
        """The picture that the task's `draw` makes of this moment, as (row, column, 3). None without `render_mode`."""
        from agentlab.report import Camera

        if not self.render_mode:
            return None
        if self._cohort is None:
            raise ResetNeeded("Call reset before render.")
        self._camera = self._camera or Camera(self.lab)
        return self._camera.picture(self._cohort, 0, int(self._cohort["tick.step"].item()))

    def close(self) -> None:
        """Close whatever the parts hold."""
        if self._cohort:
            self._cohort.close()
        self._cohort, self.agents = None, []
