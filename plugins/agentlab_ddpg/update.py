"""What a DDPG agent computes, as plans: its action, and one update. Nothing crosses agents."""

from collections.abc import Collection
from typing import NamedTuple

from agentlab import Lab, Weights, count_weights
from agentlab_ddpg.plan import NETWORK_FIELDS, Matrix, Op, Plan, Stack
from agentlab_ddpg.settings import Ddpg


class Passed(NamedTuple):
    """The activations of the critic's three stacks."""

    state: list[Matrix]
    action: list[Matrix]
    joint: list[Matrix]


def _blocks(space: str, layout: Collection[Weights]) -> dict[str, Matrix]:
    return Matrix(space, 0, count_weights(layout), 1).blocks(layout)


def _actor(plan: Plan, lab: Lab, field: str) -> Stack:
    return Stack(plan, lab.controller.layers() or (), _blocks(f"actor.{field}", lab.wiring.weights.values()))


class Critic:
    def __init__(self, plan: Plan, settings: Ddpg, lab: Lab, field: str) -> None:
        self._plan, (self.layout, stacks) = plan, settings.critic(lab)
        blocks = _blocks(f"critic.{field}", self.layout)
        self.state, self.action, self.joint = (Stack(plan, stacks[name], blocks) for name in Passed._fields)
        self._widths = (
            [len(lab.wiring.inputs), *settings.state_widths][-1],
            [len(lab.wiring.outputs), *settings.action_widths][-1],
        )

    def forward(self, states: Matrix, actions: Matrix) -> Passed:
        joined, value = (self._plan.matrix(rows, states.columns) for rows in (sum(self._widths), 1))
        for_state, for_action = joined.split(*self._widths)
        branches = self.state.forward(states, for_state), self.action.forward(actions, for_action)
        return Passed(*branches, self.joint.forward(joined, value))

    def backward(self, passed: Passed, gradient: Matrix, into: dict[str, Matrix] | None) -> Matrix:
        """Either fills `into` with the weights' gradients, or returns the actions' gradient."""
        for_state, for_action = self.joint.backward(passed.joint, gradient, into, True).split(*self._widths)
        if into:
            self.state.backward(passed.state, for_state, into, False)
        return self.action.backward(passed.action, for_action, into, not into)


def plan_action(lab: Lab) -> Plan:
    """Given a state, the result is the actor's outputs."""
    plan = Plan()
    state = plan.matrix(len(lab.wiring.inputs), 1, "given")
    _actor(plan, lab, "weights").forward(state, plan.matrix(len(lab.wiring.outputs), 1, "result"))
    return plan


def plan_update(settings: Ddpg, lab: Lab) -> Plan:
    """Given replay rows as (column, sample), the result is the gradient of the critic's loss in its values."""
    plan, samples, inputs, outputs = Plan(), settings.batch, len(lab.wiring.inputs), len(lab.wiring.outputs)
    states, actions, rewards, goes_on, following = (
        plan.matrix(rows, samples, "given") for rows in (inputs, outputs, 1, 1, inputs)
    )
    actor, target_actor = (_actor(plan, lab, field) for field in ("weights", "target"))
    critic, target_critic = (Critic(plan, settings, lab, field) for field in ("weights", "target"))

    def descend(network: str, gradient: Matrix, rate: float) -> None:
        fields = (
            Matrix(f"{network}.{field}", 0, 1 if field == "steps" else gradient.rows, 1) for field in NETWORK_FIELDS
        )
        plan.add(Op.DESCEND, *fields, gradient, numbers=(rate, settings.tau))

    later = target_critic.forward(following, target_actor.forward(following, plan.matrix(outputs, samples))[-1])
    passed, error = critic.forward(states, actions), plan.matrix(1, samples, "result")
    plan.add(
        Op.ERROR, error, passed.joint[-1], later.joint[-1], rewards, goes_on, numbers=(settings.gamma, 2 / samples)
    )
    gradient = plan.matrix(count_weights(critic.layout), 1)
    critic.backward(passed, error, gradient.blocks(critic.layout))
    descend("critic", gradient, settings.critic_rate)

    chosen, uphill = actor.forward(states, plan.matrix(outputs, samples)), plan.matrix(1, samples)
    plan.add(Op.FILL, uphill, numbers=(-1 / samples, 0))
    for_actions = critic.backward(critic.forward(states, chosen[-1]), uphill, None)
    gradient = plan.matrix(lab.wiring.weight_count, 1)
    actor.backward(chosen, for_actions, gradient.blocks(lab.wiring.weights.values()), False)
    descend("actor", gradient, settings.actor_rate)
    return plan
