"""Happiness, after Dubey, Griffiths and Dayan (2022), doi 10.1371/journal.pcbi.1010316."""

from pydantic import Field

from agentlab import Affect, Declaration, Feeling, Measure, Tick, Wiring
from agentlab_tabular.states import Digit, find_digits, state_of


class Happiness(Affect):
    """Judges each reward in itself, against what was expected, and against an aspiration.

    The feeling `satisfaction` is that of the latest step, and the result `happiness` is its total over a life.
    """

    option = "happiness"
    citations = ("Dubey, Griffiths and Dayan (2022)",)
    example = ("environment=grid", "controller=tabular", "learner=none", "lifetime=5")

    outcome: float = Field(0.9, ge=0, le=1, description="weight of the reward")
    expectation: float = Field(0.6, ge=0, le=1, description="weight of the reward less the action's value")
    comparison: float = Field(0.1, ge=0, le=1, description="weight of the reward less the aspiration")
    aspiration: float = Field(0.001, ge=0, le=0.1)
    discount: float = Field(0.0, ge=0, le=1, description="of the next state's value, in the expectation term")

    _digits: tuple[Digit, ...] = ()

    def needs(self) -> tuple[str, ...]:
        return ("q_values", "last_state", "last_action")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        self._digits = find_digits(wiring, self.title())
        return [Feeling("satisfaction"), Measure("happiness", total=True)]

    def appraise(self, tick: Tick) -> None:
        if tick.acted:
            reward, expected = tick.reward, tick.q_values[int(tick.last_state), int(tick.last_action)]
            tick.satisfaction = (
                self.outcome * reward
                + self.expectation * (reward - expected)
                + self.comparison * (reward - self.aspiration)
            )
            tick.happiness += tick.satisfaction

    def attend(self, tick: Tick) -> None:
        if self.discount > 0 and tick.step > 0:  # only now does the agent sense the next state
            tick.happiness -= tick.satisfaction
            tick.satisfaction += self.expectation * self.discount * tick.q_values[state_of(tick, self._digits)].max()
            tick.happiness += tick.satisfaction
