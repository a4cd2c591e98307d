"""A hand-made policy for each task, which shows what the feeling is worth there."""

from abc import abstractmethod

import numpy as np

from agentlab import Controller, Field


class HandMade(Controller):
    """Has a `habit`, which ignores the feeling, and an `urge` to do something else past a `threshold`."""

    heed: float = Field(1.0, ge=0, le=1, description="how far the outputs move from the habit to the urge")
    threshold: float  # the best of a grid

    @abstractmethod
    def habit(self, tick): ...

    @abstractmethod
    def urge(self, tick):
        """Whether the feeling calls for something else, and the outputs for that."""

    def act(self, tick):
        is_felt, outputs = self.urge(tick)
        habit = np.array(self.habit(tick))
        tick.outputs = habit + self.heed * is_felt * (np.array(outputs) - habit)


class Meadow(HandMade):
    option = "for_meadow"
    threshold: float = 0.45

    def habit(self, tick):
        return [1.0]

    def urge(self, tick):
        return tick.fear > self.threshold, [0.0]


class Nest(HandMade):
    option = "for_nest"
    threshold: float = 0.85

    def habit(self, tick):
        return [0.0]

    def urge(self, tick):
        return tick.hunger > self.threshold, [1.0]


class Patch(HandMade):
    option = "for_patch"
    threshold: float = 0.6

    def habit(self, tick):
        return [1.0, 0.0]

    def urge(self, tick):
        return tick.frustration > self.threshold, [0.0, 1.0]


class Berries(HandMade):
    option = "for_berries"
    threshold: float = 0.5

    def habit(self, tick):
        return [1.0]

    def urge(self, tick):
        return (tick.aversion > self.threshold if tick.red else tick.aversion < -self.threshold), [0.19]


class Harvest(HandMade):
    option = "for_harvest"
    threshold: float = 0.65

    def habit(self, tick):
        return [0.0]

    def urge(self, tick):
        return tick.optimism > self.threshold, [1.0]


class Sprain(HandMade):
    option = "for_sprain"
    threshold: float = 0.5

    def habit(self, tick):
        return [1.0]

    def urge(self, tick):
        return tick.ache > self.threshold, [0.0]


class Thief(HandMade):
    option = "for_thief"
    threshold: float = 0.7

    def habit(self, tick):
        return [0.5]

    def urge(self, tick):
        return tick.anger > self.threshold, [0.5 + 0.35 * tick.side]


class Climb(HandMade):
    option = "for_climb"
    threshold: float = 0.99

    def habit(self, tick):
        return [0.0, 1.0, 0.0]

    def urge(self, tick):
        return tick.fatigue < self.threshold, [0.0, 0.0, 1.0]


class Web(HandMade):
    option = "for_web"
    threshold: float = 0.2

    def habit(self, tick):
        return [0.0, 0.0]

    def urge(self, tick):
        return tick.unease > self.threshold, [0.6, 0.6]
