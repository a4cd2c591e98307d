"""Matrices of float32 that stand for a computation, which is carried out later and elsewhere."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Self, final

import numpy as np

from agentlab.language.partials import Number
from agentlab.model.channels import Weights
from agentlab.support.arrays import Array

Shape = tuple[int, int]
# A count of columns that is left open, as in a file that serves any number of trials.
ANY = -1
_NUMBERS = itertools.count()


@final
class Tensor(Number):
    """A matrix that is not computed yet. A network's activity has a row for each unit and a column for each sample.

    It has Python's arithmetic and comparisons, which stretch an axis of size 1 as NumPy does, and `@`.
    `x.apply("tanh")` is any other function that a part can use, and `(x > 0).select(a, b)` chooses. `x[rows]` takes
    rows by a slice, by an array of their numbers, or by a tensor with one row of them.
    """

    __slots__ = ("detail", "name", "number", "operation", "shape", "sources")

    def __init__(
        self, operation: str, shape: Shape, *sources: "Tensor", name: str = "", detail: Array | Sequence[int] = ()
    ) -> None:
        self.operation, self.shape, self.sources, self.name, self.detail = operation, shape, sources, name, detail
        self.number = next(_NUMBERS)  # so that a tensor always comes after its sources

    @classmethod
    def given(cls, name: str, rows: int = 1, columns: int = 1) -> Self:
        """What the array of that name holds when a function is called."""
        return cls("given", (rows, columns), name=name)

    @classmethod
    def of(cls, values: "Tensor | Array | Sequence[float] | float") -> "Tensor":
        """Numbers that are known now. Those with one axis become a column."""
        if isinstance(values, Tensor):
            return values
        array = np.array(values, np.float32)
        array = array if array.ndim == 2 else array.reshape(-1, 1)
        return cls("constant", (array.shape[0], array.shape[1]), detail=array)

    @classmethod
    def join(cls, pieces: Iterable["Tensor"]) -> "Tensor":
        """The rows of several tensors, one after another."""
        pieces = list(pieces)
        columns = _common(piece.columns for piece in pieces)
        filled = [piece.stretched(piece.rows, columns) for piece in pieces if piece.rows]
        if len(filled) < 2:
            return filled[0] if filled else cls.of(0).stretched(0, columns)
        return cls("join", (sum(piece.rows for piece in filled), columns), *filled)

    @property
    def rows(self) -> int:
        """The size of its first axis."""
        return self.shape[0]

    @property
    def columns(self) -> int:
        """The size of its second axis."""
        return self.shape[1]

    @property
    def T(self) -> "Tensor":
        """The same numbers, with rows as columns."""
        return self.sources[0] if self.operation == "transpose" else Tensor("transpose", self.shape[::-1], self)

    def compute(self, operation: str, *operands: "Tensor | float") -> "Tensor":
        """An operation of the language of parts, element by element."""
        sources = [Tensor.of(each) for each in operands]
        shape = _common(each.rows for each in sources), _common(each.columns for each in sources)
        return Tensor(operation, shape, *sources)

    def __matmul__(self, other: "Tensor") -> "Tensor":
        if self.columns != other.rows:
            raise ValueError(f"A matrix of {self.shape} cannot be multiplied by one of {other.shape}.")
        if not other.rows:
            return Tensor.of(0).stretched(self.rows, other.columns)
        return self * other if other.rows == 1 else Tensor("product", (self.rows, other.columns), self, other)

    def __getitem__(self, rows: "slice | Array | Sequence[int] | Tensor") -> "Tensor":
        if isinstance(rows, Tensor):
            return Tensor("take", (rows.columns, self.columns), self, rows)
        places = np.array(range(self.rows)[rows] if isinstance(rows, slice) else rows, int)
        first, step = (int(places[0]), int(places[min(1, len(places) - 1)] - places[0])) if len(places) else (0, 1)
        if step < 0 or (np.diff(places) != step).any():
            return self[Tensor.of(places[None])]
        if step == 0 and len(places) > 1:
            return self[first : first + 1].stretched(len(places), self.columns)
        if len(places) == self.rows:
            return self
        return Tensor("slice", (len(places), self.columns), self, detail=(first, step or 1))

    def reshape(self, rows: int, columns: int) -> "Tensor":
        """The same numbers, row by row, in another shape."""
        return self if self.shape == (rows, columns) else Tensor("reshape", (rows, columns), self)

    def stretched(self, rows: int, columns: int) -> "Tensor":
        """With each axis of size 1 repeated to this size."""
        return self if self.shape == (rows, columns) else Tensor("stretch", (rows, columns), self)

    def in_rows(self) -> "Tensor":
        """The same numbers, copied once so that each row lies in one piece. That pays for a transposed matrix."""
        return self.reshape(self.rows * self.columns, 1).reshape(*self.shape)

    def detached(self) -> "Tensor":
        """The same numbers, through which no gradient passes."""
        return Tensor("detach", self.shape, self)

    def added_into(self, places: "Tensor", rows: int) -> "Tensor":
        """So many rows of zeros, to which each of its rows is added at its place. It is the opposite of `x[places]`."""
        return Tensor("scatter", (rows, self.columns), self, places)

    def sum(self, axis: int | None = None) -> "Tensor":
        """Along one axis, which is kept with the size 1, or along both."""
        if axis is None:
            return self.sum(0).sum(1) if self.columns > 1 else self.T.sum(1)
        if self.shape[axis] == 1:
            return self
        one = Tensor.of(1)
        return self @ one.stretched(self.columns, 1) if axis else one.stretched(1, self.rows) @ self

    def mean(self, axis: int | None = None) -> "Tensor":
        """As in `sum`."""
        return self.sum(axis) * (1 / (math.prod(self.shape) if axis is None else self.shape[axis]))

    def clip(self, low: "Tensor | float", high: "Tensor | float") -> "Tensor":
        """Held between two bounds."""
        return self.apply("maximum", low).apply("minimum", high)

    def split(self, *rows: int) -> list["Tensor"]:
        """Consecutive pieces, with so many rows each."""
        return [self[end - count : end] for count, end in zip(rows, itertools.accumulate(rows), strict=True)]

    def blocks(self, layout: Iterable[Weights]) -> dict[str, "Tensor"]:
        """This column of weights, cut into its named matrices. A block with one axis stays a column."""
        shapes = {block.name: (*block.shape, 1)[:2] for block in layout}
        pieces = self.split(*map(math.prod, shapes.values()))
        return {name: piece.reshape(*shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}


def _common(sizes: Iterable[int]) -> int:
    different = set(sizes) - {1}
    if len(different) > 1:
        raise ValueError(f"Axes of the sizes {sorted(different)} do not fit together.")
    return different.pop() if different else 1


def in_order(results: Iterable[Tensor]) -> list[Tensor]:
    """The results and all that they are made from, each after its sources."""
    found = set(waiting := list(results))
    while waiting:
        new = [source for source in waiting.pop().sources if source not in found]
        found.update(new)
        waiting += new
    return sorted(found, key=lambda tensor: tensor.number)


def substituted(results: Mapping[str, Tensor], given: Mapping[str, Tensor], columns: int) -> dict[str, Tensor]:
    """The same graph with other tensors in place of some given ones, and with so many columns where it has `ANY`."""
    new: dict[Tensor, Tensor] = {}
    for old in in_order(results.values()):
        if old.operation == "given":
            new[old] = given.get(old.name, old)
        else:
            shape = old.rows, columns if old.columns == ANY else old.columns
            new[old] = Tensor(old.operation, shape, *(new[source] for source in old.sources), detail=old.detail)
    return {name: new[old] for name, old in results.items()}
