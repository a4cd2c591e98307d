"""The tasks on which learners' defaults are judged. Nothing may be tuned on them."""

import numpy as np

from agentlab import Action, Affect, Choice, Environment, Feeling, Observation, Signal


class Sprain(Environment):
    """A deer is paid for the ground that it covers. A sprain slows it, and heals only while it nearly stands still."""

    option = "sprain"

    @property
    def max_steps(self):
        return 120

    def channels(self, wiring):
        return [Observation("slope", -1, 1), Action("pace", 0, 1), Signal("sprained", 0, 1)]

    def respond(self, tick):
        tick.slope = np.sin(0.3 * tick.step)
        if np.random.random() < (0.2 * (tick.pace < 0.15) if tick.sprained else 0.06):
            tick.sprained = not tick.sprained
        tick.wrong = tick.sprained
        tick.reward = tick.pace * (0.06 if tick.sprained else 0.3)


class Ache(Affect):
    """Follows harm closely."""

    option = "ache"

    def channels(self, wiring):
        return [Feeling("ache", 0, 1)]

    def appraise(self, tick):
        tick.ache += 0.6 * (tick.wrong - tick.ache)


class Thief(Environment):
    """A gull's neighbour sometimes takes to stealing. Only a hard lunge to the side where it stands puts it off."""

    option = "thief"

    @property
    def max_steps(self):
        return 120

    def channels(self, wiring):
        return [Observation("side", -1, 1), Action("lunge", -1, 1), Signal("stealing", 0, 1)]

    def present(self, tick):
        tick.side = 1 if np.random.random() < 0.5 else -1

    def respond(self, tick):
        tick.wrong = tick.stealing and np.random.random() < 0.5
        tick.reward = 0.3 - 0.25 * tick.wrong - 0.2 * abs(tick.lunge)
        if np.random.random() < (0.5 * (tick.lunge * tick.side > 0.6) if tick.stealing else 0.04):
            tick.stealing = not tick.stealing


class Anger(Affect):
    """Flares at a loss, and soon cools."""

    option = "anger"

    def channels(self, wiring):
        return [Feeling("anger", 0, 1)]

    def appraise(self, tick):
        if tick.acted:
            tick.anger = 1 if tick.wrong else 0.6 * tick.anger


class Climb(Environment):
    """A goat may rest, walk or leap. Leaps gain the most height, but it falls for good if it leaps when worn out."""

    option = "climb"

    @property
    def max_steps(self):
        return 100

    def channels(self, wiring):
        return [Observation("height", 0, 1), Choice("gait", 3), Signal("strain", 0, 2)]

    def respond(self, tick):
        if tick.gait == 2:
            tick.terminated = tick.strain > 1
            tick.strain = min(tick.strain + 0.5 * np.random.random(), 2)
            tick.reward = 0.5
        else:
            tick.strain *= 0.9 if tick.gait else 0.8
            tick.reward = 0.25 * tick.gait
        tick.height += tick.reward / 50


class Fatigue(Affect):
    """Is at its strongest when the body is worn out."""

    option = "fatigue"

    def needs(self):
        return ["strain"]

    def channels(self, wiring):
        return [Feeling("fatigue", 0, 1)]

    def appraise(self, tick):
        tick.fatigue = min(tick.strain, 1)


class Web(Environment):
    """A spider's web tears unseen, and more flies then slip through. Mending it takes all of its legs and much silk."""

    option = "web"

    @property
    def max_steps(self):
        return 150

    def channels(self, wiring):
        return [Observation("breeze", -1, 1, size=4), Action("spin", 0, 1, size=2), Signal("torn", 0, 1)]

    def respond(self, tick):
        tick.breeze = 0.5 * tick.breeze + np.random.uniform(-0.5, 0.5, 4)
        if np.random.random() < (0.6 * (min(tick.spin) > 0.5) if tick.torn else 0.025):
            tick.torn = not tick.torn
        tick.correct = np.random.random() < (0.6 if tick.torn else 0.95)
        tick.wrong = not tick.correct
        tick.reward = 0.3 * tick.correct - 0.2 * np.sum(tick.spin)


class Unease(Affect):
    """Rises a little with each mishap, and never becomes strong."""

    option = "unease"

    def channels(self, wiring):
        return [Feeling("unease", 0, 1)]

    def appraise(self, tick):
        tick.unease = 0.7 * tick.unease + 0.15 * tick.wrong
