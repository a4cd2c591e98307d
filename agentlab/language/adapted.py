"""Lets Python itself run a part: copies of its functions that use `operators` and draw from the keyed stream.

A copy keeps its file and line numbers, so tracebacks and debuggers show the user's own code.
"""

import ast
import copy
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from agentlab.language import draws, operators
from agentlab.language.draws import GENERATORS, KEYED, REMEDY, cannot_be_keyed, running
from agentlab.language.source import definition, is_users
from agentlab.model.parts import LoopPart
from agentlab.support.errors import UserError

_HELPER = "_agentlab"
_READS_ITS_CALLER = ("super", "locals", "globals", "vars", "breakpoint", "eval", "exec")


def _helped(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(_HELPER, ast.Load()), name, ast.Load()), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, catches_errors: bool) -> None:
        self.changed = operators.COMBINING | ({} if catches_errors else operators.DIVIDING)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in _READS_ITS_CALLER:
            return node
        node.func = ast.copy_location(_helped("resolve", node.func), node.func)
        return ast.copy_location(_helped("plain", node), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = type(node.op).__name__
        return ast.copy_location(_helped(name, node.left, node.right), node) if name in self.changed else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(_helped("invert", node.operand), node) if isinstance(node.op, ast.Invert) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return ast.copy_location(_helped("plain", self.generic_visit(node)), node)  # type: ignore[arg-type]

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        index = ast.Subscript(ast.Attribute(ast.Name(_HELPER, ast.Load()), "index", ast.Load()), node.slice, ast.Load())
        node.slice = index
        return ast.copy_location(_helped("plain", node), node) if isinstance(node.ctx, ast.Load) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.AST]:
        self.generic_visit(node)
        if (name := type(node.op).__name__) in self.changed:
            node.value = _helped("operand", ast.Constant(name), node.value)
        return self._settled(node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        names_only = all(isinstance(target, ast.Name) for target in node.targets)
        return self.generic_visit(node) if names_only else self._settled(self.generic_visit(node))

    def visit_Expr(self, node: ast.Expr) -> Any:
        return node if isinstance(node.value, ast.Constant) else self._settled(self.generic_visit(node))

    def _settled(self, node: ast.AST) -> list[ast.AST]:
        """A lesion must hold as soon as an array has been written, under whatever name."""
        return [node, ast.copy_location(ast.Expr(_helped("settle")), node)]


class _RightOperand:
    """Makes `x /= y` on a number reach our operator. The in-place operators of arrays and sets stay their own."""

    __array_priority__ = -1000.0

    def __init__(self, function: operators.Binary, value: Any) -> None:
        self.function, self.value = function, value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.value)

    def _reflected(self, left: Any) -> Any:
        return self.function(left, self.value)

    __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __rand__ = __ror__ = __rxor__ = _reflected


class _Index:
    def __getitem__(self, index: Any) -> Any:
        return operators.whole(index)


class Adapter:
    """Adapts the functions of some packages, and all that are not installed. Adapted code calls back into it."""

    plain, invert, index = staticmethod(operators.plain), staticmethod(operators.invert), _Index()

    def __init__(self, packages: frozenset[str]) -> None:
        self._packages, self._cell = packages, CellType(self)
        vars(self).update(operators.DIVIDING | operators.COMBINING)
        self._resolved = lru_cache(4096)(self._resolve)

    def resolve(self, function: Any) -> Any:
        """What to call in place of `function`."""
        if type(function) is MethodType and not isinstance(function.__self__, GENERATORS):
            if isinstance(function.__self__, LoopPart) and type(inner := function.__func__) is FunctionType:
                return MethodType(self._resolved(inner, inner.__code__, id(inner.__defaults__)), function.__self__)
            return MethodType(self.resolve(function.__func__), function.__self__)
        if type(function) is FunctionType:
            is_ours = str(function.__module__).startswith("agentlab.") and function.__module__ != draws.__name__
            return function if is_ours else self._resolved(function, function.__code__, id(function.__defaults__))
        if function is range:
            return lambda *bounds: range(*operators.whole(bounds))
        with suppress(TypeError):  # it cannot be hashed
            return self._resolved(getattr(function, "py_func", function), None, 0)
        return function

    @staticmethod
    def operand(name: str, value: Any) -> Any:
        return _RightOperand(operators.BINARY[name], value) if isinstance(value, int | float) else value

    @staticmethod
    def settle() -> None:
        running.tick._settle()

    def _resolve(self, function: Any, *version: Any) -> Any:
        if cannot_be_keyed(function, seeded=False):
            return partial(_if_seeded, function)
        function = KEYED.get(function, function)
        if not is_users(function, self._packages) or _HELPER in function.__code__.co_freevars:
            return function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name in function.__code__.co_names:
            if isinstance(function.__globals__.get(name), GENERATORS):
                raise UserError(shared_generator(f"{function.__qualname__} uses '{name}', which"))
        if (code := _rewritten(function)) is None:
            return function
        closure = tuple(cells.get(name, self._cell) for name in code.co_freevars)
        adapted = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
        adapted.__kwdefaults__ = function.__kwdefaults__
        return adapted


@cache
def adapter(packages: frozenset[str]) -> Adapter:
    return Adapter(packages)


def shared_generator(subject: str) -> str:
    return f"{subject} is a random generator that all trials would share, so results would not repeat. {REMEDY}."


def not_keyed(function: Any) -> str:
    return f"{getattr(function, '__name__', function)}() gives numbers that the run's seed does not decide. {REMEDY}."


def _if_seeded(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if cannot_be_keyed(function, seeded=any(value is not None for value in (*arguments, *keywords.values()))):
        raise UserError(not_keyed(function))
    return function(*arguments, **keywords)


def _rewritten(function: FunctionType) -> CodeType | None:
    if (node := copy.deepcopy(definition(function))) is None:
        return None
    rewriter = _Rewriter(any(isinstance(each, ast.Try) for each in ast.walk(node)))
    inner: ast.stmt
    if isinstance(node, ast.Lambda):
        node.body, inner = rewriter.visit(node.body), ast.Expr(node)
    else:
        node.body = rewriter.generic_visit(ast.Module(node.body, [])).body  # type: ignore[attr-defined]
        node.name, node.decorator_list, inner = "<adapted>", [], node
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)

    # The function around it supplies the free variables, and the class the spelling of private names.
    owner = [name for name in function.__qualname__.split(".")[:-1] if name.isidentifier()][-1:] or ["Owner"]
    free = ", ".join((_HELPER, *function.__code__.co_freevars))
    module: Any = ast.parse(f"class {owner[0]}:\n def around({free}): pass")
    module.body[0].body[0].body = [inner]
    code = compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec", dont_inherit=True)
    for _ in range(3):
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code.replace(co_name=function.__code__.co_name, co_qualname=function.__code__.co_qualname)
