"""Decides what a call becomes: a constant, a primitive's statements, or the inlined body of a function."""

import ast
import inspect
import itertools
import re
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np

from agentlab.language import draws, library, operations
from agentlab.language.adapted import not_keyed
from agentlab.language.attributes import Property
from agentlab.language.context import Context
from agentlab.language.outside import attempt
from agentlab.language.primitives import PRIMITIVES, Instead
from agentlab.language.program import Place, Register, Unsupported
from agentlab.language.scope import Scope
from agentlab.language.source import Definition, definition, is_users
from agentlab.language.values import Bound, Closure, Value, describe, is_known, known
from agentlab.support.errors import UserError

Arguments = tuple[Value, ...]
Keywords = dict[str, Value]

_OURS = ("agentlab.ops", "agentlab.language.", "agentlab.engine.")
_PURE: set[object] = {abs, all, any, bool, dict, divmod, enumerate, float, frozenset, hasattr, int, isinstance, len}
_PURE |= {list, max, min, ord, pow, reversed, round, set, slice, sorted, str, sum, tuple, zip}
_PURE |= {itertools.product, itertools.combinations, itertools.permutations}
_PURE |= {dict.get, tuple.count, tuple.index, list.count, list.index}
# How the name of a function of NumPy's begins if it reads or changes more than its result. The makers of uniform arrays
# are among them, since their results are made to be written.
_IMPURE = re.compile("copyto|put|place|fill_diagonal|load|save|fromfile|genfromtxt|set|zeros|empty|ones|full")
_OF_DISTRIBUTIONS = ("cdf", "isf", "logpdf", "logpmf", "pdf", "pmf", "ppf", "sf")
_Parameter = inspect.Parameter


class Inline(NamedTuple):
    """A request to the visitor: read this function's body in a new scope, with these variables."""

    node: Definition
    scope: Scope
    variables: Keywords
    name: str


def resolve(context: Context, function: Value, arguments: Arguments, keywords: Keywords) -> Value | Inline | Property:
    if isinstance(function, Bound):
        return resolve(context, function.function, (function.owner, *arguments), keywords)
    if isinstance(function, Closure):
        scope = function.scope.nested(function.node)
        return _bound(function.node, scope, function.defaults, arguments, keywords, "a function")
    if isinstance(function, partial):
        return resolve(context, function.func, (*function.args, *arguments), function.keywords | keywords)
    if not callable(function) or type(function).__hash__ is None:
        raise Unsupported(f"it calls {describe(function)}")
    if hook := context.hooks.get(function):
        return known(hook(*arguments, **keywords))
    if isinstance(function, type) and issubclass(function, IntEnum) and len(arguments) == 1:
        return _member(context, function, arguments[0])
    if _makes_a_record(function):
        return known(attempt(partial(function, *arguments, **keywords)))
    if draws.cannot_be_keyed(function, seeded=any(each is not None for each in (*arguments, *keywords.values()))):
        raise UserError(f"{context.builder.place}: {not_keyed(function)}")
    return _of_function(context, getattr(function, "py_func", function), arguments, keywords)


def _of_function(
    context: Context, function: Callable[..., object], arguments: Arguments, keywords: Keywords
) -> Value | Inline | Property:
    if _is_pure(function):
        if isinstance(function, np.ufunc) and len(arguments) == function.nin + 1:
            arguments, keywords = arguments[:-1], keywords | {"out": arguments[-1]}
        if (isinstance(function, np.ufunc) or function is np.clip) and keywords.get("out") is not None:
            others = {name: value for name, value in keywords.items() if name != "out"}
            return resolve(context, library.with_out, (keywords["out"], function, *arguments), others)
        given = (*arguments, *keywords.values())
        calls_back = any(callable(each) and not isinstance(each, type) and not _is_pure(each) for each in given)
        if is_known(given) and not calls_back and "out" not in keywords:
            if hasattr(function, "cache_info"):  # its cache holds the result, which others can change
                getter = partial(attempt, partial(function, *arguments, **keywords))
                return context.outside.value((function, id(getter())), lambda parts: getter(), _name(function))
            return context.outside.fold(function, *arguments, **keywords)
    if primitive := PRIMITIVES.get(function):
        if not _takes(primitive, len(arguments), tuple(keywords)):
            raise Unsupported(f"it gives {_name(function)} arguments that only Python takes")
        found = primitive(context, *arguments, **keywords)
        return (
            resolve(context, found.function, found.arguments, dict(found.keywords))
            if isinstance(found, Instead)
            else found
        )
    if isinstance(function, MethodType) and is_users(function.__func__, context.outside.packages):
        return resolve(context, function.__func__, (known(function.__self__), *arguments), keywords)
    source = draws.KEYED.get(function) or library.stand_in(function) or function
    if isinstance(source, partial):
        return resolve(context, source, arguments, keywords)
    return _from_source(context, source, arguments, keywords, _name(function))


def _from_source(context: Context, function: object, arguments: Arguments, keywords: Keywords, name: str) -> Inline:
    if not isinstance(function, FunctionType) or not is_users(function, context.outside.packages):
        raise Unsupported(f"it calls {name}")
    code, is_ours = function.__code__, str(function.__module__).startswith(_OURS)
    if (node := definition(function)) is None:
        place = Place(code.co_filename, code.co_firstlineno)
        raise Unsupported(f"the source of {function.__name__} is not in a file or a notebook, or has changed", place)
    if not is_ours:
        context.outside.value(id(function), lambda parts: function, name)
    defaults = dict(zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False))
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    scope = Scope(
        node,
        frozenset(code.co_varnames + code.co_cellvars),
        "" if is_ours else code.co_filename,
        function.__globals__,
        cells,
    )
    return _bound(node, scope, defaults | (function.__kwdefaults__ or {}), arguments, keywords, name)


def _bound(
    node: Definition, scope: Scope, defaults: Keywords, arguments: Arguments, keywords: Keywords, name: str
) -> Inline:
    try:
        given = _signature(node, frozenset(defaults)).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Unsupported(f"it gives {name} arguments that do not compile ({error})") from None
    spare: Keywords = {each.arg: none for each, none in ((node.args.vararg, ()), (node.args.kwarg, {})) if each}
    return Inline(node, scope, defaults | spare | given, name)


def _member(context: Context, enum: type[IntEnum], value: Value) -> Value:
    """A member that is not known in advance is just its number."""
    if not isinstance(number := context.builder.whole(value), Register):
        return context.outside.fold(enum, number)
    is_member = operations.contains(context, tuple(member.value for member in enum), number)
    context.builder.check(is_member, f"{{}} is no {enum.__name__}", number)
    return number


def _makes_a_record(function: object) -> bool:
    """Whether it is a named tuple or its `_replace`, which only move values about, and so can be given ours."""
    if isinstance(function, type):
        return issubclass(function, tuple) and hasattr(function, "_fields")
    return isinstance(function, FunctionType) and (function.__module__, function.__name__) == (
        "collections",
        "_replace",
    )


def _name(function: object) -> str:
    module = str(getattr(function, "__module__", "") or "").partition("._")[0]
    name = getattr(function, "__name__", type(function).__name__)
    return name if module in ("", "builtins") or module.startswith("agentlab") else f"{module}.{name}"


def _is_pure(function: Callable[..., object]) -> bool:
    """Whether it can be called once, in advance, instead of in every step."""
    owner, module = getattr(function, "__self__", None), str(getattr(function, "__module__", None))
    if isinstance(function, BuiltinFunctionType) and not isinstance(owner, ModuleType | None):
        return isinstance(owner, str)
    if module.startswith(("scipy.special", "scipy.stats._distn_infrastructure")):
        return module.startswith("scipy.special") or function.__name__ in _OF_DISTRIBUTIONS
    if module.partition(".")[0] == "numpy":
        name = getattr(function, "__name__", "")
        return "random" not in module and not _IMPURE.match(name) and not isinstance(function, MethodType)
    return module == "math" or isinstance(function, np.ufunc) or hasattr(function, "cache_info") or function in _PURE


@lru_cache(4096)
def _takes(primitive: Callable[..., object], count: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(primitive).bind(*range(count + 1), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@lru_cache(4096)
def _signature(node: Definition, optional: frozenset[str]) -> inspect.Signature:
    arguments: ast.arguments = node.args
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
