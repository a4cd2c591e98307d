"""Arithmetic, on numbers or element by element."""

import math
import operator
import sys
from functools import partial, reduce

import numpy as np

from agentlab import ops
from agentlab.language import intrinsics, library, operations
from agentlab.language.context import Context
from agentlab.language.primitives.registry import PRIMITIVES, Instead, primitive
from agentlab.language.program import Kind, Operand, Register, Unsupported, kind_of
from agentlab.language.ssa import arithmetic
from agentlab.language.ssa.intervals import Interval
from agentlab.language.values import Value, as_operand, is_number, is_sequence

_OF_ONE = "acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"
_OF_TWO = ("atan2", "copysign", "fmod")
# What the functions of `math` raise an error for: a comparison of the argument, or of its size, with a bound.
_REFUSED = {"sqrt": ("Lt", 0.0), "log1p": ("LtE", -1.0), "acosh": ("Lt", 1.0)}
_REFUSED |= dict.fromkeys(("log", "log2", "log10"), ("LtE", 0.0))
_REFUSED_SIZES = {"asin": ("Gt", 1.0), "acos": ("Gt", 1.0), "atanh": ("GtE", 1.0)}
_REFUSED_SIZES |= dict.fromkeys(("sin", "cos", "tan"), ("Gt", sys.float_info.max))
# These raise an error if they make a NaN out of numbers, or an infinity out of finite ones.
_MAY_OVERFLOW = ("cosh", "exp", "exp2", "expm1", "fmod", "gamma", "lgamma", "pow", "sinh")


def _function(name: str, context: Context, /, *values: Value) -> Value:
    builder = context.builder

    def apply(*operands: Operand) -> Operand:
        return builder.compute(name, Kind.FLOAT, *(builder.cast(each, Kind.FLOAT) for each in operands))

    if len(values) != 1 + (name in (*_OF_TWO, "pow")):
        raise Unsupported(f"it gives {name} an argument that only Python takes")
    return context.arrays.map(apply, *map(context.present, values))


def _math(name: str, context: Context, /, *values: Value) -> Value:
    """Unlike NumPy's, these take single numbers, and raise an error outside their domain."""
    builder, numbers = context.builder, [as_operand(context.present(each)) for each in values]

    def size(value: Value) -> Operand:
        return as_operand(_function("abs", context, value))

    if name == "log" and len(numbers) == 2:
        top, bottom = (as_operand(_math(name, context, each)) for each in numbers)
        return arithmetic.binary(builder, "Div", top, bottom)
    out = as_operand(_function("abs" if name == "fabs" else name, context, *numbers))
    if name in _REFUSED or name in _REFUSED_SIZES:
        comparison, bound = _REFUSED.get(name) or _REFUSED_SIZES[name]
        refused = builder.compare(comparison, numbers[0] if name in _REFUSED else size(numbers[0]), bound)
        builder.check(builder.negation(refused), f"math.{name} is not defined for {{}}", numbers[0])
    elif name in _MAY_OVERFLOW:

        def blame_the_function() -> None:
            were_numbers = reduce(builder.both, (builder.compare("Eq", each, each) for each in numbers))
            were_finite = reduce(builder.both, (builder.compare("Lt", size(each), math.inf) for each in numbers))
            refused = builder.select(builder.compare("Eq", out, out), were_finite, were_numbers)
            builder.check(builder.negation(refused), f"math.{name} overflows, or is not defined, for {{}}", numbers[0])

        context.flow.branch(builder.compare("Lt", size(out), math.inf), lambda: None, blame_the_function)
    return out


for _name in (*_OF_ONE.split(), *_OF_TWO):
    PRIMITIVES[getattr(np, _name)] = partial(_function, _name)
    PRIMITIVES[getattr(math, _name)] = partial(_math, _name)
for _name in ("erf", "erfc", "fabs", "gamma", "lgamma", "pow"):
    PRIMITIVES[getattr(math, _name)] = partial(_math, _name)
for _original, _name in {np.fabs: "abs", np.rint: "rint", ops.logistic: "logistic"}.items():
    PRIMITIVES[_original] = partial(_function, _name)


@primitive(intrinsics.special)
def _special(context: Context, name: str, values: Value) -> Value:
    return _function(name, context, values)


def _rounded(name: str, context: Context, value: Value, /) -> Value:
    if context.arrays.kind(value) == Kind.FLOAT:
        return _function(name, context, value)
    return context.arrays.map(lambda each: each, value)


def _to_integer(name: str, context: Context, value: Value, /) -> Operand:
    return context.builder.integer(_rounded(name, context, as_operand(context.present(value))))


for _name in ("floor", "ceil", "trunc"):
    PRIMITIVES[getattr(np, _name)] = partial(_rounded, _name)
    PRIMITIVES[getattr(math, _name)] = partial(_to_integer, _name)


def _ufunc(name: str, context: Context, a: Value, b: Value, /) -> Value:
    return operations.elementwise(context, name, context.present(a), context.present(b))


def _logical(name: str, context: Context, a: Value, b: Value, /) -> Value:
    builder = context.builder
    return context.arrays.map(
        lambda *pair: arithmetic.binary(builder, name, *(builder.cast(each, Kind.BOOL) for each in pair)), a, b
    )


def _extreme(name: str, context: Context, a: Value, b: Value, /) -> Value:
    return context.arrays.map(partial(arithmetic.extreme, context.builder, name), a, b)


_UFUNCS = {"add": "Add", "subtract": "Sub", "multiply": "Mult", "divide": "Div", "floor_divide": "FloorDiv"}
_UFUNCS |= {"mod": "Mod", "power": "Pow", "less": "Lt", "less_equal": "LtE", "greater": "Gt", "greater_equal": "GtE"}
for _name, _operator in (_UFUNCS | {"equal": "Eq", "not_equal": "NotEq"}).items():
    PRIMITIVES[getattr(np, _name)] = partial(_ufunc, _operator)
for _name, _operator in {"and": "BitAnd", "or": "BitOr", "xor": "BitXor"}.items():
    PRIMITIVES[getattr(np, f"logical_{_name}")] = partial(_logical, _operator)
for _name in ("minimum", "maximum"):
    PRIMITIVES[getattr(np, _name)] = partial(_extreme, _name)
PRIMITIVES[np.logical_not] = lambda context, x, /: context.arrays.map(context.builder.negation, x)


@primitive(np.negative)
def _negative(context: Context, x: Value, /) -> Value:
    if context.arrays.kind(x) == Kind.BOOL:
        raise Unsupported("it negates truth values")
    return context.arrays.map(partial(arithmetic.unary, context.builder, "USub"), x)


@primitive(np.abs)
def _absolute(context: Context, x: Value, /) -> Value:
    builder, kind = context.builder, context.arrays.kind(x)
    return context.arrays.map(lambda each: each if kind == Kind.BOOL else builder.compute("abs", kind, each), x)


@primitive(abs)
def _abs(context: Context, x: Value, /) -> Value:
    if is_sequence(x := context.present(x)):
        raise Unsupported("it gives abs a tuple or a list")
    return _absolute(context, arithmetic.unary(context.builder, "UAdd", x) if isinstance(x, Register) else x)


def _best(name: str, context: Context, /, *values: Value, **options: Value) -> Value | Instead:
    """Python's `min` or `max`, which keeps the first of equals, and the earlier one if either is NaN."""
    builder = context.builder

    def better(best: Operand, other: Operand) -> Operand:
        if kind_of(best) == kind_of(other) != Kind.FLOAT:
            return arithmetic.extreme(builder, f"{name}imum", best, other)
        out = builder.select(builder.compare("Lt" if name == "min" else "Gt", other, best), other, best)
        if isinstance(out, Register) and out not in (best, other):
            out.mixed = arithmetic.is_mixed(best, other)
        return out

    if len(values) > 1 and not options and all(map(is_number, values)):
        return reduce(better, map(as_operand, values))
    return Instead(library.best, (name, *values), options)


PRIMITIVES |= {min: partial(_best, "min"), max: partial(_best, "max")}


def _converted(kind: Kind, context: Context, x: Value, /) -> Operand:
    out = context.builder.cast(context.present(x), kind)
    if arithmetic.is_mixed(out):  # it now has one type on every path, and so needs a register of its own
        return context.builder.compute("multiply", kind, out, context.builder.cast(1, kind))
    return out


for _type in (int, np.int32, np.int64, float, np.float32, np.float64):
    PRIMITIVES[_type] = partial(_converted, Kind.INT if np.dtype(_type).kind == "i" else Kind.FLOAT)
PRIMITIVES[np.bool_] = partial(_converted, Kind.BOOL)
PRIMITIVES[bool] = lambda context, x, /: operations.truth(context, x)


@primitive(operator.index)
def _index(context: Context, x: Value, /) -> Operand:
    if context.arrays.kind(as_operand(x)) == Kind.FLOAT:
        raise Unsupported("it gives a float where Python wants a whole number")
    return context.builder.integer(x)


@primitive(intrinsics.whole_below)
def _whole_below(context: Context, value: Register, count: Operand) -> Operand:
    return context.builder.truncated(value, Interval(0, max(context.builder.interval(count).high - 1, 0)))
