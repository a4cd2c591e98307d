"""Homeostatic drive, after Keramati and Gutkin (2014)."""

from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import Affect, Declaration, Feeling, Tick, Wiring


class Homeostasis(Affect):
    """Drive is the distance of two needs from their setpoint, and the agent is rewarded for keeping it low.

    The paper rewards the drive's reduction, and shows that with any discount this amounts to keeping the drive low at
    all times. Without a discount, as under evolution, the reductions cancel but for the last step. So the default
    charges the drive's level in each step, which means the same under every learner.
    """

    option = "homeostasis"
    citations = ("Keramati and Gutkin (2014)",)
    earlier_defaults = {"reward_on": "change"}

    reward_weight: float | dict[str, float] = Field({"drive": -1.0}, description="of the feelings in the reward")
    reward_on: Literal["change", "level"] = Field("level", description="charge the drive itself, or its rise")
    setpoint: float = Field(0.8, ge=0, le=1, description="where both needs start, and are best")
    hunger: float = Field(0.001, ge=0, description="energy spent in each step")
    meal: float = Field(0.05, ge=0, description="energy gained by a correct outcome")
    injury: float = Field(0.1, ge=0, description="integrity lost by a wrong outcome")
    healing: float = Field(0.002, ge=0, le=1, description="share of the way to the setpoint healed in each step")
    m: float = Field(3.0, ge=1, description="drive = (sum of |setpoint - need| ** n) ** (1 / m)")
    n: float = Field(4.0, ge=1)

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("energy", 0, 1), Feeling("integrity", 0, 1), Feeling("drive", 0, 2)]

    def reset(self, tick: Tick) -> None:
        tick.energy = tick.integrity = self.setpoint

    def appraise(self, tick: Tick) -> None:
        energy = tick.energy + self.meal * tick.correct
        integrity = tick.integrity - self.injury * tick.wrong
        if tick.acted:
            energy -= self.hunger
            integrity += self.healing * (self.setpoint - tick.integrity)
        tick.energy, tick.integrity = np.clip(energy, 0, 1), np.clip(integrity, 0, 1)
        distance = abs(self.setpoint - tick.energy) ** self.n + abs(self.setpoint - tick.integrity) ** self.n
        tick.drive = distance ** (1 / self.m)
