"""A task and a feeling as a user would write them, with no thought for speed."""

import math

import numpy as np

from agentlab import Action, Affect, Environment, Feeling, Measure, Observation, State, Trait


class Tide(Environment):
    """Gather shells on a beach. One of three calls means that a wave is coming, and only the dunes are safe."""

    option = "tide"

    @property
    def max_steps(self):
        return 300

    def channels(self, wiring):
        hidden = [State("place", size=2), State("shell", size=2), State("countdown"), State("warning"), State("heard")]
        seen = [Observation("to_shell", -2, 2, size=2), Observation("call", 0, 1, size=3), Observation("wet", 0, 1)]
        return [*hidden, *seen, Action("walk", -1, 1, size=2), Measure("shells")]

    def new_shell(self):
        angle = np.random.uniform(0, math.pi)
        return 0.8 * np.array([math.cos(angle), -math.sin(angle)])

    def reset(self, tick):
        tick.shell, tick.warning = self.new_shell(), np.random.randint(3)

    def present(self, tick):
        if tick.countdown == 0 and np.random.rand() < 0.1:
            tick.countdown, tick.heard = 8, np.random.randint(3)
        tick.call[:] = 0
        if tick.countdown > 0:
            tick.call[int(tick.heard)] = 1
        tick.to_shell = tick.shell - tick.place

    def respond(self, tick):
        tick.place = np.clip(tick.place + 0.1 * tick.walk, -1, 1)
        if np.linalg.norm(tick.place - tick.shell) < 0.2:
            tick.shell = self.new_shell()
            tick.shells += 1
            tick.correct = tick.reward = 1
        if tick.countdown == 1 and tick.heard == tick.warning and tick.place[1] < 0.3:
            tick.wet = min(1.0, tick.wet + 0.25)
            tick.wrong, tick.reward = 1, -1
        tick.countdown = max(0, tick.countdown - 1)
        if tick.wet >= 1:
            tick.terminated = True


class Wariness(Affect):
    """Learns which call comes before a wave."""

    option = "wariness"

    def channels(self, wiring):
        return [Feeling("wariness", 0, 1), Trait("meaning", size=3)]

    def appraise(self, tick):
        tick.wariness = np.dot(tick.meaning, tick.call)
        if tick.acted and tick.wrong:
            tick.meaning += 0.7 * (1 - tick.wariness) * tick.call
