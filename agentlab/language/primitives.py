"""The functions that the compiler knows by itself. All others are read from their source, or from `library`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from agentlab import ops
from agentlab.language import draws, library
from agentlab.language.arrays import as_run
from agentlab.language.program import Dense, Draw, Kind, LightUp, Operand, Register, Run, Unsupported, kind_of
from agentlab.language.statements import Statements
from agentlab.language.values import Items, PartValue, TickValue, View, is_known, is_number
from agentlab.support.errors import UserError

F = TypeVar("F", bound=Callable[..., Any])
PRIMITIVES: dict[Any, Callable[..., Any]] = {}
# These run even when their arguments are known in advance, because they draw, or make or change an array.
NEVER_FOLDED = {draws.unit, library.cannot_compile, np.zeros, np.empty, list.append, list.extend, ops.set_bit}


def _for(*originals: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        PRIMITIVES.update(dict.fromkeys(originals, function))
        return function

    return register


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
PRIMITIVES |= {ops.logistic: partial(_function, "logistic"), ops.exp: partial(_function, "bounded_exp")}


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


@_for(abs, np.abs)
def _abs(reader: Statements, x: Any, /) -> Any:
    kind = max(reader.kind(x), Kind.INT)
    return reader.map(lambda each: reader.compute("abs", kind, reader.cast(each, kind)), x)


@_for(np.where)
def _where(reader: Statements, condition: Any, /, *sides: Any) -> Any:
    return reader.map(reader.select, condition, *sides) if len(sides) == 2 else reader.call(library.nonzero, condition)


_TYPES: dict[Any, Kind] = {bool: Kind.BOOL, np.bool_: Kind.BOOL, int: Kind.INT, np.int64: Kind.INT, np.int32: Kind.INT}
_TYPES |= dict.fromkeys((float, np.float64, np.float32), Kind.FLOAT)
for _type, _kind in _TYPES.items():
    PRIMITIVES[_type] = lambda reader, x, /, *, _kind=_kind: reader.cast(x, _kind)
PRIMITIVES[bool] = lambda reader, x, /: reader.truth(x)


def _kind_of_type(dtype: Any, default: Kind) -> Kind:
    if dtype is not None and dtype not in _TYPES:
        raise Unsupported(f"it makes an array of {getattr(dtype, '__name__', dtype)}")
    return default if dtype is None else _TYPES[dtype]


@_for(np.array, np.copy)
def _array(reader: Statements, values: Any, dtype: Any = None) -> Any:
    kind = _kind_of_type(dtype, reader.kind(values))
    return reader.cast(values, kind) if is_number(values) else reader.copy(values, kind)


@_for(np.asarray)
def _asarray(reader: Statements, a: Any, dtype: Any = None) -> Any:
    as_it_is = isinstance(a, View) and not a.sequence and _kind_of_type(dtype, a.buffer.kind) == a.buffer.kind
    return a if as_it_is else _array(reader, a, dtype)


@_for(np.zeros, np.empty)
def _zeros(reader: Statements, shape: Any, dtype: Any = None) -> View:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not sizes:
        raise Unsupported("it makes an array with no axes")
    return reader.new(tuple(map(reader.whole, sizes)), _kind_of_type(dtype, Kind.FLOAT), zeroed=True)


@_for(np.full)
def _full(reader: Statements, shape: Any, fill_value: Any, dtype: Any = None) -> View:
    out = _zeros(reader, shape)
    out.buffer.kind = _kind_of_type(dtype, reader.kind(fill_value))
    reader.fill(out, fill_value)
    return out


@_for(np.full_like)
def _full_like(reader: Statements, a: Any, fill_value: Any, dtype: Any = None) -> Any:
    kind = _kind_of_type(dtype, reader.kind(a))
    return reader.map(lambda each, value: reader.cast(value, kind), a, fill_value)


PRIMITIVES[np.zeros_like] = PRIMITIVES[np.empty_like] = lambda reader, a, dtype=None: _full_like(reader, a, 0, dtype)
PRIMITIVES[np.ones_like] = lambda reader, a, dtype=None: _full_like(reader, a, 1, dtype)
PRIMITIVES[ops.scratch] = lambda reader, tick, size: _zeros(reader, size)
PRIMITIVES[np.shape] = lambda reader, a: () if is_number(a) else _shape(reader, a)
PRIMITIVES[np.ndim] = lambda reader, a: 0 if is_number(a) else len(_shape(reader, a))
PRIMITIVES[np.size] = lambda reader, a: reader.attribute(a if is_number(a) else reader.array(a), "size")
PRIMITIVES[np.isscalar] = lambda reader, element: is_number(element)


def _shape(reader: Statements, a: Any) -> tuple[Any, ...]:
    with reader.into([]):
        return reader.array(a).shape


@_for(np.reshape)
def _reshape(reader: Statements, a: Any, shape: Any) -> View:
    return reader.reshaped(_asarray(reader, a), tuple(shape) if isinstance(shape, tuple | list) else (shape,))


@_for(np.transpose)
def _transpose(reader: Statements, a: Any) -> View:
    view = _asarray(reader, a)
    if len(view.shape) > 1 and not is_known(view.shape):
        raise Unsupported("it transposes an array whose size is not known in advance")
    return replace(view, shape=view.shape[::-1], strides=view.strides[::-1], most=view.bounds[-1])


def _products(*arrays: Any) -> list[tuple[Run, Run]] | None:
    """None unless the pairs are matrices and vectors that fit, each in one piece."""
    runs = [run for array in arrays if (run := as_run(array))]
    pairs = list(zip(arrays[::2], arrays[1::2], strict=True))
    if len(runs) < len(arrays) or any(len(x.shape) != 1 or matrix.shape[1:] != x.shape for matrix, x in pairs):
        return None
    return list(zip(runs[::2], runs[1::2], strict=True))


@_for(np.dot, np.matmul)
def _dot(reader: Statements, a: Any, b: Any, /) -> Any:
    if not (products := _products(a, b)):
        return reader.call(library.dot, a, b)
    out = reader.new(a.shape[:1], Kind.FLOAT)
    reader.emit(Dense(Run(out.buffer, 0, out.most), None, products))
    return out


@_for(ops.dense)
def _dense(reader: Statements, out: Any, bias: Any, weights: Any, inputs: Any, *second: Any) -> None:
    arrays = (weights, inputs, *second)
    target, start, products = as_run(reader.about_to_write(out)), as_run(bias), _products(*arrays)
    if target and start and products:
        fits = all(array.shape[:1] == out.shape for array in (bias, *arrays[::2]))
        if fits and not any(out.buffer.overlaps(array.buffer) for array in (bias, *arrays)):
            reader.emit(Dense(target, start, products))
            return
    reader.call(library.dense, out, bias, *arrays)


@_for(ops.light_up)
def _light_up(reader: Statements, channel: Any, flags: Any, level: Any) -> None:
    lights, sets = as_run(channel), as_run(flags)
    if not (lights and sets and channel.on_off) or lights.size % sets.size or lights.size > 32 * sets.size:
        raise UserError(
            f"{reader.place}: light_up needs the part's own on/off sense, and sets of flags that share it out evenly, "
            "up to 32 each."
        )
    reader.emit(LightUp(lights, sets, reader.cast(level, Kind.FLOAT)))


@_for(ops.set_bit)
def _set_bit(reader: Statements, bits: Any, index: Any, condition: Any) -> Operand:
    operands = reader.cast(bits, Kind.FLOAT), reader.cast(index, Kind.FLOAT), reader.truth(condition)
    return reader.compute("set_bit", Kind.FLOAT, *operands)


@_for(ops.has_bit)
def _has_bit(reader: Statements, bits: Any, index: Any) -> Operand:
    return reader.compute("has_bit", Kind.BOOL, reader.cast(bits, Kind.FLOAT), reader.cast(index, Kind.FLOAT))


@_for(draws.unit, ops.uniform)
def _draw(reader: Statements, tick: Any = None) -> Register:
    reader.emit(Draw(out := reader.register(Kind.FLOAT)))
    return out


@_for(library.cannot_compile)
def _cannot_compile(reader: Statements, reason: str) -> None:
    raise Unsupported(reason)


@_for(len)
def _len(reader: Statements, value: Any, /) -> Operand:
    return value.shape[0] if isinstance(value, View) else reader.fold(len, value)


@_for(range)
def _range(reader: Statements, /, *bounds: Any) -> Any:
    whole = list(map(reader.whole, bounds))
    if is_known(whole):
        return reader.fold(range, *whole)
    start, stop, step = (0, *whole, 1) if len(whole) == 1 else (*whole, 1)[:3]
    reader.check(reader.binary("NotEq", step, 0), "a range has a step of 0")
    if step == 1:
        return reader.counted(start, reader.binary("Sub", stop, start), 1)
    return reader.counted(
        start, reader.unary("USub", reader.binary("FloorDiv", reader.binary("Sub", start, stop), step)), step
    )


def _unfiltered(reader: Statements, value: Any) -> Items:
    items = reader.items(value)
    return reader.items(reader.collect(items)) if items.filtered else items


@_for(enumerate)
def _enumerate(reader: Statements, iterable: Any, start: Any = 0) -> Items:
    items = _unfiltered(reader, iterable)
    return replace(items, item=lambda index, keep: (reader.binary("Add", index, start), items.item(index, keep)))


@_for(zip)
def _zip(reader: Statements, *iterables: Any, strict: bool = False) -> Items:
    sources = [_unfiltered(reader, each) for each in iterables]
    length = sources[0].length
    for items in sources[1:]:
        if strict:
            reader.check(reader.binary("Eq", length, items.length), "zip was given things of different lengths")
        length = reader.select(reader.binary("Lt", items.length, length), items.length, length)
    return Items(length, lambda index, keep: tuple(items.item(index, keep) for items in sources), sources[0].most)


@_for(reversed)
def _reversed(reader: Statements, sequence: Any, /) -> Items:
    items = _unfiltered(reader, sequence)
    last = reader.binary("Sub", items.length, 1)
    return replace(items, item=lambda index, keep: items.item(reader.binary("Sub", last, index), keep))


@_for(list)
def _list(reader: Statements, iterable: Any, /) -> Any:
    if isinstance(iterable, View) and len(iterable.shape) == 1 and iterable.most > 16:
        return replace(reader.copy(iterable), writable=False, sequence=True)
    return reader.collect(reader.items(iterable))


PRIMITIVES[tuple] = lambda reader, iterable, /: tuple(reader.unpack(iterable))
PRIMITIVES[list.append] = lambda reader, items, item, /: reader.append(items, item)
for _method in (dict.keys, dict.values, dict.items):
    PRIMITIVES[_method] = lambda reader, table, /, *, _method=_method: tuple(_method(table))


@_for(list.extend)
def _extend(reader: Statements, items: Any, more: Any, /) -> None:
    for item in reader.unpack(more):
        reader.append(items, item)


@_for(map)
def _map(reader: Statements, function: Any, /, *iterables: Any) -> Items:
    items = _zip(reader, *iterables)
    return replace(items, item=lambda index, keep: reader.call(function, *items.item(index, keep)))


@_for(isinstance)
def _isinstance(reader: Statements, value: Any, types: Any, /) -> bool:
    if isinstance(value, View) and not value.sequence:
        return issubclass(np.ndarray, types)
    if isinstance(value, tuple | list) or (types is np.ndarray and isinstance(value, Register | View)):
        return isinstance(value, types)
    raise Unsupported("it asks for the type of a channel's value")


@_for(hasattr)
def _hasattr(reader: Statements, owner: Any, name: str, /) -> bool:
    if not isinstance(owner, TickValue) or name == "objects":
        raise Unsupported("it uses hasattr on something other than the tick's channels")
    return name in owner.slots


@_for(getattr)
def _getattr(reader: Statements, owner: Any, name: str, /, *default: Any) -> Any:
    if default and (isinstance(owner, PartValue) or not _hasattr(reader, owner, name)):
        return default[0] if isinstance(owner, TickValue) else _cannot_compile(reader, "it uses getattr with a default")
    return reader.attribute(owner, name)


PRIMITIVES[setattr] = lambda reader, owner, name, value, /: reader.assign_attribute(owner, name, value)
