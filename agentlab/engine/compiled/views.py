"""`tick` in compiled code: names resolve to fixed offsets from a few pointers."""

import hashlib
import operator
from dataclasses import dataclass, field, replace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from agentlab.engine.assembly import Slot, complain_of_name
from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.lanes import NUMBERS, Floats, declare, to_floats
from agentlab.engine.compiled.vectors import FLOAT, INDEX, Builder, Vector

SPACES = ("frame", "weights", "constants", "settings")
POINTERS = ir.LiteralStructType([FLOAT.as_pointer()] * len(SPACES))


@dataclass(frozen=True)
class Geometry:
    """What every view of one kernel shares. The clamp table leads the settings."""

    width: int  # lanes in a block
    register: int  # lanes in one of the CPU's registers
    lesionable_rows: range
    step: int
    acted: int
    draws: int
    inputs: Slot
    on_off_inputs: int = 0
    level_row: int = 0  # their level; their patterns follow
    lookup_rows: dict[int, int] = field(default_factory=dict)  # by a matrix's offset

    @property
    def pattern_bits(self) -> int:
        return self.register.bit_length() - 1

    @property
    def pattern_groups(self) -> int:
        return -(-self.on_off_inputs // self.pattern_bits)


class View(types.Type):
    def __init__(self, geometry: Geometry, label: str, *content: Any) -> None:
        self.geometry = geometry
        digest = hashlib.sha256(repr((geometry, content)).encode()).hexdigest()[:12]
        super().__init__(f"{label}<{digest}>")


class TickView(View):
    def __init__(self, geometry: Geometry, title: str, slots: dict[str, Slot], salt: int, key_row: int) -> None:
        self.title, self.slots, self.salt, self.key_row = title, slots, salt, key_row
        super().__init__(geometry, "tick", slots, salt, key_row)


class ArrayView(View):
    def __init__(self, geometry: Geometry, slot: Slot, local: bool = False) -> None:
        self.slot, self.local = slot, local
        access = "channel" if slot.writable else "read_only"
        super().__init__(geometry, f"{access}{list(slot.shape)}", slot, local)


@register_model(TickView)
@register_model(ArrayView)
class ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: Any) -> None:
        super().__init__(manager, view, POINTERS)


class Memory:
    """Emits loads and stores through the pointers of a view."""

    def __init__(self, builder: Builder, view: View, pointers: Vector) -> None:
        self.builder, self.geometry, self.pointers = builder, view.geometry, pointers
        self.local = getattr(view, "local", False)
        self.vector = ir.VectorType(FLOAT, self.geometry.width)

    def by_register(self) -> "Memory":
        """The same frame, in rows one register wide."""
        narrow = View(replace(self.geometry, width=self.geometry.register), "registers")
        return Memory(self.builder, narrow, self.pointers)

    def _index(self, offset: int, index: Vector | None) -> Vector:
        return INDEX(offset) if index is None else self.builder.add(index, INDEX(offset), flags=["nsw"])

    def _row(self, offset: int, index: Vector | None) -> Vector:
        rows = self.builder.bitcast(self.builder.extract_value(self.pointers, 0), self.vector.as_pointer())
        return self.builder.gep(rows, [self._index(offset, index)], inbounds=True)

    def number(self, space: str, offset: int, index: Vector | None = None) -> Vector:
        base = self.builder.extract_value(self.pointers, SPACES.index(space))
        return self.builder.load(self.builder.gep(base, [self._index(offset, index)], inbounds=True))

    def row(self, offset: int, index: Vector | None = None) -> Vector:
        return self.builder.load(self._row(offset, index), align=4)

    def lanes(self, slot: Slot, index: Vector | None = None) -> Vector:
        builder, geometry = self.builder, self.geometry
        if slot.space != "frame":
            return vectors.splat(builder, self.number(slot.space, slot.offset, index), geometry.width)
        value, first = self.row(slot.offset, index), geometry.inputs.offset
        if self.local or not (slot.offset < first + geometry.on_off_inputs and first < slot.span.stop):
            return value
        place = self._index(slot.offset - first, index)
        is_on_off = builder.icmp_unsigned("<", place, INDEX(geometry.on_off_inputs))
        return builder.select(is_on_off, self.on_off_input(builder.select(is_on_off, place, INDEX(0))), value)

    def on_off_input(self, place: Vector) -> Vector:
        """While the kernel runs, these inputs exist only as patterns of bits."""
        builder, geometry, bits = self.builder, self.geometry, INDEX(self.geometry.pattern_bits)
        pattern = self.row(geometry.level_row + 1, builder.udiv(place, bits))
        bit = vectors.splat(builder, builder.uitofp(builder.urem(place, bits), FLOAT), geometry.width)
        return builder.select(vectors.has_bit(builder, pattern, bit), self.row(geometry.level_row), self.vector(None))

    def store(self, value: Vector, offset: int, index: Vector | None = None) -> None:
        builder = self.builder
        if offset in self.geometry.lesionable_rows and not self.local:
            clamp = vectors.splat(builder, self.number("settings", offset, index), self.geometry.width)
            value = builder.select(builder.fcmp_ordered("==", clamp, clamp), clamp, value)
        builder.store(value, self._row(offset, index), align=4)


@infer_getattr
class _TickAttributes(AttributeTemplate):
    key = TickView

    def generic_resolve(self, tick: TickView, name: str) -> Any:
        if name not in tick.slots:
            raise TypingError(complain_of_name(tick.title, tick.slots, name))
        slot = tick.slots[name]
        return ArrayView(tick.geometry, slot) if slot.shape else Floats(tick.geometry.width)


@lower_getattr_generic(TickView)
def _get_channel(context: Any, builder: Builder, tick: TickView, pointers: Vector, name: str) -> Vector:
    slot = tick.slots[name]
    return pointers if slot.shape else Memory(builder, tick, pointers).lanes(slot)


@lower_setattr_generic(TickView)
def _set_channel(context: Any, builder: Builder, signature: Any, values: list[Vector], name: str) -> None:
    tick, kind = signature.args
    if not tick.slots[name].writable:
        raise TypingError(complain_of_name(tick.title, tick.slots, name))
    value = to_floats(context, builder, values[1], kind, tick.geometry.width)
    Memory(builder, tick, values[0]).store(value, tick.slots[name].offset)


def _indexes(array: Any, index: Any) -> bool:
    parts = index.types if isinstance(index, types.BaseTuple) else (index,)
    whole = all(isinstance(part, types.Integer) for part in parts)
    return isinstance(array, ArrayView) and whole and len(parts) == len(array.slot.shape)


def _position(context: Any, builder: Builder, signature: Any, index: Vector) -> Vector:
    """The flat index. LLVM drops the bounds check wherever a loop's range proves it."""
    array, kind = signature.args[:2]
    several = isinstance(kind, types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, index), kind.types, strict=True) if several else [(index, kind)]
    position = INDEX(0)
    for (part, part_kind), size in zip(parts, array.slot.shape, strict=True):
        part = context.cast(builder, part, part_kind, types.int64)
        part = builder.select(builder.icmp_signed("<", part, INDEX(0)), builder.add(part, INDEX(size)), part)
        with builder.if_then(builder.icmp_unsigned(">=", part, INDEX(size)), likely=False):
            message = f"a part indexed past the end of a channel of size {size}; engine=numpy shows the line"
            context.call_conv.return_user_exc(builder, IndexError, (message,))
        position = builder.add(builder.mul(position, INDEX(size)), part)
    return position


def _type_getitem(array: Any, index: Any) -> Any:
    if not _indexes(array, index):
        return None
    return Floats(array.geometry.width) if array.slot.space == "frame" else types.float32


def _type_setitem(array: Any, index: Any, value: Any) -> Any:
    return types.none if _indexes(array, index) and array.slot.writable and isinstance(value, NUMBERS) else None


declare(operator.getitem, _type_getitem)
declare(operator.setitem, _type_setitem)
declare(len, lambda array: types.IntegerLiteral(array.slot.shape[0]) if isinstance(array, ArrayView) else None)
lower_builtin(len, ArrayView)(lambda context, builder, signature, values: INDEX(signature.args[0].slot.shape[0]))


@lower_builtin(operator.getitem, ArrayView, types.Any)
def _getitem(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
    array = signature.args[0]
    memory, position = Memory(builder, array, values[0]), _position(context, builder, signature, values[1])
    if array.slot.space == "frame":
        return memory.lanes(array.slot, position)
    return memory.number(array.slot.space, array.slot.offset, position)


@lower_builtin(operator.setitem, ArrayView, types.Any, types.Any)
def _setitem(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
    array, _, kind = signature.args
    value = to_floats(context, builder, values[2], kind, array.geometry.width)
    Memory(builder, array, values[0]).store(value, array.slot.offset, _position(context, builder, signature, values[1]))
    return context.get_dummy_value()
