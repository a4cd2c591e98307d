"""PPO's config. No torch here, so that --help stays quick."""

from itertools import pairwise
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from agentlab import Array, Differentiable, Evaluator, Lab, Learner, Training, UserError


class Ppo(Learner):
    """PPO for `agents` agents that share nothing. The policy is the controller, with noise on its outputs."""

    option = "ppo"
    unit = "update"
    trains_each_agent = True
    scales_inputs = True
    example = ("environment=_bench", "agents=2")

    steps: int = Field(100_000, ge=0, le=10**12, description="of the task, for each agent; rounded up to whole updates")
    lanes: int = Field(8, ge=1, le=4096, description="trials that an agent runs side by side")
    horizon: int = Field(64, ge=1, le=100_000, description="steps in each lane between two updates")
    epochs: int = Field(4, ge=1, le=1000, description="passes over those steps in an update")
    minibatches: int = Field(2, ge=1, le=100_000, description="gradient steps in each pass")
    unroll: int = Field(16, ge=1, le=100_000, description="steps that a gradient goes back through a memory")
    rate: float = Field(0.005, ge=0, description="Adam's learning rate")
    anneal: float = Field(0.95, ge=0, le=1, description="the share of the rate that is lost, evenly, over the run")
    gamma: float = Field(0.99, ge=0, le=1, description="discount")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="0 trusts the critic, 1 the rewards that followed")
    clip: float = Field(0.2, gt=0, description="an update gains nothing by changing a probability by more than this")
    entropy_weight: float = Field(0.0, ge=0, description="of the bonus for staying random")
    value_weight: float = Field(0.5, ge=0, description="of the critic's squared error in the loss")
    gradient_limit: float = Field(0.5, gt=0, description="a longer gradient is cut to this length")
    noise: float = Field(2.0, gt=0, le=100, description="first standard deviation on a continuous output's logit")
    critic_widths: list[Annotated[int, Field(ge=1, le=4096)]] = Field([64, 64], description="its tanh layers")
    scale_returns: bool = Field(True, description="the critic learns standardised returns, whatever the rewards' size")

    @property
    def length_key(self) -> str:
        return "steps"

    @property
    def side_by_side(self) -> int:
        return self.lanes

    def length(self, lab: Evaluator) -> int:
        return -(-self.steps // (self.lanes * self.horizon))

    def check(self, lab: Evaluator) -> None:
        if not self.steps:
            return
        if not (lab.wiring.outputs and np.isnan(lab.origin).any()):
            raise UserError(
                f"learner=ppo has nothing to train: {lab.controller.title()} has no weights, or the body no motors. "
                "Use controller=ann, or learner=none."
            )
        Differentiable.require(lab.controller)
        if 2 * self.minibatches > self.lanes * self.horizon:
            raise UserError(
                f"learner.minibatches={self.minibatches} leaves fewer than two of an update's "
                f"{self.lanes * self.horizon} steps for each. Lower it, or raise learner.lanes or learner.horizon."
            )

    def memory(self, lab: Evaluator) -> int:
        wiring = lab.wiring
        channels = sum(each.rows for each in (wiring.channels | wiring.private).values()) + len(wiring.inputs)
        critic = sum(before * after for before, after in pairwise([len(wiring.inputs), *self.critic_widths, 1]))
        update = self.lanes * self.horizon * (8 * (len(wiring.inputs) + len(wiring.outputs)) + sum(self.critic_widths))
        each_agent = 24 * (wiring.weight_count + critic) + 16 * self.lanes * channels
        return 4 * update + lab.agents * each_agent

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        from agentlab_ppo.training import PpoTraining

        return PpoTraining(self, cast(Lab, lab), initial)
