"""Runs parts in Python and watches their arithmetic, for a NaN or an overflow that goes on to decide something.

A comparison swallows either, so the run ends well and is wrong. An infinity or a NaN that the code names itself, as in
`best = -math.inf`, is meant, and is let be.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from agentlab.language import operators
from agentlab.language.adapted import Adapter, RightOperand, maker
from agentlab.language.intrinsics import users_line
from agentlab.language.program import Place
from agentlab.language.rewriting import Rewriter, helped

_ARITHMETIC = ("Add", "Sub", "Mult", "Div", "Pow", "MatMult", "FloorDiv", "Mod")
_CHOOSING = ("min", "max", "sorted", "argmin", "argmax", "argsort")
# At a pole, as in 1 / 0 or log(0), an infinity is the right answer.
_WITH_POLES = ("Div", "FloorDiv", "divide", "log", "log2", "log10", "log1p", "logit", "arctanh", "xlogy")
_REMEDIES = {
    "a NaN": "Guard what is undefined there, such as 0 / 0 or the ratio of two exps that have overflowed",
    "an overflow": "Keep the value in range there, as by taking the largest value off before a softmax",
}


def _faults(*values: object) -> set[str]:
    """The sorts of number that are not finite among some values."""
    found: set[str] = set()
    for value in values:
        if isinstance(value, tuple | list):
            found |= _faults(*value)
        elif isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
            found |= {name for name, test in zip(_REMEDIES, (np.isnan, np.isinf), strict=True) if test(value).any()}
    return found


class Watch:
    """`complaint` is about the first such decision, or None."""

    def __init__(self) -> None:
        self.complaint: str | None = None
        self._origins: dict[str, Place] = {}  # where each sort of fault last arose

    def calculate(self, name: str, function: Callable[..., Any], /, *operands: Any, **options: Any) -> Any:
        given = _faults(*operands, *options.values(), getattr(function, "__self__", None))
        if name in _CHOOSING:
            self._decide(given)
        result = function(*operands, **options)
        is_pole = name in _WITH_POLES and (name.startswith(("log", "arc")) or not np.all(operands[1]))
        for fault in _faults(result) - given - ({"an overflow"} if is_pole else set()):
            self._origins[fault] = users_line()
        return result

    def decides(self, value: Any) -> Any:
        self._decide(_faults(value))
        return value

    def _decide(self, faults: set[str]) -> None:
        for fault in sorted(faults & self._origins.keys())[:1]:
            origin = f"It arose at {self._origins[fault]}. {_REMEDIES[fault]}"
            self.complaint = self.complaint or f"{users_line()}: {fault} decides a branch or a choice. {origin}"


class _Rewriter(Rewriter):
    def __init__(self, catches_errors: bool) -> None:
        super().__init__(catches_errors)
        self.changed |= {name for name in _ARITHMETIC if name not in operators.DIVIDING}

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        changed = super().visit_Compare(node)
        if any(isinstance(each, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for each in node.ops):
            node.left = helped("decides", node.left)
            node.comparators = [helped("decides", each) for each in node.comparators]
        return changed

    def visit_If(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        self.generic_visit(node)
        node.test = ast.copy_location(helped("decides", node.test), node.test)
        return node

    visit_IfExp = visit_While = visit_If


class _Operand(RightOperand):
    """Sees `x += y` too, and the in-place operators of arrays."""

    __radd__ = __rsub__ = __rmul__ = __rmatmul__ = RightOperand.reflected

    def __init__(self, watch: Watch, name: str, value: Any) -> None:
        super().__init__(partial(watch.calculate, name, operators.BINARY[name]), value)
        self._calculate = partial(watch.calculate, name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, left: Any, right: Any, **options: Any) -> Any:
        return self._calculate(ufunc, left, self.value, **options)


class _Adapter(Adapter):
    rewriter = _Rewriter

    def __init__(self, watch: Watch, packages: frozenset[str]) -> None:
        super().__init__(packages)
        self._watch, self.decides = watch, watch.decides
        vars(self).update({name: partial(watch.calculate, name, operators.BINARY[name]) for name in _ARITHMETIC})

    def resolve(self, function: Any) -> Any:
        name, resolved = getattr(function, "__name__", ""), super().resolve(function)
        package = str(getattr(function, "__module__", None)).partition(".")[0]
        is_method = isinstance(getattr(function, "__self__", None), np.ndarray)
        is_numeric = is_method or isinstance(function, np.ufunc) or package in ("numpy", "scipy", "math")
        is_numeric &= not name.startswith("empty")  # which gives whatever was in memory
        return (
            partial(self._watch.calculate, name, resolved) if is_numeric or function in (min, max, sorted) else resolved
        )

    def operand(self, name: str, value: Any) -> Any:
        if name not in _ARITHMETIC:
            return super().operand(name, value)
        return _Operand(self._watch, name, value) if isinstance(value, int | float | np.ndarray) else value


@contextmanager
def watching() -> Iterator[Watch]:
    """Watches the Python engines that are made within it."""
    token = maker.set(cache(partial(_Adapter, watch := Watch())))
    try:
        yield watch
    finally:
        maker.reset(token)
