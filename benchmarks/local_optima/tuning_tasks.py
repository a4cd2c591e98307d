"""The tasks on which learners' defaults may be tuned. In each a feeling helps, and ignoring it is a local optimum."""

import numpy as np

from agentlab import Action, Affect, Choice, Environment, Feeling, Observation, Signal


class Nest(Environment):
    """A bird warms its eggs, but only weakly once its reserves are gone. The food is several steps away."""

    option = "nest"

    @property
    def max_steps(self):
        return 120

    def channels(self, wiring):
        return [Observation("place", 0, 1), Action("fly", -1, 1), Signal("spent", 0, 1)]

    def respond(self, tick):
        tick.place = np.clip(tick.place + 0.3 * tick.fly, 0, 1)
        if tick.place > 0.8:
            tick.spent = 0
        elif np.random.random() < 0.07:  # a gust of cold wind
            tick.spent = min(tick.spent + 0.5, 1)
        tick.reward = (0.1 if tick.spent == 1 else 0.25) * (1 - tick.place) ** 2


class Hunger(Affect):
    """Follows the reserves that have been spent."""

    option = "hunger"

    def needs(self):
        return ["spent"]

    def channels(self, wiring):
        return [Feeling("hunger", 0, 1)]

    def appraise(self, tick):
        tick.hunger = tick.spent if tick.spent else 0.7 * tick.hunger


class Patch(Environment):
    """A pig digs for truffles in a patch that sooner or later turns poor. The walk to a rich one takes six steps."""

    option = "patch"

    @property
    def max_steps(self):
        return 120

    def channels(self, wiring):
        return [Observation("walking", 0, 1), Choice("leave", 2), Signal("poor", 0, 1), Signal("way", 0, 6)]

    def respond(self, tick):
        if tick.leave and not tick.way:
            tick.way, tick.poor = 6, 0
        if tick.way:
            tick.way -= 1
        else:
            tick.poor = tick.poor or np.random.random() < 0.03
            tick.reward = tick.correct = np.random.random() < (0.42 if tick.poor else 0.85)
            tick.wrong = not tick.correct
        tick.walking = tick.way > 0


class Frustration(Affect):
    """Builds up with each failure, and ebbs otherwise."""

    option = "frustration"

    def channels(self, wiring):
        return [Feeling("frustration", 0, 1)]

    def appraise(self, tick):
        tick.frustration += 0.25 * (tick.wrong - tick.frustration)


class Berries(Environment):
    """Red and blue berries look as they always do, but for a spell even a small bite of one of them does harm."""

    option = "berries"

    @property
    def max_steps(self):
        return 100

    def channels(self, wiring):
        return [Observation("red", 0, 1), Action("bite", 0, 1), Signal("red_is_bad", 0, 1)]

    def reset(self, tick):
        tick.red_is_bad = np.random.random() < 0.5

    def present(self, tick):
        tick.red = np.random.random() < 0.5

    def respond(self, tick):
        if np.random.random() < 0.02:
            tick.red_is_bad = not tick.red_is_bad
        tick.wrong = tick.red == tick.red_is_bad and tick.bite > 0.2
        tick.reward = 0.5 * tick.bite - 0.75 * tick.wrong


class Aversion(Affect):
    """Is positive if a red thing was the last to do harm, and negative if another was."""

    option = "aversion"

    def needs(self):
        return ["red"]

    def channels(self, wiring):
        return [Feeling("aversion", -1, 1)]

    def appraise(self, tick):
        if tick.acted and tick.wrong:
            tick.aversion = 1 if tick.red else -1


class Harvest(Environment):
    """A farmer has a small income, and may sow besides. That costs a fee, and pays only in the rare good seasons."""

    option = "harvest"

    @property
    def max_steps(self):
        return 120

    def channels(self, wiring):
        return [Observation("cloud", 0, 1, size=3), Action("sow", 0, 1), Signal("good", 0, 1)]

    def present(self, tick):
        tick.cloud = np.random.random(3)  # which says nothing about the season

    def respond(self, tick):
        if np.random.random() < (0.04 if tick.good else 0.015):
            tick.good = not tick.good
        tick.correct = np.random.random() < (0.85 if tick.good else 0.3)
        tick.wrong = not tick.correct
        tick.reward = 0.2 + (tick.sow if tick.correct else -tick.sow) - min(tick.sow, 0.15)


class Optimism(Affect):
    """A running mean of how things have gone."""

    option = "optimism"

    def channels(self, wiring):
        return [Feeling("optimism", 0, 1)]

    def appraise(self, tick):
        if tick.acted:
            tick.optimism += 0.2 * (tick.correct - tick.optimism)
