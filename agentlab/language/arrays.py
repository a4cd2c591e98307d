"""Arrays as views of buffers: indexing, broadcasting, and loops over their elements."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentlab.language.builder import Builder, describe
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
    Run,
    Statement,
    Store,
    Unsupported,
    kind_of,
    walk,
)
from agentlab.language.values import View, is_known, is_number, leaves

MOST_UNROLLED = 4
# The body of a loop over an array, where its work ends, and the indices and the result of one turn.
_Turn = tuple[list[Statement], int, tuple[Operand, ...], Operand]
_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT}


def strides_of(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def view_of(buffer: Buffer, shape: tuple[int, ...], **more: Any) -> View:
    return View(buffer, 0, shape, strides_of(shape), shape[0], **more)


def as_run(view: Any) -> Run | None:
    """The view as consecutive numbers at a known place, if it is that."""
    if not isinstance(view, View) or not is_known((view.offset, view.shape)) or view.buffer.kind != Kind.FLOAT:
        return None
    assert isinstance(view.offset, int)
    return Run(view.buffer, view.offset, math.prod(view.shape)) if view.strides == strides_of(view.shape) else None


def is_array(value: Any) -> bool:
    return isinstance(value, View) or (isinstance(value, np.ndarray) and value.ndim > 0)


class ArrayBuilder(Builder):
    _just_mapped: tuple[View, Statement, _Turn] | None = None  # the latest result of `map`, and its loop

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[float] = []  # the arrays that the code names, end to end
        self._tables: dict[tuple[Any, ...], Buffer] = {}
        self.variables: dict[Any, Any] = {}
        self.has_stand_ins = False

    def new(self, shape: tuple[Any, ...], kind: Kind, most: int | None = None, zeroed: bool = False) -> View:
        bounds = (shape[0] if most is None else most, *shape[1:])
        if not all(isinstance(size, int) and size >= 0 for size in bounds):
            raise Unsupported("it makes an array whose size is not known in advance")
        return replace(view_of(self.allocate(math.prod(bounds), kind, zeroed), bounds), shape=shape)

    def array(self, value: Any) -> View:
        """Any array, tuple or list of numbers, as a view."""
        if isinstance(value, View):
            return value
        if not isinstance(value, tuple | list | range | np.ndarray):
            raise Unsupported(f"it uses {describe(value)} as an array")
        if is_known(value):
            return self._table(value)
        items = [item if is_number(item) else self.array(item) for item in value]
        shapes = {item.shape if isinstance(item, View) else () for item in items}
        if len(shapes) > 1:
            raise Unsupported("it makes an array of rows that differ in length")
        out = self.new((len(items), *shapes.pop()), max(map(self.kind, items)))
        for index, item in enumerate(items):
            self.set_item(out, index, item)
        return replace(out, writable=False, sequence=True)

    def _table(self, value: Any) -> View:
        try:
            values = np.asarray(value)
        except ValueError:
            raise Unsupported("it makes an array of rows that differ in length") from None
        if values.dtype.kind not in _KINDS or not values.ndim:
            raise Unsupported(f"it needs an array of {values.dtype}")
        key = values.dtype.kind, values.tobytes()
        if key not in self._tables:
            self._tables[key] = Buffer("tables", len(self.tables), values.size, _KINDS[values.dtype.kind])
            self.tables += values.ravel().tolist()
        return view_of(self._tables[key], values.shape, writable=False, sequence=not isinstance(value, np.ndarray))

    def kind(self, value: Any) -> Kind:
        return kind_of(self.number(value)) if is_number(value) else self.array(value).buffer.kind

    def repeat(self, count: Operand, turn: Callable[[Operand], None]) -> None:
        """A loop that changes no variable."""
        if isinstance(count, int) and count <= MOST_UNROLLED:
            for index in range(count):
                turn(index)
            return
        counter, done, going = self.register(Kind.INT), Label(self.next_number()), Label(self.next_number())
        body: list[Statement] = []
        with self.into(body):
            self.emit(Branch(going, self.binary("Lt", counter, count), [Exit(going, [])], [Exit(done, [])]))
            turn(counter)
            following = self.binary("Add", counter, 1)
        self.emit(Block(done, [Loop([counter], [0], body, [following])]))

    def each(self, shape: Sequence[Operand], visit: Callable[..., None], *outer: Operand) -> None:
        if shape:
            self.repeat(shape[0], lambda index: self.each(shape[1:], visit, *outer, index))
        else:
            visit(*outer)

    def _position(self, view: View, indices: Sequence[Operand]) -> Operand:
        position = view.offset
        for index, stride in zip(indices, view.strides, strict=False):
            if stride:
                position = self.binary("Add", position, self.binary("Mult", index, stride))
        return position

    def element(self, view: Any, indices: Sequence[Operand]) -> Operand:
        """At indices that are known to be in range. A number has the same element everywhere."""
        if not isinstance(view, View):
            return self.number(view)
        out = self.load(view.buffer, self._position(view, indices))
        out.mixed = view.length is not None  # a list that grows keeps whole numbers as floats
        return out

    def put(self, view: View, indices: Sequence[Operand], value: Any) -> None:
        self.emit(Store(view.buffer, self._position(view, indices), self.cast(value, view.buffer.kind), self.place))

    def broadcast(self, values: Sequence[Any]) -> tuple[View, list[Any]]:
        """The value that has the common shape, and all of them stretched to it."""
        values = [value if is_number(value) else self.array(value) for value in values]
        views = [value for value in values if isinstance(value, View)]
        axes = max(len(view.shape) for view in views)
        shapes = [(1,) * (axes - len(view.shape)) + view.shape for view in views]
        shape = tuple(next((size for size in sizes if size != 1), 1) for sizes in zip(*shapes, strict=True))
        most = max(view.most if len(view.shape) == axes else 0 for view in views) if shape[0] != 1 else 1
        model = replace(views[0], shape=shape, most=shape[0] if isinstance(shape[0], int) else most)
        return model, [self._stretched(value, shape) if isinstance(value, View) else value for value in values]

    def _stretched(self, view: View, shape: tuple[Any, ...]) -> View:
        missing = len(shape) - len(view.shape)
        if missing < 0:
            raise Unsupported("it assigns an array with too many axes")
        strides = [0] * missing
        for own, wanted, stride in zip(view.shape, shape[missing:], view.strides, strict=True):
            if own != 1 and own is not wanted:
                self.check(self.binary("Eq", own, wanted), "an array of length {} meets one of another length", own)
            strides.append(0 if own == 1 else stride)
        return replace(view, shape=shape, strides=tuple(strides))

    def map(self, function: Callable[..., Operand], *values: Any) -> Any:
        """`function` of numbers, element by element if there are arrays among them."""
        if all(map(is_number, values)):
            return function(*map(self.number, values))
        model, values = self.broadcast(values)  # type: ignore[assignment]
        out = self.new(model.shape, Kind.FLOAT, model.most)

        def visit(*indices: Operand) -> None:
            result = function(*(self.element(value, indices) for value in values))
            out.buffer.kind = kind_of(result)
            self.put(out, indices, result)
            turns.append((self.body, len(self.body), indices, result))

        turns: list[_Turn] = []
        self.each(out.shape, visit)
        self._just_mapped = (out, self.body[-1], turns[0]) if len(turns) == 1 and turns[0][0] is not self.body else None
        return out

    def _filled_on_the_way(self, target: View, value: View) -> bool:
        """Spares `a[:] = f(b)` a second loop, by storing each number in the loop that has just worked it out."""
        if not self._just_mapped or not self.body:
            return False
        (out, loop, (body, end, indices, result)), self._just_mapped = self._just_mapped, None
        if value is not out or loop is not self.body[-1] or not is_known(target.shape) or target.shape != out.shape:
            return False
        for each in walk([loop]):
            if isinstance(each, Dense) or (isinstance(each, Load | Store) and each.buffer.overlaps(target.buffer)):
                return False
        stores: list[Statement] = []
        with self.into(stores):
            self.put(target, indices, result)
        body[end:end] = stores
        return True

    def copy(self, value: Any, kind: Kind | None = None) -> View:
        view = self.array(value)
        out = self.new(view.shape, view.buffer.kind if kind is None else kind, view.most)
        self.fill(out, view)
        return out

    def fill(self, target: View, value: Any) -> None:
        if not is_number(value):
            value = self.array(value)
            if self._filled_on_the_way(target, value):
                return
            value = self._stretched(self.copy(value) if value.buffer.overlaps(target.buffer) else value, target.shape)
        self.each(target.shape, lambda *indices: self.put(target, indices, self.element(value, indices)))

    def about_to_write(self, view: Any) -> View:
        """Stands aside unless the write reaches every name that it would reach in Python."""
        if not isinstance(view, View) or not view.writable:
            raise Unsupported("it changes an array that it does not own")
        if self.has_stand_ins:
            own = view.buffer.origins | {view.buffer}
            named = {leaf.buffer for leaf in leaves(self.variables) if isinstance(leaf, View)} - {view.buffer}
            shared = any(a.overlaps(b) for other in named for a in other.origins for b in own)
            if shared or any(origin in named or origin.space != "local" for origin in view.buffer.origins):
                raise Unsupported("it changes an array that, on some paths only, has a second name")
        return view

    def checked_index(self, index: Any, size: Operand) -> Operand:
        given = self.whole(index)
        index = self.select(self.binary("Lt", given, 0), self.binary("Add", given, size), given, rarely=True)
        inside = self.binary("BitAnd", self.binary("GtE", index, 0), self.binary("Lt", index, size))
        self.check(inside, "the index {} is out of range" + f" for a size of {size}" * isinstance(size, int), given)
        return 0 if inside is False else index

    def _sliced(self, part: slice, size: Operand) -> tuple[Operand, Operand, int]:
        """The start, the length and the step."""
        start, stop, step = (None if end is None else self.whole(end) for end in (part.start, part.stop, part.step))
        if is_known((start, stop, step, size)) and step != 0:
            span = range(*slice(start, stop, step).indices(size))  # type: ignore[arg-type]
            return span.start, len(span), span.step
        if step not in (None, 1):
            raise Unsupported("it slices with a step, at places that are not known in advance")

        def clamped(end: Operand, low: Operand) -> Operand:
            end = self.select(self.binary("Lt", end, 0), self.binary("Add", end, size), end)
            return self.select(self.binary("Lt", end, low), low, self.select(self.binary("Gt", end, size), size, end))

        start = 0 if start is None else clamped(start, 0)
        return start, self.binary("Sub", size if stop is None else clamped(stop, start), start), 1

    def narrowed(self, view: View, index: Any) -> View:
        """The view after basic indexing. With no axes left it is one element."""
        parts = list(index) if isinstance(index, tuple) else [index]
        spare = len(view.shape) - sum(part is not None and part is not ... for part in parts)
        at = next((place for place, part in enumerate(parts) if part is ...), len(parts))
        if spare < 0:
            raise Unsupported("it gives an array too many indices")
        parts[at : at + 1] = [slice(None)] * spare
        axes = iter(zip(view.shape, view.strides, view.bounds, strict=True))
        offset, kept = view.offset, []
        for part in parts:
            size, stride, most = (1, 0, 1) if part is None else next(axes)
            if part is None or isinstance(part, slice):
                start, length, step = self._sliced(part or slice(None), size)
                kept.append((length, stride * step, length if isinstance(length, int) else most))
            elif self.kind(part) == Kind.BOOL and not view.sequence:
                raise Unsupported("it indexes an array with a truth value, which NumPy takes as a mask")
            else:
                start = self.checked_index(part, size)
            offset = self.binary("Add", offset, self.binary("Mult", start, stride))
        shape, strides, bounds = zip(*kept, strict=True) if kept else ((), (), (1,))
        if not is_known(shape[1:]):
            raise Unsupported("it slices a later axis at places that are not known in advance")
        return replace(view, offset=offset, shape=shape, strides=strides, most=bounds[0])

    def row(self, view: View, index: Operand) -> Any:
        """At an index that is known to be in range."""
        if len(view.shape) == 1:
            return self.element(view, [index])
        rest = {"shape": view.shape[1:], "strides": view.strides[1:], "most": view.shape[1]}
        return replace(view, offset=self._position(view, [index]), **rest)

    def get_item(self, view: View, index: Any) -> Any:
        part = self.narrowed(view, index)
        if not part.shape:
            return self.element(part, ())
        return (
            replace(self.copy(part), sequence=True, writable=False) if view.length else part
        )  # a list's slice is a copy

    def set_item(self, view: View, index: Any, value: Any) -> None:
        target = self.narrowed(self.about_to_write(view), index)
        if target.shape:
            self.fill(target, value)
        else:
            self.put(target, (), value)

    def reshaped(self, view: View, shape: tuple[int, ...]) -> View:
        if len(view.shape) == 1 and shape == (-1,):
            return view
        if not is_known((view.shape, shape)):
            raise Unsupported("it reshapes an array whose size is not known in advance")
        try:
            shape = np.empty(view.shape, bool).reshape(shape).shape
        except ValueError as error:
            raise Unsupported(str(error)) from None
        if view.strides != strides_of(view.shape):
            view = replace(self.copy(view), writable=False)  # NumPy might or might not have copied
        return replace(view, shape=shape, strides=strides_of(shape), most=shape[0])
