"""A one-step task with lives, whose results are known in closed form, for the tests of factors and individuals."""

import numpy as np

import agentlab
from agentlab import Affect, Choice, Controller, Environment, Feeling, Field, Measure, Observation, Trait

HUNCHES = (
    "environment=_hunch_doors",
    "affect=[_hunch]",
    "controller=_follower",
    "learner=none",
    "agents=60",
    "lifetime=12",
)


class Doors(Environment):
    """The right door mostly pays `pay`. While shocks last, each trial costs `shock`."""

    option = "_hunch_doors"

    pay: float = Field(1.0, ge=0)
    shock: float = Field(0.0, ge=0)
    paint: str = "red"  # changes nothing
    home: int = 0

    @property
    def max_steps(self):
        return 1

    @property
    def phases_of_life(self):
        return [("home", self.home), ("trauma", self.home), ("home", self.home)] if self.home else []

    def channels(self, wiring):
        return [Observation("blank", 0, 1), Choice("door", 2), Measure("wins", total=True), Measure("luck")]

    def respond(self, tick):
        tick.wins = tick.door == 1 and np.random.random() < 0.8
        tick.luck = np.random.random()
        tick.wrong = self.shock > 0 and (not self.home or self.home <= tick.age % (3 * self.home) < 2 * self.home)
        tick.reward = self.pay * tick.wins - self.shock * tick.wrong

    def draw(self, tick, canvas):
        canvas.view(0, 2, 0, 1)
        canvas.rectangle(tick.door, 0, 1, 1, self.paint)


class Hunch(Affect):
    """The hunch is `rate` for life, but each shock halves it."""

    option = "_hunch"

    rate: float = Field(0.5, ge=0, le=1)
    idle: float = Field(0.5, ge=0, le=1)  # changes nothing

    def channels(self, wiring):
        return [Feeling("hunch", 0, 1), Trait("scars")]

    def attend(self, tick):
        tick.hunch = self.rate * 0.5**tick.scars

    def learn(self, tick):
        tick.scars += tick.wrong


class Follower(Controller):
    """Takes the right door with the chance that its hunch gives."""

    option = "_follower"

    def act(self, tick):
        tick.outputs = [0, 1] if np.random.random() < tick.felt[0] else [1, 0]


def register():
    for part in (Doors, Hunch, Follower):
        agentlab.register(part)
