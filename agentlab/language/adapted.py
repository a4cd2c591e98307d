"""Lets Python itself run a part: copies of its functions that use `operators` and draw from the keyed stream.

Whatever compiles must mean the same here. A copy keeps its file and line numbers, so tracebacks and debuggers show the
user's own code. What passes through this module can be any object, and is typed so.
"""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from types import CellType, FunctionType, MethodType
from typing import Any, ClassVar

import numpy as np

from agentlab.language import draws, operators
from agentlab.language.draws import GENERATORS, KEYED, REMEDY, cannot_be_keyed, running
from agentlab.language.rewriting import HELPER, Rewriter, rewritten
from agentlab.language.source import declared_in, is_users
from agentlab.model.parts import LoopPart
from agentlab.support.errors import UserError


class RightOperand:
    """Makes `x /= y` on a number reach our operator. The in-place operators of arrays and sets stay their own."""

    __array_priority__ = -1000.0

    def __init__(self, function: operators.Binary, value: Any) -> None:
        self.function, self.value = function, value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.value)

    def reflected(self, left: Any) -> Any:
        return self.function(left, self.value)

    __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __rand__ = __ror__ = __rxor__ = reflected


class _Index:
    def __getitem__(self, index: Any) -> Any:
        return operators.whole(index)


def _where(*arguments: Any) -> Any:
    """Of single numbers NumPy makes an array without axes, which cannot be rounded or be a key."""
    found = np.where(*arguments)
    return found[()] if isinstance(found, np.ndarray) and not found.ndim else found


def _argsort(a: Any, axis: int | None = -1, kind: Any = None, **options: Any) -> Any:
    """NumPy's default leaves ties in an order that depends on the CPU."""
    return np.argsort(a, axis, kind if "stable" in options else "stable", **options)


class Adapter:
    """Adapts the functions of some packages, and all that are not installed. Adapted code calls back into it."""

    rewriter: ClassVar[type[Rewriter]] = Rewriter
    plain, invert, index = staticmethod(operators.plain), staticmethod(operators.invert), _Index()

    def __init__(self, packages: frozenset[str]) -> None:
        self._packages, self._cell = packages, CellType(self)
        vars(self).update(operators.DIVIDING | operators.COMBINING)
        self._resolved, self._getter = lru_cache(4096)(self._resolve), lru_cache(4096)(self._find_getter)

    def resolve(self, function: Any) -> Any:
        """What to call in place of `function`."""
        if type(function) is MethodType and not isinstance(function.__self__, GENERATORS):
            if isinstance(function.__self__, LoopPart) and type(inner := function.__func__) is FunctionType:
                return MethodType(self._resolved(inner, inner.__code__, id(inner.__defaults__)), function.__self__)
            return MethodType(self.resolve(function.__func__), function.__self__)
        if type(function) is FunctionType:
            module = str(function.__module__)
            is_ours = module.startswith("agentlab.") and not module.startswith(draws.__name__)
            return function if is_ours else self._resolved(function, function.__code__, id(function.__defaults__))
        if function is range:
            return lambda *bounds: range(*operators.whole(bounds))
        if function is getattr:
            return lambda owner, name, *default: (
                getattr(owner, name, *default) if default else self.attribute(owner, name)
            )
        if type(function) is partial:
            return partial(self.resolve(function.func), *function.args, **function.keywords)
        with suppress(TypeError):  # it cannot be hashed
            return self._resolved(getattr(function, "py_func", function), None, 0)
        return function

    def attribute(self, owner: Any, name: str) -> Any:
        """A user's property is adapted like a method, and a number has the attributes of NumPy's numbers too."""
        if type(owner) is super:
            order = type(owner.__self__).__mro__  # type: ignore[attr-defined]
            getter = self._getter(order[order.index(owner.__thisclass__) + 1 :], name)  # type: ignore[attr-defined]
            return self.resolve(getter)(owner.__self__) if getter else getattr(owner, name)  # type: ignore[attr-defined]
        if getter := self._getter(type(owner).__mro__, name):
            return self.resolve(getter)(owner)
        if isinstance(owner, int | float) and not hasattr(owner, name):
            owner = np.asarray(owner)[()]
        return partial(_argsort, owner) if name == "argsort" and type(owner) is np.ndarray else getattr(owner, name)

    def _find_getter(self, classes: tuple[type, ...], name: str) -> Callable[..., Any] | None:
        declared = declared_in(classes, name)
        return declared.fget if type(declared) is property and is_users(declared.fget, self._packages) else None

    def operand(self, name: str, value: Any) -> Any:
        return RightOperand(operators.BINARY[name], value) if isinstance(value, int | float) else value

    @staticmethod
    def settle() -> None:
        running.tick._settle()

    def _resolve(self, function: Any, *version: Any) -> Any:
        if cannot_be_keyed(function, seeded=False):
            return partial(_if_seeded, function)
        if function is np.argsort or function is np.where:
            return _argsort if function is np.argsort else _where
        function = KEYED.get(function, function)
        if not is_users(function, self._packages) or HELPER in function.__code__.co_freevars:
            return function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name in function.__code__.co_names:
            if isinstance(function.__globals__.get(name), GENERATORS):
                raise UserError(shared_generator(f"{function.__qualname__} uses '{name}', which"))
        is_ours = str(function.__module__).startswith(draws.__name__)
        if (code := rewritten(function, Rewriter if is_ours else self.rewriter)) is None:
            return function
        closure = tuple(cells.get(name, self._cell) for name in code.co_freevars)
        adapted = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
        adapted.__kwdefaults__ = function.__kwdefaults__
        return adapted


# Makes the adapter for some packages. `agentlab check` puts one in its place that watches the arithmetic.
maker: ContextVar[Callable[[frozenset[str]], Adapter]] = ContextVar("maker", default=cache(Adapter))  # noqa: B039


def adapter(packages: frozenset[str]) -> Adapter:
    return maker.get()(packages)


def shared_generator(subject: str) -> str:
    return f"{subject} is a random generator that all trials would share, so results would not repeat. {REMEDY}."


def not_keyed(function: object) -> str:
    return f"{getattr(function, '__name__', function)}() gives numbers that the run's seed does not decide. {REMEDY}."


def _if_seeded(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if cannot_be_keyed(function, seeded=any(value is not None for value in (*arguments, *keywords.values()))):
        raise UserError(not_keyed(function))
    return function(*arguments, **keywords)
