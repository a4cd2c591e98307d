"""The task, the choices and the happiness. The same parts simulate people and are fitted to them."""

from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import (
    Affect,
    Choice,
    Controller,
    Declaration,
    Environment,
    Feeling,
    Measure,
    Observation,
    Rating,
    Tick,
    Trait,
    Unit,
    Wiring,
    ops,
)

POINTS = (10, 20, 40, 60, 80)
_CITATIONS = ("Blain and Rutledge (2020)",)
_EXAMPLE = ("+experiment=mood", "learner=none", "lifetime=160")


class TwoCars(Environment):
    """Two cars are each worth some points, and one of them wins. For half of a life the better car keeps changing."""

    option = "two_cars"
    citations, example = _CITATIONS, _EXAMPLE

    half: int = Field(80, ge=1, description="trials in each half")
    block: int = Field(20, ge=1, description="trials between changes, in the volatile half")
    wins: int = Field(16, ge=0, description="how many of a block's trials the better car wins")

    @property
    def max_steps(self) -> int:
        return 1

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [
            Observation("points", 0, max(POINTS), size=2),
            Choice("car", 2),
            Measure("win", 0, 1),
            *(Trait(name, hidden=True) for name in ("better", "volatile_half", "wins_left", "winner")),
        ]

    def birth(self, tick: Tick) -> None:
        tick.better, tick.volatile_half = np.random.randint(2), np.random.randint(2)

    def reset(self, tick: Tick) -> None:
        tick.points[0], tick.points[1] = np.random.choice(POINTS), np.random.choice(POINTS)
        left = self.block - tick.age % self.block
        if left == self.block:
            tick.wins_left = self.wins
            if tick.age // self.half % 2 == tick.volatile_half:
                tick.better = 1 - tick.better
        better_wins = np.random.random() * left < tick.wins_left
        tick.winner = tick.better if better_wins else 1 - tick.better
        tick.wins_left -= better_wins

    def respond(self, tick: Tick) -> None:
        tick.win = tick.car == tick.winner
        tick.reward = tick.win * tick.points[tick.car]


class ChanceAndPoints(Controller):
    """Learns the first car's chance of winning, and adds the difference in chances to that in points."""

    option = "chance_and_points"
    citations, example = _CITATIONS, _EXAMPLE

    rate: float = Field(0.3, ge=0, le=1, description="how far the belief moves towards each outcome")
    sharpness: float = Field(5.0, ge=0, le=50, description="the inverse temperature")
    reliance: float = Field(0.5, ge=0, le=1, description="the weight of the chances; the rest is that of the points")

    def needs(self) -> list[str]:
        return ["points", "car", "win"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Trait("belief", 0, 1), Unit("hope", 0, 1)]

    def birth(self, tick: Tick) -> None:
        tick.belief = 0.5

    def act(self, tick: Tick) -> None:
        gap = (tick.points[0] - tick.points[1]) / max(POINTS)
        odds = self.sharpness * (self.reliance * (2 * tick.belief - 1) + (1 - self.reliance) * gap)
        car = tick.choose([ops.logistic(odds), ops.logistic(-odds)])
        tick.hope = 1 - tick.belief if car else tick.belief

    def learn(self, tick: Tick) -> None:
        first_won = tick.win != tick.car
        tick.belief += self.rate * (first_won - tick.belief)


class MomentaryHappiness(Affect):
    """A fading sum of how good each choice looked, and of how much better it turned out."""

    option = "momentary_happiness"
    citations, example = _CITATIONS, _EXAMPLE

    about: Literal["winning", "points"] = Field("winning", description="what is expected, and what surprises")
    expectation: float = Field(0.3, ge=-0.4, le=1, description="the weight of the chosen car's prospects")
    surprise: float = Field(0.3, ge=-0.4, le=1, description="the weight of the outcome less those prospects")
    memory: float = Field(0.6, ge=0, le=1, description="the share of the mood that is left a trial later")
    baseline: float = Field(0.5, ge=0, le=1, description="the rating at a mood of 0")
    noise: float = Field(0.15, ge=0.001, le=1, description="the standard deviation of a rating")

    def needs(self) -> list[str]:
        return ["points", "car", "win"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("mood"), Trait("lingering", hidden=True), Rating("happiness")]

    def reset(self, tick: Tick) -> None:
        tick.mood = tick.lingering

    def appraise(self, tick: Tick) -> None:
        stake, usual = 1.0, 0.5
        if self.about == "points":
            stake, usual = tick.points[tick.car] / max(POINTS), 0.5 * np.mean(POINTS) / max(POINTS)
        news = self.expectation * (tick.hope * stake - usual) + self.surprise * (tick.win - tick.hope) * stake
        tick.mood = tick.lingering = self.memory * tick.lingering + news

    def learn(self, tick: Tick) -> None:
        tick.report("happiness", self.baseline + tick.mood, self.noise)
