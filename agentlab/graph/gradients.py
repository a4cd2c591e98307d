"""Reverse-mode differentiation, and a step down a gradient."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from agentlab.graph.tensors import Tensor, in_order
from agentlab.language.partials import COMPARISONS, PARTIALS

_FIRST_DECAY, _SECOND_DECAY, _NEGLIGIBLE = 0.9, 0.999, 1e-30


def gradient(loss: Tensor, blocks: Iterable[Tensor]) -> Tensor:
    """The derivative of the sum of `loss` by each number of `blocks`, row by row and block by block, as one column."""
    blocks, tensors = list(blocks), in_order([loss])
    moved = set(blocks)
    for tensor in tensors:
        if any(tensor.sources[place] in moved for place in smooth_places(tensor)):
            moved.add(tensor)
    found = {loss: Tensor.of(1).stretched(*loss.shape)}
    for tensor in reversed(tensors):
        for place in smooth_places(tensor) if tensor in found else ():
            if (source := tensor.sources[place]) in moved:
                share = _summed_to(source, _RULES.get(tensor.operation, _elementwise)(found[tensor], tensor, place))
                found[source] = found[source] + share if source in found else share
    pieces = (found.get(block, Tensor.of(0).stretched(*block.shape)) for block in blocks)
    return Tensor.join(piece.reshape(piece.rows * piece.columns, 1) for piece in pieces)


def smooth_places(tensor: Tensor) -> list[int]:
    """The places of those sources by which it has a derivative."""
    if tensor.operation in PARTIALS:
        return [place for place, partial in enumerate(PARTIALS[tensor.operation]) if partial]
    return list(range({"detach": 0, "take": 1, "scatter": 1}.get(tensor.operation, len(tensor.sources))))


def _summed_to(source: Tensor, share: Tensor) -> Tensor:
    """An axis that was stretched hands back the sum of its copies' gradients."""
    for axis in (1, 0):
        share = share.sum(axis) if source.shape[axis] == 1 else share
    return share


def _elementwise(above: Tensor, tensor: Tensor, place: int) -> Tensor:
    partial = PARTIALS[tensor.operation][place]
    assert partial
    slope = partial(tensor, *tensor.sources)
    if not isinstance(slope, Tensor):
        assert isinstance(slope, int | float)
        return above if slope == 1 else above * slope
    if slope.operation in COMPARISONS:
        return slope.select(above, 0)
    # The side of a branch that was not taken may hold anything, and its share of 0 must stay 0.
    share = above * slope
    return share if slope.operation == "constant" else share.apply("==", share).select(share, 0)


def _of_slice(above: Tensor, tensor: Tensor, place: int) -> Tensor:
    (first, step), rows = tensor.detail, tensor.sources[0].rows
    if step > 1:
        return above.added_into(Tensor.of(first + step * np.arange(above.rows)[None]), rows)
    before, after = (Tensor.of(0).stretched(count, above.columns) for count in (first, rows - first - above.rows))
    return Tensor.join([before, above, after])


def _of_join(above: Tensor, tensor: Tensor, place: int) -> Tensor:
    first = sum(piece.rows for piece in tensor.sources[:place])
    rows = slice(first, first + tensor.sources[place].rows)
    # Only these rows of a product are worked out, since the other pieces may need no gradient.
    return above.sources[0][rows] @ above.sources[1] if above.operation == "product" else above[rows]


# From the gradient by a tensor to the share of it that goes to the source at a place.
_RULES: dict[str, Callable[[Tensor, Tensor, int], Tensor]] = {
    "product": lambda above, out, place: out.sources[0].T @ above if place else above @ out.sources[1].T,
    "transpose": lambda above, out, place: above.T,
    "reshape": lambda above, out, place: above.reshape(*out.sources[0].shape),
    "stretch": lambda above, out, place: above,
    "take": lambda above, out, place: above.added_into(out.sources[1], out.sources[0].rows),
    "scatter": lambda above, out, place: above[out.sources[1]],
    "slice": _of_slice,
    "join": _of_join,
}


class Adam(NamedTuple):
    """A column of weights, with the state of Adam (Kingma and Ba 2015). `steps` is one number."""

    weights: Tensor
    momentum: Tensor
    variance: Tensor
    steps: Tensor

    def descended(self, slope: Tensor, rate: Tensor | float, epsilon: float = 1e-8) -> "Adam":
        """The same after one step against the gradient `slope`."""
        steps = self.steps + 1
        first, second = (1 / (1 - steps.compute("pow", decay, steps)) for decay in (_FIRST_DECAY, _SECOND_DECAY))
        pace = first * rate
        momentum = self.momentum + (slope - self.momentum) * (1 - _FIRST_DECAY)
        variance = self.variance + (slope * slope - self.variance) * (1 - _SECOND_DECAY)
        weights = self.weights - momentum * pace / ((variance * second).apply("sqrt") + epsilon)
        # A dead unit's moments would decay into denormal numbers, which are slow.
        momentum = (momentum.apply("abs") > _NEGLIGIBLE).select(momentum, 0)
        return Adam(weights, momentum, (variance > _NEGLIGIBLE).select(variance, 0), steps)
