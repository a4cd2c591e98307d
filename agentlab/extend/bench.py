"""A small environment that exercises a part, for parts that name no experiment of their own."""

from agentlab.model.channels import Action, Declaration, Observation, Wiring
from agentlab.model.parts import Environment, Tick
from agentlab.ops import floor, uniform


class Bench(Environment):
    """Random outcomes, counted from 0 to 3, in trials of uneven length. Matching the cue is rewarded."""

    option = "_bench"

    @property
    def max_steps(self) -> int:
        return 60

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Observation("cue", -1, 1, size=3), Action("answer", -1, 1)]

    def present(self, tick: Tick) -> None:
        for index in range(len(tick.cue)):
            tick.cue[index] = 2 * uniform(tick) - 1
        tick.correct = uniform(tick) < 0.2

    def respond(self, tick: Tick) -> None:
        tick.correct, tick.wrong = floor(4 * uniform(tick) ** 2), floor(4 * uniform(tick) ** 2)
        tick.confidence = uniform(tick)
        tick.reward = 1 - abs(tick.answer - tick.cue[0])
        tick.terminated = uniform(tick) < 0.02
