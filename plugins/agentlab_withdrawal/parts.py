"""The task, the fear and the choices. The same parts simulate people and are fitted to them."""

import numpy as np
from pydantic import Field

from agentlab import (
    Affect,
    Choice,
    Controller,
    Declaration,
    Environment,
    Feeling,
    Observation,
    Tick,
    Trait,
    Unit,
    Wiring,
    ops,
)

CUES = 4
_CITATIONS = ("Mahajan, Tong, Lee and Seymour (2025)",)
_EXAMPLE = ("+experiment=withdrawal", "learner=none", "lifetime=20")


class ApproachOrWithdraw(Environment):
    """One of four cues is shown, and a shock is likelier after the wrong response. Approach is right for 1 and 3."""

    option = "approach_or_withdraw"
    citations, example = _CITATIONS, _EXAMPLE

    easy: float = Field(0.2, ge=0, le=1, description="cues 1 and 2: the chance of a shock after the right response")
    hard: float = Field(0.35, ge=0, le=1, description="the same for cues 3 and 4; after the wrong one it is the rest")

    @property
    def max_steps(self) -> int:
        return 1

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Observation("cue", 1, CUES, levels=CUES), Choice("approach", 2)]

    def reset(self, tick: Tick) -> None:
        tick.cue = np.random.randint(1, CUES + 1)

    def respond(self, tick: Tick) -> None:
        risk = self.easy if tick.cue <= 2 else self.hard
        is_right = tick.approach == tick.cue % 2
        tick.reward = -1 if np.random.random() < (risk if is_right else 1 - risk) else 0


class CuedFear(Affect):
    """Learns how bad each cue is, whatever one does. `caution` is that fear's weight in the choice."""

    option = "cued_fear"
    citations, example = _CITATIONS, _EXAMPLE

    weight: float | None = Field(None, ge=0, le=1, description="a fixed caution; null has it follow the uncertainty")
    gain: float = Field(0.2, ge=0, description="the caution for each unit of uncertainty")
    first_uncertainty: float = Field(3.0, ge=0, description="the uncertainty at birth")
    slowing: float = Field(0.05, ge=0, le=1, description="the uncertainty's learning rate, as a share of the values'")

    def needs(self) -> list[str]:
        return ["cue"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("fear", 0, 1), Feeling("caution", 0, 1), Trait("threats", 0, 1, CUES), Trait("uncertainty", 0)]

    def birth(self, tick: Tick) -> None:
        tick.uncertainty = self.first_uncertainty

    def attend(self, tick: Tick) -> None:
        tick.fear = tick.threats[int(tick.cue) - 1]
        tick.caution = min(1.0, self.gain * tick.uncertainty) if self.weight is None else self.weight

    def learn(self, tick: Tick) -> None:
        cue, rate = int(tick.cue) - 1, tick.plasticity
        tick.threats[cue] += rate * (-tick.reward - tick.threats[cue])
        error_left = (1 - rate) * abs(tick.reward - tick.expected)
        tick.uncertainty += rate * self.slowing * (error_left - tick.uncertainty)


class Instrumental(Controller):
    """Learns each response's value for each cue. Fear pulls towards withdrawal, as far as the caution allows."""

    option = "instrumental"
    citations, example = _CITATIONS, _EXAMPLE

    sharpness: float = Field(1.5, ge=0, description="the inverse temperature")
    rate: float = Field(0.5, ge=0, le=1, description="how far a value, and a cue's fear, move towards each outcome")
    bias: float = Field(0.0, description="a fixed preference for approach")

    def needs(self) -> list[str]:
        return ["cue", "approach", "fear", "caution"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Trait("values", size=(CUES, 2)), Unit("expected"), Unit("plasticity", 0, 1, hidden=True)]

    def act(self, tick: Tick) -> None:
        values = tick.values[int(tick.cue) - 1]
        odds = self.sharpness * ((1 - tick.caution) * (values[1] - values[0]) + self.bias - tick.caution * tick.fear)
        approach = tick.choose([ops.logistic(-odds), ops.logistic(odds)])
        tick.expected, tick.plasticity = values[approach], self.rate

    def learn(self, tick: Tick) -> None:
        tick.values[int(tick.cue) - 1, tick.approach] += self.rate * (tick.reward - tick.expected)
