"""Pavlovian fear, after Mahajan, Tong, Lee and Seymour (2025), doi 10.7554/eLife.101371."""

from pydantic import Field

from agentlab import Affect, Declaration, Feeling, State, Tick, Trait, Wiring
from agentlab_tabular.states import Digit, find_digits, state_of, table_shape


class Pavlovian(Affect):
    """A memory of pain that urges the agent to withdraw.

    `fear` has a value for each action: the pain expected from here on if that action is the least painful, and else 0.
    `caution` is the weight w of fear in the choice: min(1, weight + kappa * uncertainty). Give `weight` alone for a
    fixed one, and leave it out for the flexible one.
    """

    option = "pavlovian"
    citations = ("Mahajan, Tong, Lee and Seymour (2025)",)
    example = ("environment=grid", "controller=tabular", "learner=none", "lifetime=5")

    weight: float | None = Field(None, ge=0, le=1, description="a fixed weight of fear; null for the flexible one")
    kappa: float | None = Field(None, ge=0, le=20, description="null for 0 beside a weight, and else usual_kappa")
    usual_kappa: float = Field(6.5, ge=0, description="kappa, if neither it nor a weight is given")
    beta: float = Field(0.6, ge=0, le=1, description="uncertainty moves at this share of the rate")
    rate: float = Field(0.1, ge=0, le=1)
    discount: float = Field(0.99, ge=0, le=1)

    _digits: tuple[Digit, ...] = ()

    def needs(self) -> tuple[str, ...]:
        return ("q_values", "last_state", "last_action")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        states, actions = table_shape(wiring, self.title())
        self._digits = find_digits(wiring, self.title())
        return [
            Feeling("fear", low=0, size=actions),
            Feeling("caution", 0, 1),
            Trait("pain_of_state", low=0, size=states),  # Vp
            Trait("pain_of_action", low=0, size=(states, actions)),  # Qp
            Trait("uncertainty", low=0),  # U
            State("paid", hidden=True),
        ]

    def attend(self, tick: Tick) -> None:
        state = state_of(tick, self._digits)
        if tick.step > 0:
            self._update(tick, state, self.discount)
        pains = tick.pain_of_action[state]
        tick.fear = tick.pain_of_state[state] * (pains == pains.min())
        weight, usual_kappa = (0.0, self.usual_kappa) if self.weight is None else (self.weight, 0.0)
        tick.caution = min(1.0, weight + (usual_kappa if self.kappa is None else self.kappa) * tick.uncertainty)

    def learn(self, tick: Tick) -> None:
        tick.paid = tick.task_reward
        if tick.terminated:
            self._update(tick, int(tick.last_state), 0.0)

    def land(self, tick: Tick) -> None:
        """The traits keep what `attend` has learnt from the last look."""

    def _update(self, tick: Tick, landed: int, discount: float) -> None:
        state, action, pain = int(tick.last_state), int(tick.last_action), max(-tick.paid, 0.0)
        of_state, of_action = tick.pain_of_state, tick.pain_of_action
        of_state[state] += self.rate * (pain + discount * of_state[landed] - of_state[state])
        of_action[state, action] += self.rate * (pain + discount * of_action[landed].min() - of_action[state, action])
        error = tick.paid + discount * tick.q_values[landed].max() - tick.q_values[state, action]
        tick.uncertainty += self.rate * self.beta * (abs(error) - tick.uncertainty)
