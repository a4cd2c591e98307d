"""NumPy's functions that make, join, rearrange and index arrays."""

import operator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from agentlab.language.intrinsics import Numbers, cannot_compile, require, stacked, type_of
from agentlab.language.library.axes import Axes
from agentlab.language.library.registry import stands_in_for

Shape = int | tuple[int, ...]


@stands_in_for(np.ones)
def _ones(shape: Shape, dtype: type | None = None) -> Numbers:
    return np.full(shape, 1.0, dtype)


@stands_in_for(np.full_like)
def _full_like(a: Numbers, fill_value: Numbers, dtype: type | None = None) -> Numbers:
    dtype = type_of(a) if dtype is None else dtype
    return np.full(np.shape(a), fill_value, dtype) if np.ndim(a) else np.array(fill_value, dtype)


@stands_in_for(np.zeros_like, np.empty_like)
def _zeros_like(a: Numbers, /, dtype: type | None = None) -> Numbers:
    return np.full_like(a, 0, dtype)


@stands_in_for(np.ones_like)
def _ones_like(a: Numbers, dtype: type | None = None) -> Numbers:
    return np.full_like(a, 1, dtype)


@stands_in_for(np.arange)
def _arange(*bounds: int) -> Numbers:
    return stacked(range(*(operator.index(each) for each in bounds)))


@stands_in_for(np.linspace)
def _linspace(start: Numbers, stop: Numbers, num: int = 50, endpoint: bool = True) -> Numbers:
    first, gaps = np.asarray(start, float), num - bool(endpoint)
    span = np.subtract(stop, first)
    values = stacked(index * (span / gaps if gaps > 0 else span) + first for index in range(operator.index(num)))
    if endpoint and num > 1:
        values[-1] = stop
    return values


@stands_in_for(np.copy)
def _copy(a: Numbers) -> Numbers:
    return np.array(a)


@stands_in_for(".astype")
def _astype(a: Numbers, dtype: type) -> Numbers:
    return np.array(a, np.dtype(dtype))


@stands_in_for(".flatten")
def _flatten(a: Numbers) -> Numbers:
    return np.array(np.ravel(a))


@stands_in_for(".reshape")
def _reshape(a: Numbers, *shape: Numbers) -> Numbers:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape)


@stands_in_for(".transpose")
def _transpose(a: Numbers, *axes: Numbers) -> Numbers:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes or None)


@stands_in_for(".fill")
def _fill(a: Numbers, value: float) -> None:
    if np.ndim(value):
        cannot_compile("it fills an array with another")
    a[...] = value


@stands_in_for(".tolist")
def _tolist(a: Numbers) -> Numbers:
    return [_tolist(row) for row in a] if np.ndim(a) else a


@stands_in_for(".item")
def _item(a: Numbers) -> Numbers:
    require(np.size(a) == 1, "only an array of one element has an item")
    return np.ravel(a)[0]


# Views


@stands_in_for(np.moveaxis)
def _moveaxis(a: Numbers, source: int, destination: int) -> Numbers:
    moved = normalize_axis_index(source, np.ndim(a))
    order = [axis for axis in range(np.ndim(a)) if axis != moved]
    order.insert(normalize_axis_index(destination, np.ndim(a)), moved)
    return np.transpose(a, order)


@stands_in_for(np.swapaxes)
def _swapaxes(a: Numbers, axis1: int, axis2: int) -> Numbers:
    order = list(range(np.ndim(a)))
    order[axis1], order[axis2] = order[operator.index(axis2)], order[operator.index(axis1)]
    return np.transpose(a, order)


@stands_in_for(np.expand_dims)
def _expand_dims(a: Numbers, axis: Shape) -> Numbers:
    count = np.ndim(a) + (len(axis) if isinstance(axis, tuple) else 1)
    new = normalize_axis_tuple(axis, count)
    if np.ndim(a) == 0:
        return np.reshape(a, (1,) * count)
    return np.asarray(a)[tuple(None if each in new else slice(None) for each in range(count))]


@stands_in_for(np.squeeze)
def _squeeze(a: Numbers, axis: Axes = None) -> Numbers:
    sizes = np.shape(a)
    gone = (
        [each for each, size in enumerate(sizes) if size == 1]
        if axis is None
        else normalize_axis_tuple(axis, len(sizes))
    )
    require(all(sizes[each] == 1 for each in tuple(gone)), "only an axis of length 1 can be squeezed out")
    return np.asarray(a)[tuple(0 if each in gone else slice(None) for each in range(len(sizes)))] if sizes else a


@stands_in_for(np.flip)
def _flip(m: Numbers, axis: Axes = None) -> Numbers:
    axes = range(np.ndim(m)) if axis is None else normalize_axis_tuple(axis, np.ndim(m))
    if np.ndim(m) == 0:
        return m
    return np.asarray(m)[tuple(slice(None, None, -1 if each in axes else 1) for each in range(np.ndim(m)))]


@stands_in_for(np.atleast_1d)
def _atleast_1d(a: Numbers, /) -> Numbers:
    return np.asarray(a) if np.ndim(a) else np.ravel(a)


@stands_in_for(np.atleast_2d)
def _atleast_2d(a: Numbers, /) -> Numbers:
    return np.asarray(a) if np.ndim(a) > 1 else np.ravel(a)[None]


# Joining and repeating


@stands_in_for(np.concatenate)
def _concatenate(arrays: Numbers, /, axis: int | None = 0) -> Numbers:
    pieces = [np.ravel(each) if axis is None else np.moveaxis(each, axis, 0) for each in arrays]
    rest, start = np.shape(pieces[0])[1:], 0
    out = np.empty((sum([len(piece) for piece in pieces]), *rest), type_of(*pieces))
    for piece in pieces:
        require(np.shape(piece)[1:] == rest, "arrays that are joined must agree in all other axes")
        out[start : start + len(piece)] = piece
        start += len(piece)
    return out if axis is None else np.moveaxis(out, 0, axis)


@stands_in_for(np.stack)
def _stack(arrays: Numbers, axis: int = 0) -> Numbers:
    return np.moveaxis(np.array(arrays), 0, axis)


@stands_in_for(np.vstack)
def _vstack(tup: Numbers) -> Numbers:
    return np.concatenate([np.atleast_2d(each) for each in tup])


@stands_in_for(np.hstack)
def _hstack(tup: Numbers) -> Numbers:
    return np.concatenate([np.atleast_1d(each) for each in tup], 1 if np.ndim(tup[0]) > 1 else 0)


@stands_in_for(np.column_stack)
def _column_stack(tup: Numbers) -> Numbers:
    return np.concatenate([each if np.ndim(each) > 1 else np.ravel(each)[:, None] for each in tup], 1)


@stands_in_for(np.append)
def _append(arr: Numbers, values: Numbers, axis: int | None = None) -> Numbers:
    return np.concatenate((arr, values), axis)


@stands_in_for(np.pad)
def _pad(array: Numbers, pad_width: int, *, constant_values: float = 0) -> Numbers:
    if not isinstance(pad_width, int) or pad_width < 1 or np.ndim(constant_values):
        cannot_compile("it pads other than all sides alike")
    out: Numbers = np.full([size + 2 * pad_width for size in np.shape(array)], constant_values, type_of(array))
    out[(slice(pad_width, -pad_width),) * np.ndim(array)] = array
    return out


@stands_in_for(np.tile)
def _tile(A: Numbers, reps: Numbers) -> Numbers:
    counts = tuple(reps) if np.ndim(reps) else (reps,)
    spare = len(counts) - np.ndim(A)
    sizes, counts = (1,) * spare + np.shape(A), (1,) * -spare + counts
    pairs = tuple(zip(counts, sizes, strict=True))
    tiles = np.broadcast_to(np.reshape(A, sum([(1, size) for size in sizes], ())), sum(pairs, ()))
    return np.array(np.reshape(tiles, [count * size for count, size in pairs]))


@stands_in_for(np.repeat)
def _repeat(a: Numbers, repeats: int, axis: int | None = None) -> Numbers:
    rows = np.ravel(a) if axis is None else np.moveaxis(a, axis, 0)
    require(operator.index(repeats) >= 0, "an element cannot be repeated {} times", repeats)
    return np.moveaxis(stacked(rows[index // repeats] for index in range(len(rows) * repeats)), 0, axis or 0)


@stands_in_for(np.roll)
def _roll(a: Numbers, shift: Numbers, axis: Axes = None) -> Numbers:
    if axis is None:
        return np.reshape(
            _rolled(np.ravel(a), sum([int(each) for each in np.ravel(shift)]) if np.ndim(shift) else shift, 0),
            np.shape(a),
        )
    axes = normalize_axis_tuple(axis, np.ndim(a), allow_duplicate=True)
    shifts = tuple(shift) if np.ndim(shift) else (shift,) * len(axes)
    for own, each in tuple(zip(shifts, axes * len(shifts) if len(axes) == 1 else axes, strict=True)):
        a = _rolled(a, own, each)
    return a


def _rolled(a: Numbers, shift: Numbers, axis: int) -> Numbers:
    out = np.empty_like(a)
    source, target = np.moveaxis(a, axis, 0), np.moveaxis(out, axis, 0)
    count = len(source)
    moved = int(shift) % max(count, 1)
    target[moved:], target[:moved] = source[: count - moved], source[count - moved :]
    return out


# Indices


@stands_in_for(np.flatnonzero)
def _flatnonzero(a: Numbers) -> Numbers:
    return np.nonzero(np.ravel(a))[0]


@stands_in_for(np.argwhere)
def _argwhere(a: Numbers) -> Numbers:
    return np.transpose(np.array(np.nonzero(a)))


@stands_in_for(np.take)
def _take(a: Numbers, indices: Numbers, axis: int | None = None) -> Numbers:
    if type_of(indices) is float and isinstance(indices, np.ndarray):
        cannot_compile("it gives np.take an array of floats")
    if axis is None:
        return np.ravel(a)[np.asarray(indices, int)]
    before: Numbers = (slice(None),) * normalize_axis_index(axis, np.ndim(a))
    return np.array(np.asarray(a)[(*before, np.asarray(indices, int))])


@stands_in_for(np.delete)
def _delete(arr: Numbers, obj: int, axis: int | None = None) -> Numbers:
    if type_of(obj) is not int or np.ndim(obj):
        cannot_compile("it deletes other than at one index")
    rows = np.ravel(arr) if axis is None else np.moveaxis(arr, axis, 0)
    require(-len(rows) <= obj < len(rows), "the index {} is out of range", obj)
    gone = obj % len(rows)
    return np.moveaxis(
        stacked(np.where(index < gone, rows[index], rows[index + 1]) for index in range(len(rows) - 1)), 0, axis or 0
    )


@stands_in_for(np.unravel_index)
def _unravel_index(indices: Numbers, shape: tuple[int, ...]) -> Numbers:
    if type_of(indices) is not int or type_of(shape) is not int:
        cannot_compile("it unravels what is not a whole number")
    rest, places = np.asarray(indices), []
    for size in tuple(shape)[::-1]:
        places.append(rest % size)
        rest = rest // size
    require(np.all(rest == 0), "an index is out of range for the shape")
    return tuple(places[::-1])


@stands_in_for(np.ravel_multi_index)
def _ravel_multi_index(multi_index: Numbers, dims: tuple[int, ...]) -> Numbers:
    if type_of(*multi_index) is not int or type_of(dims) is not int:
        cannot_compile("it ravels what is not a whole number")
    place = 0
    for index, size in tuple(zip(multi_index, dims, strict=True)):
        require(np.all(np.greater_equal(index, 0) & np.less(index, size)), "an index is out of range for the shape")
        place = np.add(place * size, index)
    return place
