"""NumPy's indexing. Numbers and slices give a view; arrays of indices and masks gather and scatter."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from agentlab.language.program import Kind, Register, Unsupported
from agentlab.language.ssa.arrays import Arrays, Elements
from agentlab.language.ssa.builder import Builder
from agentlab.language.ssa.intervals import Interval
from agentlab.language.values import Value, View, Whole, is_number

_ALL = slice(None)


class _Selection(NamedTuple):
    """The shape of what arrays of indices pick, and a function from an element of that to its place in the buffer."""

    shape: tuple[Whole, ...]
    position: Callable[[tuple[Whole, ...]], Whole]


def checked(builder: Builder, index: Value, size: Whole) -> Whole:
    """An index counted from the start, with its bounds check."""
    given = wrapped = builder.whole(index)
    if (is_negative := builder.compare("Lt", given, 0)) is not False:
        wrapped = builder.integer(builder.select(is_negative, builder.add(given, size), given, rarely=True))
    inside = builder.both(builder.compare("GtE", wrapped, 0), builder.compare("Lt", wrapped, size))
    builder.check(inside, "the index {} is out of range" + f" for a size of {size}" * isinstance(size, int), given)
    return 0 if inside is False else wrapped


def get(arrays: Arrays, view: View, index: Value) -> Elements:
    parts = _parts(arrays, view, index)
    if not any(isinstance(part, View) for part in parts):
        found = _narrowed(arrays, view, parts)
        return found if found.shape else arrays.element(found)
    shape, position = _selection(arrays, view, parts)
    out = arrays.new(shape, view.buffer.kind)
    arrays.each(shape, lambda indices: arrays.put(out, indices, arrays.builder.load(view.buffer, position(indices))))
    return out


def put(arrays: Arrays, view: View, index: Value, value: Value) -> None:
    builder, source = arrays.builder, arrays.elements(value)
    is_mask = isinstance(index, View) and index.buffer.kind == Kind.BOOL and index.shape == view.shape
    if is_mask and not isinstance(source, View) and arrays.kind(source) <= view.buffer.kind:
        arrays.fill(view, arrays.map(builder.select, index, source, view))  # a blend, which needs no list of places
        return
    if is_mask and isinstance(source, View) and len(source.shape) > 1:
        raise Unsupported("it assigns a table to the places that a mask picks")
    parts = _parts(arrays, view, index)
    if not any(isinstance(part, View) for part in parts):
        arrays.fill(_narrowed(arrays, view, parts), source)
        return
    parts = [
        arrays.copy(part) if isinstance(part, View) and part.buffer.overlaps(view.buffer) else part for part in parts
    ]
    shape, position = _selection(arrays, view, parts)
    source = arrays.source_for(view, source, shape) if isinstance(source, View) else source
    arrays.each(shape, lambda indices: builder.store(view.buffer, position(indices), arrays.element(source, indices)))


def nonzero(arrays: Arrays, view: View) -> list[View]:
    """For each axis, the indices of the elements that are not 0."""
    builder, size = arrays.builder, arrays.bound(arrays.size(view.shape))
    places, count = [arrays.new((size,), Kind.INT) for _ in view.shape], arrays.new((1,), Kind.INT, zeroed=True)

    def visit(indices: tuple[Whole, ...]) -> None:
        """Every element is written down, and the next one overwrites it unless it counted. That takes no branch."""
        found = builder.load(count.buffer, 0)
        for axis, index in zip(places, indices, strict=True):
            arrays.put(axis, [found], index)
        counts = builder.cast(arrays.element(view, indices), Kind.BOOL)
        builder.store(count.buffer, 0, builder.add(found, builder.integer(counts)))

    arrays.each(view.shape, visit)
    builder.intervals[length := builder.load(count.buffer, 0)] = Interval(0, size)
    return [replace(axis, shape=(length,)) for axis in places]


def _parts(arrays: Arrays, view: View, index: Value) -> list[Value]:
    """A number, a slice or an array of numbers for each axis, and None for each new axis."""
    given = [
        part if part is None or part is ... or isinstance(part, slice) else arrays.elements(part)
        for part in (index if isinstance(index, tuple) else [index])
    ]
    if any(is_number(part) and arrays.kind(part) == Kind.BOOL for part in given):
        raise Unsupported("it indexes an array with a truth value, which NumPy takes as a mask")

    def axes_of(part: object) -> int:
        is_mask = isinstance(part, View) and part.buffer.kind == Kind.BOOL
        return len(part.shape) if is_mask and isinstance(part, View) else int(part is not None and part is not ...)

    spare, ellipses = len(view.shape) - sum(map(axes_of, given)), sum(part is ... for part in given)
    if spare < 0 or ellipses > 1:
        raise Unsupported("it gives an array too many indices")
    parts: list[Value] = []
    for part in given if ellipses else [*given, ...]:
        if isinstance(part, View) and part.buffer.kind == Kind.BOOL:
            axis = sum(each is not None for each in parts)
            for own, wanted in zip(part.shape, view.shape[axis:], strict=False):
                fits = own is wanted or arrays.builder.compare("Eq", own, wanted)
                arrays.builder.check(fits, "a mask of length {} meets an array of another length", own)
            parts += nonzero(arrays, part)
        else:
            parts += [_ALL] * spare if part is ... else [part]
    return parts


def _narrowed(arrays: Arrays, view: View, parts: list[Value]) -> View:
    builder, axes = arrays.builder, iter(zip(view.shape, view.strides, strict=True))
    offset, shape, strides = view.offset, list[Whole](), list[int]()
    for part in parts:
        size, stride = (1, 0) if part is None else next(axes)
        if part is None or isinstance(part, slice):
            start, length, step = _sliced(builder, part or _ALL, size)
            shape.append(length)
            strides.append(stride * step)
        else:
            start = checked(builder, part, size)
        offset = builder.add(offset, builder.multiply(start, stride))
    bounds = tuple(map(arrays.bound, shape))
    return replace(view, offset=offset, shape=tuple(shape), strides=tuple(strides), bounds=bounds)


def _sliced(builder: Builder, part: slice, size: Whole) -> tuple[Whole, Whole, int]:
    """The start, the length and the step."""
    start, stop, step = (None if end is None else builder.whole(end) for end in (part.start, part.stop, part.step))
    if isinstance(size, int) and step != 0 and not any(isinstance(each, Register) for each in (start, stop, step)):
        span = range(*slice(start, stop, step).indices(size))
        return max(span.start, 0), len(span), span.step
    if (start, stop, step) == (None, None, -1):
        return builder.subtract(size, 1), size, -1
    if step not in (None, 1):
        raise Unsupported("it slices with a step, at places that are not known in advance")

    def clamped(end: Whole) -> Whole:
        end = builder.integer(builder.select(builder.compare("Lt", end, 0), builder.add(end, size), end))
        return builder.minimum(builder.maximum(end, 0), size)

    start = 0 if start is None else clamped(start)
    return start, builder.maximum(builder.subtract(size if stop is None else clamped(stop), start), 0), 1


def _selection(arrays: Arrays, view: View, parts: list[Value]) -> _Selection:
    """NumPy broadcasts the arrays of indices together, and counts plain numbers among them.

    Their common shape takes the place of their axes if those are neighbours, and comes first if they are not.
    """
    picking = [axis for axis, part in enumerate(parts) if part is not None and not isinstance(part, slice)]
    base = _narrowed(arrays, view, [_ALL if axis in picking else part for axis, part in enumerate(parts)])
    common, pickers = arrays.broadcast([parts[axis] for axis in picking])
    at = picking[0] if picking[-1] - picking[0] == len(picking) - 1 else 0
    sliced = [axis for axis in range(len(parts)) if axis not in picking]

    def position(indices: tuple[Whole, ...]) -> Whole:
        picked = indices[at : at + len(common)]
        found = dict(zip(sliced, indices[:at] + indices[at + len(common) :], strict=True))
        for axis, picker in zip(picking, pickers, strict=True):
            found[axis] = checked(arrays.builder, arrays.element(picker, picked), base.shape[axis])
        return arrays.position(base, [found[axis] for axis in range(len(parts))])

    rest = [base.shape[axis] for axis in sliced]
    return _Selection((*rest[:at], *common, *rest[at:]), position)
