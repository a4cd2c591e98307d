"""A small environment that exercises a part, for parts that name no experiment of their own."""

import numpy as np

from agentlab.model.channels import Action, Declaration, Observation
from agentlab.model.parts import Environment
from agentlab.model.ticks import Tick
from agentlab.model.wiring import Wiring


class Bench(Environment):
    """Random outcomes, counted from 0 to 3, in trials of uneven length. Matching the cue is rewarded."""

    option = "_bench"

    @property
    def max_steps(self) -> int:
        return 60

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Observation("cue", -1, 1, size=3), Action("answer", -1, 1)]

    def present(self, tick: Tick) -> None:
        tick.cue = np.random.uniform(-1, 1, 3)
        tick.correct = np.random.random() < 0.2

    def respond(self, tick: Tick) -> None:
        tick.correct, tick.wrong = np.floor(4 * np.random.random(2) ** 2)
        tick.confidence = np.random.random()
        tick.reward = 1 - abs(tick.answer - tick.cue[0])
        tick.terminated = np.random.random() < 0.02
