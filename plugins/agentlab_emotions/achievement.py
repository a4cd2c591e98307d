"""Pride and surprise, after Assunção, Castelo-Branco and Menezes (2023)."""

import numpy as np
from pydantic import Field

from agentlab import Affect, Declaration, Feeling, Tick, Trait, Wiring
from agentlab.ops import Value


def pride_curve(accuracy: Value, c1: Value) -> Value:
    """(100 C1) ** -(accuracy - 1)², for numbers or arrays."""
    return np.exp(-((accuracy - 1) ** 2) * np.log(100 * c1))


def surprise_surface(accuracy: Value, confidence: Value, c2: Value) -> Value:
    """A saddle, turned by `c2` radians: high for a confident error or an unconfident success."""
    x, y = accuracy - 0.5, confidence - 0.5
    return 0.5 - 2 * x * y * np.cos(2 * c2) - (x**2 - y**2) * np.sin(2 * c2)


class Appraisal(Affect):
    """A noisy feeling about the latest outcome, which lasts until the next."""

    citations = ("Assunção, Castelo-Branco and Menezes (2023)",)

    noise: float = Field(0.03, ge=0, description="SD of the noise on each appraisal")

    def noisy(self, value: float) -> float:
        return min(max(value + np.random.normal(0, self.noise), 0.0), 1.0)


class Pride(Appraisal):
    """Rises with accuracy, as steeply as the agent's personality C1 has it."""

    option = "pride"

    c1_low: float = Field(1.0, gt=0, description="C1 is uniform between the two, once for each agent")
    c1_high: float = Field(10.0, gt=0)

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("pride", 0, 1), Trait("c1")]

    def birth(self, tick: Tick) -> None:
        tick.c1 = np.random.uniform(self.c1_low, self.c1_high)

    def appraise(self, tick: Tick) -> None:
        events = tick.correct + tick.wrong
        if events > 0:
            tick.pride = self.noisy(pride_curve(tick.correct / events, tick.c1))


class Surprise(Appraisal):
    """High where accuracy and confidence disagree, on a saddle that the personality C2 turns."""

    option = "surprise"

    c2_degrees: float = Field(20.0, ge=0, le=90, description="C2 is uniform within this of 0, once for each agent")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("surprise", 0, 1), Trait("c2")]

    def birth(self, tick: Tick) -> None:
        tick.c2 = np.radians(np.random.uniform(-self.c2_degrees, self.c2_degrees))

    def appraise(self, tick: Tick) -> None:
        events = tick.correct + tick.wrong
        if events > 0:
            tick.surprise = self.noisy(surprise_surface(tick.correct / events, tick.confidence, tick.c2))
