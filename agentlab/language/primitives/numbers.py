"""Arithmetic, on numbers or element by element."""

import math
from functools import partial
from typing import Any

import numpy as np

from agentlab import ops
from agentlab.language import library
from agentlab.language.primitives.registry import PRIMITIVES, primitive
from agentlab.language.program import Kind, Operand, Unsupported, kind_of
from agentlab.language.statements import Statements


def _function(name: str, reader: Statements, /, *values: Any) -> Any:
    def apply(*operands: Operand) -> Operand:
        return reader.compute(name, Kind.FLOAT, *(reader.cast(each, Kind.FLOAT) for each in operands))

    if len(values) != (2 if name in _OF_TWO else 1):
        raise Unsupported(f"it gives {name} an argument that only Python takes")
    return reader.map(apply, *values)


def _math(name: str, reader: Statements, /, *values: Any) -> Any:
    """Unlike NumPy's, these raise an error outside their domain."""
    first = reader.number(values[0])
    if name in _DOMAINS:
        outside, bound = _DOMAINS[name]
        size = _function("abs", reader, first) if outside in ("Gt", "GtE") else first
        reader.check(
            reader.negation(reader.binary(outside, size, bound)), f"math.{name} is not defined for {{}}", first
        )
    if name == "log" and len(values) == 2:
        return reader.binary("Div", _function(name, reader, first), reader.call(math.log, values[1]))
    return _function("abs" if name == "fabs" else name, reader, first, *map(reader.number, values[1:]))


_OF_TWO = ("atan2", "copysign", "fmod", "pow")
_DOMAINS = {"sqrt": ("Lt", 0), "log1p": ("LtE", -1), "acosh": ("Lt", 1), "atanh": ("GtE", 1)}
_DOMAINS |= dict.fromkeys(("log", "log2", "log10"), ("LtE", 0)) | dict.fromkeys(("asin", "acos"), ("Gt", 1))
_SHARED = "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh exp exp2 expm1 fmod log log10 log1p log2 sin"
for _name in (*_SHARED.split(), "sinh", "sqrt", "tan", "tanh"):
    PRIMITIVES[getattr(np, _name)] = partial(_function, _name)
    PRIMITIVES[getattr(math, _name)] = partial(_math, _name)
for _name in ("erf", "erfc", "fabs", "gamma", "lgamma", "pow"):
    PRIMITIVES[getattr(math, _name)] = partial(_math, _name)
PRIMITIVES |= {np.fabs: partial(_function, "abs"), np.rint: partial(_function, "rint")}
PRIMITIVES[ops.logistic] = partial(_function, "logistic")


def _rounding(name: str, kind: Kind | None, reader: Statements, value: Any, /) -> Any:
    if reader.kind(value) != Kind.FLOAT:
        return reader.elementwise("Add", value, 0)
    rounded = _function(name, reader, value)
    return rounded if kind is None else reader.cast(rounded, kind)


for _name in ("floor", "ceil", "trunc"):
    PRIMITIVES[getattr(np, _name)] = partial(_rounding, _name, None)
    PRIMITIVES[getattr(math, _name)] = partial(_rounding, _name, Kind.INT)

_UFUNCS = {"add": "Add", "subtract": "Sub", "multiply": "Mult", "divide": "Div", "floor_divide": "FloorDiv"}
_UFUNCS |= {"mod": "Mod", "power": "Pow", "less": "Lt", "less_equal": "LtE", "greater": "Gt", "greater_equal": "GtE"}
for _name, _operator in (_UFUNCS | {"equal": "Eq", "not_equal": "NotEq"}).items():
    PRIMITIVES[getattr(np, _name)] = lambda reader, a, b, /, *, _name=_operator: reader.elementwise(_name, a, b)
for _name, _operator in {"and": "BitAnd", "or": "BitOr", "xor": "BitXor"}.items():
    PRIMITIVES[getattr(np, f"logical_{_name}")] = lambda reader, a, b, /, *, _name=_operator: reader.map(
        lambda x, y: reader.binary(_name, reader.truth(x), reader.truth(y)), a, b
    )
PRIMITIVES[np.logical_not] = lambda reader, x, /: reader.map(reader.negation, x)
PRIMITIVES[np.negative] = lambda reader, x, /: reader.map(partial(reader.unary, "USub"), x)


def _extreme(name: str, reader: Statements, first: Any, second: Any, /) -> Any:
    def apply(*operands: Operand) -> Operand:
        kind = max(map(kind_of, operands))
        if kind == Kind.BOOL:
            return reader.binary("BitOr" if name == "maximum" else "BitAnd", *operands)
        return reader.compute(name, kind, *(reader.cast(each, kind) for each in operands))

    return reader.map(apply, first, second)


PRIMITIVES |= {np.minimum: partial(_extreme, "minimum"), np.maximum: partial(_extreme, "maximum")}


@primitive(abs, np.abs)
def _abs(reader: Statements, x: Any, /) -> Any:
    kind = max(reader.kind(x), Kind.INT)
    return reader.map(lambda each: reader.compute("abs", kind, reader.cast(each, kind)), x)


@primitive(np.where)
def _where(reader: Statements, condition: Any, /, *sides: Any) -> Any:
    return reader.map(reader.select, condition, *sides) if len(sides) == 2 else reader.call(library.nonzero, condition)


TYPES: dict[Any, Kind] = {bool: Kind.BOOL, np.bool_: Kind.BOOL, int: Kind.INT, np.int64: Kind.INT, np.int32: Kind.INT}
TYPES |= dict.fromkeys((float, np.float64, np.float32), Kind.FLOAT)
for _type, _kind in TYPES.items():
    PRIMITIVES[_type] = lambda reader, x, /, *, _kind=_kind: reader.cast(x, _kind)
PRIMITIVES[bool] = lambda reader, x, /: reader.truth(x)
