"""Everything outside its own lines that a program was made from, so that a stale one is never used.

A fact is a guard, as in a tracing compiler: a way to fetch a value again, and an imprint of what it was.
"""

import hashlib
import pickle
from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from functools import reduce
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agentlab.language.draws import GENERATORS
from agentlab.language.values import PartValue

Parts = Sequence[object]
Getter = Callable[[Parts], object]
_PROTOCOL = 5  # which passes the numbers of an array on without a copy
# These are told apart by identity alone. Whatever is read of them is a fact of its own.
_FIXED = (type, ModuleType, FunctionType, BuiltinFunctionType, np.ufunc, type(np.sum), Enum, type(None), *GENERATORS)


def follow(where: PartValue, parts: Parts) -> Any:
    """The object that `where` names, which can be anything."""
    return reduce(getattr, where.path, parts[where.index])


class _Fact(NamedTuple):
    getter: Getter
    imprint: object
    is_fresh: bool  # whether the getter makes a new object each time, as `frame.loc` does
    is_switch: bool  # whether it is code, a word or a whole number, which could decide what compiles


class Facts:
    """A part's float settings are not facts but data, so that a change in them needs no new program."""

    def __init__(self) -> None:
        self.floats: list[PartValue] = []  # the space "settings"
        self.fixed_floats: list[PartValue] = []  # the exceptions, which decide a size or what is called
        self._known: dict[Hashable, _Fact] = {}

    def note(self, key: Hashable, getter: Getter, parts: Parts) -> object:
        value = getter(parts)
        if key not in self._known:
            is_fresh, is_switch = getter(parts) is not value, isinstance(value, (*_FIXED, MethodType, int, str))
            self._known[key] = _Fact(getter, imprint(value, is_fresh), is_fresh, is_switch)
        return value

    def note_float(self, where: PartValue) -> int:
        """Its place among the floats."""
        if where not in self.floats:
            self.floats.append(where)
            is_float = _Fact(lambda parts: isinstance(follow(where, parts), float), imprint(True), False, False)
            self._known["float", where] = is_float
        return self.floats.index(where)

    def savepoint(self) -> Callable[[bool], None]:
        """A function that forgets what is noted from now on, except the switches if it is given True."""
        facts, floats = len(self._known), len(self.floats)

        def undo(keeps_switches: bool) -> None:
            del self.floats[floats:]
            for key in list(self._known)[facts:]:
                if not (keeps_switches and self._known[key].is_switch):
                    del self._known[key]

        return undo

    def hold(self, parts: Parts) -> bool:
        try:
            return all(imprint(fact.getter(parts), fact.is_fresh) == fact.imprint for fact in self._known.values())
        except Exception:  # a getter runs users' code, and whatever no longer works has changed
            return False

    def settings(self, parts: Parts) -> list[float]:
        return [follow(where, parts) for where in self.floats]


class _Itself:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Itself):
            return False
        # A method of C is bound anew each time.
        return other.value == self.value if isinstance(self.value, BuiltinFunctionType) else other.value is self.value


def imprint(value: object, is_fresh: bool = False) -> object:
    """Equal later only if the value has not changed, even in place. A fresh value may be another object by then."""
    if isinstance(value, FunctionType):
        return _Itself(value), value.__code__, imprint(value.__defaults__), imprint(value.__kwdefaults__)
    if isinstance(value, _FIXED):
        return _Itself(value)
    if isinstance(value, int | float | str | range | np.generic):
        return type(value), repr(value)
    if isinstance(value, MethodType):
        return imprint(value.__func__), type(value.__self__)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, dict | tuple | list | set | frozenset):
        return type(value), [imprint(item, is_fresh) for item in (value.items() if isinstance(value, dict) else value)]
    return None if is_fresh else _Itself(value), _contents(value)


class _Contents(pickle.Pickler):
    """Writes down all that an object holds. What cannot be pickled counts by its identity."""

    def persistent_id(self, value: object) -> int | None:
        return id(value) if isinstance(value, _FIXED) else None

    def reducer_override(self, value: object) -> Any:
        try:
            recipe = value.__reduce_ex__(_PROTOCOL)
        except Exception:  # each library refuses in its own way
            recipe = ""
        return (int, (id(value),)) if isinstance(recipe, str) else recipe


def _contents(value: object) -> bytes:
    digest = hashlib.blake2b()
    _Contents(SimpleNamespace(write=digest.update), _PROTOCOL).dump(value)
    return digest.digest()
