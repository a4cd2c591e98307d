"""A task that needs a memory, and controllers and an affect as a stranger would write them."""

import numpy as np

import agentlab
from agentlab import (
    Affect,
    Choice,
    Constant,
    Controller,
    Environment,
    Feeling,
    Observation,
    State,
    Trait,
    Unit,
    Weights,
)
from agentlab.ops import logistic


class Cue(Environment):
    """A cue shows in the first step only. Naming it in the last step earns 1."""

    option = "_cue"
    delay: int = 4

    @property
    def max_steps(self):
        return self.delay + 1

    def channels(self, wiring):
        return [State("side"), Observation("cue", -1, 1), Observation("asked", 0, 1), Choice("answer", 2)]

    def reset(self, tick):
        tick.side = np.random.randint(2)

    def present(self, tick):
        tick.cue = 2 * tick.side - 1 if tick.step == 0 else 0
        tick.asked = tick.step == self.delay

    def respond(self, tick):
        if tick.asked:
            tick.reward = tick.answer == tick.side
            tick.terminated = True


class Leaky(Controller):
    """Leaky units that do not start at 0, and that slow down as the trial goes on."""

    option = "_leaky"

    def channels(self, wiring):
        inputs, outputs = len(wiring.inputs), len(wiring.outputs)
        return [
            State("trace", size=6),
            Unit("rates", -1, 1, 6),
            Constant("leaks", np.linspace(0.1, 0.9, 6)),
            Weights("into", (6, inputs)),
            Weights("out_of", (outputs, 6)),
        ]

    def reset(self, tick):
        tick.trace[:] = 0.25

    def act(self, tick):
        tick.trace += tick.leaks * (tick.into @ tick.inputs - tick.trace) / (1 + tick.step)
        tick.rates = np.tanh(tick.trace)
        tick.outputs = logistic(tick.out_of @ tick.rates)


class Stack(Controller):
    """It has no memory."""

    option = "_stack"

    def channels(self, wiring):
        inputs, outputs = len(wiring.inputs), len(wiring.outputs)
        blocks = {"first": (4, inputs), "first_bias": (4,), "second": (outputs, 4), "second_bias": (outputs,)}
        return [Unit("middle", -1, 1, 4), *(Weights(*block) for block in blocks.items())]

    def act(self, tick):
        tick.middle = np.tanh(tick.first @ tick.inputs + tick.first_bias)
        tick.outputs = logistic(tick.second @ tick.middle + tick.second_bias)


class Mood(Affect):
    """It learns over a life."""

    option = "_mood"

    def channels(self, wiring):
        return [Feeling("mood"), Trait("expected")]

    def appraise(self, tick):
        if tick.acted:
            tick.mood = tick.reward - tick.expected
            tick.expected += 0.01 * tick.mood


class Weighted(Affect):
    option = "_weighted"

    def channels(self, wiring):
        return [Feeling("mood"), Weights("gain", (2,))]

    def appraise(self, tick):
        tick.mood = 0.0


def register():
    for part in (Cue, Leaky, Stack, Mood, Weighted):
        agentlab.register(part)
