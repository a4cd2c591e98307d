"""A cohort's training: its state, and how its agents are shared out among threads."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from agentlab import Array, Arrays, Champions, Evaluator, Training, Weights, count_weights, split_weights, torch_device
from agentlab_ddpg.agents import Networks
from agentlab_ddpg.episode import play
from agentlab_ddpg.settings import Ddpg

if TYPE_CHECKING:
    import torch

# A group is large enough to outweigh Python's share of a step, and small enough to stay in the CPU's cache. Its size
# follows from the count of agents alone, so that results cannot depend on threads.
_SMALLEST_GROUP, _LARGEST_GROUP, _GROUPS_WANTED = 8, 32, 4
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


def _accelerator(name: str) -> "torch.device | None":
    """None for the CPU. If that was asked for by name, torch is never loaded."""
    return None if name == "cpu" or (device := torch_device(name)).type == "cpu" else device


class CohortTraining(Training):
    """A step is one episode of every agent. `initial` holds the first actors: one for each agent, or one for all."""

    def __init__(self, settings: Ddpg, lab: Evaluator, initial: Array | None) -> None:
        self.settings, self.lab, device = settings, lab, _accelerator(lab.device)
        self.networks = Networks(settings, lab, device)
        size = lab.agents if device else min(max(-(-lab.agents // _GROUPS_WANTED), _SMALLEST_GROUP), _LARGEST_GROUP)
        self.groups = [slice(first, first + size) for first in range(0, lab.agents, size)]
        self.cohorts = [lab.cohort(range(lab.agents)[group], initial) for group in self.groups]

        last = {(lab.controller.layers() or ())[-1].weights: settings.last_layer_range}
        actors = _glorot(lab, "actor", list(lab.wiring.weights.values()), last)
        if initial is not None:
            actors[:] = initial
        self.arrays: Arrays = {
            "noise": np.zeros((lab.agents, len(lab.wiring.outputs))),
            "replay": np.zeros(settings.replay_shape(lab), np.float32),
            "stored": np.zeros(lab.agents, np.int64),
        }
        for name, weights in {"actor": actors, "critic": _glorot(lab, "critic", settings.critic(lab)[0], {})}.items():
            self.arrays |= {f"{name}.weights": weights, f"{name}.target": weights.copy()}
            self.arrays |= {f"{name}.{moment}": np.zeros_like(weights) for moment in ("momentum", "variance")}
            self.arrays[f"{name}.steps"] = np.zeros(lab.agents, np.float32)
        self.rows_of_groups = [{name: values[group] for name, values in self.arrays.items()} for group in self.groups]
        self.pool = ThreadPoolExecutor(lab.threads) if min(lab.threads, len(self.groups)) > 1 else None
        self.episodes: dict[str, list[Array]] = {}

    def step(self, index: int) -> dict[str, float]:
        def work(number: int) -> Arrays:
            own = self.rows_of_groups[number]
            # A loss that overflows is reported by the run, not warned of here.
            with self.networks.of(own) as agents, np.errstate(over="ignore", invalid="ignore"):
                return play(self.settings, self.lab, self.cohorts[number], agents, own, index)

        results = list((self.pool.map if self.pool else map)(work, range(len(self.groups))))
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
        filled = self.arrays["replay"][:, : self.arrays["stored"].max()]
        each = [cohort.lives() for cohort in self.cohorts]
        lives = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
        return (
            self.arrays
            | lives
            | {"replay": filled}
            | {_HISTORY + name: values for name, values in self.history().items()}
        )

    def restore(self, state: Arrays) -> None:
        for name, values in self.arrays.items():
            values[tuple(map(slice, state[name].shape))] = state[name]  # a longer run has a longer replay
        for cohort, group in zip(self.cohorts, self.groups, strict=True):
            # A checkpoint of format 1 holds only the traits.
            cohort.restore({name: state[name][group] if name in state else own for name, own in cohort.lives().items()})
        self.episodes = {name.removeprefix(_HISTORY): list(state[name]) for name in state if name.startswith(_HISTORY)}

    def champions(self) -> Array:
        pairs = zip(self.cohorts, self.groups, strict=True)
        return Champions.joined([cohort.champions(self.arrays["actor.weights"][group]) for cohort, group in pairs])

    def history(self) -> Arrays:
        return {name: np.stack(values) for name, values in self.episodes.items()}
