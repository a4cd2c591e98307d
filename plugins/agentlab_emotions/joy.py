"""Joy and distress as the reward prediction error.

The idea is that of Broekens, Jacobs and Jonker (2015). The formula is our own, and is not theirs.
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from agentlab import Affect, Array, Declaration, Feeling, Sense, State, Tick, Trait, Wiring


class JoyAndDistress(Affect):
    """The positive and negative parts of a TD error, from a linear value of the senses (our own formula)."""

    option = "joy"
    citations = ("Broekens, Jacobs and Jonker (2015)",)

    rate: float = Field(0.1, ge=0, le=1, description="share of an error that the value learns at once")
    discount: float = Field(0.9, ge=0, le=1)

    @model_validator(mode="after")
    def _not_a_reward(self) -> Self:
        if self.reward_weight:
            raise ValueError("joy and distress are computed from the reward, so reward_weight must stay 0")
        return self

    def channels(self, wiring: Wiring) -> list[Declaration]:
        senses = len(wiring.labels(Sense))
        value = [Trait("value_bias"), Trait("value_weights", size=senses)]
        return [
            Feeling("joy", 0),
            Feeling("distress", 0),
            State("last_reward", hidden=True),
            State("last_senses", size=senses, hidden=True),
            *value,
        ]

    def attend(self, tick: Tick) -> None:
        if tick.step > 0:
            self._feel(tick, tick.last_reward + self.discount * self._value(tick, tick.senses))
        tick.last_senses = tick.senses

    def appraise(self, tick: Tick) -> None:
        if tick.acted:
            tick.last_reward = tick.reward

    def learn(self, tick: Tick) -> None:
        if tick.terminated:
            self._feel(tick, tick.last_reward)

    def land(self, tick: Tick) -> None:
        """The value keeps what `attend` has learnt from the last look."""

    def _value(self, tick: Tick, senses: Array) -> float:
        return float(tick.value_bias + np.dot(tick.value_weights, senses))

    def _feel(self, tick: Tick, target: float) -> None:
        error = target - self._value(tick, tick.last_senses)
        tick.joy, tick.distress = max(error, 0.0), max(-error, 0.0)
        # Normalised, so that the value moves by the same share of the error whatever the senses' scale.
        change = self.rate * error / (1 + np.dot(tick.last_senses, tick.last_senses))
        tick.value_bias += change
        tick.value_weights += change * tick.last_senses
