"""DDPG's config, and the shapes that follow from it. No torch here, so that --help stays quick."""

import math
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from agentlab import Array, Choice, Evaluator, Layer, Learner, Training, UserError, Weights, count_weights

Widths = list[Annotated[int, Field(ge=1, le=4096)]]


class Ddpg(Learner):
    """DDPG for `agents` agents that share nothing. The actor is the controller."""

    option = "ddpg"
    unit = "episode"
    trains_each_agent = True
    example = ("environment=_bench", "agents=2")

    episodes: int = Field(100, ge=0, le=10_000_000)
    actor_rate: float = Field(0.001, ge=0, description="Adam's learning rate")
    critic_rate: float = Field(0.002, ge=0)
    gamma: float = Field(0.99, ge=0, le=1, description="discount")
    tau: float = Field(0.005, gt=0, le=1, description="how fast the target networks follow")
    batch: int = Field(64, ge=1, le=65_536, description="transitions in an update, drawn with replacement")
    replay: int = Field(100_000, ge=1, description="most transitions that an agent keeps")
    state_widths: Widths = Field([16, 32], description="the critic's layers for the state")
    action_widths: Widths = Field([32], description="the critic's layers for the action")
    joint_widths: Widths = Field([64, 64], description="the critic's layers after the two are joined")
    last_layer_range: float = Field(0.003, ge=0, description="the actor's last weights start within this of 0")
    noise_theta: float = Field(0.15, ge=0, description="Ornstein-Uhlenbeck action noise, kept between episodes")
    noise_sigma: float = Field(0.2, ge=0)
    noise_dt: float = Field(0.01, gt=0)

    def check(self, lab: Evaluator) -> None:
        layers = lab.controller.layers()
        trained = {name for layer in layers or () for name in layer[:2]}
        left = {name: lab.wiring.owners[name] for name in lab.wiring.weights if name not in trained}
        if others := [f"'{name}' of {owner}" for name, owner in left.items() if owner != lab.controller.title()]:
            raise UserError(
                f"learner=ddpg trains only the controller's weights, and cannot train {', '.join(others)}. "
                "Use learner=es, or declare them as a Constant."
            )
        if not layers or left:
            raise UserError(
                f"learner=ddpg cannot train {lab.controller.title()}: it replays single steps out of order, so its "
                "actor must be a stack of layers with no memory. Use controller=ann (arch=ann), or learner=es."
            )
        if discrete := [choice.name for choice in lab.wiring.of(Choice)]:
            raise UserError(
                f"learner=ddpg needs continuous actions, and {', '.join(discrete)} is a choice. Use learner=es."
            )

    def critic(self, lab: Evaluator) -> tuple[list[Weights], dict[str, list[Layer]]]:
        """The critic's weight blocks, and its three stacks of layers."""
        state, action = [len(lab.wiring.inputs), *self.state_widths], [len(lab.wiring.outputs), *self.action_widths]
        sizes = {"state": state, "action": action, "joint": [state[-1] + action[-1], *self.joint_widths, 1]}
        blocks: list[Weights] = []
        stacks: dict[str, list[Layer]] = {name: [] for name in sizes}
        for name, widths in sizes.items():
            for index, (before, after) in enumerate(pairwise(widths)):
                blocks += [Weights(f"{name}{index}", (after, before)), Weights(f"{name}{index}_bias", (after,))]
                stacks[name].append(Layer(blocks[-2].name, blocks[-1].name, "relu"))
        stacks["joint"][-1] = stacks["joint"][-1]._replace(activation="identity")
        return blocks, stacks

    def replay_shape(self, lab: Evaluator) -> tuple[int, int, int]:
        """For each agent, rows of state, action, reward, whether the trial goes on, and next state."""
        columns = 2 * len(lab.wiring.inputs) + len(lab.wiring.outputs) + 2
        return lab.agents, min(self.replay, self.episodes * lab.environment.max_steps), columns

    def memory(self, lab: Evaluator) -> int:
        blocks = [*lab.wiring.weights.values(), *self.critic(lab)[0]]
        weights, units = count_weights(blocks), count_weights(block for block in blocks if len(block.shape) == 1)
        # A thread holds one agent's activations, and which rows up to 32 agents will sample in their next 32 steps.
        passes = self.batch * (20 * units + 24 * 32 * min(lab.agents, 32)) * min(lab.threads, lab.agents)
        return 4 * math.prod(self.replay_shape(lab)) + lab.agents * (20 * weights + 100 * self.episodes) + passes

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        from agentlab_ddpg.training import CohortTraining

        return CohortTraining(self, lab, initial)
