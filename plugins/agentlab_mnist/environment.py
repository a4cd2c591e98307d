"""A confident classifier meets mislabelled images, and the agent decides how many more to look at."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import (
    Action,
    Array,
    Arrays,
    Constant,
    Declaration,
    Environment,
    Measure,
    Signal,
    State,
    Tester,
    Tick,
    Wiring,
)
from agentlab_mnist import analysis
from agentlab_mnist.names import BEST_RETURN, PAPERS_DATA
from agentlab_mnist.pool import Pool, build_pool, pool_arrays
from agentlab_mnist.tasks import Task


@dataclass
class _Held:
    """What an environment has recalled or made, beside its frozen settings."""

    arrays: Arrays = field(default_factory=dict)
    pool: Pool | None = None


class Mislabelled(Environment):
    """One image is judged; then a batch of the same predicted class, as large as the agent's rate."""

    option = "mislabelled"
    time_limit = True
    citations = ("Assunção, Castelo-Branco and Menezes (2023)",)
    example = ("+experiment=exploration", "task=digits", "task.epochs=2", "agents=2")

    task: Task
    steps: int = Field(20, ge=1, le=100_000, description="in an episode")
    max_batch: int = Field(64, ge=1, le=4096, description="images looked at when the rate is 1")
    batch_class: Literal["same", "any"] = Field("same", description="the batch's predicted class")
    confidence: Literal["uniform", "softmax"] = Field("uniform", description="drawn each step, or the classifier's")
    confidence_low: float = Field(0.8, ge=0, le=1)
    confidence_high: float = Field(1.0, ge=0, le=1)
    rho_window: int = Field(40, ge=1, description="the last training episodes that `rho` covers")

    @property
    def max_steps(self) -> int:
        return self.steps

    def channels(self, wiring: Wiring) -> list[Declaration]:
        def column(name: str) -> Constant:
            return Constant(name, lambda device: getattr(self.pool(device), name))

        return [
            Action("rate", 0, 1),
            Signal("first_correct", 0, 1),
            Measure("explored", 0),
            State("image"),
            *map(column, ("hit", "softmax", "class_start", "class_size")),
        ]

    @cached_property
    def _held(self) -> _Held:
        return _Held()

    def pool(self, device: str) -> Pool:
        """The pool that the run kept, or else a new one, whose classifier may first be trained on `device`."""
        held = self._held
        if held.pool is None:
            held.arrays = pool_arrays(self.task, device, held.arrays)
            held.pool = build_pool(self.task, held.arrays)
        return held.pool

    def keep(self, device: str) -> Arrays:
        self.pool(device)
        return self._held.arrays

    def recall(self, kept: Arrays) -> None:
        self._held.arrays, self._held.pool = kept, None

    def present(self, tick: Tick) -> None:
        tick.image = np.random.randint(len(tick.hit))
        tick.first_correct = tick.correct = tick.hit[tick.image]
        tick.wrong = 1 - tick.correct
        if self.confidence == "softmax":
            tick.confidence = tick.softmax[tick.image]
        else:
            tick.confidence = np.random.uniform(self.confidence_low, self.confidence_high)

    def respond(self, tick: Tick) -> None:
        size = math.floor(self.max_batch * tick.rate + 0.5)
        start, candidates = 0, len(tick.hit)
        if self.batch_class == "same":
            start, candidates = tick.class_start[tick.image], tick.class_size[tick.image]
        hits = confidence = 0.0
        for _ in range(size):
            image = start + np.random.randint(candidates)
            hits += tick.hit[image]
            confidence += tick.softmax[image]
        if self.confidence == "softmax" and size > 0:
            tick.confidence = confidence / size
        tick.correct, tick.wrong = hits, size - hits
        tick.explored += size
        tick.reward = np.sign(hits - size * tick.first_correct)  # of the change in accuracy

    def episode_statistics(self, wiring: Wiring, trace: Arrays) -> Arrays:
        return analysis.episode_statistics(wiring, trace)

    def assess(self, lab: Tester, champions: Array, history: Arrays) -> tuple[dict[str, float], Arrays]:
        numbers, arrays = analysis.assess(lab, champions, history, self.rho_window)
        optimum, pool = analysis.best_policy(lab, champions, self.max_batch), self.pool(lab.device)
        numbers |= {"best_possible": float(optimum[BEST_RETURN]), "classifier_accuracy": pool.accuracy}
        return numbers, arrays | optimum | {PAPERS_DATA: np.array(pool.papers_data)}
