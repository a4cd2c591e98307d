"""A hash of a part's code: the functions, classes and constants that its methods name, and those that they name.

It is not taken from the compiled program, which also depends on the settings, the seed and the compiler. It follows the
user's own files and the plugins, and stops at the core and at other packages, whose versions are recorded instead.
"""

import ast
import dis
import re
import sys
import threading
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache, partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agentlab.language.source import definition
from agentlab.model.parts import Part
from agentlab.runs.provenance.modules import LOCAL, files_behind, imports_in, owner_of, syntax_of
from agentlab.runs.provenance.record import digest
from agentlab.support.paths import is_absolute

# What a part's class says without any effect on its agents.
_NO_EFFECT = ("example", "earlier_defaults", "draw", "assess")
_ADDED_BY_LIBRARIES = re.compile(r"_\w+_|_abc_impl|_is_\w*protocol|_asdict|_make|_replace|model_\w+")
_WRAPPERS = (property, cached_property, staticmethod, classmethod, MethodType, partial)
_WRAPPED = ("fget", "func", "args", "keywords", "__func__", "__self__")
_MUTATORS = re.compile(r"add|append\w*|clear|discard|extend|fill|insert|pop\w*|put|remove|reverse|set\w*|sort|update")
_MEANINGLESS = {"annotation", "returns", "type_comment", "type_params", "type_ignores", "kind", "ctx", "simple"}
_ONE_AT_A_TIME = threading.RLock()  # parsing is not safe in two threads at once


class Code(NamedTuple):
    """A hash of all of a part's code, one of each package's share in it, and what it consists of and calls."""

    whole: str
    by_owner: dict[str, str]
    lines: set[tuple[str, int]]  # of its functions, each with its file
    modules: set[str]
    libraries: set[str]


def hash_code(roots: Sequence[object]) -> Code:
    """Of classes, functions and values as they are in this process. Moving them or editing comments changes nothing."""
    uses: set[str] = set()
    known = -1
    with _ONE_AT_A_TIME:
        while known != len(uses):  # which attributes and variables count depends on the code that is found
            known, walk = len(uses), _Walk(uses)
            for root in roots:
                told = walk.describe(root)
                if not callable(root):
                    walk.facts[LOCAL].add(told)
        files, libraries = files_behind(walk.imported)
        for module, file in files.items():  # one that is imported inside a function may not be loaded, and counts whole
            walk.facts[str(owner_of(module))].add(f"{module} {_hash_syntax(syntax_of(file))}")
    by_owner = {owner: digest(sorted(facts)) for owner, facts in sorted(walk.facts.items())}
    whole = digest(sorted(set().union(*walk.facts.values())))
    return Code(whole, by_owner, walk.lines, walk.modules | files.keys(), walk.libraries | libraries)


class _Walk:
    """Gathers facts by owner, and adds to `uses` how the code that it finds treats each name, as `_uses` gives it."""

    def __init__(self, uses: set[str]) -> None:
        self.uses = uses
        self.facts: dict[str, set[str]] = defaultdict(set)
        self.lines: set[tuple[str, int]] = set()
        self.modules: set[str] = set()
        self.libraries: set[str] = set()
        self.imported: list[str] = []
        self._told: dict[int, tuple[Any, str]] = {}
        self._bound: set[tuple[int, str]] = set()

    def describe(self, value: Any) -> str:
        """Text that is equal for equal values in any process, with a question mark for what cannot be told."""
        if id(value) not in self._told:
            if isinstance(value, FunctionType | type | ModuleType):
                self._told[id(value)] = value, value.__name__
                self._follow(value)
            else:
                self._told[id(value)] = value, "?"
                with suppress(Exception):  # a stranger's object may do anything when it is looked at
                    self._told[id(value)] = value, self._data(value)
        return self._told[id(value)][1]

    def _all(self, values: Iterable[Any], order: Any = list) -> str:
        told = order(map(self.describe, values))
        return digest(told) + "?" * any("?" in each for each in told)

    def _data(self, value: Any) -> str:
        if isinstance(value, Enum):
            return self._all([type(value), value.name, value.value])
        if isinstance(value, str | PurePath):  # an absolute path changes when the project moves
            return "?" if is_absolute(str(value)) else digest(str(value).replace("\\", "/"))
        if isinstance(value, float):
            return f"{value:.12e}"  # the last bits of a computed constant depend on the processor
        if isinstance(value, Number | bytes | range | slice | re.Pattern | np.dtype | None):
            return digest(str(value))
        if isinstance(value, dict | MappingProxyType):
            return self._all(value.items())
        if isinstance(value, list | tuple | set | frozenset):
            return self._all([type(value), *value], sorted if isinstance(value, set | frozenset) else list)
        if isinstance(value, _WRAPPERS):
            return self._all(getattr(value, name, None) for name in _WRAPPED)
        if callable(value) and (inner := getattr(value, "__wrapped__", None) or getattr(value, "pyfunc", None)):
            return self.describe(inner)
        if hasattr(type(value), "__array__"):
            array, labels = np.asarray(value), [list(axis) for axis in getattr(value, "axes", ())]
            rounded = array.astype(np.float32) if array.dtype == np.float64 else array
            return self._all(
                [array.shape, labels, array.tolist() if array.dtype.hasobject else digest(rounded.tobytes())]
            )
        if self._owner(type(value).__module__) is not None or isinstance(value, SimpleNamespace | Namespace):
            return self._instance(value)
        # By name alone, because an upgrade may turn a library's function into another kind of callable.
        return f"{getattr(value, '__name__', '') if callable(value) else ''}?"

    def _instance(self, value: Any) -> str:
        names = sorted({*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())})
        given = (name for name in names if not isinstance(getattr(type(value), name, None), cached_property))
        read = {name: getattr(value, name) for name in given if self._is_read(name)}
        constant = {name: each for name, each in read.items() if not self._is_state(f".{name}", each)}
        return self._all([type(value), constant]) + "?" * (len(constant) < len(read))

    def _owner(self, module: str, file: str | None = None) -> str | None:
        if (owner := owner_of(module, file)) is None:
            self.libraries.add(module.partition(".")[0])
        else:
            self.modules.add(module)
        return owner

    def _is_read(self, attribute: str) -> bool:
        return not attribute.startswith("__") and not self.uses.isdisjoint((f"read .{attribute}", "read getattr"))

    def _is_state(self, name: str, value: Any) -> bool:
        """Whether the code alters it. An object of its own classes is judged attribute by attribute."""
        is_container = isinstance(value, Iterable) and not isinstance(value, type)
        return f"set {name}" in self.uses or (f"change {name}" in self.uses and is_container)

    def _follow(self, code: Any) -> None:
        if isinstance(code, FunctionType):
            self._function(code)
        elif isinstance(code, ModuleType):
            for name in list(vars(code)) if self._owner(code.__name__) is not None else ():
                self.uses |= {f"{verb} {name}" for verb in ("set", "change") if f"{verb} .{name}" in self.uses}
                if self._is_read(name):
                    self._global(vars(code), name)
        elif (owner := self._owner(code.__module__)) is not None:
            self.facts[owner].add(f"{code.__qualname__}({self._all(code.__bases__)})")
            scope = getattr(sys.modules.get(code.__module__), "__dict__", {})
            for name, value in _members(code, self.uses):
                self._bind(owner, code.__qualname__, f".{name}", value, scope)

    def _function(self, function: FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        if decorated := vars(function).get("__wrapped__"):
            self.describe(decorated)
        if (owner := self._owner(str(scope.get("__name__")), scope.get("__file__"))) is None:
            return
        node = definition(function)
        self.lines |= {(code.co_filename, line) for each in _within(code) for *_, line in each.co_lines() if line}
        self.uses |= (uses := _uses(code, node))
        self.imported += imports_in(node, scope.get("__package__")) if node else []
        body = (
            _hash_syntax(node) if node else [(each.co_code, each.co_names, _literals(each)) for each in _within(code)]
        )
        self.facts[owner].add(
            f"{code.co_qualname} {body} {self._all([function.__defaults__, function.__kwdefaults__])}"
        )
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if cell != type(cell)():  # an empty one has no contents
                self._bind(owner, code.co_qualname, name, cell.cell_contents, {})
        for name in list(scope):
            if not name.startswith("__") and not uses.isdisjoint((f"read {name}", "read globals")):
                self._global(scope, name)

    def _global(self, scope: dict[str, Any], name: str) -> None:
        if name in scope and (id(scope), name) not in self._bound:
            self._bound.add((id(scope), name))
            self._bind(self._owner(scope["__name__"], scope.get("__file__")) or LOCAL, "", name, scope[name], scope)

    def _bind(self, owner: str, holder: str, name: str, value: Any, scope: dict[str, Any]) -> None:
        """What the code alters, such as a cache, or what cannot be told, counts by the statement that first sets it."""
        is_method = bool(holder) and isinstance(value, (FunctionType, *_WRAPPERS))
        told = "?" if not is_method and self._is_state(name, value) else self.describe(value)
        first = list(self._first_values(scope, name.lstrip("."))) if "?" in told else []
        self.facts[owner].add(f"{holder} {name} = {told} {first}")

    def _first_values(self, scope: dict[str, Any], name: str) -> Iterator[str]:
        top = syntax_of(scope.get("__file__")).body
        for node in (inner for each in top for inner in (each.body if isinstance(each, ast.ClassDef) else [each])):
            if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
                module = imports_in(node, scope.get("__package__"))[0]
                if module in sys.modules and self._owner(module) is not None:
                    self._global(vars(sys.modules[module]), name)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
                if any(each.id == name and isinstance(each.ctx, ast.Store) for each in names):
                    for each in (each for each in ast.walk(node.value) if isinstance(each, ast.Name)):
                        if not each.id.startswith("__"):
                            self._global(scope, each.id)
                    yield _hash_syntax(node.value)


def _members(kind: type, uses: set[str]) -> Iterator[tuple[str, Any]]:
    """What the body of a class says, without what Python and libraries add, or what only draws and assesses."""
    members = dict(vars(kind))
    idle = list(_NO_EFFECT) if issubclass(kind, Part) else []
    for name in idle:
        if isinstance(method := members.get(name), FunctionType):
            helpers = {each for code in _within(method.__code__) for each in code.co_names if each in members}
            idle += [each for each in helpers if each not in idle and not hasattr(kind.__base__, each)]
    for name, value in members.items():
        code = getattr(getattr(value, "__wrapped__", value), "__code__", None)
        is_written = isinstance(code, CodeType) and f".{kind.__name__}." in f".{code.co_qualname}"
        is_idle = name in idle and (name in _NO_EFFECT or f"read .{name}" not in uses)
        if (is_written or not _ADDED_BY_LIBRARIES.fullmatch(name)) and not is_idle:
            yield name, value
    # The defaults of a part's settings do not count, because the config holds the values in force.
    for table in ("__private_attributes__", "__dataclass_fields__", *["__pydantic_fields__"] * (not idle)):
        for name, field in members.get(table, {}).items():
            yield name, field.default_factory if callable(field.default_factory) else field.default


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _literals(code: CodeType) -> list[Any]:
    constants = (each for each in code.co_consts if not isinstance(each, CodeType))
    return [sorted(map(ascii, each)) if isinstance(each, frozenset) else each for each in constants]


@lru_cache(4096)
def _uses(code: CodeType, node: ast.AST | None) -> frozenset[str]:
    """What a function does with names: "read NAME", "set NAME" or "change NAME", with a dot before an attribute."""
    verbs = {"LOAD_GLOBAL": "read ", "STORE_GLOBAL": "set "}
    verbs |= dict.fromkeys(("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"), "read .")
    if is_later := code.co_name not in ("__init__", "__post_init__"):  # a constructor gives values, and alters none
        verbs["STORE_ATTR"] = "set ."
    steps = [step for inner in _within(code) for step in dis.get_instructions(inner)]
    uses = {verbs[step.opname] + step.argval for step in steps if step.opname in verbs}
    uses |= {f"set {step.argval}" for step in steps if step.opname == "STORE_DEREF" and step.argval in code.co_freevars}
    for inner in ast.walk(node) if node and is_later else ():
        stores = isinstance(inner, ast.Subscript) and not isinstance(inner.ctx, ast.Load)
        if stores or (isinstance(inner, ast.Attribute) and _MUTATORS.fullmatch(inner.attr)):
            target: Any = inner.value  # type: ignore[attr-defined]
            while isinstance(target, ast.Subscript):
                target = target.value
            uses.add(
                "change " + (f".{target.attr}" if isinstance(target, ast.Attribute) else getattr(target, "id", ""))
            )
    return frozenset(uses)


@lru_cache(4096)
def _hash_syntax(node: ast.AST) -> str:
    """Of the syntax tree, because bytecode differs from one version of Python to the next."""
    return digest(_plain(node))


def _plain(node: Any) -> Any:
    """Nested lists without docstrings, annotations or empty fields, which are all that later versions of Python add."""
    if isinstance(node, list):
        return [_plain(each) for each in node if not _says_nothing(each)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_plain(piece) for piece in node.values if getattr(piece, "value", None) != "")]
    if isinstance(node, ast.AnnAssign) and node.value:
        return _plain(ast.Assign([node.target], node.value))
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _plain(value)) for name, value in ast.iter_fields(node) if name not in _MEANINGLESS)
    return [type(node).__name__, *sorted((name, value) for name, value in fields if value not in (None, []))]


def _says_nothing(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
