"""Carries a graph out in torch, each operation for all agents at once. That suits a graphics card."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from agentlab.graph.machines import Function, Machine, fitted, shapes_of
from agentlab.graph.routines import Routine
from agentlab.graph.tensors import Tensor, in_order
from agentlab.support.arrays import Array, Arrays

_NAMES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne", "negate": "neg", "rint": "round"}
_NAMES |= {"logistic": "sigmoid", "modulo": "remainder", "product": "matmul", "detach": "clone"}
_OTHERS: dict[str, Callable[..., torch.Tensor]] = {
    "select": lambda holds, a, b: torch.where(holds != 0, a, b),
    "cbrt": lambda x: x.abs().pow(1 / 3).copysign(x),
    "gamma": lambda x: x.lgamma().exp() * torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1),
    "transpose": lambda x: x.mT,
}


def _computed(tensor: Tensor, sources: list[torch.Tensor]) -> torch.Tensor:
    """Every torch tensor is (agent, row, column), with one agent where all have the same."""
    agents, first = max(map(len, sources)), sources[0]
    match tensor.operation:
        case "slice":
            return first[:, tensor.detail[0] :: tensor.detail[1]][:, : tensor.rows]
        case "reshape":
            return first.reshape(agents, *tensor.shape)
        case "stretch":
            return first.expand(agents, *tensor.shape)
        case "join":
            return torch.cat([each.expand(agents, -1, -1) for each in sources], 1)
        case "take":
            places = sources[1].mT.long().clamp(0, first.shape[1] - 1)
            return first.expand(agents, -1, -1).gather(1, places.expand(agents, *tensor.shape))
        case "scatter":  # unlike scatter_add_, this adds in the same order every time
            whose = torch.arange(agents, device=first.device)[:, None]
            places = sources[1][:, 0].long().clamp(0, tensor.rows - 1)
            return first.new_zeros(agents, *tensor.shape).index_put_((whose, places), first, accumulate=True)
    name = tensor.operation
    return (_OTHERS.get(name) or getattr(torch, _NAMES.get(name, name)))(*sources).float()


def _whole(array: Array) -> Array:
    """The array that owns its memory."""
    return _whole(array.base) if isinstance(array.base, np.ndarray) else array


class TorchMachine(Machine):
    """Runs graphs on one of torch's devices."""

    is_card = True

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._held: dict[int, torch.Tensor] = {}

    def compile(self, outputs: Mapping[str, Tensor]) -> Function:
        tensors, shapes = in_order(outputs.values()), shapes_of(outputs)
        constants = {
            each: self._sent(np.asarray(each.detail))[None] for each in tensors if each.operation == "constant"
        }

        def run(arrays: Arrays, when: Array | None, turn: int) -> None:
            own, found = {name: array[turn % len(array)] for name, array in arrays.items()}, dict(constants)
            for tensor in tensors:
                if tensor.operation == "given":
                    found[tensor] = self._sent(own[tensor.name])
                elif tensor.sources:
                    found[tensor] = _computed(tensor, [found[source] for source in tensor.sources])
            results = {name: found[tensor].clone() for name, tensor in outputs.items()}  # some are views of an array
            takes_part = None if when is None else self._sent(when[turn % len(when)])[:, None, None] != 0
            for name, values in results.items():
                self._keep(own[name], values if takes_part is None else values.where(takes_part, self._sent(own[name])))

        def bind(arrays: Arrays, when: Array | None = None) -> Routine:
            arrays = fitted(arrays, shapes)
            turns = max(1 if when is None else len(when), *map(len, arrays.values()))
            return Routine(turns, None, partial(run, arrays, when))

        return bind

    @contextmanager
    def holding(self, arrays: Arrays) -> Iterator[None]:
        wholes = {id(whole := _whole(array)): whole for array in arrays.values()}
        self._held |= {key: self._sent(whole) for key, whole in wholes.items()}
        try:
            yield
        finally:
            for key, whole in wholes.items():
                whole[...] = self._held.pop(key).cpu().numpy()

    def _sent(self, array: Array) -> torch.Tensor:
        """A copy on the device, or a view of the copy that is held there."""
        if (held := self._held.get(id(whole := _whole(array)))) is None:
            return torch.tensor(array, device=self._device)
        offset = (array.ctypes.data - whole.ctypes.data) // array.itemsize
        return held.as_strided(
            array.shape, [step // array.itemsize for step in array.strides], offset * bool(array.size)
        )

    def _keep(self, array: Array, values: torch.Tensor) -> None:
        if id(_whole(array)) in self._held:
            self._sent(array).copy_(values)
        else:
            array[...] = values.cpu().numpy()
