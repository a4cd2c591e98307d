"""A newcomer's task and feelings, to be taken out to Gymnasium."""

import numpy as np

from agentlab import Action, Affect, Choice, Environment, Feeling, Field, Measure, Observation, Signal, State, Trait


class Burrow(Environment):
    """A call is heard in each step, and one of the two means a hawk. Leaving the burrow pays unless it comes."""

    option = "burrow"
    effort: bool = False
    steps: int = 12

    @property
    def max_steps(self):
        return self.steps

    def channels(self, wiring):
        seen = Observation("call", 0, 1, size=2), Observation("health", 0, 1), Observation("store", 0, 200)
        effort = [Action("effort", 1, 3)] * self.effort
        return [*seen, Choice("leave", 2), *effort, Signal("hawk", 0, 1), Measure("attacks"), State("heard")]

    def reset(self, tick):
        tick.health = 1

    def present(self, tick):
        tick.heard = np.random.randint(2)
        tick.call[:] = 0
        tick.call[tick.heard] = 1
        tick.hawk = tick.heard

    def respond(self, tick):
        if tick.leave and tick.hawk:
            tick.health -= 0.3
            tick.attacks += 1
            tick.wrong, tick.reward = 1, -1
        elif tick.leave:
            tick.store += 1
            tick.correct, tick.reward = 1, tick.effort if self.effort else 1
        tick.terminated = tick.health < 0


class Dread(Affect):
    """Learns over a life which of the things observed come with pain, and keeps a running mean of the reward."""

    option = "dread"
    rate: float = Field(0.3, ge=0, le=1)

    def channels(self, wiring):
        return [Feeling("dread", -1, 1), Feeling("mood", -50, 50), Trait("link", size=2)]

    def appraise(self, tick):
        if tick.acted:
            tick.link += self.rate * (tick.wrong - tick.link) * np.tanh(tick.observations[:2])
            tick.mood += self.rate * (tick.reward - tick.mood)
        tick.dread = np.tanh(np.dot(tick.link, tick.observations[:2]))
