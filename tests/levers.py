"""A tiny task that is not built in, for the tests of reports: only a feeling tells the agent which lever pays."""

from pathlib import Path

import numpy as np
import pandas as pd

import agentlab
from agentlab import Action, Affect, Environment, Feeling, Field, Measure, Observation, Signal

LEVERS = (
    "environment=_levers",
    "affect=[_unease,_noise]",
    "controller.hidden=2",
    "learner.generations=60",
    "learner.population=24",
    "learner.trials=4",
    "test.trials=24",
)


@agentlab.register
class Levers(Environment):
    option = "_levers"

    steps: int = 8

    @property
    def max_steps(self):
        return self.steps

    def channels(self, wiring):
        return [Signal("good"), Observation("light", 0, 1), Action("lever", -1, 1), Measure("shocks")]

    def reset(self, tick):
        tick.good = -1.0 if np.random.random() < 0.5 else 1.0

    def respond(self, tick):
        tick.reward = tick.good * tick.lever
        tick.shocks += np.random.random() > tick.reward


@agentlab.register
class Unease(Affect):
    option = "_unease"

    height: float = Field(1.0, ge=0, le=1)

    def channels(self, wiring):
        return [Feeling("unease", low=0, high=1)]

    def appraise(self, tick):
        tick.unease = 0.0 if tick.good > 0 else self.height


@agentlab.register
class Noise(Affect):
    option = "_noise"

    def channels(self, wiring):
        return [Feeling("noise", low=0, high=1)]

    def appraise(self, tick):
        tick.noise = np.random.random()


def table(folder, words):
    """The rows of the report's one CSV file with these words in its name."""
    (path,) = Path(folder).glob(f"[0-9][0-9]-{words}*.csv")
    return pd.read_csv(path).to_dict("records")


def bounds(row, name):
    return [row[f"{name} {bound}"] for bound in ("mean", "low", "high")]
