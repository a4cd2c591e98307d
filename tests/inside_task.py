"""A small task whose every value is known in closed form, for the tests of reports, replays and recordings."""

import numpy as np

import agentlab
from agentlab import Action, Affect, Environment, Feeling, Measure, Observation, Signal, Trait
from support import run_in

HOSTILE = "</script><img src=x onerror=alert(1)> ρ &amp;"
ONSET = 6


class Corridor(Environment):
    """Half of the trials are risky. From `ONSET` on they are shocked in every step, and they end ten steps early."""

    option = "corridor"
    steps: int = 30
    pictures: str = "shapes"

    @property
    def max_steps(self):
        return self.steps

    def channels(self, wiring):
        return [
            *(Signal(name) for name in ("risky", "place")),
            Observation("noise", 0, 1, size=2),
            Observation("clock"),
            Action("walk", 0, 1),
            Measure("shocks"),
            Measure("luck"),
        ]

    def reset(self, tick):
        tick.risky = np.random.random() < 0.5
        tick.luck = np.random.random()

    def present(self, tick):
        tick.noise[0] = np.random.random()
        tick.clock = tick.step / self.steps

    def respond(self, tick):
        tick.wrong = tick.risky * (tick.step >= ONSET)
        tick.shocks += tick.wrong
        tick.place += tick.walk
        tick.reward = tick.walk
        tick.noise[1] = np.random.random()
        tick.terminated = tick.risky > 0 and tick.step >= self.steps - 11

    def draw(self, tick, canvas):
        if self.pictures == "noise":
            canvas.image(np.random.default_rng(int(tick.step)).integers(0, 256, (100, 150, 3)))
        elif self.pictures == "broken":
            canvas.circle(tick.place, 0, 1, "no such colour")
        elif self.pictures == "shapes":
            canvas.view(0, self.steps, 0, self.steps)
            canvas.rectangle(0, 0, self.steps / 2, self.steps / 4, "red" if tick.risky else "lime")
            canvas.circle(tick.step, self.steps / 2, self.steps / 60, "blue")
            canvas.trail(tick.place, 0.7 * self.steps)
            canvas.text(self.steps / 2, 0.9 * self.steps, HOSTILE)


class Alarm(Affect):
    """`alarm` is a tenth of the trial's shocks so far. `scars` and one cell of `table` count those of the life."""

    option = "alarm"

    def channels(self, wiring):
        return [Feeling("alarm"), Trait("scars"), Trait("table", size=(2, 4))]

    def appraise(self, tick):
        tick.alarm = tick.shocks / 10
        tick.scars += tick.wrong * tick.running
        tick.table[1, 2] = tick.scars


CORRIDOR = (
    "environment=corridor",
    "affect=alarm",
    "controller.hidden=8",
    "learner.population=4",
    "learner.generations=1",
    "test.trials=120",
)


def corridor(folder, *overrides):
    agentlab.register(Corridor)
    agentlab.register(Alarm)
    return run_in(folder, *CORRIDOR, *overrides)
