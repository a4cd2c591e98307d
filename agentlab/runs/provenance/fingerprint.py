"""The fingerprint of a part: all the code and constants that its methods can reach.

The walk follows the user's own files and the plugins. It stops at the core and at other installed packages, whose
versions are recorded instead.
"""

import importlib.util
import os
import re
import sys
import threading
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from numbers import Number
from pathlib import PurePath
from types import FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agentlab.discovery.registry import registry
from agentlab.discovery.sources import is_installed, loaded
from agentlab.runs.provenance.anatomy import members, wrapped
from agentlab.runs.provenance.syntax import Chain, Reading, definition, digest, imported_from, read_file, read_function

LOCAL = ""  # the owner of code that is in no package: a --plugin file, its helpers, a notebook
_CORE = __name__.partition(".")[0]
_ONE_AT_A_TIME = threading.RLock()  # parsing is not safe in two threads at once
_PLAIN = (type(None), bool, int, bytes, range, slice, re.Pattern, np.dtype, type(...))


class Fingerprint(NamedTuple):
    """A hash of all of a part's code, one of each package's share in it, and the libraries that it calls."""

    whole: str
    by_owner: dict[str, str]
    libraries: set[str]


def fingerprint(roots: Sequence[object]) -> Fingerprint:
    """Of classes and functions as they are in this process now. Moving them, or editing comments, does not alter it."""
    altered: set[str] = set()
    while True:
        walk = _Walk(altered)
        with _ONE_AT_A_TIME:
            for root in roots:
                walk.describe(root)
        if walk.taken_as_constant.isdisjoint(altered):
            break
    by_owner = {owner: digest(sorted(facts)) for owner, facts in sorted(walk.facts.items())}
    return Fingerprint(digest(sorted(set().union(*walk.facts.values()))), by_owner, walk.libraries)


class _Walk:
    """Gathers facts about code, by owner. It adds to `altered` the names that it finds the code to alter."""

    def __init__(self, altered: set[str]) -> None:
        self.facts: dict[str, set[str]] = defaultdict(set)
        self.libraries: set[str] = set()
        self.taken_as_constant: set[str] = set()  # global names, attributes as ".name", either after "=" if assigned
        self._altered = altered
        self._code: dict[int, Any] = {}
        self._files: set[str] = set()
        # Of the value in hand: what is described already, and whether any of it could not be read.
        self._told: dict[int, tuple[Any, str]] = {}
        self._opaque = False

    def describe(self, value: Any) -> str:
        """Text that is equal for equal values in any process. Code is named, and its facts are gathered."""
        if id(value) not in self._told:
            self._told[id(value)] = value, "..."
            self._told[id(value)] = value, self._tell(value)
        return self._told[id(value)][1]

    def _tell(self, value: Any) -> str:
        inner = self.describe
        if isinstance(value, Enum):
            return f"{inner(type(value))}.{value.name}"
        if isinstance(value, float):
            return f"{value:.12e}"  # the last bits of a computed constant depend on the processor
        if isinstance(value, str):
            return ascii(_portable(value))
        if isinstance(value, (*_PLAIN, Number)):
            return str(value)
        if isinstance(value, PurePath):
            return ascii(PurePath(_portable(str(value))).name if value.is_absolute() else value.as_posix())
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            self._module(value.__name__)
            return value.__name__
        if isinstance(value, dict | MappingProxyType):
            return digest([(inner(key), inner(item)) for key, item in value.items()])
        if isinstance(value, set | frozenset):
            return digest(sorted(map(inner, value)))
        if isinstance(value, list | tuple):
            return digest([inner(type(value)), *map(inner, value)])
        if held := wrapped(value):
            return " ".join(map(inner, held))
        # By name alone, because an upgrade may turn a library's function into another kind of callable.
        if callable(value) and self._owner(type(value).__module__) is None and hasattr(value, "__name__"):
            return str(value.__name__)
        return f"{inner(type(value))}({inner(self._contents(value))})"

    def _contents(self, value: Any) -> Any:
        kind = type(value)
        if hasattr(kind, "__array__"):
            with suppress(TypeError, ValueError, RuntimeError):
                array = np.asarray(value)
                if array.dtype.hasobject:
                    return array.tolist()
                rounded = array.astype(np.float32) if array.dtype == np.float64 else array
                return [array.shape, array.dtype.name, digest(rounded.tobytes())]
        if self._owner(kind.__module__) is None and not isinstance(value, SimpleNamespace | Namespace):
            self._opaque = True
            return None
        names = sorted({*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())})
        return {
            name: getattr(value, name, None)
            for name in names
            if _is_given(value, name) and self._is_constant(f".{name}")
        }

    def _is_constant(self, name: str) -> bool:
        if name in self._altered:
            self._opaque = True
            return False
        self.taken_as_constant.add(name)
        return True

    def _owner(self, module: str | None, file: str | None = None) -> str | None:
        """The package that a module's code counts under, or None for a library's."""
        top = (module or "").partition(".")[0]
        if top in registry().packages:
            return registry().packages[top]
        file = file or getattr(sys.modules.get(top), "__file__", None)
        if top == _CORE or (is_installed(file) if file else top in sys.stdlib_module_names):
            self.libraries.add(top)
            return None
        return LOCAL

    def _is_new(self, value: Any) -> bool:
        new = id(value) not in self._code
        self._code[id(value)] = value
        return new

    def _bind(self, owner: str, scope: str, chain: Chain, value: Any, reading: Reading | None) -> None:
        """What code alters, such as a cache, or what cannot be read, counts by the statement that first sets it."""
        outside = self._told, self._opaque
        self._told, self._opaque = {}, False
        name, *steps = chain
        defined, told = name, ""
        is_method = name.startswith(".") and (isinstance(value, FunctionType) or wrapped(value))
        while is_method or self._is_constant(name):
            # `helpers.reward` is that one function, and not all of `helpers`.
            if not steps or not self._has_own(value, steps[0]):
                try:
                    told = self.describe(value)
                except Exception:  # a stranger's object may do anything when it is looked at
                    self._opaque = True
                break
            step = steps.pop(0)
            name, value = step if isinstance(value, ModuleType) else f".{step}", vars(value)[step]
        else:
            if self._is_constant(f"={name}"):  # altered, but never replaced: its class stays
                told = self.describe(type(value))
        first = definition(reading.tree, defined.lstrip(".")) if self._opaque and reading else ""
        self.facts[owner].add(f"{scope} {name} = {told} {first}")
        self._told, self._opaque = outside

    def _has_own(self, value: Any, name: str) -> bool:
        if isinstance(value, ModuleType):
            return self._owner(value.__name__) is not None and name in vars(value)
        return not callable(value) and name in getattr(value, "__dict__", ()) and _is_given(value, name)

    def _function(self, function: FunctionType) -> str:
        code, scope = function.__code__, function.__globals__
        if not self._is_new(function):
            return function.__name__
        if decorated := vars(function).get("__wrapped__"):
            self.describe(decorated)
        owner = self._owner(scope.get("__name__"), scope.get("__file__"))
        if owner is None:
            return function.__name__
        reading, title = read_function(code, code.co_filename), code.co_qualname
        self.facts[owner].add(f"{title} {reading.digest}")

        outer = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not filled yet
                outer[name] = cell.cell_contents
        parameters = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        defaults |= function.__kwdefaults__ or {}
        known = {chain[0] for chain in reading.names} | defaults.keys() | outer.keys() | {"self", "cls"}
        for chain in reading.changed:
            of_module = isinstance(scope.get(chain[0]), ModuleType)
            name = chain[-1] if len(chain) == 1 or of_module else f".{chain[-1]}"
            if chain in reading.rebound and (len(chain) == 1 or chain[0] in known):
                self._altered |= {name, f"={name}"}
            elif chain[0] in known and not (of_module and len(chain) == 1):  # `np.sort(x)` does not alter np
                self._altered.add(name)
        for name, value in (outer | defaults).items():
            self._bind(owner, title, (name,), value, None)
        for chain in reading.names:
            if chain[0] in scope and chain[0] not in outer and not chain[0].startswith("__"):
                value, module = scope[chain[0]], imported_from(reading.tree).get(chain[0])
                # A library's containers, such as `sys.argv`, are its own state.
                if not (module and self._owner(module) is None and isinstance(value, dict | list | set)):
                    self._bind(owner, title, chain, value, reading)
        self._imports(reading, scope.get("__package__"))
        return function.__name__

    def _class(self, kind: type) -> str:
        if not self._is_new(kind) or (owner := self._owner(kind.__module__)) is None:
            return kind.__name__
        title = kind.__qualname__
        self.facts[owner].add(f"{title}({', '.join(map(self._class, kind.__bases__))})")
        body = dict(members(kind))
        code = next((item.__code__ for item in body.values() if isinstance(item, FunctionType)), None)
        reading = read_function(code, code.co_filename) if code else None
        for name, value in body.items():
            self._bind(owner, title, (f".{name}",), value, reading)
        return kind.__name__

    def _imports(self, reading: Reading, package: str | None) -> None:
        for name in reading.imports:
            with suppress(ImportError):
                self._module(importlib.util.resolve_name(name, package))

    def _module(self, name: str) -> None:
        """A module that is imported inside a function counts whole, and is read without being run."""
        if name in self._files:
            return
        self._files.add(name)
        package = name.partition(".")[0]
        if _find(package) is None or (owner := self._owner(name, location(package))) is None:
            return
        if (spec := _find(name)) and spec.has_location and spec.origin:
            reading = read_file(spec.origin, sys.modules.get(name))
            self.facts[owner].add(f"module {name} {reading.digest}")
            self._imports(reading, spec.parent)


def location(module: str) -> str:
    """The file or folder of a top-level module, which is not imported to find it. Empty if it has none."""
    spec = _find(module)
    if spec and spec.has_location:
        return spec.origin or ""
    return next(iter(spec.submodule_search_locations or []), "") if spec else ""


@cache
def _find(name: str) -> ModuleSpec | None:
    parent, _, _ = name.rpartition(".")
    with suppress(ImportError, ValueError, KeyError):
        if not parent:
            return importlib.util.find_spec(name)
        if (above := _find(parent)) and above.submodule_search_locations:
            return PathFinder.find_spec(name, list(above.submodule_search_locations))
    return None


def _is_given(value: Any, name: str) -> bool:
    """False for an attribute that an object gains by being used."""
    return not name.startswith("__") and not isinstance(getattr(type(value), name, None), cached_property)


def _portable(path: str) -> str:
    """Text as it is, but a path that may have been made from `__file__` without what changes when a project moves."""
    if not os.path.isabs(path) or len(path) < 2:  # noqa: PTH117 (most text is no path at all)
        return path
    place, folders = PurePath(path), {PurePath(file).parent for file in list(loaded)}
    if any(folder.is_relative_to(place) for folder in folders):
        return "<project>"
    return place.name if any(map(place.is_relative_to, folders)) else path
