"""The world outside the method's own lines: settings, global variables, and functions that Python can call now."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from agentlab.language import operators
from agentlab.language.adapted import shared_generator
from agentlab.language.draws import GENERATORS
from agentlab.language.facts import Facts, Getter, Parts, follow
from agentlab.language.program import Buffer, Unsupported
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.ssa.constants import KINDS
from agentlab.language.ssa.variables import Variables
from agentlab.language.values import PartValue, Value, View, describe, is_known, known
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

# A new array may be written later, so it gets a buffer of its own. A larger one stays a constant, which costs no time.
_LARGEST_WRITABLE, _MOST_SPELT_OUT = 256, 16
_MOST_ITEMS = 2**16
Result = TypeVar("Result")


class Outside:
    def __init__(self, parts: Parts, facts: Facts, arrays: Arrays, variables: Variables) -> None:
        self.parts, self.facts, self._arrays, self._variables = parts, facts, arrays, variables
        self.packages: frozenset[str] = frozenset()  # those of the part that is being read
        self.fixed: set[PartValue] = set()  # the float settings that count as constants
        self.floats_read: list[PartValue] = []  # all others that have been read, once for each time

    def value(self, key: Hashable, getter: Getter, name: str) -> Value:
        """A value that the program takes as a constant, for as long as `getter` gives the same."""
        value = self.facts.note(key, getter, self.parts)
        if isinstance(value, GENERATORS):
            raise UserError(f"{self._arrays.builder.place}: {shared_generator(repr(name))}")
        return known(operators.plain(value))

    def setting(self, where: PartValue, value: object) -> Value:
        """A float is loaded as data, so that one program serves all its values."""
        if type(value) not in (float, np.float64) or where in self.fixed:
            return self.value(where, partial(follow, where), f"self.{where.path[-1]}")
        self.floats_read.append(where)
        return self._arrays.builder.load(Buffer("settings", self.facts.note_float(where), 1), 0)

    def fold(self, function: Callable[..., object], /, *arguments: Value, **keywords: Value) -> Value:
        """Constant folding: what Python gives for a pure function of arguments that are known in advance."""
        for argument in (*arguments, *keywords.values()):
            if not is_known(argument):
                raise Unsupported(f"it needs {describe(argument)} to be known in advance")
        call = partial(function, *arguments, **keywords)
        value = attempt(call)
        if isinstance(value, Iterator):
            if len(value := attempt(partial(tuple, itertools.islice(value, _MOST_ITEMS + 1)))) > _MOST_ITEMS:
                raise Unsupported(f"it goes through over {_MOST_ITEMS:,} items that are known in advance")
        # A second call tells a new object, which the method may change, from one that others hold too.
        elif type(value) in (list, dict) and attempt(call) is not value:
            self._variables.owned[id(value)] = known(value)
        elif type(value) is np.ndarray and value.ndim and value.dtype.kind in KINDS:
            is_new = value.size <= _LARGEST_WRITABLE and not np.may_share_memory(value, np.asarray(attempt(call)))
            return self._writable(value) if is_new else value
        return known(operators.plain(value[()] if type(value) is np.ndarray and not value.ndim else value))

    def _writable(self, values: Array) -> View:
        if values.size > _MOST_SPELT_OUT:
            return self._arrays.copy(values)
        out = self._arrays.new(values.shape, KINDS[values.dtype.kind])
        for indices, value in np.ndenumerate(values):
            self._arrays.put(out, indices, value)
        return out


def attempt(call: Callable[[], Result]) -> Result:
    """Runs Python now. An error is left for Python to raise again, if the line is ever reached."""
    try:
        with np.errstate(all="ignore"):
            return call()
    except Exception as error:
        raise Unsupported(f"{type(error).__name__}: {error}") from None
