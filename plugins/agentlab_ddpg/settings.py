"""DDPG's config, and the sizes that follow from it."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field

from agentlab import Evaluator, Learner, Weights

Widths = list[Annotated[int, Field(ge=1, le=4096)]]


class Settings(Learner):
    """The keys of `learner=ddpg`."""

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

    def capacity(self, lab: Evaluator) -> int:
        """The rows of each agent's replay."""
        return min(self.replay, self.episodes * lab.environment.max_steps)

    def critic_layout(self, state: int, action: int) -> list[Weights]:
        """The blocks of the critic's layers: for the state, for the action, and for the two together."""
        sizes = {"state": [state, *self.state_widths], "action": [action, *self.action_widths]}
        sizes["joint"] = [sizes["state"][-1] + sizes["action"][-1], *self.joint_widths, 1]
        return [
            block
            for name, widths in sizes.items()
            for index, (before, after) in enumerate(pairwise(widths))
            for block in (Weights(f"{name}{index}", (after, before)), Weights(f"{name}{index}_bias", (after,)))
        ]
