"""A task that needs a memory, and a stranger's controller that has one."""

import numpy as np

from agentlab import Choice, Constant, Controller, Environment, Observation, State, Unit, Weights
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

    def act_in_torch(self, tick):
        tick.trace = tick.trace + tick.leaks * (tick.inputs @ tick.into.T - tick.trace) / (1 + tick.step[:, None])
        tick.rates = tick.trace.tanh()
        tick.outputs = (tick.rates @ tick.out_of.T).sigmoid()
