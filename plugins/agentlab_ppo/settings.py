"""PPO's config."""

from typing import Annotated, Literal

from pydantic import Field

from agentlab import Evaluator, Learner


class Settings(Learner):
    """The keys of `learner=ppo`."""

    unit = "update"
    trains_each_agent = True
    scales_inputs = True
    earlier_defaults = {"champion": "plain", "exploration": 0.0}
    example = ("environment=_bench", "agents=2")

    steps: int = Field(
        2_000_000, ge=0, le=10**12, description="of the task, for each agent; rounded up to whole updates"
    )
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
    exploration: float = Field(0.3, ge=0, description="first weight of a fading bonus for using each action's range")
    value_weight: float = Field(0.5, ge=0, description="of the critic's squared error in the loss")
    gradient_limit: float = Field(0.5, gt=0, description="a longer gradient is cut to this length")
    noise: float = Field(2.0, gt=0, le=100, description="first standard deviation on a continuous output's logit")
    critic_widths: list[Annotated[int, Field(ge=1, le=4096)]] = Field([64, 64], description="its tanh layers")
    scale_returns: bool = Field(True, description="the critic learns standardised returns, whatever the rewards' size")
    champion: Literal["better", "plain", "noisy"] = Field(
        "better", description="whether it keeps its noise; by default it does if it validates better with it"
    )

    @property
    def length_key(self) -> str:
        return "steps"

    @property
    def side_by_side(self) -> int:
        return self.lanes

    @property
    def may_keep_noise(self) -> bool:
        return self.champion != "plain"

    def length(self, lab: Evaluator) -> int:
        return -(-self.steps // (self.lanes * self.horizon))
