"""The constant pool: the arrays and the words that the code names."""

from collections.abc import Callable, Hashable
from typing import cast

import numpy as np

from agentlab.language.program import Buffer, Kind, Unsupported
from agentlab.language.ssa.builder import Builder
from agentlab.language.ssa.intervals import LARGEST_EXACT, Interval
from agentlab.language.values import Symbol, Value, Whole
from agentlab.support.arrays import Array

KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT}


class Constants:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.numbers: list[float] = []  # the space "tables": all arrays, end to end
        self._tables: dict[tuple[str, bytes], Buffer] = {}
        self._codes: dict[Hashable, int] = {}

    def table(self, values: Array) -> Buffer:
        if values.dtype.kind not in KINDS or type(values) not in (np.ndarray, np.memmap):
            raise Unsupported(f"it needs an array of {values.dtype}, or of a type of its own")
        key = values.dtype.str, values.tobytes()
        if key not in self._tables:
            buffer = Buffer("tables", len(self.numbers), values.size, KINDS[values.dtype.kind])
            if buffer.kind == Kind.INT and values.size:
                self._builder.intervals[buffer] = bounds = Interval(int(values.min()), int(values.max()))
                if bounds.size > LARGEST_EXACT:
                    raise Unsupported("it needs an array of whole numbers past 2**53")
            self._tables[key] = buffer
            self.numbers += values.ravel().tolist()
        return self._tables[key]

    def code_of(self, symbol: Value) -> Whole:
        """The number that stands for a word, or for a member of an enum."""
        if isinstance(symbol, Symbol):
            return symbol.code
        return self._codes.setdefault(cast(Hashable, symbol), len(self._codes))

    def savepoint(self) -> Callable[[], None]:
        """A function that forgets the tables which are added from now on."""
        length, tables = len(self.numbers), dict(self._tables)

        def undo() -> None:
            del self.numbers[length:]
            self._tables = dict(tables)

        return undo
