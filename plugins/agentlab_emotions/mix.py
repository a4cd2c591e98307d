"""One feeling made of others."""

from collections.abc import Sequence

from pydantic import Field

from agentlab import Affect, Constant, Declaration, Feeling, Tick, Wiring


class Mix(Affect):
    """A weighted sum of the feelings of other affects."""

    option = "mix"
    derived = True
    example = ("environment=_bench", "affect=[pride,surprise,mix]")

    weights: dict[str, float] = Field({"pride": 0.5, "surprise": 0.5}, min_length=1, description="by feeling")

    def needs(self) -> Sequence[str]:
        return [name for name, weight in self.weights.items() if weight]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        feelings = [
            (self.weights.get(feeling.name, 0), feeling) for feeling in wiring.of(Feeling) for _ in feeling.labels
        ]
        ends = [sorted((weight * feeling.low, weight * feeling.high)) for weight, feeling in feelings if weight]
        low, high = (sum(end[side] for end in ends) for side in range(2))
        return [Feeling("mix", low, high), Constant("shares", [weight for weight, _ in feelings])]

    def appraise(self, tick: Tick) -> None:
        tick.mix = tick.shares @ tick.feelings[: len(tick.shares)]
