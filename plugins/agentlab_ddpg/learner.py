"""The learner `ddpg`: what it refuses, how much memory it takes, and how it starts."""

import math

from agentlab import Array, Choice, Evaluator, Training, UserError, count_weights
from agentlab_ddpg.settings import Settings

_LARGEST_REPLAY = 2**24  # whose rows float32 still counts exactly


class Ddpg(Settings):
    """DDPG for `agents` agents that share nothing. The actor is the controller."""

    option = "ddpg"

    def check(self, lab: Evaluator) -> None:
        if (lab.players or 1) > 1:
            raise UserError(f"learner=ddpg trains one player, and this world has {lab.players}. Use learner=ppo.")
        if memory := lab.networks()[0].memory:
            raise UserError(
                f"learner=ddpg cannot train {lab.controller.title()}: it replays single steps out of order, so its "
                f"actor must have no memory, and '{memory[0]}' is one. Use controller=ann (arch=ann), or learner=ppo."
            )
        if discrete := [choice.name for choice in lab.wiring.of(Choice)]:
            raise UserError(
                f"learner=ddpg needs continuous actions, and {', '.join(discrete)} is a choice. Use learner=ppo."
            )
        if self.capacity(lab) > _LARGEST_REPLAY:
            raise UserError(f"An agent keeps up to {_LARGEST_REPLAY:,} transitions. Lower learner.replay.")

    def memory(self, lab: Evaluator) -> int:
        state = len(lab.wiring.inputs) + sum(map(math.prod, lab.networks()[0].reads.values()))
        blocks = [*lab.wiring.weights.values(), *self.critic_layout(state, len(lab.wiring.outputs))]
        weights, units = count_weights(blocks), count_weights(block for block in blocks if len(block.shape) == 1)
        transitions = (self.capacity(lab) + self.batch) * (2 * state + len(lab.wiring.outputs) + 2)
        each_agent = 4 * transitions + 20 * weights + 128 * self.batch + 100 * self.episodes
        return lab.agents * each_agent + 20 * self.batch * units * min(lab.threads, lab.agents)

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        from agentlab_ddpg.training import CohortTraining

        return CohortTraining(self, lab, initial)
