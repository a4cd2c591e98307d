"""A controller that only shows what it feels."""

from pydantic import Field

from agentlab import Controller, Tick


class Reflex(Controller):
    """Every output is the sum of the feelings times a gain, held between 0 and 1. It has no weights."""

    option = "reflex"
    example = ("+experiment=conditioning",)

    gain: float = Field(1.0, ge=-100, le=100)

    def act(self, tick: Tick) -> None:
        tick.outputs[:] = min(max(self.gain * tick.felt.sum(), 0.0), 1.0)
