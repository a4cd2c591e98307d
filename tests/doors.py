"""Tiny tasks and feelings whose right results can be worked out by hand."""

import numpy as np

import agentlab
from agentlab import (
    Action,
    Affect,
    Choice,
    Controller,
    Environment,
    Feeling,
    Field,
    Measure,
    Observation,
    Signal,
    Trait,
)


class Doors(Environment):
    """One of two doors pays 1 for a whole life. With `lit`, a lamp shows which."""

    option = "_doors"
    steps: int = 1
    lit: bool = False
    prize: float = Field(1.0, ge=0, le=10)

    @property
    def max_steps(self):
        return self.steps

    def channels(self, wiring):
        return [Observation("lamp", 0, 1, levels=2), Choice("door", 2), Trait("paying"), Measure("lamp_was")]

    def birth(self, tick):
        tick.paying = np.random.randint(2)

    def reset(self, tick):
        tick.lamp = self.lit and tick.paying

    def respond(self, tick):
        tick.correct = tick.door == tick.paying
        tick.wrong, tick.reward, tick.lamp_was = 1 - tick.correct, self.prize * tick.correct, tick.lamp


class Liking(Affect):
    """Which door has paid. `warmth` is always the same."""

    option = "_liking"

    def channels(self, wiring):
        return [Feeling("liking", 0, 1), Feeling("warmth", 0, 1), Trait("memory")]

    def attend(self, tick):
        tick.liking, tick.warmth = tick.memory, 1

    def appraise(self, tick):
        tick.liking = tick.memory = tick.door if tick.correct else 1 - tick.door


class Chooser(Controller):
    """Takes the door that its `source` names."""

    option = "_chooser"
    source: str = "felt"

    def channels(self, wiring):
        return [Trait("noted")]

    def act(self, tick):
        if self.source == "felt":
            wish = tick.felt[0]
        elif self.source == "noted":
            wish = tick.noted
        else:
            wish = 0.0 if self.source == "nothing" else getattr(tick, self.source)
        tick.choose([wish <= 0.5, wish > 0.5])

    def learn(self, tick):
        if self.source == "noted":
            tick.noted = tick.felt[0]


class Dial(Environment):
    """Pays the most for a dial at `best`."""

    option = "_dial"
    best: float = Field(0.8, ge=0, le=1)

    @property
    def max_steps(self):
        return 2

    def channels(self, wiring):
        return [Observation("nothing", 0, 1), Action("dial", 0, 1), Measure("dialled")]

    def respond(self, tick):
        tick.reward, tick.dialled = -((tick.dial - self.best) ** 2), tick.dial


class Setter(Controller):
    option = "_setter"
    level: float = Field(0.2, ge=0, le=1)
    idle: float = Field(0.5, ge=0, le=1)

    def act(self, tick):
        tick.outputs[0] = self.level


class Commons(Environment):
    """Each player may pay `cost` to give every other `benefit`. Player 0 leaves after `stay` steps."""

    option = "_commons"
    players: int = 2
    cost: float = 1.0
    benefit: float = 3.0
    stay: int = 99

    @property
    def max_steps(self):
        return 4

    def channels(self, wiring):
        return [
            Observation("seat", 0, 100),
            Action("give", 0, 1),
            Signal("got", per_player=True),
            Measure("given", per_player=True),
            Measure("pot"),
        ]

    def reset(self, tick):
        tick.seat = np.arange(self.players)

    def respond(self, tick):
        total = tick.give.sum()
        tick.got = self.benefit * (total - tick.give)
        tick.reward = tick.got - self.cost * tick.give
        tick.given += tick.give
        tick.pot += total
        tick.terminated[0] = tick.step + 1 >= self.stay


class Ring(Commons):
    """Each sees only the next."""

    option = "_ring"

    def reset(self, tick):
        super().reset(tick)
        tick.sees = np.roll(np.eye(self.players), 1, axis=1)


class Vanity(Affect):
    """Its seat's number plus one. It reports what it senses of the others, and a draw."""

    option = "_vanity"

    def channels(self, wiring):
        return [Feeling("vanity", 0, 101), Measure("sensed"), Measure("luck")]

    def attend(self, tick):
        tick.vanity = tick.seat + 1

    def learn(self, tick):
        tick.sensed, tick.luck = getattr(tick, "others_vanity", 0), np.random.random()


for part in (Doors, Liking, Chooser, Dial, Setter, Commons, Ring, Vanity):
    agentlab.register(part)

LIVES = ("learner=none", "agents=400")
LIKING = ("environment=_doors", "affect=_liking", "controller=_chooser", "lifetime=10", *LIVES)
DIAL = ("environment=_dial", "controller=_setter")


def lives_of(lab):
    return lab.live(lab.origin[None], 0, lab.agents)


def mean_return(*overrides):
    return lives_of(agentlab.compose(*overrides)).fitness.mean()
