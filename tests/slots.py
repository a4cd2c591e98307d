"""A small study for fits: its parts, made-up people, and its likelihood as a plain loop."""

import math

import numpy as np
import pandas as pd

import agentlab
from agentlab import Affect, Choice, Controller, Environment, Feeling, Field, Observation, Rating, Signal, Trait


@agentlab.register
class Slots(Environment):
    """In each of three rooms, one of two levers wins more often. The prize follows from the win."""

    option = "_slots"

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [Observation("room", 0, 2, levels=3), Choice("lever", 2), Signal("won", 0, 1), Trait("better", size=3)]

    def birth(self, tick):
        tick.better = np.random.randint(0, 2, 3)

    def reset(self, tick):
        tick.room = np.random.randint(3)

    def respond(self, tick):
        if np.random.random() < (0.8 if tick.lever == tick.better[int(tick.room)] else 0.2):
            tick.won = 1
        tick.reward = 2 * tick.won - 1


@agentlab.register
class Cheer(Affect):
    option = "_cheer"
    rate: float = Field(0.3, ge=0, le=1)
    noise: float = Field(0.3, gt=0)

    def channels(self, wiring):
        return [Feeling("cheer"), Trait("level"), Rating("smile")]

    def reset(self, tick):
        tick.cheer = tick.level

    def appraise(self, tick):
        tick.cheer = tick.level = tick.level + self.rate * (tick.reward - tick.level)

    def learn(self, tick):
        tick.report("smile", tick.cheer, self.noise)


@agentlab.register
class Puller(Controller):
    """Cheer draws it to the second lever."""

    option = "_puller"
    rate: float = Field(0.3, ge=0, le=1)
    beta: float = Field(2.0, ge=0, le=20)
    lure: float = 0.0

    def channels(self, wiring):
        return [Trait("values", size=(3, 2))]

    def act(self, tick):
        preferences = self.beta * tick.values[int(tick.room)]
        preferences[1] += self.lure * tick.cheer
        tick.choose(np.exp(preferences - preferences.max()))

    def learn(self, tick):
        room = int(tick.room)
        tick.values[room, tick.lever] += self.rate * (tick.reward - tick.values[room, tick.lever])


KEYS = ("controller.rate", "controller.beta", "controller.lure", "affect._cheer.rate", "affect._cheer.noise")
MODEL = ("environment=_slots", "affect=_cheer", "controller=_puller")
FIT = (*MODEL, "learner=fit", f"fit=[{','.join(KEYS)}]")


def by_hand(rows, rate, beta, lure, cheer_rate, noise, felt=None, rng=None):
    """One life's log-likelihood and its cheer after each row. With `rng`, it fills the rows by playing."""
    values, cheer, total, course = np.zeros((3, 2)), 0.0, 0.0, []
    for at, row in enumerate(rows):
        if math.isnan(row["lever"]):
            course.append(math.nan)
            continue
        own, (before, after) = values[row["room"]], (cheer, None) if felt is None else felt[at]
        second = 1 / (1 + math.exp(-beta * (own[1] - own[0]) - lure * before))
        if rng:
            row["lever"] = int(rng.random() < second)
            row["won"] = int(rng.random() < (0.8 if row["lever"] == row["room"] % 2 else 0.2))
        lever, reward = int(row["lever"]), 2 * row["won"] - 1
        total += math.log(second if lever else 1 - second)
        own[lever] += (rate[row["block"]] if isinstance(rate, dict) else rate) * (reward - own[lever])
        course.append(cheer := cheer + cheer_rate * (reward - cheer))
        if not math.isnan(row["smile"]):
            mean = cheer if after is None else after
            row["smile"] = rng.normal(mean, noise) if rng else row["smile"]
            total -= ((row["smile"] - mean) / noise) ** 2 / 2 + math.log(noise * math.sqrt(2 * math.pi))
    return total, course


def made_up(settings, trials=40, seed=0, missed=0.05):
    """A table of people with these settings, who have different numbers of rows and rate every third."""
    rng, table = np.random.default_rng(seed), []
    for person, own in enumerate(settings):
        rows = [
            {"subject": f"{person:02d}", "block": "ab"[at // 10 % 2], "room": int(rng.integers(3)), "won": math.nan}
            | {"lever": math.nan if rng.random() < missed else 0, "smile": math.nan if at % 3 else 0.0}
            for at in range(trials + person % 3)
        ]
        by_hand(rows, *own, rng=rng)
        table += rows
    return pd.DataFrame(table)


def lives_in(table, *keys):
    return [rows.to_dict("records") for _, rows in table.groupby(["subject", *keys])]
