"""Tasks of several players for the benchmarks, written as a user would write them."""

import math

import numpy as np

from agentlab import Action, Affect, Choice, Controller, Environment, Feeling, Observation, State

PUSHES = np.array([[0, 0], [-5, 0], [5, 0], [0, -5], [0, 5]], float)


class Spread(Environment):
    """The particle task in which as many agents must cover as many landmarks, without bumping (Lowe et al. 2017)."""

    option = "spread"
    players: int = 3

    @property
    def max_steps(self):
        return 25

    def channels(self, wiring):
        places = [State(name, size=(self.players, 2)) for name in ("position", "velocity", "landmarks")]
        # The task's last numbers are for messages, which these agents never send.
        return [Observation("view", size=6 * self.players), Choice("move", 5), *places]

    def reset(self, tick):
        tick.position = np.random.uniform(-1, 1, (self.players, 2))
        tick.landmarks = np.random.uniform(-1, 1, (self.players, 2))
        self.look(tick)

    def respond(self, tick):
        force = PUSHES[tick.move]
        for one in range(self.players):
            for other in range(one):
                gap = tick.position[one] - tick.position[other]
                distance = math.sqrt(gap[0] ** 2 + gap[1] ** 2)
                push = 0.1 * np.logaddexp(0, (0.3 - distance) / 0.001) * gap / distance
                force[one] += push
                force[other] -= push
        tick.position += 0.1 * tick.velocity
        tick.velocity = 0.75 * tick.velocity + 0.1 * force
        uncovered = 0.0
        for landmark in tick.landmarks:
            uncovered += math.sqrt(((tick.position - landmark) ** 2).sum(axis=1).min())
        for one in range(self.players):
            bumps = (((tick.position - tick.position[one]) ** 2).sum(axis=1) < 0.3**2).sum() - 1
            tick.reward[one] = -0.5 * (bumps + uncovered)
        self.look(tick)

    def look(self, tick):
        first = 4 + 2 * self.players
        for one in range(self.players):
            tick.view[one, :2], tick.view[one, 2:4] = tick.velocity[one], tick.position[one]
            tick.view[one, 4:first] = (tick.landmarks - tick.position[one]).ravel()
            for place in range(self.players - 1):
                other = place + (place >= one)
                for axis in range(2):
                    tick.view[one, first + 2 * place + axis] = tick.position[other, axis] - tick.position[one, axis]


class AtRandom(Controller):
    option = "at_random"

    def act(self, tick):
        tick.outputs = np.arange(len(tick.outputs)) == np.random.randint(len(tick.outputs))


class Pot(Environment):
    """A public-goods game, whose work grows in proportion to its players."""

    option = "pot"
    players: int = 2

    @property
    def max_steps(self):
        return 100

    def channels(self, wiring):
        return [Observation("share", 0, 2), Action("give", 0, 1)]

    def respond(self, tick):
        tick.share = 2 * tick.give.mean() * np.random.random(self.players)
        tick.reward = tick.share - tick.give


class Grudge(Affect):
    option = "grudge"

    def channels(self, wiring):
        return [Feeling("grudge", 0, 1)]

    def appraise(self, tick):
        tick.grudge += 0.1 * ((tick.reward < 0) - tick.grudge)
