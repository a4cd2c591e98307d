"""Runs a plan in torch, each operation for all agents at once. That suits a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor

from agentlab import Array
from agentlab_ddpg.formulas import adam, adam_factors, through_activation, value_error
from agentlab_ddpg.plan import Activation, Op, Plan, Step

_ACTIVATE: dict[Activation, Callable[[Tensor], Tensor]] = {
    Activation.IDENTITY: lambda drive: drive,
    Activation.RELU: torch.relu,
    Activation.LOGISTIC: torch.sigmoid,
    Activation.TANH: torch.tanh,
}


def _results(step: Step, matrices: list[Tensor], learning: Tensor) -> list[Tensor]:
    """The new values of the step's leading matrices."""
    first, second = step.numbers
    match step.op, matrices:
        case Op.FORWARD, [_, weights, bias, inputs]:
            return [_ACTIVATE[step.activation](torch.baddbmm(bias, weights, inputs))]
        case Op.SLOPE, [gradient, out]:
            return [through_activation(step.activation, gradient, out)]
        case Op.WEIGHT_GRADIENT, [_, _, gradient, inputs]:
            return [gradient @ inputs.mT, gradient.sum(2, keepdim=True)]
        case Op.INPUT_GRADIENT, [_, weights, gradient]:
            return [weights.mT @ gradient]
        case Op.ERROR, [_, value, later, reward, goes_on]:
            return [value_error(value, later, reward, goes_on, first) * second]
        case Op.FILL, [out]:
            return [torch.full_like(out, first)]
        case Op.COPY, [_, inputs]:
            return [inputs]
    *fields, steps, gradient = matrices
    after = (*adam(tuple(fields), gradient, adam_factors(steps + 1, first), second), steps + 1)
    return [torch.where(learning, new, old) for new, old in zip(after, matrices, strict=False)]


class Batched:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def __call__(self, state: dict[str, Tensor], given: Array, agents: Array) -> Array:
        like, count = state["actor.weights"], len(given)
        spaces = state | {name: like.new_empty(count, size) for name, size in self._plan.sizes.items()}
        spaces["given"] = torch.from_numpy(given).to(like.device)
        learning = like.new_zeros(count, 1, 1, dtype=torch.bool)
        learning[agents] = True
        for step in self._plan.steps:
            matrices = [
                spaces[space].view(count, -1)[:, offset : offset + rows * columns].view(count, rows, columns)
                for space, offset, rows, columns in step.matrices
            ]
            for matrix, values in zip(matrices, _results(step, matrices, learning), strict=False):
                matrix.copy_(values)
        return spaces["result"].cpu().numpy()
