"""The graphs of one update: what a rollout was worth, the gradient of PPO's loss, and a step down it.

Each method returns the outputs of one function. The tensors that they are given are named as the arrays in `update.py`.
"""

import math
from functools import partial, reduce
from operator import add

from agentlab import Network, count_weights
from agentlab.graph import Adam, Tensor, gradient
from agentlab_ppo.advantages import advantages
from agentlab_ppo.moments import absorbed
from agentlab_ppo.parameters import NOISE, actor_layout, critic_layout
from agentlab_ppo.policy import Policy, logits_of
from agentlab_ppo.settings import Settings
from agentlab_ppo.tape import Explorer, Tensors, of_the_controller

_ADAMS_EPSILON = 1e-5


class Objective:
    """PPO's arithmetic for one network.

    The steps of its tape lie as `shape`, in which each player of each lane has a column. A step counts only if it was
    `taken`, as it is not by a player who has left the trial.
    """

    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings, self._network = settings, network
        self.shape = settings.horizon, settings.lanes * len(network.players)
        self._steps = math.prod(self.shape)
        self.explorer, self.policy = Explorer.suiting(network), Policy(network.wiring)
        self.layouts = {
            "actor": actor_layout(network),
            "critic": critic_layout(settings, sum(size for _, size in self.explorer.seen)),
        }
        self._actor, self._critic = (
            Tensor.given(name, count_weights(layout)).blocks(layout) for name, layout in self.layouts.items()
        )
        self._read = partial(self.explorer.read, Tensor.given("tape", self._steps, self.explorer.spans["spare"].start))

    def _taken(self, steps: Tensor | None = None) -> Tensor:
        return self._read("taken", steps)["taken"]

    def scaling(self) -> Tensors:
        """Follows the inputs' mean and spread."""
        inputs = self._read("seen")["inputs"]
        moments, mean, scale = absorbed(Tensor.given("input_moments", 3, inputs.rows), inputs, self._taken())
        return {"input_moments": moments, "input_shift": mean, "input_log_scale": scale.apply("log")}

    def appraisal(self, count: int) -> Tensors:
        """For so many steps, as things stand before the update: the critic's values, and the actions' probability."""
        steps = Tensor.given("steps", 1, count)
        seen, outcome, landed = (self._read(part, steps) for part in ("seen", "outcome", "landed"))
        # The engine's own logits, so that the ratio also accounts for the scaling having moved since.
        chances = self.policy.judge(outcome["logits"], self._actor[NOISE], outcome["drawn"])[0]
        return {"values": self._value(seen), "later_values": self._value(landed), "log_chances": chances}

    def targets(self) -> Tensors:
        """The advantages and returns, in the critic's units."""
        settings, shape, outputs = self._settings, self.shape, Tensors()
        outcome, names = self._read("outcome"), ("reward", "terminated", "truncated", "shaped", "fitness")
        reward, terminated, truncated, *totals = (outcome[name].reshape(*shape) for name in names)
        ended = terminated.select(1, truncated.select(1, 0))
        mean, scale = Tensor.given("return_units", 2).split(1, 1)
        values, later = (mean + scale * Tensor.given(name, *shape) for name in ("values", "later_values"))
        # A truncated trial would have gone on, so its last step still looks ahead.
        surprises = reward + terminated.select(0, settings.gamma * later) - values
        gains = advantages(surprises, (1 - ended) * (settings.gamma * settings.gae_lambda))
        returns = gains + values
        if settings.scale_returns:
            outputs, mean, scale = self._new_units(returns.reshape(1, self._steps), mean, scale)
        outputs["advantages"] = (gains / scale).reshape(self._steps, 1)
        outputs["returns"] = ((returns - mean) / scale).reshape(self._steps, 1)
        return outputs | self._whole_trials(ended * self._taken().reshape(*shape), totals)

    def _whole_trials(self, ended: Tensor, totals: list[Tensor]) -> Tensors:
        """The mean `totals` of each lane's latest whole trials, and of the lanes. Before the first, they are NaN."""
        ends, sums = ended.sum(0), Tensor.join(ended.select(each, 0).sum(0) for each in totals)
        by_lane = ends.select(sums / ends, Tensor.given("lane_returns", *sums.shape))
        is_known = by_lane.apply("==", by_lane)
        return {"lane_returns": by_lane, "latest": is_known.select(by_lane, 0).sum(1) / is_known.sum(1)}

    def _new_units(self, returns: Tensor, old_mean: Tensor, old_scale: Tensor) -> tuple[Tensors, Tensor, Tensor]:
        """Follows the returns' mean and spread without changing the critic's estimates (van Hasselt et al. 2016)."""
        before = Tensor.given("return_moments", 3)
        moments, mean, scale = absorbed(before, returns, self._taken())
        width = self.layouts["critic"][-2].shape[-1]
        old = Tensor.given("last_layer", width + 1)
        new = Tensor.join([old[:width] * old_scale, old[width:] * old_scale + old_mean - mean]) / scale
        outputs = {"return_moments": moments, "return_units": Tensor.join([mean, scale])}
        return outputs | {"last_layer": before[:1].select(new, old)}, mean, scale

    def standard(self, count: int) -> Tensors:
        """Of a minibatch: its advantages' mean, one over their standard deviation, and each step's share in it."""
        taken = self._taken(steps := Tensor.given("steps", 1, count))
        own, total = Tensor.given("advantages", self._steps)[steps].T, taken.sum().apply("maximum", 2)
        deviations = (own - (mean := (own * taken).sum() / total)) * taken
        deviation = ((deviations * deviations).sum() / (total - 1)).apply("sqrt")
        return {"standard": Tensor.join([mean, 1 / (deviation + 1e-8), 1 / total])}

    def actor_gradient(self, length: int, runs: int) -> Tensors:
        """Adds that of some runs of steps from a minibatch."""
        network, weights, settings = self._network, self._actor, self._settings
        mean, factor, share = Tensor.given("standard", 3).split(1, 1, 1)
        starts, memory, terms = network.at_start(weights, runs), Tensors(), []
        for steps in Tensor.given("steps", length, runs).split(*[1] * length):
            seen, outcome = self._read("seen", steps), self._read("outcome", steps)
            own = of_the_controller(seen)
            for name in network.memory:
                own[name] = outcome["step"].select(memory.get(name, own[name]), starts.get(name, own[name]))
            outputs, memory = network.step(
                weights, network.scaled(weights, seen["inputs"]).detached(), own, of_the_controller(outcome)
            )
            chances, entropy = self.policy.judge(logits := logits_of(outputs), weights[NOISE], outcome["drawn"])
            change = chances - Tensor.given("log_chances", self._steps)[steps].T
            ratio, gain = change.apply("exp"), (Tensor.given("advantages", self._steps)[steps].T - mean) * factor
            # The smaller of the clipped and the plain objective, as one bound for each step.
            gain = (gain * ratio).apply("minimum", gain + settings.clip * gain.apply("abs"))
            spread = entropy - self.policy.squashing(logits, weights[NOISE], outcome["drawn"] - outcome["logits"])
            gain = gain + settings.entropy_weight * entropy + Tensor.given("exploration") * spread
            taken = self._taken(steps)
            terms.append([taken.select(each, 0) for each in (gain, entropy, ratio - 1 - change)])
        gain, entropy, divergence = (reduce(add, each) for each in zip(*terms, strict=True))
        loss = gain * -share
        numbers = Tensor.join([entropy, divergence, -gain]).sum(1) * share
        return self._added("actor", loss, weights) | {"numbers": numbers}

    def critic_gradient(self, count: int) -> Tensors:
        """As `actor_gradient`, for so many single steps."""
        steps = Tensor.given("steps", 1, count)
        errors = self._value(self._read("seen", steps))
        errors = errors - Tensor.given("returns", self._steps)[steps].T
        loss = errors * errors * (self._taken(steps) * Tensor.given("standard", 3)[2:])
        return self._added("critic", loss * self._settings.value_weight, self._critic) | {"numbers": loss.sum()}

    def _added(self, name: str, loss: Tensor, blocks: Tensors) -> Tensors:
        slope = gradient(loss, blocks.values())
        return {f"{name}_gradient": Tensor.given(f"{name}_gradient", slope.rows) + slope}

    def descent(self) -> Tensors:
        """A step of Adam for the actor and the critic together, which leaves the gradient at 0."""
        size = sum(map(count_weights, self.layouts.values()))
        slope = Tensor.given("gradient", size)
        share = (self._settings.gradient_limit / ((slope.T @ slope).apply("sqrt") + 1e-6)).apply("minimum", 1)
        sizes = dict.fromkeys(Adam._fields, size) | {"steps": 1}
        adam = Adam(*(Tensor.given(f"adam.{name}", rows) for name, rows in sizes.items()))
        after = adam.descended(slope * share, Tensor.given("rate"), _ADAMS_EPSILON)._asdict()
        return {f"adam.{name}": each for name, each in after.items()} | {"gradient": Tensor.of(0).stretched(size, 1)}

    def _value(self, seen: Tensors) -> Tensor:
        """The critic's estimate of the return that is still to come. It sees whatever the controller reads."""
        inputs, *others = seen.values()
        # Those others have no scaling of their own, and some, such as a rectified memory, no bounds either.
        values = Tensor.join([self._network.scaled(self._actor, inputs), *map(_asinh, others)])
        *hidden, (matrix, bias) = zip(*[iter(self._critic.values())] * 2, strict=True)
        for own_matrix, own_bias in hidden:
            values = (own_matrix @ values + own_bias).apply("tanh")
        return matrix @ values + bias


def _asinh(values: Tensor) -> Tensor:
    """The C library's takes one number at a time."""
    return (values.apply("abs") + (values * values + 1).apply("sqrt")).apply("log").apply("copysign", values)
