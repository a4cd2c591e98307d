"""Everything outside its own lines that a program was made from, so that a stale one is never used."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from agentlab.language.values import PartValue

Parts = Sequence[Any]
Getter = Callable[[Parts], Any]


def follow(where: PartValue, parts: Parts) -> Any:
    return reduce(getattr, where.path, parts[where.index])


class Facts:
    """A part's float settings are not facts but data, so that a change in them needs no new program."""

    def __init__(self) -> None:
        self.floats: list[PartValue] = []
        self.reading = 0  # the part whose code is being read
        self._readers_of_variables: set[int] = set()
        self._known: dict[Hashable, tuple[Getter, Any]] = {}

    def note(self, key: Hashable, getter: Getter, parts: Parts) -> Any:
        value = getter(parts)
        if not (callable(value) or isinstance(value, ModuleType) or isinstance(key, PartValue)):
            self._readers_of_variables.add(self.reading)
        if key not in self._known:
            self._known[key] = getter, _imprint(value)
        return value

    def note_float(self, where: PartValue) -> int:
        """Its place among the floats."""
        self._known["float", where] = lambda parts: isinstance(follow(where, parts), float), _imprint(True)
        if where not in self.floats:
            self.floats.append(where)
        return self.floats.index(where)

    def reads_variables(self, part: int) -> bool:
        """Whether that part reads any value from outside itself, which Python code could change."""
        return part in self._readers_of_variables

    def hold(self, parts: Parts) -> bool:
        try:
            return all(_imprint(getter(parts)) == imprint for getter, imprint in self._known.values())
        except (AttributeError, LookupError, ValueError):
            return False

    def settings(self, parts: Parts) -> list[float]:
        return [follow(where, parts) for where in self.floats]


class _Itself:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.value is self.value


def _imprint(value: Any) -> Any:
    """Equal later only if the value has not changed, even in place."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, dict):
        return _imprint(list(value.items()))
    if isinstance(value, tuple | list | set | frozenset):
        return type(value), [_imprint(item) for item in value]
    if isinstance(value, MethodType):
        return _imprint(value.__func__), type(value.__self__)
    if isinstance(value, FunctionType):
        return _Itself(value), value.__code__, _imprint(value.__defaults__)
    if isinstance(value, int | float | str | range | np.generic):
        return type(value), repr(value)
    return _Itself(value)
