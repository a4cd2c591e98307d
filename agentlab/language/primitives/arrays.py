"""Making arrays, asking for their shapes, and views of them."""

from dataclasses import replace
from functools import partial

import numpy as np

from agentlab.language import intrinsics, iteration
from agentlab.language.context import Context
from agentlab.language.outside import attempt
from agentlab.language.primitives.registry import PRIMITIVES, primitive
from agentlab.language.program import Kind, Unsupported
from agentlab.language.ssa import indexing
from agentlab.language.ssa.arrays import Elements
from agentlab.language.ssa.constants import KINDS
from agentlab.language.values import Value, View, Whole, is_array, is_known, is_number, is_sequence


def _kind(context: Context, dtype: Value, default: Kind) -> Kind:
    """Types of 32 bits compute as those of 64 do. Narrower ones would wrap around too soon for that."""
    if dtype is None:
        return default
    found = context.outside.fold(np.dtype, dtype)
    assert isinstance(found, np.dtype)
    if found.kind not in KINDS or (found.kind != "b" and found.itemsize < 4):
        raise Unsupported(f"it makes an array of {found}")
    return KINDS[found.kind]


def _sizes(context: Context, shape: Value) -> tuple[Whole, ...]:
    sizes = iteration.unpack(context, shape) if is_sequence(shape) else [shape]
    if not sizes or any(not is_number(size) or context.arrays.kind(size) != Kind.INT for size in sizes):
        raise Unsupported("it makes an array with no axes, or whose size is not a whole number")
    return tuple(map(context.builder.integer, sizes))


@primitive(np.array)
def _array(context: Context, values: Value, /, dtype: Value = None) -> Elements:
    kind = _kind(context, dtype, context.arrays.kind(values))
    return context.builder.cast(values, kind) if is_number(values) else context.arrays.copy(values, kind)


@primitive(np.asarray)
def _asarray(context: Context, a: Value, dtype: Value = None) -> Elements:
    if is_array(a) and _kind(context, dtype, context.arrays.kind(a)) == context.arrays.kind(a):
        return context.arrays.view(a)
    return _array(context, a, dtype)


def _new(context: Context, shape: Value, kind: Kind, zeroed: bool) -> View:
    for size in (sizes := _sizes(context, shape)):
        context.builder.check(context.builder.compare("GtE", size, 0), "an array cannot have the length {}", size)
    return context.arrays.new(sizes, kind, zeroed)


@primitive(np.zeros, np.empty)
def _zeros(context: Context, shape: Value, dtype: Value = None) -> View:
    return _new(context, shape, _kind(context, dtype, Kind.FLOAT), zeroed=True)


@primitive(np.full)
def _full(context: Context, shape: Value, fill_value: Value, dtype: Value = None) -> View:
    out = _new(context, shape, _kind(context, dtype, context.arrays.kind(fill_value)), zeroed=False)
    context.arrays.fill(out, fill_value)
    return out


@primitive(np.shape)
def _shape(context: Context, a: Value) -> tuple[Whole, ...]:
    with context.builder.into([]):
        return () if is_number(a) else context.arrays.view(a).shape


PRIMITIVES[np.ndim] = lambda context, a: len(_shape(context, a))
PRIMITIVES[np.size] = lambda context, a: context.arrays.size(_shape(context, a))
PRIMITIVES[np.isscalar] = lambda context, element: is_number(element)
PRIMITIVES[intrinsics.stacked] = lambda context, rows: iteration.stacked(context, iteration.items_of(context, rows))


@primitive(intrinsics.type_of)
def _type_of(context: Context, *values: Value) -> type:
    with context.builder.into([]):
        return (bool, int, float)[max(map(context.arrays.kind, values))]


def _as_view(context: Context, a: Value) -> View:
    return context.arrays.view(_asarray(context, [a] if is_number(a) else a))


@primitive(np.ravel)
def _ravel(context: Context, a: Value) -> View:
    return context.arrays.flattened(_as_view(context, a))


@primitive(np.reshape)
def _reshape(context: Context, a: Value, /, shape: Value) -> Elements:
    sizes = () if shape == () else _sizes(context, shape)
    if sizes == _shape(context, a):
        return _asarray(context, a)
    if not is_known(sizes):
        raise Unsupported("it reshapes an array to a shape that is not known in advance")
    out = context.arrays.reshaped(_as_view(context, a), tuple(size for size in sizes if isinstance(size, int)))
    return out if sizes else context.arrays.element(out)


@primitive(np.transpose)
def _transpose(context: Context, a: Value, axes: Value = None) -> Elements:
    if not isinstance(view := _asarray(context, a), View):
        return view
    if not is_known(axes):
        raise Unsupported("it transposes by axes that are not known in advance")
    # NumPy checks the axes, on an array whose lengths then say where each axis came from.
    order = attempt(partial(np.transpose, np.empty(range(len(view.shape))), axes)).shape
    strides, bounds = (tuple(each[axis] for axis in order) for each in (view.strides, view.bounds))
    return replace(view, shape=tuple(view.shape[axis] for axis in order), strides=strides, bounds=bounds)


@primitive(np.broadcast_to)
def _broadcast_to(context: Context, array: Value, shape: Value) -> View:
    return replace(context.arrays.stretched(_as_view(context, array), _sizes(context, shape)), writable=False)


@primitive(np.nonzero)
def _nonzero(context: Context, a: Value) -> tuple[View, ...]:
    return tuple(indexing.nonzero(context.arrays, context.arrays.view(a)))


@primitive(np.where)
def _where(context: Context, condition: Value, /, *sides: Value) -> Value:
    if len(sides) not in (0, 2):
        raise Unsupported("it gives np.where one side, or more than two")
    return context.arrays.map(context.builder.select, condition, *sides) if sides else _nonzero(context, condition)
