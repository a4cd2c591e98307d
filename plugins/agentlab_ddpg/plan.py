"""A network's passes, written down as a list of matrix operations for one agent.

`compiled.py` turns such a plan into machine code, and `batched.py` runs it on a GPU. Activations are (feature, sample).
The backward pass is written out, because at these sizes autograd's bookkeeping costs more than the arithmetic.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple

from agentlab import Array, Layer, Weights

NETWORK_FIELDS = ("weights", "target", "momentum", "variance", "steps")
STATE = tuple(f"{network}.{field}" for network in ("actor", "critic") for field in NETWORK_FIELDS)
# Each is an array with a flat row for each agent.
SPACES = ("given", "result", "scratch", *STATE)
CACHE_LINE = 16  # in numbers
# Runs a plan. It takes what each agent is given and a mask of those that are live, and returns their results.
Runner = Callable[[Array, Array], Array]


class Op(Enum):
    """What a step does. Beside each are its matrices, of which the first is written, and its numbers."""

    PRODUCT = auto()  # out, left, right
    FORWARD = auto()  # out, weights, inputs, bias: the product, plus the bias, through the activation
    BACKWARD = auto()  # out, weights.T, gradient, a layer's output: the product, times the activation's slope there
    ERROR = auto()  # out, value, next value, reward, whether the trial goes on; discount, scale
    FILL = auto()  # out; value
    COPY = auto()  # out, inputs
    DESCEND = auto()  # a network's fields, gradient; rate, tau


class Matrix(NamedTuple):
    """A place in one of the `SPACES`. The steps say how far apart two rows lie, and two columns."""

    space: str
    offset: int
    rows: int
    columns: int
    row_step: int
    column_step: int = 1

    @property
    def transposed(self) -> "Matrix":
        """The same numbers, with rows as columns."""
        return Matrix(self.space, self.offset, self.columns, self.rows, self.column_step, self.row_step)

    def split(self, *rows: int) -> list["Matrix"]:
        """Consecutive parts, with so many rows each."""
        starts = [self.offset + self.row_step * sum(rows[:index]) for index in range(len(rows))]
        return [self._replace(offset=start, rows=count) for start, count in zip(starts, rows, strict=True)]

    def blocks(self, layout: Iterable[Weights]) -> dict[str, "Matrix"]:
        """This column of weights, cut into its named matrices."""
        shapes = {block.name: (*block.shape, 1)[:2] for block in layout}
        parts = zip(shapes.items(), self.split(*map(math.prod, shapes.values())), strict=True)
        return {
            name: Matrix(self.space, part.offset, rows, columns, columns) for (name, (rows, columns)), part in parts
        }


class Step(NamedTuple):
    """One operation on its matrices."""

    op: Op
    matrices: tuple[Matrix, ...]
    activation: str


class Plan:
    """Steps in order, two numbers for each, and how large the spaces are that the plan itself lays out."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.numbers: list[tuple[float, float]] = []
        self.sizes = {"given": 0, "result": 0, "scratch": 0}
        self._used = dict(self.sizes)

    def matrix(self, rows: int, columns: int, space: str = "scratch") -> Matrix:
        """Room for a new matrix."""
        start = self._used[space] + -self._used[space] % CACHE_LINE
        self._used[space] = start + rows * columns
        self.sizes[space] = max(self.sizes[space], self._used[space])
        return Matrix(space, start, rows, columns, columns)

    @contextmanager
    def temporary(self) -> Iterator[None]:
        """Matrices made in this block give their room to later ones, so that all stay in the CPU's cache."""
        used = self._used["scratch"]
        yield
        self._used["scratch"] = used

    def add(
        self, op: Op, *matrices: Matrix, activation: str = "identity", numbers: tuple[float, float] = (0, 0)
    ) -> None:
        """Append a step."""
        self.steps.append(Step(op, matrices, activation))
        self.numbers.append(numbers)


class Values(NamedTuple):
    """A batch of values, and the activation that they came out of."""

    matrix: Matrix
    activation: str = "identity"


class Stack(NamedTuple):
    """Adds the passes of some layers to a plan. Every gradient is that of a layer's drive, before its activation."""

    plan: Plan
    layers: Sequence[Layer]
    blocks: dict[str, Matrix]

    def forward(self, inputs: Values, out: Matrix) -> list[Values]:
        """The inputs, then each layer's output. The last goes to `out`."""
        if not self.layers:
            self.plan.add(Op.COPY, out, inputs.matrix)
            return [inputs]
        passed = [inputs]
        for index, layer in enumerate(self.layers, 1):
            weights, bias = self.blocks[layer.weights], self.blocks[layer.bias]
            result = out if index == len(self.layers) else self.plan.matrix(weights.rows, out.columns)
            self.plan.add(Op.FORWARD, result, weights, passed[-1].matrix, bias, activation=layer.activation)
            passed.append(Values(result, layer.activation))
        return passed

    def backward(self, passed: list[Values], gradient: Matrix, into: dict[str, Matrix] | None) -> Matrix:
        """From the last layer's gradient to the first's. The weights' gradients go `into`, if it is given."""
        ones = self.plan.matrix(gradient.columns, 1)
        if into:
            self.plan.add(Op.FILL, ones, numbers=(1, 0))
        for index, layer in reversed(list(enumerate(self.layers))):
            if into:
                self.plan.add(Op.PRODUCT, into[layer.weights], gradient, passed[index].matrix.transposed)
                self.plan.add(Op.PRODUCT, into[layer.bias], gradient, ones)
            if index:
                gradient = self.below(gradient, passed[index], index)
        return gradient

    def below(self, gradient: Matrix, inputs: Values, layer: int = 0, skipped: int = 0) -> Matrix:
        """From a layer's gradient to that of whatever made its `inputs`, which follow `skipped` other inputs."""
        if not self.layers:
            return gradient
        _, weights = self.blocks[self.layers[layer].weights].transposed.split(skipped, inputs.matrix.rows)
        out = self.plan.matrix(weights.rows, gradient.columns)
        self.plan.add(Op.BACKWARD, out, weights, gradient, inputs.matrix, activation=inputs.activation)
        return out
