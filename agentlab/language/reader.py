"""Reads a part's method, and all that it calls, into the statements of a program."""

import ast
import inspect
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from agentlab import ops
from agentlab.language import draws, library
from agentlab.language.adapted import not_keyed
from agentlab.language.facts import Facts, Parts
from agentlab.language.primitives import PRIMITIVES
from agentlab.language.program import Place, Register, Statement, Unsupported
from agentlab.language.source import Definition, definition, is_users, packages_of
from agentlab.language.statements import Statements
from agentlab.language.values import Bound, Closure, PartValue, Scope, TickValue, is_known
from agentlab.support.errors import UserError

_DEEPEST_CALL = 24
# These make a new array each time, so they are not worked out in advance.
_NEVER_FOLDED = (np.zeros, np.empty)
_OURS = (ops.__name__, draws.__name__, library.__name__, "agentlab.engine.")
_PURE_BUILTINS = (abs, all, any, bool, dict, divmod, enumerate, float, frozenset, getattr, hasattr, int, isinstance)
_PURE_BUILTINS += (len, list, max, min, ord, pow, reversed, round, set, sorted, str, sum, tuple, zip)  # type: ignore[assignment]
_PURE_METHODS = ("count", "endswith", "find", "get", "index", "items", "keys", "lower", "split", "startswith", "values")
_Parameter = inspect.Parameter


class Reader(Statements):
    def __init__(self, parts: Parts, facts: Facts) -> None:
        super().__init__(parts, facts)
        self.primitives = dict(PRIMITIVES)
        self._packages: frozenset[str] = frozenset()
        self._depth = 0

    def read(self, index: int, method: str, tick: TickValue) -> list[Statement]:
        """One method of `parts[index]`. Raises `Unsupported`, with its place, if only Python can run it."""
        self._packages, self.facts.reading = packages_of(type(self.parts[index])), index
        self.floats_are_fixed = False
        while True:
            body: list[Statement] = []
            self.open_joins, self.has_stand_ins, self._depth, growing = [], False, 0, len(self.growing)
            try:
                with self.path(body, {}):
                    self.call(self.attribute(PartValue(index), method), tick)
                return body
            except Unsupported as error:
                # A list may have to move to a buffer, or a float setting may fix a size, and so cannot be data.
                if len(self.growing) == growing:
                    if self.floats_are_fixed:
                        raise Unsupported(error.reason, error.place or self.place) from None
                    self.floats_are_fixed = True

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, Bound):
            return self.call(function.function, function.owner, *arguments, **keywords)
        if isinstance(function, Closure):
            outer = function.scope
            scope = Scope(function.node, outer.file, outer.outside, outer.cells, _assigned(function.node), outer)
            return self._inline(function.node, scope, function.defaults, arguments, keywords)
        if isinstance(function, partial):
            return self.call(function.func, *function.args, *arguments, **function.keywords | keywords)
        if isinstance(function, type) and issubclass(function, IntEnum) and len(arguments) == 1:
            number = self.whole(arguments[0])
            self.check(
                self.contains(number, [member.value for member in function]), f"{{}} is no {function.__name__}", number
            )
            return number if isinstance(number, Register) else self.fold(function, number)
        if not callable(function) or type(function).__hash__ is None:
            raise Unsupported("it calls something that is not a function")
        if draws.cannot_be_keyed(function, seeded=any(each is not None for each in (*arguments, *keywords.values()))):
            raise UserError(f"{self.place}: {not_keyed(function)}")
        function = draws.KEYED.get(function, getattr(function, "py_func", function))
        if (
            function not in _NEVER_FOLDED
            and _is_pure(function)
            and "out" not in keywords
            and is_known((arguments, keywords))
        ):
            value = self.fold(function, *arguments, **keywords)
            return tuple(value) if isinstance(value, zip | enumerate | reversed) else value
        if "out" in keywords and function is not np.clip and _is_pure(function):
            out = keywords.pop("out")
            self.set_item(out, ..., self.call(function, *arguments, **keywords))
            return out
        if _is_pure(function) and keywords.pop("keepdims", False):
            reduced = self.call(function, *arguments, **keywords)
            return self.call(library.with_its_axis, reduced, arguments[0], [*arguments, keywords.get("axis")][1])
        if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
            return self.fold(function, *arguments, **keywords)
        if primitive := self.primitives.get(function):
            try:
                _signature_of(primitive).bind(self, *arguments, **keywords)
            except TypeError:
                raise Unsupported(f"it gives {_name(function)} arguments that only Python takes") from None
            return primitive(self, *arguments, **keywords)
        if isinstance(function, MethodType) and is_users(function.__func__, self._packages):
            function, arguments = function.__func__, (function.__self__, *arguments)
        return self._call_source(library.STAND_INS.get(function, function), function, arguments, keywords)

    def _call_source(self, function: Any, asked: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not is_users(function, self._packages) or function.__module__ == "numpy":
            raise Unsupported(f"it calls {_name(asked)}")
        assert isinstance(function, FunctionType)
        code, ours = function.__code__, str(function.__module__).startswith(_OURS)
        if (node := definition(function)) is None:
            place = Place(code.co_filename, code.co_firstlineno)
            raise Unsupported(
                f"the source of {function.__name__} is not in a file or a notebook, or has changed", place
            )
        self.facts.note(id(function), lambda parts: function, self.parts)
        names = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        scope = Scope(node, "" if ours else code.co_filename, function.__globals__, cells, _assigned(node))
        return self._inline(node, scope, defaults | (function.__kwdefaults__ or {}), arguments, keywords, _name(asked))

    def _inline(
        self,
        node: Definition,
        scope: Scope,
        defaults: dict[str, Any],
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        name: str = "a function",
    ) -> Any:
        try:
            bound = _signature(node, frozenset(defaults)).bind(*arguments, **keywords)
        except TypeError as error:
            raise Unsupported(f"its arguments to {name} do not fit ({error})") from None
        if self._depth > _DEEPEST_CALL:
            raise Unsupported("a function calls itself")
        spare: dict[str, Any] = {
            each.arg: empty for each, empty in ((node.args.vararg, ()), (node.args.kwarg, {})) if each
        }
        scope.first_argument = arguments[0] if arguments else None
        self.variables |= {(scope, key): value for key, value in (defaults | spare | bound.arguments).items()}
        caller, place, self.scope = getattr(self, "scope", scope), self.place, scope
        self._depth += 1

        def inside(returns: Any) -> None:
            scope.returns = returns
            if isinstance(node, ast.Lambda):
                self.leave_function(self.evaluate(node.body))
            else:
                self.run(node.body)
                self.leave_function(None)

        try:
            result = self.block(inside)
        finally:
            self.scope, self._depth = caller, self._depth - 1
        self.place = place
        if self.ended and self._depth:
            raise Unsupported(f"{name} never returns")
        return result


def _name(function: Any) -> str:
    module = str(getattr(function, "__module__", "") or "").partition("._")[0]
    name = getattr(function, "__name__", type(function).__name__)
    return name if module in ("", "builtins") or module.startswith("agentlab") else f"{module}.{name}"


def _is_pure(function: Callable[..., Any]) -> bool:
    """Whether it can be called once, in advance, instead of in every step."""
    owner, module = getattr(function, "__self__", None), str(getattr(function, "__module__", None))
    if isinstance(function, BuiltinFunctionType) and not isinstance(owner, ModuleType | None):
        return isinstance(owner, str | tuple | list | dict) and function.__name__ in _PURE_METHODS
    if module.partition(".")[0] == "numpy":
        changes_its_argument = function.__name__ in ("copyto", "put", "putmask", "place", "fill_diagonal")
        return "random" not in module and not changes_its_argument and "load" not in function.__name__
    return module == "math" or hasattr(function, "cache_info") or function in _PURE_BUILTINS


@lru_cache(1024)
def _signature_of(primitive: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(primitive)


@lru_cache(4096)
def _signature(node: Definition, optional: frozenset[str]) -> inspect.Signature:
    arguments = node.args
    groups = (
        (arguments.posonlyargs, _Parameter.POSITIONAL_ONLY),
        (arguments.args, _Parameter.POSITIONAL_OR_KEYWORD),
        ([arguments.vararg], _Parameter.VAR_POSITIONAL),
        (arguments.kwonlyargs, _Parameter.KEYWORD_ONLY),
        ([arguments.kwarg], _Parameter.VAR_KEYWORD),
    )
    return inspect.Signature(
        [
            _Parameter(each.arg, kind, default=None if each.arg in optional else _Parameter.empty)
            for names, kind in groups
            for each in names
            if each
        ]
    )


@lru_cache(4096)
def _assigned(node: Definition) -> frozenset[str]:
    """The function's own variables."""
    comprehended = {
        name for each in ast.walk(node) if isinstance(each, ast.comprehension) for name in ast.walk(each.target)
    }
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name) and name not in comprehended)
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))
