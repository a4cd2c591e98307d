"""PPO's loss, in torch."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from agentlab import Differentiable, Lab
from agentlab_ppo.parameters import NOISE, critic_layers
from agentlab_ppo.rollouts import EDGE, choice_spans, continuous_places
from agentlab_ppo.settings import Ppo

Tensors = dict[str, Tensor]
_NORMAL_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)


class Steps(NamedTuple):
    """Steps to learn from. Each tensor is (step, ...), or for a controller with memory (step in a run, run, ...)."""

    inputs: Tensor  # scaled
    critic_inputs: Tensor
    actions: Tensor  # a continuous output's logit as it was drawn; for a choice, 1 at the option taken
    log_chances: Tensor  # of those actions, when they were drawn
    advantages: Tensor
    returns: Tensor  # in the critic's units
    channels: Tensors  # what else the controller read
    carried: Tensors  # for each memory, where it is still what the step before left


class Objective:
    """The policy's distribution, the critic and the loss. `weights` are always the named blocks of one agent.

    The policy reads each output of the controller as a logit. A choice is a softmax over its options' logits, and any
    other output is drawn from a normal distribution around its logit. Without noise it is the controller itself.
    """

    def __init__(self, settings: Ppo, lab: Lab, device: torch.device) -> None:
        self.settings, self.controller = settings, Differentiable(lab, device)
        self.choices, self._critic = choice_spans(lab.wiring), critic_layers(settings)
        self._minus_ones = [-torch.ones(width, device=device) for width in settings.critic_widths]
        self._continuous = torch.tensor(continuous_places(lab.wiring), device=device)

    def values(self, weights: Tensors, critic_inputs: Tensor) -> Tensor:
        """The critic's estimates of the return that is still to come, in its own units."""
        for (matrix, bias), minus_one in zip(self._critic[:-1], self._minus_ones, strict=True):
            drive = functional.linear(critic_inputs, weights[matrix], weights[bias])
            # This is tanh. On AMD's processors torch's own takes eight times as long as its logistic function.
            critic_inputs = minus_one.add((drive + drive).sigmoid_(), alpha=2)
        return functional.linear(critic_inputs, *(weights[name] for name in self._critic[-1])).squeeze(-1)

    def logits(self, weights: Tensors, steps: Steps) -> Tensor:
        """What the controller now makes of the steps."""
        if not self.controller.memory:
            return self.controller.step(weights, steps.inputs, steps.channels)[0].logit(EDGE)
        outputs, memory = [], Tensors()
        for step, inputs in enumerate(steps.inputs):
            channels = {name: values[step] for name, values in steps.channels.items()}
            channels |= {name: left.where(steps.carried[name][step], channels[name]) for name, left in memory.items()}
            output, memory = self.controller.step(weights, inputs, channels)
            outputs.append(output)
        return torch.stack(outputs).logit(EDGE)

    def log_chances(self, weights: Tensors, logits: Tensor, actions: Tensor) -> Tensor:
        """The logarithm of each step's probability, or density, but for a constant."""
        terms = [self._of(logits, span).log_softmax(-1) * self._of(actions, span) for span in self.choices]
        if len(self._continuous):
            errors = actions - logits
            errors = errors.index_select(-1, self._continuous) if self.choices else errors
            terms.append(-0.5 * (errors / weights[NOISE].exp()).square() - weights[NOISE])
        return (torch.cat(terms, -1) if len(terms) > 1 else terms[0]).sum(-1)

    def entropy(self, weights: Tensors, logits: Tensor) -> Tensor:
        """The policy's mean entropy."""
        entropy = (weights[NOISE] + _NORMAL_ENTROPY).sum()
        for span in self.choices:
            logs = self._of(logits, span).log_softmax(-1)
            entropy = entropy - (logs.exp() * logs).sum(-1).mean()
        return entropy

    def loss(self, weights: Tensors, steps: Steps) -> tuple[Tensor, Tensor, Tensor]:
        """The loss to descend, the critic's squared error in it, and each step's change of log-probability."""
        settings, logits = self.settings, self.logits(weights, steps)
        change = self.log_chances(weights, logits, steps.actions) - steps.log_chances
        ratio, (deviation, mean) = change.exp(), torch.std_mean(steps.advantages)
        advantages = (steps.advantages - mean) / (deviation + 1e-8)
        # The smaller of the clipped and the plain objective, as one bound for each step.
        gain = (advantages * ratio).clamp(max=advantages.add(advantages.abs(), alpha=settings.clip)).mean()
        error = functional.mse_loss(self.values(weights, steps.critic_inputs), steps.returns)
        loss = settings.value_weight * error - gain
        if settings.entropy_weight:
            loss = loss - settings.entropy_weight * self.entropy(weights, logits)
        return loss, error, change

    @staticmethod
    def _of(values: Tensor, span: slice) -> Tensor:
        return values if span.stop - span.start == values.shape[-1] else values[..., span]
