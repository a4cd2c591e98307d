"""The two sensation units, which rise as actions pile up."""

from typing import Literal

from pydantic import Field

from agentlab import Affect, Declaration, Feeling, State, Tick, Wiring
from agentlab.ops import logistic


class Sensations(Affect):
    """Safety and fear, each logistic(slope * n/N - offset) of a count of actions."""

    option = "sensations"
    precision = "float32"
    example = ("+experiment=fear", "environment.steps=200")

    slope: float = Field(10.0, ge=-100, le=100)
    offset: float = Field(3.0, ge=-100, le=100)
    scale: float | None = Field(None, gt=0, description="N; null for the number of stimuli")
    counts: Literal["outcomes", "correct_buttons"] = Field(
        "outcomes", description="correct and wrong actions; or correct stores and correct discards"
    )
    silent_at_zero: bool = Field(False, description="exactly 0 until the first action counts")

    def needs(self) -> tuple[str, ...]:
        return ("stimulus_x",) * (self.scale is None) + ("stored", "discarded") * (self.counts == "correct_buttons")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("safety", 0, 1), Feeling("fear", 0, 1), State("for_safety"), State("for_fear")]

    def reset(self, tick: Tick) -> None:
        tick.safety = tick.fear = self._curve(tick, tick.for_fear)

    def appraise(self, tick: Tick) -> None:
        if tick.correct or tick.wrong:
            if self.counts == "correct_buttons":
                tick.for_safety += tick.correct * tick.stored
                tick.for_fear += tick.correct * tick.discarded
            else:
                tick.for_safety += tick.correct
                tick.for_fear += tick.wrong
            tick.safety, tick.fear = self._curve(tick, tick.for_safety), self._curve(tick, tick.for_fear)

    def _curve(self, tick: Tick, count: float) -> float:
        if self.silent_at_zero and count == 0:
            return 0.0
        scale = len(tick.stimulus_x) if self.scale is None else self.scale
        return float(logistic(self.slope * count / scale - self.offset))
