"""Lowers operations on whole arrays to loops over the elements of buffers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agentlab.language.program import (
    Block,
    Branch,
    Buffer,
    Dense,
    Exit,
    Kind,
    Label,
    Load,
    Loop,
    Operand,
    Register,
    Run,
    Statement,
    Store,
    Unsupported,
    kind_of,
    walk,
)
from agentlab.language.ssa.builder import Builder
from agentlab.language.ssa.constants import Constants
from agentlab.language.ssa.intervals import Interval
from agentlab.language.values import Value, View, Whole, as_operand, describe, is_known, is_number, leaves

MOST_UNROLLED = 4
# An operand of an operation on arrays. A number has the same element everywhere.
Elements = View | Operand


class _Mapping(NamedTuple):
    """The latest loop that `map` has emitted, into which a store can still be fused."""

    out: View
    loop: Statement
    turn: list[Statement]
    end: int  # where the work of a turn ends
    indices: tuple[Whole, ...]
    result: Operand


def strides_of(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def view_of(buffer: Buffer, shape: tuple[int, ...], writable: bool = True) -> View:
    return View(buffer, 0, shape, strides_of(shape), shape, writable)


def is_contiguous(view: View) -> bool:
    """Whether its elements follow one another, row by row. Only its first axis may have a length that varies."""
    axes = zip(view.bounds, view.strides, strides_of(view.bounds), strict=True)
    return view.shape[1:] == view.bounds[1:] and all(own == wanted for size, own, wanted in axes if size > 1)


def as_run(view: Value) -> Run | None:
    """The view as consecutive floats at a known place, if it is that."""
    if not (isinstance(view, View) and isinstance(view.offset, int) and view.is_static and is_contiguous(view)):
        return None
    return Run(view.buffer, view.offset, math.prod(view.bounds)) if view.buffer.kind == Kind.FLOAT else None


class Arrays:
    def __init__(self, builder: Builder, constants: Constants) -> None:
        self.builder, self.constants = builder, constants
        self._latest: _Mapping | None = None

    def bound(self, length: Whole) -> int:
        return max(self.builder.interval(length).high, 0)

    def new(self, shape: Sequence[Whole], kind: Kind, zeroed: bool = False) -> View:
        bounds = tuple(map(self.bound, shape))
        return replace(view_of(self.builder.allocate(math.prod(bounds), kind, zeroed), bounds), shape=tuple(shape))

    def view(self, value: Value) -> View:
        """Any array, tuple or list of numbers, as a view. Only what was a view already can be written."""
        if isinstance(value, View):
            return value
        if not isinstance(value, tuple | list | range | np.ndarray):
            raise Unsupported(f"it uses {describe(value)} as an array")
        if is_known(value):
            try:
                values = np.asanyarray(value)
            except ValueError:
                raise Unsupported("it makes an array of rows that differ in length") from None
            out = view_of(self.constants.table(values), values.shape)
        else:
            out = self._joined([self.elements(item) for item in value])
        is_list = not isinstance(value, np.ndarray)
        mixed = is_list and out.buffer.kind == Kind.FLOAT and any(map(_is_whole, leaves(value)))
        return replace(out, writable=False, sequence=is_list, mixed=mixed)

    def _joined(self, rows: list[Elements]) -> View:
        shapes = {row.shape if isinstance(row, View) else () for row in rows}
        if len(shapes) > 1:
            raise Unsupported("it makes an array of rows that differ in length")
        out = self.new((len(rows), *shapes.pop()), max(map(self.kind, rows)))
        for index, row in enumerate(rows):
            self.fill(self.subview(out, index), row)
        return out

    def elements(self, value: Value) -> Elements:
        return as_operand(value) if is_number(value) else self.view(value)

    def kind(self, value: Value) -> Kind:
        if isinstance(value, tuple | list) and value and not is_known(value):
            return max(map(self.kind, value))
        each = self.elements(value)
        return each.buffer.kind if isinstance(each, View) else kind_of(each)

    def repeat(self, count: Whole, turn: Callable[[Whole], object]) -> None:
        """A counted loop that carries no variable. A short one is unrolled."""
        builder = self.builder
        if isinstance(count, int) and count <= MOST_UNROLLED:
            for index in range(count):
                turn(index)
            return
        counter, done, going = builder.register(Kind.INT), Label(builder.next_number()), Label(builder.next_number())
        loop = Loop([counter], [0], [], None)
        with builder.into(loop.body):
            builder.emit(
                Branch(going, builder.compute("<", Kind.BOOL, counter, count), [Exit(going, [])], [Exit(done, [])])
            )
            builder.intervals[counter] = Interval(0, max(self.bound(count) - 1, 0))
            turn(counter)
            loop.following = None if builder.terminated else [builder.add(counter, 1)]
        builder.emit(Block(done, [loop]))

    def each(self, shape: Sequence[Whole], visit: Callable[[tuple[Whole, ...]], object], *outer: Whole) -> None:
        """A nest of loops, which calls `visit` with the indices of an element."""
        if shape:
            self.repeat(shape[0], lambda index: self.each(shape[1:], visit, *outer, index))
        else:
            visit(outer)

    def position(self, view: View, indices: Sequence[Whole]) -> Whole:
        """In the view's buffer, for leading indices that are known to be in range."""
        position = view.offset
        for index, stride in zip(indices, view.strides, strict=False):
            position = self.builder.add(position, self.builder.multiply(index, stride))
        return position

    def subview(self, view: View, index: Whole) -> View:
        """`view[index]`, for an index that is known to be in range. With no axes left it is one element."""
        offset = self.position(view, [index])
        return replace(view, offset=offset, shape=view.shape[1:], strides=view.strides[1:], bounds=view.bounds[1:])

    def element(self, view: Elements, indices: Sequence[Whole] = ()) -> Operand:
        if not isinstance(view, View):
            return view
        out = self.builder.load(view.buffer, self.position(view, indices))
        out.mixed = view.mixed
        return out

    def put(self, view: View, indices: Sequence[Whole], value: Value) -> None:
        self.builder.store(view.buffer, self.position(view, indices), value)

    def broadcast(self, values: Sequence[Value]) -> tuple[tuple[Whole, ...], list[Elements]]:
        """Their common shape, and all of them stretched to it."""
        operands = list(map(self.elements, values))
        shapes = [each.shape for each in operands if isinstance(each, View)]
        axes = max(map(len, shapes), default=0)
        columns = zip(*((1,) * (axes - len(shape)) + shape for shape in shapes), strict=True)
        # A length that is known in advance is preferred to a register, which is then checked against it.
        shape = tuple(min(sizes, key=lambda size: (size == 1, isinstance(size, Register))) for sizes in columns)
        return shape, [self.stretched(each, shape) if isinstance(each, View) else each for each in operands]

    def stretched(self, view: View, shape: tuple[Whole, ...]) -> View:
        """Broadcasting gives an axis of length 1, or a missing one, a stride of 0."""
        if view.shape == shape:
            return view
        missing = len(shape) - len(view.shape)
        if missing < 0:
            raise Unsupported("it puts an array where one with fewer axes belongs")
        strides = [0] * missing
        for own, wanted, stride in zip(view.shape, shape[missing:], view.strides, strict=True):
            if own != 1 and own is not wanted:
                equal = self.builder.compare("Eq", own, wanted)
                self.builder.check(equal, "an array of length {} meets one of another length", own)
            strides.append(0 if own == 1 else stride)
        return replace(view, shape=shape, strides=tuple(strides), bounds=tuple(map(self.bound, shape)))

    def map(self, function: Callable[..., Operand], *values: Value) -> Elements:
        """`function` of numbers, element by element if there are arrays among the values."""
        shape, operands = self.broadcast(values)
        if not shape:
            return function(*operands)
        builder, out = self.builder, self.new(shape, Kind.FLOAT)
        turns: list[tuple[list[Statement], int, tuple[Whole, ...], Operand]] = []

        def visit(indices: tuple[Whole, ...]) -> None:
            result = function(*(self.element(each, indices) for each in operands))
            out.buffer.kind = kind_of(result)
            self.put(out, indices, result)
            turns.append((builder.body, len(builder.body), indices, result))

        self.each(shape, visit)
        if not turns:  # even an empty result has a kind
            with builder.into([]):
                visit((0,) * len(shape))
        elif len(turns) == 1 and turns[0][0] is not builder.body:
            self._latest = _Mapping(out, builder.body[-1], *turns[0])
        return out

    def _fuse(self, target: View, value: View) -> bool:
        """Spares `a[:] = f(b)` a second loop, by storing each number in the loop that has just worked it out."""
        (latest, self._latest), body = (self._latest, None), self.builder.body
        if not latest or value is not latest.out or not body or body[-1] is not latest.loop:
            return False
        if not target.is_static or target.shape != value.shape:
            return False
        for each in walk([latest.loop]):
            if isinstance(each, Dense) or (isinstance(each, Load | Store) and each.buffer.overlaps(target.buffer)):
                return False
        stores: list[Statement] = []
        with self.builder.into(stores):
            self.put(target, latest.indices, latest.result)
        latest.turn[latest.end : latest.end] = stores
        return True

    def copy(self, value: Value, kind: Kind | None = None) -> View:
        view = self.view(value)
        out = self.new(view.shape, view.buffer.kind if kind is None else kind)
        self.fill(out, view)
        return out

    def fill(self, target: View, value: Value) -> None:
        """`target[...] = value`. As in NumPy, a value that overlaps its target is read whole before any is written."""
        source = self.elements(value)
        if isinstance(source, View):
            if self._fuse(target, source):
                return
            source = self.source_for(target, source, target.shape)
        self.each(target.shape, lambda indices: self.put(target, indices, self.element(source, indices)))

    def source_for(self, target: View, source: View, shape: tuple[Whole, ...]) -> View:
        """What to read while places of this shape are written in `target`."""
        while shape and len(source.shape) > len(shape) and source.shape[0] == 1:
            source = self.subview(source, 0)
        return self.stretched(self.copy(source) if source.buffer.overlaps(target.buffer) else source, shape)

    def size(self, shape: Sequence[Whole]) -> Whole:
        size: Whole = 1
        for length in shape:
            size = self.builder.multiply(size, length)
        return size

    def flattened(self, view: View) -> View:
        if len(view.shape) == 1:
            return view
        size = self.size(view.shape)
        if is_contiguous(view):
            return replace(view, shape=(size,), strides=(1,), bounds=(self.bound(size),))
        out = self.new((size,), view.buffer.kind)

        def visit(indices: tuple[Whole, ...]) -> None:
            place: Whole = 0
            for index, length in zip(indices, view.shape, strict=True):
                place = self.builder.add(self.builder.multiply(place, length), index)
            self.put(out, [place], self.element(view, indices))

        self.each(view.shape, visit)
        return replace(out, writable=False)  # NumPy might or might not have copied

    def reshaped(self, view: View, shape: tuple[int, ...]) -> View:
        flat = self.flattened(view)
        if shape == (-1,):
            return flat
        if not flat.is_static and min(shape, default=0) < 0:
            raise Unsupported("it reshapes an array whose size is not known in advance")
        try:
            shape = np.empty(flat.bounds if flat.is_static else shape, bool).reshape(shape).shape
        except ValueError as error:
            raise Unsupported(str(error)) from None
        fits = self.builder.compare("Eq", flat.shape[0], math.prod(shape))
        self.builder.check(fits, f"an array of size {{}} cannot take the shape {shape}", flat.shape[0])
        strides = tuple(stride * flat.strides[0] for stride in strides_of(shape))
        return replace(flat, shape=shape, strides=strides, bounds=shape)


def _is_whole(value: Value) -> bool:
    if isinstance(value, View):
        return value.mixed or value.buffer.kind == Kind.INT
    return value.mixed or value.kind == Kind.INT if isinstance(value, Register) else isinstance(value, int)
