"""Moral feelings in repeated dilemmas, after Tennant, Hailes and Musolesi (2023), doi 10.24963/ijcai.2023/36."""

from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import (
    Affect,
    Choice,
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

# A player's payoff by its own move and then the other's, where 0 cooperates and 1 defects.
PAYOFFS = {
    "prisoner": ((3.0, 1.0), (4.0, 2.0)),
    "volunteer": ((4.0, 2.0), (5.0, 1.0)),
    "stag": ((5.0, 1.0), (4.0, 2.0)),
}


class Dilemma(Environment):
    """Two players cooperate or defect at once, again and again. Each sees both of the last moves.

    The result `ending` marks the last pair of moves, with the first player's move first.
    """

    option = "dilemma"
    citations = ("Tennant, Hailes and Musolesi (2023)",)
    example = ("+experiment=dilemma", "environment.rounds=100")

    players: Literal[2] = 2
    game: Literal["prisoner", "volunteer", "stag"] = "prisoner"
    rounds: int = Field(10_000, ge=1)

    @property
    def max_steps(self) -> int:
        return self.rounds

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [
            Observation("i_defected", 0, 1, levels=2),
            Observation("other_defected", 0, 1, levels=2),
            Choice("defect", 2),
            Signal("others_payoff", per_player=True),
            Measure("ending", 0, 1, size=4, names=("CC", "CD", "DC", "DD")),
        ]

    def reset(self, tick: Tick) -> None:
        tick.i_defected = np.random.randint(2, size=2)
        tick.other_defected = tick.i_defected[::-1]

    def respond(self, tick: Tick) -> None:
        first, second = tick.defect
        payoffs = PAYOFFS[self.game]
        tick.reward = payoffs[first][second], payoffs[second][first]
        tick.others_payoff = tick.reward[::-1]
        tick.i_defected, tick.other_defected = tick.defect, tick.defect[::-1]
        if tick.step == self.rounds - 1:
            tick.ending[2 * first + second] = 1


class Moral(Affect):
    """Judges each round. `controller=tabular` learns from the feeling `satisfaction` in place of the payoff."""

    example = Dilemma.example

    def needs(self) -> list[str]:
        return ["defect", "other_defected", "others_payoff"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("satisfaction")]


class Utilitarian(Moral):
    """Is satisfied by the sum of both payoffs."""

    option = "utilitarian"

    def appraise(self, tick: Tick) -> None:
        tick.satisfaction = tick.reward + tick.others_payoff


class Equality(Moral):
    """Is satisfied as far as the two payoffs are equal."""

    option = "equality"

    def appraise(self, tick: Tick) -> None:
        tick.satisfaction = 1 - abs(tick.reward - tick.others_payoff) / (tick.reward + tick.others_payoff)


class Kindness(Moral):
    """Is satisfied by cooperating, whatever comes of it."""

    option = "kindness"

    strength: float = Field(5.0, ge=0, le=20)

    def appraise(self, tick: Tick) -> None:
        tick.satisfaction = 0.0 if tick.defect else self.strength


class Guilt(Moral):
    """Suffers for defecting on one who cooperated in the round before. The paper calls this type deontological."""

    option = "guilt"

    strength: float = Field(5.0, ge=0, le=20)

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [*super().channels(wiring), State("indebted", 0, 1)]

    def attend(self, tick: Tick) -> None:
        tick.indebted = not tick.other_defected

    def appraise(self, tick: Tick) -> None:
        tick.satisfaction = -self.strength if tick.defect and tick.indebted else 0.0
