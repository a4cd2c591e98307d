"""The learner `ppo`: what it refuses, how much memory it takes, and how it starts."""

import math
from itertools import pairwise

from agentlab import Array, Evaluator, Network, Training, UserError
from agentlab_ppo.settings import Settings

_MOST_STEPS_IN_AN_UPDATE = 2**24  # which float32 still counts exactly
_LONGEST_UNROLL = 2048  # each step of it is planned apart


class Ppo(Settings):
    """PPO for `agents` agents that share nothing. The policy is the controller, with noise on its outputs."""

    option = "ppo"

    def check(self, lab: Evaluator) -> None:
        if not self.steps:
            return
        steps = self.lanes * self.horizon * max(len(network.players) for network in lab.networks())
        if 2 * self.minibatches > self.lanes * self.horizon:
            raise UserError(
                f"learner.minibatches={self.minibatches} leaves fewer than two of an update's "
                f"{self.lanes * self.horizon} steps for each. Lower it, or raise learner.lanes or learner.horizon."
            )
        if min(self.unroll, self.horizon) > _LONGEST_UNROLL and any(network.memory for network in lab.networks()):
            raise UserError(f"A gradient goes back up to {_LONGEST_UNROLL:,} steps. Lower learner.unroll.")
        if steps > _MOST_STEPS_IN_AN_UPDATE:
            raise UserError(
                f"An update takes up to {_MOST_STEPS_IN_AN_UPDATE:,} steps, not {steps:,}. "
                "Lower learner.lanes or learner.horizon."
            )

    def memory(self, lab: Evaluator) -> int:
        return lab.agents * sum(map(self._memory_of, lab.networks())) if self.steps else 0

    def _memory_of(self, network: Network) -> int:
        wiring = network.wiring
        channels = sum(each.rows for each in (wiring.channels | wiring.private).values()) + len(wiring.inputs)
        seen = len(wiring.inputs) + sum(map(math.prod, network.reads.values()))
        critic = sum(before * after for before, after in pairwise([seen, *self.critic_widths, 1]))
        each_step = 8 * (seen + len(wiring.outputs)) + 24 * self.epochs + 64
        lanes = self.lanes * len(network.players)
        return 24 * (wiring.weight_count + critic) + lanes * (32 * channels + self.horizon * each_step)

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        from agentlab_ppo.training import PpoTraining

        return PpoTraining(self, lab, initial)
