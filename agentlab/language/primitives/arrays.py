"""Making arrays, and asking for their shapes."""

from dataclasses import replace
from typing import Any

import numpy as np

from agentlab.language.primitives.numbers import TYPES
from agentlab.language.primitives.registry import PRIMITIVES, primitive
from agentlab.language.program import Kind, Unsupported
from agentlab.language.statements import Statements
from agentlab.language.values import View, is_known, is_number


def _kind_of_type(dtype: Any, default: Kind) -> Kind:
    if dtype is not None and dtype not in TYPES:
        raise Unsupported(f"it makes an array of {getattr(dtype, '__name__', dtype)}")
    return default if dtype is None else TYPES[dtype]


@primitive(np.array, np.copy)
def _array(reader: Statements, values: Any, dtype: Any = None) -> Any:
    kind = _kind_of_type(dtype, reader.kind(values))
    return reader.cast(values, kind) if is_number(values) else reader.copy(values, kind)


@primitive(np.asarray)
def _asarray(reader: Statements, a: Any, dtype: Any = None) -> Any:
    as_it_is = isinstance(a, View) and not a.sequence and _kind_of_type(dtype, a.buffer.kind) == a.buffer.kind
    return a if as_it_is else _array(reader, a, dtype)


@primitive(np.zeros, np.empty)
def _zeros(reader: Statements, shape: Any, dtype: Any = None) -> View:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not sizes:
        raise Unsupported("it makes an array with no axes")
    return reader.new(tuple(map(reader.whole, sizes)), _kind_of_type(dtype, Kind.FLOAT), zeroed=True)


@primitive(np.full)
def _full(reader: Statements, shape: Any, fill_value: Any, dtype: Any = None) -> View:
    out = _zeros(reader, shape)
    out.buffer.kind = _kind_of_type(dtype, reader.kind(fill_value))
    reader.fill(out, fill_value)
    return out


@primitive(np.full_like)
def _full_like(reader: Statements, a: Any, fill_value: Any, dtype: Any = None) -> Any:
    kind = _kind_of_type(dtype, reader.kind(a))
    return reader.map(lambda each, value: reader.cast(value, kind), a, fill_value)


PRIMITIVES[np.zeros_like] = PRIMITIVES[np.empty_like] = lambda reader, a, dtype=None: _full_like(reader, a, 0, dtype)
PRIMITIVES[np.ones_like] = lambda reader, a, dtype=None: _full_like(reader, a, 1, dtype)
PRIMITIVES[np.shape] = lambda reader, a: () if is_number(a) else _shape(reader, a)
PRIMITIVES[np.ndim] = lambda reader, a: 0 if is_number(a) else len(_shape(reader, a))
PRIMITIVES[np.size] = lambda reader, a: reader.attribute(a if is_number(a) else reader.array(a), "size")
PRIMITIVES[np.isscalar] = lambda reader, element: is_number(element)


def _shape(reader: Statements, a: Any) -> tuple[Any, ...]:
    with reader.into([]):
        return reader.array(a).shape


@primitive(np.reshape)
def _reshape(reader: Statements, a: Any, shape: Any) -> View:
    return reader.reshaped(_asarray(reader, a), tuple(shape) if isinstance(shape, tuple | list) else (shape,))


@primitive(np.transpose)
def _transpose(reader: Statements, a: Any) -> View:
    view = _asarray(reader, a)
    if len(view.shape) > 1 and not is_known(view.shape):
        raise Unsupported("it transposes an array whose size is not known in advance")
    return replace(view, shape=view.shape[::-1], strides=view.strides[::-1], most=view.bounds[-1])
