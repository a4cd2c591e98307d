"""Loads and stores: for one trial, or for the lanes of a block under the mask of those that are active."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.masks import Masks
from agentlab.engine.compiled.vectors import BIT, DOUBLE, FLOAT, INDEX, Builder, Vector
from agentlab.engine.divergence import BY_LANE
from agentlab.engine.layout import Repeat, shift_for
from agentlab.language.program import Buffer, Kind, Slot

SCALARS = {Kind.BOOL: BIT, Kind.INT: INDEX, Kind.FLOAT: DOUBLE}
STACK_BYTES = 2**18  # for local arrays; a thread's whole stack is under 2 MB on Windows
_PARKED_BYTES = 2**16


@dataclass(frozen=True)
class Geometry:
    """What a kernel is made for, besides its program."""

    width: int  # lanes in a block; 1 for one trial at a time, which is all in float64
    register: int  # lanes of float32 in one of the CPU's registers
    rows: int
    first_single: int  # the rows from here on are kept as float32, in an array of their own
    clock: tuple[int, int, int]  # the rows of the passage, the step and `acted`
    repeats: tuple[Repeat, ...]
    inputs: Slot
    orders: int  # the driver's, if the kernel is made for those alone
    # The leading on/off inputs, which exist only as patterns of bits while the kernel runs.
    lights: range = range(0)
    level_row: int = 0  # their level; their patterns follow
    lookup_rows: tuple[tuple[int, int], ...] = ()  # a matrix's offset, and the first row of its tables

    @property
    def lookup_lanes(self) -> int:
        return min(self.width, self.register)

    @property
    def pattern_bits(self) -> int:
        return self.lookup_lanes.bit_length() - 1

    @property
    def pattern_groups(self) -> int:
        return -(-len(self.lights) // self.pattern_bits)

    @property
    def row_bytes(self) -> int:
        return 8 * self.width

    def row_of(self, number: Any) -> Any:
        """The type of one row of such numbers."""
        return DOUBLE if self.width == 1 else ir.VectorType(number, self.width)


class Memory:
    def __init__(self, builder: Builder, geometry: Geometry, pointers: dict[str, Vector], spans: set[range]) -> None:
        """`spans` are the rows of each of the frame's buffers."""
        self._alias_tags = _alias_tags(builder.module, spans)
        self.builder, self.geometry, self.pointers = builder, geometry, pointers
        self.number_type, self.in_lanes = DOUBLE, geometry.width > 1
        self.player, self.players = INDEX(0), range(1)  # whose turn it is, and all who take this turn
        # `version` is replaced whenever the mask may change, so an equal version needs no blending.
        self.version = self._everyone = object()
        # The version of the mask under which a `Parking` lets whole rows be stored, and the rows that have been.
        self.overwritten: tuple[object, set[int]] = None, set()
        self._locals: dict[Buffer, tuple[Vector, object]] = {}
        self._local_bytes = 0
        if self.in_lanes:
            self._mask = self.variable(self.masks.type)
            self.mask = self.masks.everyone

    @contextmanager
    def computing_in(self, single: bool) -> Iterator[None]:
        """Within the block, lanes hold float32 or float64, whatever they are stored as."""
        outer, self.number_type = self.number_type, FLOAT if single and self.in_lanes else DOUBLE
        if self.number_type == outer:
            yield
            return
        mask, self._mask, variable = self.mask, self.variable(self.masks.type), self._mask
        self.mask = self.masks.of(self.masks.bits(mask))
        yield
        self.number_type, self._mask = outer, variable

    @property
    def masks(self) -> Masks:
        return Masks(self.builder, self.geometry.width, self.number_type, are_wide=self.geometry.register == 8)

    @property
    def vector(self) -> Any:
        return self.geometry.row_of(self.number_type)

    @property
    def register(self) -> int:
        """How many of its lanes one register holds."""
        return min(self.geometry.width, self.geometry.register // (1 if self.number_type == FLOAT else 2))

    def stored_as(self, buffer: Buffer) -> Any:
        """The type of a number in a buffer of lanes, and None for any other."""
        if not self.in_lanes or buffer.space not in BY_LANE:
            return None
        return self.address(buffer, INDEX(0)).type.pointee.element

    def variable(self, kind: Any) -> Vector:
        with self.builder.goto_entry_block():
            return self.builder.alloca(kind)

    @property
    def mask(self) -> Vector:
        return self.builder.load(self._mask)

    @mask.setter
    def mask(self, value: Vector) -> None:
        self.builder.store(value, self._mask)

    def allocate(self, buffer: Buffer, zeroed: bool) -> None:
        element = self.vector if self.in_lanes else SCALARS[buffer.kind]
        rows = self._locals[buffer][0] if buffer in self._locals else self._room(element, max(buffer.size, 1))
        self._locals[buffer] = rows, self.version
        if zeroed:
            with vectors.counting(self.builder, INDEX(buffer.size)) as place:
                self.builder.store(element(None), self.address(buffer, place))

    def _room(self, element: Any, count: int) -> Vector:
        """On the stack while it has room, and then in `scratch`, which is as large as all local arrays together."""
        kind, start = ir.ArrayType(element, count), self._local_bytes
        self._local_bytes += count * self.geometry.row_bytes
        if self._local_bytes <= STACK_BYTES:
            return self.variable(kind)
        with self.builder.goto_entry_block():
            return self.builder.bitcast(
                self.builder.gep(self.pointers["scratch"], [INDEX(start // 8)]), kind.as_pointer()
            )

    def address(self, buffer: Buffer, index: Vector) -> Vector:
        if buffer.space == "local":
            return self.builder.gep(self._locals[buffer][0], [INDEX(0), index], inbounds=True)
        builder = self.builder
        for space, rows, first, stride in self.geometry.repeats:
            if space == buffer.space and buffer.offset in rows:
                index = builder.add(index, builder.mul(builder.sub(self.player, INDEX(first)), INDEX(stride)))
        if buffer.space == "frame":
            return self.row_address(buffer.offset, index)
        return builder.gep(self.pointers[buffer.space], [self._offset(buffer.offset, index)], inbounds=True)

    def _offset(self, offset: int, index: Vector | None) -> Vector:
        return INDEX(offset) if index is None else self.builder.add(index, INDEX(offset), flags=["nsw"])

    def row_address(self, offset: int, index: Vector | None = None) -> Vector:
        array, first = ("single", self.geometry.first_single) if offset >= self.geometry.first_single else ("frame", 0)
        return self.builder.gep(self.pointers[array], [self._offset(offset - first, index)], inbounds=True)

    def row(self, offset: int, index: Vector | None = None) -> Vector:
        return self.builder.load(self.row_address(offset, index), align=4)

    def blended(self, value: Vector, address: Vector, version: object = None, buffer: Buffer | None = None) -> None:
        """Stores the active lanes."""
        if self.in_lanes:
            value = vectors.with_precision(self.builder, value, address.type.pointee.element)
        if self.in_lanes and self.version is not (version or self._everyone):
            old = self.tagged(self.builder.load(address, align=4), buffer)
            # Hidden, or it becomes a masked store, which is slow on AMD's processors before Zen 4.
            value = self.masks.hidden(self.masks.select(self.mask, value, old))
        self.tagged(self.builder.store(value, address, align=4 if self.in_lanes else None), buffer)

    def tagged(self, access: Any, buffer: Buffer | None) -> Any:
        if buffer and buffer.space == "frame" and buffer.rows in self._alias_tags:
            access.set_metadata("tbaa", self._alias_tags[buffer.rows])
        return access

    def number(self, buffer: Buffer, index: Vector) -> Vector:
        """As it is stored: a row, or a single number."""
        builder, lights = self.builder, self.geometry.lights
        is_for_life = buffer.space == "personal" and buffer.size == 1 and not self.geometry.repeats
        if buffer.space == "settings" or is_for_life:  # at the top, so that LLVM works out what follows only once
            with builder.goto_entry_block():
                return builder.load(self.address(buffer, INDEX(0)), align=8)
        if buffer.space == "player":
            return self.player
        if buffer.space == "orders" and buffer.offset == 0 and self.geometry.orders:
            return DOUBLE(self.geometry.orders)
        value = self.tagged(builder.load(self.address(buffer, index), align=4 if self.in_lanes else None), buffer)
        if not self.holds_lights(buffer):
            return value
        place = self._offset(buffer.offset - lights.start, index)
        is_light = builder.icmp_unsigned("<", place, INDEX(len(lights)))
        return builder.select(is_light, self.light(builder.select(is_light, place, INDEX(0))), value)

    def light(self, place: Vector) -> Vector:
        builder, geometry, bits = self.builder, self.geometry, INDEX(self.geometry.pattern_bits)
        pattern = self.row(geometry.level_row + 1, builder.udiv(place, bits))
        bit = vectors.splat(builder, builder.uitofp(builder.urem(place, bits), FLOAT), geometry.width)
        return builder.select(
            vectors.has_bit(builder, pattern, bit), level := self.row(geometry.level_row), level.type(None)
        )

    def as_row(self, value: Vector) -> Vector:
        """Any number, in the type of a row."""
        builder, wanted = self.builder, self.number_type
        if isinstance(value.type, ir.VectorType):
            return (
                vectors.one_where(builder, value, wanted)
                if value.type.element == BIT
                else vectors.with_precision(builder, value, wanted)
            )
        if value.type != wanted:
            converters = {BIT: builder.uitofp, INDEX: builder.sitofp, DOUBLE: builder.fptrunc, FLOAT: builder.fpext}
            value = converters[value.type](value, wanted)
        return vectors.splat(builder, value, self.geometry.width) if self.in_lanes else value

    def read(self, buffer: Buffer, index: Vector) -> Vector:
        return self.as_row(self.number(buffer, index))

    def write(self, buffer: Buffer, index: Vector, value: Vector) -> None:
        geometry = self.geometry
        if buffer.space == "local":
            self.blended(
                self.as_row(value) if self.in_lanes else value, self.address(buffer, index), self._locals[buffer][1]
            )
            return
        version = self.version if self._may_overwrite(buffer) else None
        self.blended(self.as_row(value), self.address(buffer, index), version, buffer)
        if self.holds_lights(buffer):  # only the start of a trial stores over them, and leaves them dark
            self.blended(self.vector(None), self.row_address(geometry.level_row))

    def _may_overwrite(self, buffer: Buffer) -> bool:
        """Whether the present `Parking` takes this buffer on, which it does while it has room."""
        version, rows = self.overwritten
        if version is not self.version or buffer.space != "frame":
            return False
        shifts = {shift_for(self.geometry.repeats, "frame", buffer.offset, player) for player in self.players}
        if (len(rows) + buffer.size * len(shifts)) * self.geometry.row_bytes > _PARKED_BYTES:
            return False
        rows.update(row + shift for row in buffer.rows for shift in shifts)
        return True

    def holds_lights(self, buffer: Buffer) -> bool:
        lights = self.geometry.lights
        return buffer.space == "frame" and max(buffer.offset, lights.start) < min(buffer.rows.stop, lights.stop)


def _alias_tags(module: ir.Module, spans: set[range]) -> dict[range, Any]:
    """Tells LLVM that a store to a table, at whatever index, leaves the other channels as they are.

    Spans that are apart, or of which one holds the other, form a tree, as the types of its alias analysis do.
    """
    spans = {span for span in spans if not any(span.start < other.start < span.stop < other.stop for other in spans)}
    root, zero = module.add_metadata(["frame"]), INDEX(0)
    nodes: dict[range, Any] = {}
    for span in sorted(spans, key=lambda span: (-len(span), span.start)):
        around = [node for other, node in nodes.items() if other.start <= span.start and span.stop <= other.stop]
        nodes[span] = module.add_metadata([str(span), around[-1] if around else root, zero])
    return {span: module.add_metadata([node, node, zero]) for span, node in nodes.items()}
