"""Runs plans in torch, each operation for all agents at once. That suits a GPU."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from agentlab import Array, Arrays
from agentlab_ddpg.formulas import activate, adam, adam_factors, through_activation, value_error
from agentlab_ddpg.plan import STATE, Op, Plan, Runner, Step


def _results(step: Step, matrices: list[Tensor], numbers: tuple[float, float], learning: Tensor) -> list[Tensor]:
    """The new values of the step's leading matrices."""
    first, second = numbers
    match step.op, matrices:
        case Op.PRODUCT, [_, left, right]:
            return [left @ right]
        case Op.FORWARD, [_, weights, inputs, bias]:
            return [activate(step.activation, torch.baddbmm(bias, weights, inputs))]
        case Op.BACKWARD, [_, weights, gradient, out]:
            return [through_activation(step.activation, weights @ gradient, out)]
        case Op.ERROR, [_, value, later, reward, goes_on]:
            return [value_error(value, later, reward, goes_on, first) * second]
        case Op.FILL, [out]:
            return [torch.full_like(out, first)]
        case Op.COPY, [_, inputs]:
            return [inputs]
    *fields, steps, gradient = matrices
    after = (*adam(fields, gradient, adam_factors(steps + 1, first), second), steps + 1)
    return [torch.where(learning, new, old) for new, old in zip(after, matrices, strict=False)]


def _run(plan: Plan, state: dict[str, Tensor], given: Array, live: Array) -> Array:
    like, count = state[STATE[0]], len(given)
    spaces = state | {name: like.new_empty(count, size) for name, size in plan.sizes.items()}
    spaces["given"].copy_(torch.from_numpy(given).reshape(count, -1))
    learning = torch.from_numpy(live).to(like.device).view(count, 1, 1)
    for step, numbers in zip(plan.steps, plan.numbers, strict=True):
        matrices = [
            spaces[space].as_strided((count, rows, columns), (spaces[space].stride(0), *steps), offset)
            for space, offset, rows, columns, *steps in step.matrices
        ]
        for matrix, values in zip(matrices, _results(step, matrices, numbers, learning), strict=False):
            matrix.copy_(values)
    return spaces["result"].cpu().numpy()


class Batched:
    """Some plans, on a torch device."""

    def __init__(self, plans: Sequence[Plan], device: torch.device) -> None:
        self._plans, self._device = plans, device

    @contextmanager
    def on(self, state: Arrays) -> Iterator[list[Runner]]:
        """A function for each plan. They work on a copy of `state`, which is written back at the end."""
        tensors = {name: torch.tensor(state[name], device=self._device) for name in STATE}
        yield [partial(_run, plan, tensors) for plan in self._plans]
        for name, tensor in tensors.items():
            state[name][:] = tensor.cpu().numpy()
