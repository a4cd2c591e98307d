"""Tabular Q-learning."""

from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import Array, Controller, Declaration, Tick, Trait, Unit, UserError, Wiring
from agentlab_tabular.states import Digit, find_digits, state_of, table_shape

_NOT_FELT = -1
_TINY = 1e-30  # so that a lesion of all the chances leaves a choice at random


class QLearning(Controller):
    """Learns a table of action values within its life.

    It learns from a step when it has sensed where it landed and felt the outcome, or at once if the trial has ended.
    Feelings reach it in three roles, each of which applies if a feeling of that name is felt.
    """

    option = "tabular"
    citations = ("Watkins and Dayan (1992)",)
    example = ("environment=grid", "learner=none", "lifetime=5")

    rate: float = Field(0.1, ge=0, le=1, description="how far a value moves towards its target")
    discount: float = Field(0.99, ge=0, le=1)
    initial: float = Field(0.0, description="every value at birth")
    policy: Literal["epsilon_greedy", "softmax"] = "epsilon_greedy"
    epsilon: float = Field(0.1, ge=0, le=1, description="epsilon_greedy: the chance of a random action")
    temperature: float = Field(1.0, gt=0, le=100, description="softmax: the temperature at birth")
    cooling: float = Field(0.0, ge=0, le=10, description="epsilon or temperature is divided by 1 + this * trials lived")
    exploring_steps: int | None = Field(
        None, ge=1, description="epsilon falls in a straight line to 0 over these steps"
    )
    learns_from: str = Field("satisfaction", description="a feeling that takes the place of the reward")
    urge: str = Field("fear", description="a feeling with a value for each action, which is added to its own")
    gate: str = Field("caution", description="a feeling w, which mixes them as (1 - w) * value + w * urge")

    _digits: tuple[Digit, ...] = ()
    # Where each role's feeling is in `tick.felt`.
    _teacher: int = _NOT_FELT
    _urge: int = _NOT_FELT
    _gate: int = _NOT_FELT

    def channels(self, wiring: Wiring) -> list[Declaration]:
        states, actions = table_shape(wiring, self.title())
        self._digits = find_digits(wiring, self.title())
        self._find_roles(wiring.felt, actions)
        return [
            Unit("chances", 0, 1, actions),
            Trait("q_values", size=(states, actions)),
            *(Trait(name, hidden=True) for name in ("last_state", "last_action", "last_reward")),
            *([Trait("steps_taken", hidden=True)] if self.exploring_steps else []),
        ]

    def _find_roles(self, felt: list[str], actions: int) -> None:
        urges = [f"{self.urge}.{action}" for action in range(actions)]
        roles = {"learns_from": [self.learns_from], "urge": urges, "gate": [self.gate]}
        filled = {role: labels for role, labels in roles.items() if set(labels) <= set(felt)}
        if unused := [
            label
            for label in felt
            if not (label.startswith("others_") or any(label in labels for labels in filled.values()))
        ]:
            raise UserError(
                f"{self.title()} has no role for the feeling {unused[0]}. Name it in controller.learns_from or "
                f"controller.gate, or in controller.urge if it has {actions} values, or give its affect to_input=false."
            )
        for role in roles.keys() - filled.keys():
            if (name := getattr(self, role)) != type(self).model_fields[role].default:
                raise UserError(f"controller.{role}={name} is not felt. The controller feels {felt or 'nothing'}.")
        self._teacher, self._urge, self._gate = (
            felt.index(filled[role][0]) if role in filled else _NOT_FELT for role in roles
        )

    def birth(self, tick: Tick) -> None:
        tick.q_values[:] = self.initial

    def act(self, tick: Tick) -> None:
        state = state_of(tick, self._digits)
        if tick.step > 0:
            self._update(tick, self.discount * tick.q_values[state].max())
        tick.chances = self._chances(tick, self._preferences(tick, tick.q_values[state]))
        tick.last_state, tick.last_action = state, tick.choose(tick.chances + _TINY)

    def learn(self, tick: Tick) -> None:
        tick.last_reward = tick.reward
        if self.exploring_steps:
            tick.steps_taken += 1
        if tick.terminated:
            self._update(tick, 0.0)

    def land(self, tick: Tick) -> None:
        self._update(tick, self.discount * tick.q_values[state_of(tick, self._digits)].max())

    def _update(self, tick: Tick, future: float) -> None:
        state, action = int(tick.last_state), int(tick.last_action)
        reward = tick.last_reward if self._teacher == _NOT_FELT else tick.felt[self._teacher]
        tick.q_values[state, action] += self.rate * (reward + future - tick.q_values[state, action])

    def _preferences(self, tick: Tick, values: Array) -> Array:
        urges = 0.0 if self._urge == _NOT_FELT else tick.felt[self._urge : self._urge + len(values)]
        if self._gate == _NOT_FELT:
            return values if self._urge == _NOT_FELT else values + urges
        return (1 - tick.felt[self._gate]) * values + tick.felt[self._gate] * urges

    def _chances(self, tick: Tick, preferences: Array) -> Array:
        cooled = 1 + self.cooling * tick.age
        if self.policy == "softmax":
            odds = np.exp((preferences - preferences.max()) * (cooled / self.temperature))
            return odds / odds.sum()
        epsilon, best = self.epsilon / cooled, preferences == preferences.max()
        if self.exploring_steps:
            epsilon *= max(1 - tick.steps_taken / self.exploring_steps, 0.0)
        return epsilon / len(best) + best * ((1 - epsilon) / best.sum())
