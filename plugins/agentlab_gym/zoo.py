"""Runs a PettingZoo task inside the loop, with each of its agents as a player."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from agentlab import Declaration, Tick, Wiring
from agentlab_gym.environment import Foreign

if TYPE_CHECKING:
    from agentlab_gym.zoo_task import ZooTask


class PettingZoo(Foreign):
    """A task that is registered with PettingZoo's parallel interface. Its possible agents are the players, in order.

    A positive reward counts as correct, a negative one as wrong.
    """

    option = "pettingzoo"
    example = ("+experiment=pettingzoo", "environment.id=mpe/simple_spread", "environment.steps=5")
    citations = ("Terry et al. (2021)",)

    id: str = Field(pattern=r"^[\w./-]+$", description="such as mpe/simple_spread; register others in a --plugin file")

    @cached_property
    def task(self) -> "ZooTask":
        """Its agents, their spaces, its time limit and its instances."""
        from agentlab_gym.zoo_task import ZooTask

        return ZooTask(self.id, self.steps, self.options, self.most_options)

    @property
    def players(self) -> int:
        """How many agents the task can have."""
        return len(self.task.agents)

    def own_channels(self, wiring: Wiring) -> Sequence[Declaration]:
        return self.task.channels

    def reset(self, tick: Tick) -> None:
        observed = self.begin_trial(tick).reset(seed=int(tick.task_seed))[0]
        self._show(tick, observed)
        if self.task.kinds > 1:
            tick.kind = np.eye(self.task.kinds)[[seat.kind for seat in self.task.agents.values()]]

    def respond(self, tick: Tick) -> None:
        env, agents = tick.objects["trial"].env, self.task.agents
        actions = {name: agents[name].action(tick) for name in env.agents}
        observed, paid, terminated, truncated, _ = env.step(actions)
        self._show(tick, observed)
        tick.reward = [np.asarray(paid.get(name, 0.0), float).item() for name in agents]
        tick.correct, tick.wrong = tick.reward > 0, tick.reward < 0
        # Only a whole trial can be cut short, so an agent that is truncated while others go on just leaves.
        is_cut = [not env.agents and bool(truncated.get(name)) and not terminated.get(name) for name in agents]
        has_left = [not env.agents or bool(terminated.get(name) or truncated.get(name)) for name in agents]
        tick.truncated, tick.terminated = any(is_cut), np.greater(has_left, is_cut)
        self.note_cut(tick, not env.agents)

    def _show(self, tick: Tick, observed: dict[Any, Any]) -> None:
        for name in observed.keys() & self.task.agents.keys():
            seat = self.task.agents[name]
            numbers = seat.flatten(observed[name])
            tick.observation[seat.player, : len(numbers)] = numbers
