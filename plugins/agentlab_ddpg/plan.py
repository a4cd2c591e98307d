"""A network's passes, written down as a list of matrix operations for one agent.

`compiled.py` runs such a plan on the CPU, and `batched.py` on a GPU. Activations are (feature, sample). The backward
pass is written out, because at these sizes autograd's bookkeeping costs more than the arithmetic.
"""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from agentlab import Layer, Weights

NETWORK_FIELDS = ("weights", "target", "momentum", "variance", "steps")
STATE = tuple(f"{network}.{field}" for network in ("actor", "critic") for field in NETWORK_FIELDS)
# Each is an array with a flat row for each agent.
SPACES = ("given", "result", "scratch", *STATE)


class Op(IntEnum):
    """With its matrices, of which the first is written, and its numbers."""

    FORWARD = 0  # out, weights, bias, inputs
    SLOPE = 1  # gradient, the layer's output
    WEIGHT_GRADIENT = 2  # for the weights, for the bias, gradient, inputs
    INPUT_GRADIENT = 3  # out, weights, gradient
    ERROR = 4  # out, value, next value, reward, whether the trial goes on; discount, scale
    FILL = 5  # out; value
    COPY = 6  # out, inputs
    DESCEND = 7  # a network's fields, gradient; rate, tau


class Activation(IntEnum):
    IDENTITY = 0
    RELU = 1
    LOGISTIC = 2
    TANH = 3


class Matrix(NamedTuple):
    space: str
    offset: int
    rows: int
    columns: int

    def split(self, *rows: int) -> list["Matrix"]:
        starts = [self.offset + self.columns * sum(rows[:index]) for index in range(len(rows))]
        return [self._replace(offset=start, rows=count) for start, count in zip(starts, rows, strict=True)]

    def blocks(self, layout: Iterable[Weights]) -> dict[str, "Matrix"]:
        """This column of weights, cut into its named matrices."""
        shapes = {block.name: (*block.shape, 1)[:2] for block in layout}
        parts = zip(shapes.items(), self.split(*map(math.prod, shapes.values())), strict=True)
        return {name: part._replace(rows=rows, columns=columns) for (name, (rows, columns)), part in parts}


class Step(NamedTuple):
    op: Op
    matrices: tuple[Matrix, ...]
    activation: Activation
    numbers: tuple[float, float]


class Plan:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.sizes = {"given": 0, "result": 0, "scratch": 0}

    def matrix(self, rows: int, columns: int, space: str = "scratch") -> Matrix:
        self.sizes[space] += rows * columns
        return Matrix(space, self.sizes[space] - rows * columns, rows, columns)

    def add(
        self, op: Op, *matrices: Matrix, activation: str = "identity", numbers: tuple[float, float] = (0, 0)
    ) -> None:
        self.steps.append(Step(op, matrices, Activation[activation.upper()], numbers))


class Stack(NamedTuple):
    plan: Plan
    layers: Sequence[Layer]
    blocks: dict[str, Matrix]

    def forward(self, inputs: Matrix, out: Matrix) -> list[Matrix]:
        """The inputs, then each layer's output. The last goes to `out`."""
        values = [inputs]
        for index, layer in enumerate(self.layers, 1):
            weights, bias = self.blocks[layer.weights], self.blocks[layer.bias]
            values.append(out if index == len(self.layers) else self.plan.matrix(weights.rows, inputs.columns))
            self.plan.add(Op.FORWARD, values[-1], weights, bias, values[-2], activation=layer.activation)
        if not self.layers:
            self.plan.add(Op.COPY, out, inputs)
        return values

    def backward(self, values: list[Matrix], gradient: Matrix, into: dict[str, Matrix] | None, inputs: bool) -> Matrix:
        """Puts the weights' gradients `into`, if given. Returns the gradient of the inputs, if asked for."""
        for index, layer in reversed(list(enumerate(self.layers))):
            self.plan.add(Op.SLOPE, gradient, values[index + 1], activation=layer.activation)
            if into:
                self.plan.add(Op.WEIGHT_GRADIENT, into[layer.weights], into[layer.bias], gradient, values[index])
            if index or inputs:
                gradient, above = self.plan.matrix(values[index].rows, gradient.columns), gradient
                self.plan.add(Op.INPUT_GRADIENT, gradient, self.blocks[layer.weights], above)
        return gradient
