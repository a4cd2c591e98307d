"""A task without luck, so that a champion earns the same in any version. The folders of format 2 were made with it."""

import math

from agentlab import Action, Affect, Environment, Feeling, Field, Measure, Observation, Trait


class Pursuit(Environment):
    option = "_pursuit"

    @property
    def max_steps(self):
        return 8

    def channels(self, wiring):
        return [Observation("prey", 0, 1), Action("aim", 0, 1), Measure("gap", 0, 1)]

    def present(self, tick):
        tick.prey = 0.5 + 0.4 * math.sin(tick.step)

    def respond(self, tick):
        tick.gap = abs(tick.aim - tick.prey)
        tick.reward = 1 - 2 * tick.gap
        tick.terminated = tick.step == 7

    def draw(self, tick, canvas):
        canvas.view(0, 1, 0, 1)
        canvas.circle(tick.prey, 0.5, 0.1, "red")


class Zeal(Affect):
    option = "_zeal"
    rate: float = Field(0.1, ge=0, le=1)

    def channels(self, wiring):
        return [Feeling("zeal", -1, 1), Trait("usual")]

    def attend(self, tick):
        tick.zeal = tick.usual

    def learn(self, tick):
        tick.usual += self.rate * (tick.reward - tick.usual)
