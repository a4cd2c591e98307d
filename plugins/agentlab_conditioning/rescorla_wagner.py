"""The rule of Rescorla and Wagner (1972)."""

from pydantic import Field

from agentlab import Affect, Declaration, Feeling, Measure, Sense, Tick, Trait, Wiring


class RescorlaWagner(Affect):
    """Fear is the summed strength of what is sensed, and each such strength moves by rate * (shock - fear).

    A shock is a negative reward. The result `prediction` is that sum, which a lesion of `fear` leaves as it is.
    """

    option = "rescorla_wagner"
    citations = ("Rescorla and Wagner (1972)",)
    example = ("+experiment=conditioning",)

    rate: float = Field(0.2, ge=0, le=1, description="alpha")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        cues = [label.removeprefix("sensed_").replace(".", "_") for label in wiring.labels(Sense)]
        return [Feeling("fear"), Measure("prediction"), Trait("strength", size=len(cues), names=cues)]

    def attend(self, tick: Tick) -> None:
        tick.fear = tick.prediction = (tick.strength * tick.senses).sum()

    def learn(self, tick: Tick) -> None:
        shock = max(-tick.task_reward, 0.0)
        tick.strength += self.rate * (shock - tick.prediction) * tick.senses
