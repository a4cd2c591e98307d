"""What a DDPG agent computes, as plans: its action, and one update. Nothing crosses agents."""

from collections.abc import Collection
from typing import NamedTuple

from agentlab import Evaluator, Weights, count_weights
from agentlab_ddpg.plan import NETWORK_FIELDS, Matrix, Op, Plan, Stack, Values
from agentlab_ddpg.settings import Ddpg


class Passed(NamedTuple):
    """The activations of the critic's three stacks."""

    state: list[Values]
    action: list[Values]
    joint: list[Values]


def _blocks(space: str, layout: Collection[Weights]) -> dict[str, Matrix]:
    return Matrix(space, 0, count_weights(layout), 1, 1).blocks(layout)


def _actor(plan: Plan, lab: Evaluator, field: str) -> Stack:
    return Stack(plan, lab.controller.layers() or (), _blocks(f"actor.{field}", lab.wiring.weights.values()))


class Critic:
    """Adds the critic's passes to a plan. `field` chooses between its `weights` and its `target`."""

    def __init__(self, plan: Plan, settings: Ddpg, lab: Evaluator, field: str) -> None:
        self._plan, (self.layout, stacks) = plan, settings.critic(lab)
        blocks = _blocks(f"critic.{field}", self.layout)
        self.state, self.action, self.joint = (Stack(plan, stacks[name], blocks) for name in Passed._fields)
        self._widths = (
            [len(lab.wiring.inputs), *settings.state_widths][-1],
            [len(lab.wiring.outputs), *settings.action_widths][-1],
        )

    def forward(self, states: Values, actions: Values, value: Matrix) -> Passed:
        """Writes each sample's `value`."""
        joined = self._plan.matrix(sum(self._widths), value.columns)
        for_state, for_action = joined.split(*self._widths)
        branches = self.state.forward(states, for_state), self.action.forward(actions, for_action)
        return Passed(*branches, self.joint.forward(Values(joined), value))

    def weights_gradient(self, passed: Passed, gradient: Matrix, into: dict[str, Matrix]) -> None:
        """From the values' gradient, fills `into`."""
        joint = self.joint.backward(passed.joint, gradient, into)
        for stack, own, skipped in ((self.state, passed.state, 0), (self.action, passed.action, self._widths[0])):
            if stack.layers:
                stack.backward(own, self.joint.below(joint, own[-1], skipped=skipped), into)

    def actor_gradient(self, passed: Passed, gradient: Matrix) -> Matrix:
        """From the values' gradient, that of the actor's last layer."""
        joint = self.joint.backward(passed.joint, gradient, None)
        branch = self.joint.below(joint, passed.action[-1], skipped=self._widths[0])
        return self.action.below(self.action.backward(passed.action, branch, None), passed.action[0])


def plan_action(lab: Evaluator) -> Plan:
    """Given a state, the result is the actor's outputs."""
    plan = Plan()
    state = plan.matrix(len(lab.wiring.inputs), 1, "given")
    _actor(plan, lab, "weights").forward(Values(state), plan.matrix(len(lab.wiring.outputs), 1, "result"))
    return plan


def plan_update(settings: Ddpg, lab: Evaluator) -> Plan:
    """Given rows of the replay, the result is the sum of squares of the critic's loss's gradient in its values."""
    plan, samples, inputs, outputs = Plan(), settings.batch, len(lab.wiring.inputs), len(lab.wiring.outputs)
    given = plan.matrix(samples, settings.replay_shape(lab)[2], "given")
    columns = plan.matrix(given.columns, samples)
    plan.add(Op.COPY, columns, given.transposed)
    states, actions, rewards, goes_on, following = map(Values, columns.split(inputs, outputs, 1, 1, inputs))
    actor, target_actor = (_actor(plan, lab, field) for field in ("weights", "target"))
    critic, target_critic = (Critic(plan, settings, lab, field) for field in ("weights", "target"))
    value, later, error, chosen = (plan.matrix(rows, samples) for rows in (1, 1, 1, outputs))

    def descend(network: str, gradient: Matrix, rate: float) -> None:
        fields = (
            Matrix(f"{network}.{field}", 0, 1 if field == "steps" else gradient.rows, 1, 1) for field in NETWORK_FIELDS
        )
        plan.add(Op.DESCEND, *fields, gradient, numbers=(rate, settings.tau))

    with plan.temporary():
        target_critic.forward(following, target_actor.forward(following, chosen)[-1], later)

    with plan.temporary():
        passed = critic.forward(states, actions, value)
        plan.add(Op.ERROR, error, value, later, rewards.matrix, goes_on.matrix, numbers=(settings.gamma, 2 / samples))
        plan.add(Op.PRODUCT, plan.matrix(1, 1, "result"), error, error.transposed)
        gradient = plan.matrix(count_weights(critic.layout), 1)
        critic.weights_gradient(passed, error, gradient.blocks(critic.layout))
        descend("critic", gradient, settings.critic_rate)

    acted = actor.forward(states, chosen)
    plan.add(Op.FILL, error, numbers=(-1 / samples, 0))  # the actor climbs the mean value
    uphill = critic.actor_gradient(critic.forward(states, acted[-1], value), error)
    gradient = plan.matrix(lab.wiring.weight_count, 1)
    actor.backward(acted, uphill, gradient.blocks(lab.wiring.weights.values()))
    descend("actor", gradient, settings.actor_rate)
    return plan
