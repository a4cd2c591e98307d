"""One update of one agent: from a rollout to new weights."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from agentlab import Array, Arrays, Lab, split_weights, torch_device
from agentlab_ppo.advantages import advantages
from agentlab_ppo.moments import absorb, no_moments
from agentlab_ppo.objective import Objective, Steps, Tensors
from agentlab_ppo.parameters import NOISE, critic_layers, first_own, own_layout
from agentlab_ppo.rollouts import Rollout, continuous_places
from agentlab_ppo.settings import Ppo

_BETAS, _EPSILON = (0.9, 0.999), 1e-5
# Below this many weights, `device=auto` means the CPU: a card's overhead for each operation would outweigh its speed.
_WORTH_A_CARD = 100_000


@contextmanager
def one_thread() -> Iterator[None]:
    """With more, the order of sums would depend on their number, and these small tensors would gain nothing."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Updater:
    """Improves any of a run's agents. Each is a row of weights and the arrays `own` that `new_agent` made for it."""

    def __init__(self, settings: Ppo, lab: Lab) -> None:
        small = lab.device == "auto" and lab.wiring.weight_count < _WORTH_A_CARD
        self.settings, self.lab, self.device = settings, lab, torch_device("cpu" if small else lab.device)
        self.objective = Objective(settings, lab, self.device)
        self.controller = self.objective.controller
        critic_inputs = len(lab.wiring.inputs) + sum(map(math.prod, self.controller.reads.values()))
        self._own_layout = own_layout(settings, lab, critic_inputs)
        self._layout = [*lab.wiring.weights.values(), *self._own_layout]

    def new_agent(self, agent: int) -> Arrays:
        """The noise and the critic, Adam's state, and the moments and present units of the returns."""
        learnt = first_own(self.settings, self.lab, self._own_layout, agent)
        return {
            "learnt": learnt,
            "adam": np.zeros((2, self.lab.wiring.weight_count + len(learnt)), np.float32),
            "adam_steps": np.zeros(1, np.int64),
            "return_moments": no_moments(1),
            "return_units": np.array([0.0, 1.0]),
        }

    def noise(self, own: Arrays, rng: np.random.Generator) -> Array:
        """What a rollout adds to the logits. The largest of a choice's logits plus Gumbel noise is a softmax's draw."""
        shape = self.settings.horizon, self.settings.lanes
        noise, places = np.empty((*shape, len(self.lab.wiring.outputs))), continuous_places(self.lab.wiring)
        deviation = np.exp(split_weights(self._own_layout, own["learnt"])[NOISE])
        noise[..., places] = deviation * rng.standard_normal((*shape, len(places)))
        for span in self.objective.choices:
            noise[..., span] = rng.gumbel(size=(*shape, span.stop - span.start))
        return noise

    def parameters(self, row: Array, own: Arrays) -> tuple[Tensor, Tensors]:
        """All that the agent learns as one vector, and its blocks by name, which share its memory."""
        vector = self._tensor(np.concatenate([row, own["learnt"]]))
        return vector, {name: block.requires_grad_() for name, block in split_weights(self._layout, vector).items()}

    @torch.no_grad()
    def steps(self, weights: Tensors, own: Arrays, rollout: Rollout) -> Steps:
        """The rollout's steps in one row after another, with their advantages. It also updates the critic's units."""
        inputs, critic_inputs = self._seen(weights, rollout.inputs, rollout.before)
        last = self._seen(weights, rollout.last_inputs, rollout.last_channels)[1]
        values, last_values = (
            own["return_units"][0] + own["return_units"][1] * self.objective.values(weights, each).cpu().numpy()
            for each in (critic_inputs, last)
        )
        gains = advantages(rollout, values, last_values, self.settings.gamma, self.settings.gae_lambda)
        returns = gains + values[:-1]
        if self.settings.scale_returns:
            self._change_units(weights, own, returns)
        mean, scale = own["return_units"]

        drawn = rollout.drawn.copy()
        for span in self.objective.choices:
            drawn[..., span] = np.eye(span.stop - span.start)[rollout.taken[..., span].argmax(-1)]
        actions = self._tensor(drawn)
        # The engine's own logits, so that the ratio also accounts for the scaling having moved since.
        log_chances = self.objective.log_chances(weights, self._tensor(rollout.logits), actions)
        channels = {name: self._tensor(values[:-1]).flatten(0, 1) for name, values in rollout.before.items()}
        carried = {name: self._carried(rollout, name).flatten(0, 1) for name in rollout.after}
        targets = self._tensor(gains / scale), self._tensor((returns - mean) / scale)
        columns = inputs[:-1], critic_inputs[:-1], actions, log_chances, *targets
        return Steps._make([*(each.flatten(0, 1) for each in columns), channels, carried])

    def update(self, row: Array, own: Arrays, rollout: Rollout, rate: float, rng: np.random.Generator) -> Arrays:
        """Change `row` and `own` in place. Returns the numbers by which to judge the update."""
        vector, weights = self.parameters(row, own)
        steps, adam, blocks = self.steps(weights, own, rollout), self._tensor(own["adam"]), list(weights.values())
        runs = self.runs()
        for _ in range(self.settings.epochs):
            last_pass = []
            for chosen in np.array_split(
                rng.permutation(runs.shape[-1]), min(self.settings.minibatches, runs.shape[-1])
            ):
                loss, error, change = self.objective.loss(weights, self.select(steps, runs[..., chosen]))
                gradients = torch.autograd.grad(loss, blocks, materialize_grads=True)
                own["adam_steps"] += 1
                self._descend(vector, torch.cat([each.ravel() for each in gradients]), adam, rate, own["adam_steps"][0])
                last_pass.append((error.detach(), change.detach().ravel()))
        row[:], own["learnt"][:] = np.split(vector.cpu().numpy(), [len(row)])
        own["adam"][:] = adam.cpu().numpy()
        errors, changes = zip(*last_pass, strict=True)
        change = torch.cat(changes)
        numbers = {
            "critic_loss": torch.stack(errors).mean(),
            "entropy": self.objective.entropy(weights, self._tensor(rollout.logits)).detach(),
            "divergence": (change.expm1() - change).mean(),
        }
        return {name: value.cpu().numpy() for name, value in numbers.items()}

    @torch.no_grad()  # torch 2.9 gives an unused block zeros that themselves require a gradient
    def _descend(self, vector: Tensor, gradient: Tensor, adam: Tensor, rate: float, count: int) -> None:
        """A step of Adam. torch.optim would take longer to import than a small task takes to learn."""
        if (share := self.settings.gradient_limit / (torch.linalg.vector_norm(gradient).item() + 1e-6)) < 1:
            gradient *= share
        (momentum, variance), (first, second) = adam, _BETAS
        momentum.lerp_(gradient, 1 - first)
        variance.lerp_(gradient.mul_(gradient), 1 - second)
        correction = math.sqrt(1 - second**count)
        vector.addcdiv_(
            momentum, variance.sqrt().add_(_EPSILON * correction), value=-rate * correction / (1 - first**count)
        )

    def runs(self) -> Array:
        """The steps that are shuffled as one: single ones, or as (step in a run, run) if the controller remembers."""
        lanes, horizon = self.settings.lanes, self.settings.horizon
        places = np.arange(horizon * lanes).reshape(horizon, lanes)
        if not self.controller.memory:
            return places.ravel()
        length = min(self.settings.unroll, horizon)
        starts = (min(start, horizon - length) for start in range(0, horizon, length))
        return np.concatenate([places[start : start + length] for start in starts], axis=1)

    def select(self, steps: Steps, places: Array) -> Steps:
        """The steps at `places`, which are some of `runs`."""
        index = torch.from_numpy(places.ravel()).to(self.device)

        def pick(values: Tensor) -> Tensor:
            chosen = values.index_select(0, index)
            return chosen.unflatten(0, places.shape) if places.ndim > 1 else chosen

        named = ({name: pick(values) for name, values in each.items()} for each in steps[-2:])
        return Steps._make([*map(pick, steps[:-2]), *named])

    def _seen(self, weights: Tensors, raw: Array, channels: Arrays) -> tuple[Tensor, Tensor]:
        """The inputs of the controller, and those of the critic, which also sees whatever else the controller reads."""
        inputs, leading = self.controller.scaled(weights, self._tensor(raw)), raw.shape[:-1]
        more = (channels[name].reshape(*leading, math.prod(shape)) for name, shape in self.controller.reads.items())
        # Those have no scaling of their own, and some, such as a rectified memory, no bounds either.
        return inputs, torch.cat([inputs, *(self._tensor(values).asinh() for values in more)], -1)

    def _carried(self, rollout: Rollout, name: str) -> Tensor:
        """A new trial, or the controller's `learn`, puts something else in the place of what the last step left."""
        carried = np.zeros(rollout.after[name].shape, bool)
        carried[1:] = rollout.before[name][1:-1] == rollout.after[name][:-1]
        carried[1:][rollout.ended[:-1]] = False
        return torch.from_numpy(carried).to(self.device)

    def _change_units(self, weights: Tensors, own: Arrays, returns: Array) -> None:
        """Follow the returns' mean and spread without changing the critic's estimates (van Hasselt et al. 2016)."""
        (old_mean, old_scale), is_new = own["return_units"].tolist(), not own["return_moments"][0, 0]
        mean, scale = own["return_units"][:] = [
            each.item() for each in absorb(own["return_moments"], returns.reshape(-1, 1))
        ]
        if not is_new:
            matrix, bias = (weights[name] for name in critic_layers(self.settings)[-1])
            matrix.mul_(old_scale / scale)
            bias.mul_(old_scale / scale).add_((old_mean - mean) / scale)

    def _tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
