"""Empathy in food sharing, after Yoshida and Man, github.com/ugo-nama-kun/tiny_empathy."""

import math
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
    Signal,
    State,
    Tick,
    Wiring,
)

OWNER, PARTNER = 0, 1
FED, HUNGRY = -math.log(0.95), -math.log(0.05)  # the drive of each state


class Sharing(Environment):
    """In each step the owner, player 0, eats the food or passes it to its partner. Either of them can starve.

    The task itself pays nothing. Its results are `survival`, in steps, and the share of those steps that were `passes`.
    """

    option = "sharing"
    citations = ("Yoshida and Man",)
    time_limit = True
    example = ("+experiment=sharing", "environment.steps=200")

    players: Literal[2] = 2
    steps: int = Field(2000, ge=1)
    hunger: float = Field(0.1, ge=0, le=1, description="chance that the one who is not fed becomes hungry")
    endurance: int = Field(10, ge=1, description="hungry steps in a row that end the trial")

    @property
    def max_steps(self) -> int:
        return self.steps

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [
            Observation("hungry", 0, 1, levels=2),
            Choice("share", 2),
            Signal("other_hungry", 0, 1, per_player=True),
            State("starving", size=2),
            Measure("survival"),
            Measure("passes", 0, 1),
        ]

    def reset(self, tick: Tick) -> None:
        tick.hungry = np.random.randint(2, size=2)
        tick.other_hungry = tick.hungry[::-1]

    def respond(self, tick: Tick) -> None:
        fed = PARTNER if tick.share[OWNER] else OWNER
        tick.hungry[fed] = 0
        if np.random.random() < self.hunger:
            tick.hungry[1 - fed] = 1
        tick.other_hungry = tick.hungry[::-1]
        tick.starving = (tick.starving + 1) * tick.hungry
        tick.terminated[:] = tick.starving.max() >= self.endurance
        tick.survival += 1
        tick.passes += (tick.share[OWNER] - tick.passes) / tick.survival


class Empathy(Affect):
    """The agent is rewarded by the fall in its own `drive`, and in the share of the other's that it feels with it."""

    option = "empathy"
    citations = Sharing.citations
    example = Sharing.example

    weight: float = Field(0.5, ge=0, le=1, description="the share of the other's drive that is felt as `sympathy`")
    reward_weight: float | dict[str, float] = Field(-1.0, description="of the feelings in the reward")
    to_input: bool | list[str] = Field(False, description="feelings the controller sees: all, none or a list")

    def needs(self) -> list[str]:
        return ["hungry", "other_hungry"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("drive", 0, HUNGRY), Feeling("sympathy", 0, HUNGRY)]

    def reset(self, tick: Tick) -> None:
        self.appraise(tick)

    def appraise(self, tick: Tick) -> None:
        tick.drive = HUNGRY if tick.hungry else FED
        tick.sympathy = self.weight * (HUNGRY if tick.other_hungry else FED)


class Passive(Controller):
    """Leaves every motor at 0, and so takes the first option of any choice."""

    option = "passive"

    def act(self, tick: Tick) -> None:
        tick.outputs[:] = 0
