"""The distribution from which PPO draws actions.

It reads each output of the controller as a logit. A choice is a softmax over its options' logits, and any other output
is drawn from a normal distribution around its logit.
"""

import math

import numpy as np

from agentlab import EDGE, Motor, Wiring
from agentlab.graph import Tensor

_NORMAL_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)


def logits_of(outputs: Tensor) -> Tensor:
    """The inverse of the logistic function."""
    inside = outputs.clip(EDGE, 1 - EDGE)
    return (inside / (1 - inside)).apply("log")


def _largest(values: Tensor) -> Tensor:
    half = -(-values.rows // 2)
    return values if values.rows == 1 else _largest(values[:half].apply("maximum", values[-half:]))


class Policy:
    """Its tensors have a column for each step.

    Attributes:
        choices: The places among the outputs of each group of motors that stands for one choice.
        continuous: The places of the other outputs.
    """

    def __init__(self, wiring: Wiring) -> None:
        motors = list(wiring.of(Motor))
        ends = np.cumsum([motor.rows for motor in motors]).tolist()
        self.choices = [slice(end - motor.rows, end) for motor, end in zip(motors, ends, strict=True) if motor.choice]
        self.continuous = np.flatnonzero([not motor.choice for motor in motors for _ in motor.labels])

    def judge(self, logits: Tensor, log_noise: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """The logarithm of the probability of what was `drawn`, but for a constant, and the policy's entropy."""
        chances, entropies = [], []
        for span in self.choices:
            logs = logits[span] - logits[span].apply("exp").sum(0).apply("log")
            chances.append((drawn[span] >= _largest(drawn[span])).select(logs, 0))
            entropies.append(-logs.apply("exp") * logs)
        if len(self.continuous):
            errors = (drawn - logits)[self.continuous] * (-log_noise).apply("exp")
            chances.append(-0.5 * errors * errors - log_noise)
            entropies.append((log_noise + _NORMAL_ENTROPY).stretched(*errors.shape))
        return Tensor.join(chances).sum(0), Tensor.join(entropies).sum(0)

    def squashing(self, logits: Tensor, log_noise: Tensor, kicks: Tensor) -> Tensor:
        """What the logistic function takes from the entropy, judged by the noise `kicks` that was drawn.

        With it, the entropy is that of the outputs themselves, which is low where they are pressed against 0 or 1.
        """
        scaled = kicks[self.continuous] * (log_noise - log_noise.detached()).apply("exp")
        size = (logits[self.continuous] + scaled).apply("abs")
        return (size + 2 * (1 + (-size).apply("exp")).apply("log")).sum(0)
