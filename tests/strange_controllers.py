"""Controllers as strangers would write them, and a task that gives them something to compute."""

import math

import numpy as np

import agentlab
from agentlab import Action, Constant, Controller, Environment, Observation, State, Trait, Unit, Weights
from agentlab.ops import logistic

SIZE = 6


class Wander(Environment):
    option = "_wander"

    @property
    def max_steps(self):
        return 5

    def channels(self, wiring):
        return [Observation("place", size=5), Action("push", -1, 1, 2)]

    def present(self, tick):
        tick.place += np.random.normal(0, 1, 5)

    def respond(self, tick):
        tick.reward = tick.place[0]


class Network(Controller):
    def channels(self, wiring):
        blocks = Weights("into", (SIZE, len(wiring.inputs))), Weights("out_of", (len(wiring.outputs), SIZE))
        return [Unit("rates", size=SIZE), *blocks, *self.more(wiring)]

    def more(self, wiring):
        return []

    def act(self, tick):
        self.fire(tick, tick.into @ tick.inputs)
        tick.outputs = logistic(tick.out_of @ tick.rates)


class Branching(Network):
    """Each side of a branch is undefined where the other is taken."""

    option = "_branching"
    slope: float = agentlab.Field(0.3, ge=0, le=3)

    def rate(self, drive):
        if drive > 0.2:
            return math.sqrt(drive - 0.1)
        if drive < -0.5:
            return -math.log(-drive) * self.slope
        return drive * drive

    def fire(self, tick, drive):
        for unit in range(SIZE):
            tick.rates[unit] = self.rate(drive[unit])
        if tick.rates[0] > 0.3:
            tick.rates = np.tanh(tick.into @ np.sqrt(np.abs(tick.inputs) + tick.rates[0] - 0.3))


class ByHand(Network):
    """Its sums are loops, one of which may stop early."""

    option = "_by_hand"

    def act(self, tick):
        for unit in range(SIZE):
            total = 0.0
            for place, value in enumerate(tick.inputs):
                total += tick.into[unit, place] * value
            tick.rates[unit] = max(total, 0.1 * total)
        for output in range(len(tick.outputs)):
            total = 0.0
            for unit in range(SIZE):
                total += tick.out_of[output, unit] * tick.rates[unit]
                if total > 0.7:
                    break
            else:
                total *= 0.5
            tick.outputs[output] = 1 / (1 + math.exp(-total))


class Attending(Network):
    """A softmax, a mask, a transposed matrix, a sort, and a row of weights that the step chooses."""

    option = "_attending"

    def more(self, wiring):
        return [Weights("across", (SIZE, SIZE)), Weights("by_step", (3, SIZE)), Constant("mask", np.tri(SIZE) + 0.5)]

    def fire(self, tick, drive):
        shares = np.exp(drive - drive.max())
        mixed = (shares / shares.sum()) @ (tick.across * tick.mask) + tick.by_step[tick.step % 3]
        mixed[np.argmax(drive)] *= 2
        tick.rates = np.sort(mixed) / (1 + np.linalg.norm(mixed))


class Hebbian(Network):
    """Its synapses begin each trial at learnt values, and change within it."""

    option = "_hebbian"

    def more(self, wiring):
        return [State("synapses", size=(SIZE, SIZE)), Weights("first", (SIZE, SIZE)), Weights("plasticity", (SIZE,))]

    def reset(self, tick):
        tick.synapses = 0.5 * tick.first

    def fire(self, tick, drive):
        before = tick.rates.copy()
        tick.rates = np.tanh(drive + tick.synapses @ before)
        tick.synapses = np.clip(0.9 * tick.synapses + np.outer(tick.plasticity * tick.rates, before), -1, 1)


class Rewarded(Network):
    """Its readout learns from the reward, and it counts the steps of its life."""

    option = "_rewarded"

    def more(self, wiring):
        return [State("learnt", size=(len(wiring.outputs), SIZE)), Weights("pace", (1,)), Trait("steps")]

    def act(self, tick):
        tick.rates = np.tanh(tick.into @ tick.inputs)
        tick.outputs = logistic((tick.out_of + tick.learnt) @ tick.rates + 0.1 * math.sin(tick.steps))

    def learn(self, tick):
        tick.learnt += tick.pace[0] * (tick.reward - 0.5) * np.outer(tick.outputs - 0.5, tick.rates) / (1 + tick.step)
        tick.steps += 1


class Spiking(Network):
    option = "_spiking"

    def fire(self, tick, drive):
        tick.rates = drive > 0  # at fault


class Restless(Network):
    option = "_restless"

    def fire(self, tick, drive):
        tick.rates = drive + np.random.random()  # at fault


class Settling(Network):
    option = "_settling"

    def fire(self, tick, drive):
        while drive[0] > 1:  # at fault
            drive[0] /= 2
        tick.rates = drive


class Foreign(Network):
    option = "_foreign"

    def fire(self, tick, drive):
        tick.rates = np.fft.fft(drive).real  # at fault


class Inborn(Network):
    option = "_inborn"

    def more(self, wiring):
        return [Trait("bias", size=SIZE), Weights("first_bias", (SIZE,))]

    def birth(self, tick):
        tick.bias = tick.first_bias

    def fire(self, tick, drive):
        tick.rates = drive + tick.bias


def register():
    for part in (Wander, *Network.__subclasses__()):
        agentlab.register(part)
