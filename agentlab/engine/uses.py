"""What a method's code can reach, judged by the names in it and in the user's own code that it calls.

It serves where there is no program to look at. It errs towards finding too much.
"""

import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import product
from numbers import Number
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from agentlab.language.source import is_users, packages_of
from agentlab.model.parts import LoopPart

_FIXED = (Number, str, bytes, range, type(None), Enum, PurePath, type, FunctionType, ModuleType)
_BY_COMPUTED_NAME = {"getattr", "setattr", "vars", "eval", "exec"}


@dataclass
class Uses:
    """The attributes that it `reads` and `assigns`, of the tick or of anything else, and the global variables."""

    reads: set[str] = field(default_factory=set)
    assigns: set[str] = field(default_factory=set)
    globals: dict[tuple[int, str], dict[str, Any]] = field(default_factory=dict)  # the namespace, by its id and name
    owners: list[Any] = field(default_factory=list)  # the part, and the user's modules, classes and objects
    cells: dict[str, CellType] = field(default_factory=dict)  # the variables of functions around it
    computes_names: bool = False

    def may_read(self, *names: str) -> bool:
        return self.computes_names or not self.reads.isdisjoint(names)

    def may_write(self, name: str, is_array: bool) -> bool:
        """An array can be written through any name that it has been read into."""
        return self.computes_names or name in self.assigns or (is_array and name in self.reads)

    def changeable_values(self) -> Iterator[tuple[str, Any]]:
        """What it can reach and may change that belongs to no one life, as it is now."""
        named = ((name, namespace.get(name)) for (_, name), namespace in self.globals.items())
        yield from ((name, value) for name, value in named if name in self.assigns or not is_fixed(value))
        yield from ((name, cell.cell_contents) for name, cell in self.cells.items())
        for owner, name in product(self.owners, sorted(self.reads | self.assigns)):
            is_part = isinstance(owner, LoopPart)  # whose fields are frozen, and whose private attributes are copied
            for value in () if is_part and name in (owner.__pydantic_private__ or ()) else _attributes(owner, name):
                if (name in self.assigns and not is_part) or not is_fixed(value):
                    yield name, value


def is_fixed(value: Any) -> bool:
    """Whether nothing can change it in place."""
    return all(map(is_fixed, value)) if isinstance(value, tuple | frozenset) else isinstance(value, _FIXED)


def uses_of(part: LoopPart, method: str) -> Uses:
    found, packages = Uses(), packages_of(type(part)) - {"agentlab"}
    owners = found.owners = [part]
    visited: set[CodeType] = set()
    pending: list[Any] = list(_attributes(part, method))
    while pending:
        for value in pending:
            if is_users(value := _unwrapped(value), packages):
                if value.__code__ not in visited:
                    visited.add(value.__code__)
                    pending += _note(value, found)
            elif _is_users_object(value, packages) and not any(value is owner for owner in owners):
                owners.append(value)
                pending += _attributes(value, "__call__")
                pending += _attributes(value, "__init__") if isinstance(value, type) else ()
        reached = (each for owner in owners for name in found.reads for each in _attributes(owner, name))
        pending = [each for each in map(_unwrapped, reached) if _is_new(each, visited, owners, packages)]
    return found


def _is_new(value: Any, visited: set[CodeType], owners: list[Any], packages: frozenset[str]) -> bool:
    if is_users(value, packages):
        return value.__code__ not in visited
    return _is_users_object(value, packages) and not any(value is owner for owner in owners)


def _is_users_object(value: Any, packages: frozenset[str]) -> bool:
    """Whether it is a module, a class or an instance with code of the user's in it."""
    if isinstance(value, ModuleType):
        own = (each for each in list(vars(value).values()) if type(each) is FunctionType)
        return any(each.__globals__ is vars(value) and is_users(each, packages) for each in own)
    return _is_users_class(value if isinstance(value, type) else type(value), packages)


@lru_cache(1024)
def _is_users_class(kind: type, packages: frozenset[str]) -> bool:
    return any(is_users(_unwrapped(each), packages) for base in kind.__mro__ for each in vars(base).values())


def _attributes(owner: Any, name: str) -> Iterator[Any]:
    """Whatever has that name on the owner or its classes, found without running anything."""
    classes = owner.__mro__ if isinstance(owner, type) else type(owner).__mro__
    private = owner.__pydantic_private__ if isinstance(owner, LoopPart) else None
    for namespace in (getattr(owner, "__dict__", {}), private or {}, *map(vars, classes)):
        if name in namespace:
            yield namespace[name]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, property):
        return value.fget
    if isinstance(value, cached_property | partial):
        return value.func
    return value.__func__ if isinstance(value, MethodType | staticmethod | classmethod) else value


def _note(function: FunctionType, found: Uses) -> list[Any]:
    """Adds the function's own names. Returns the values that it names."""
    namespace, named = function.__globals__, []
    for operation, name in _names(function.__code__):
        if operation in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
            found.reads.add(name)
        elif operation == "STORE_ATTR":
            found.assigns.add(name)
        elif operation in ("LOAD_GLOBAL", "STORE_GLOBAL"):
            found.computes_names |= name in _BY_COMPUTED_NAME
            found.globals[id(namespace), name] = namespace
            found.assigns |= {name} if operation == "STORE_GLOBAL" else set()
            named.append(namespace.get(name))
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    filled = {name: cell for name, cell in cells if cell != CellType()}
    found.cells |= filled
    return named + [cell.cell_contents for cell in filled.values()]


@lru_cache(4096)
def _names(code: CodeType) -> list[tuple[str, str]]:
    own = [(each.opname, each.argval) for each in dis.get_instructions(code) if each.opcode in dis.hasname]
    return own + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)]
