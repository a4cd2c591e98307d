"""A cohort's training: its state, and how its agents are shared out among threads."""

import math
from collections.abc import Sequence

import numpy as np

from agentlab import (
    Array,
    Arrays,
    Champions,
    Evaluator,
    Training,
    Weights,
    count_weights,
    in_threads,
    named_under,
    split_weights,
)
from agentlab.graph import machine_for
from agentlab_ddpg.group import Group, Plan
from agentlab_ddpg.settings import Settings
from agentlab_ddpg.update import Graphs

# A group is large enough to outweigh Python's share of an episode, and small enough to stay in the CPU's cache.
_LARGEST_GROUP = 16
_HISTORY = "history."


def _glorot(lab: Evaluator, name: str, layout: Sequence[Weights], ranges: dict[str, float]) -> Array:
    """Uniform weights and zero biases, each agent's from a stream of its own."""
    limits = np.zeros(count_weights(layout), np.float32)
    for block, values in split_weights(layout, limits).items():
        if values.ndim == 2:
            values[:] = ranges.get(block, math.sqrt(6 / sum(values.shape)))
    return np.stack(
        [limits * (2 * lab.rng(name, agent).random(len(limits), np.float32) - 1) for agent in range(lab.agents)]
    )


class CohortTraining(Training):
    """A step is one episode of every agent. `initial` holds the first actors: one for each agent, or one for all."""

    def __init__(self, settings: Settings, lab: Evaluator, initial: Array | None) -> None:
        graphs = Graphs(settings, lab.networks(initial)[0])
        self.plan = plan = Plan(settings, lab, graphs, machine_for(lab.device))
        actors = _glorot(
            lab, "actor", graphs.layouts["actor"], dict.fromkeys(graphs.network.readouts, settings.last_layer_range)
        )
        if initial is not None:
            actors[:] = initial
        self.arrays: Arrays = {
            "replay": np.zeros((lab.agents, plan.capacity, sum(graphs.widths)), np.float32),
            "stored": np.zeros(lab.agents, np.int64),
        }
        for name, weights in {"actor": actors, "critic": _glorot(lab, "critic", graphs.layouts["critic"], {})}.items():
            self.arrays |= {f"{name}.weights": weights, f"{name}.target": weights.copy()}
            self.arrays |= {f"{name}.{moment}": np.zeros_like(weights) for moment in ("momentum", "variance")}
            self.arrays[f"{name}.steps"] = np.zeros(lab.agents, np.float32)
        del self.arrays["actor.weights"]  # which lie where the engine acts on them

        rounds = -(-lab.agents // (lab.threads * _LARGEST_GROUP))
        count = 1 if plan.machine.is_card else min(rounds * lab.threads, lab.agents)
        self._rows = [slice(each[0], each[-1] + 1) for each in np.array_split(range(lab.agents), count)]
        self.groups = [
            Group(plan, lab, range(lab.agents)[rows], {name: own[rows] for name, own in self.arrays.items()}, initial)
            for rows in self._rows
        ]
        for group, rows in zip(self.groups, self._rows, strict=True):
            group.lanes.weights[:] = actors[rows]
        self._threads = 1 if self.groups[0].lanes.uses_python else lab.threads
        self.episodes: dict[str, list[Array]] = {}

    def step(self, index: int) -> dict[str, float]:
        def play(group: Group) -> Arrays:
            with np.errstate(over="ignore", invalid="ignore"):  # a loss that overflows is reported by the run
                return group.play(index)

        _ = self.plan.functions  # compiled now, and not by several threads at once
        results = in_threads(play, self.groups, self._threads)
        numbers = {name: np.concatenate([result[name] for result in results]).astype(np.float32) for name in results[0]}
        for name, values in numbers.items():
            self.episodes.setdefault(name, []).append(values)
        reward = numbers["reward"]
        return {
            "best": reward.max(),
            "mean": reward.mean(),
            "sd": reward.std(),
            "critic_loss": numbers["critic_loss"].mean(),
        }

    def state(self) -> Arrays:
        each = [
            lanes.lives() | {"actor.weights": lanes.weights, "noise": lanes.spare()}
            for lanes in (group.lanes for group in self.groups)
        ]
        state = self.arrays | {name: np.concatenate([own[name] for own in each]) for name in each[0]}
        state["replay"] = self.arrays["replay"][:, : self.arrays["stored"].max()]
        return state | {_HISTORY + name: values for name, values in self.history().items()}

    def restore(self, state: Arrays) -> None:
        for name, values in self.arrays.items():
            values[tuple(map(slice, state[name].shape))] = state[name]  # a longer run has a longer replay
        for group, rows in zip(self.groups, self._rows, strict=True):
            lanes = group.lanes
            # A checkpoint of format 1 holds only the traits.
            lanes.restore({name: state[name][rows] if name in state else own for name, own in lanes.lives().items()})
            lanes.weights[:] = state["actor.weights"][rows]
            lanes.set_spare(state["noise"][rows])
        self.episodes = {name: list(values) for name, values in named_under(_HISTORY, state).items()}

    def champions(self) -> Array:
        return Champions.joined([group.lanes.champions(group.lanes.weights) for group in self.groups])

    def history(self) -> Arrays:
        return {name: np.stack(values) for name, values in self.episodes.items()}
