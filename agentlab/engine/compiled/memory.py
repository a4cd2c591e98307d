"""Loads and stores: for one trial, or for the lanes of a block under the mask of those that are active."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.vectors import BIT, DOUBLE, FLOAT, INDEX, INT, Builder, Vector, like
from agentlab.engine.divergence import BY_LANE, SMALL_TABLE
from agentlab.language.program import Buffer, Kind, Slot

SCALARS = {Kind.BOOL: BIT, Kind.INT: INDEX, Kind.FLOAT: DOUBLE}
STACK_BYTES = 2**18  # for local arrays; a thread's whole stack is under 2 MB on Windows


@dataclass(frozen=True)
class Geometry:
    """What a kernel is made for, besides its program."""

    width: int  # lanes in a block; 1 for one trial at a time, in double precision
    register: int  # lanes in one of the CPU's registers
    rows: int
    clock: tuple[int, int, int]  # the rows of the passage, the step and `acted`
    lesionable: tuple[range, ...]
    inputs: Slot
    orders: int  # the driver's, if the kernel is made for those alone
    # The leading on/off inputs, which exist only as patterns of bits while the kernel runs.
    lights: range = range(0)
    level_row: int = 0  # their level; their patterns follow
    lookup_rows: tuple[tuple[int, int], ...] = ()  # a matrix's offset, and the first row of its tables

    @property
    def pattern_bits(self) -> int:
        return self.register.bit_length() - 1

    @property
    def pattern_groups(self) -> int:
        return -(-len(self.lights) // self.pattern_bits)

    @property
    def row_bytes(self) -> int:
        return 8 if self.width == 1 else 4 * self.width

    @property
    def element(self) -> Any:
        """One row of the frame."""
        return DOUBLE if self.width == 1 else ir.VectorType(FLOAT, self.width)


class Memory:
    def __init__(self, builder: Builder, geometry: Geometry, pointers: dict[str, Vector], spans: set[range]) -> None:
        """`spans` are the rows of each of the frame's buffers."""
        self._alias_tags = _alias_tags(builder.module, spans)
        self.builder, self.geometry, self.pointers = builder, geometry, pointers
        self.vector, self.in_lanes = geometry.element, geometry.width > 1
        # `version` is replaced whenever the mask may change, so an equal version needs no blending.
        self.version = self._everyone = object()
        self._locals: dict[Buffer, tuple[Vector, object]] = {}
        self._local_bytes = 0
        if self.in_lanes:
            self._mask = self.variable(ir.VectorType(BIT, geometry.width))
            self.mask = self._mask.type.pointee([1] * geometry.width)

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
                self.builder.store(element(None), self._address(buffer, place))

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

    def _address(self, buffer: Buffer, index: Vector) -> Vector:
        if buffer.space == "local":
            return self.builder.gep(self._locals[buffer][0], [INDEX(0), index], inbounds=True)
        return self.builder.gep(self.pointers[buffer.space], [self._offset(buffer.offset, index)], inbounds=True)

    def _offset(self, offset: int, index: Vector | None) -> Vector:
        return INDEX(offset) if index is None else self.builder.add(index, INDEX(offset), flags=["nsw"])

    def row_address(self, offset: int, index: Vector | None = None) -> Vector:
        return self.builder.gep(self.pointers["frame"], [self._offset(offset, index)], inbounds=True)

    def row(self, offset: int, index: Vector | None = None) -> Vector:
        return self.builder.load(self.row_address(offset, index), align=4)

    def blended(self, value: Vector, address: Vector, version: object = None, buffer: Buffer | None = None) -> None:
        """Stores the active lanes."""
        if self.in_lanes and self.version is not (version or self._everyone):
            value = self.builder.select(self.mask, value, self._tagged(self.builder.load(address, align=4), buffer))
        self._tagged(self.builder.store(value, address, align=4 if self.in_lanes else None), buffer)

    def _tagged(self, access: Any, buffer: Buffer | None) -> Any:
        if buffer and buffer.space == "frame":
            access.set_metadata("tbaa", self._alias_tags[buffer.rows])
        return access

    def number(self, buffer: Buffer, index: Vector) -> Vector:
        """As it is stored: a row, or a single number."""
        builder, lights = self.builder, self.geometry.lights
        if buffer.space == "settings":  # at the top, so that LLVM can work out what follows from it only once
            with builder.goto_entry_block():
                return builder.load(self._address(buffer, INDEX(0)))
        if buffer.space == "orders" and buffer.offset == 0 and self.geometry.orders:
            return DOUBLE(self.geometry.orders)
        value = self._tagged(builder.load(self._address(buffer, index), align=4 if self.in_lanes else None), buffer)
        if not _within(buffer, lights):
            return value
        place = self._offset(buffer.offset - lights.start, index)
        is_light = builder.icmp_unsigned("<", place, INDEX(len(lights)))
        return builder.select(is_light, self.light(builder.select(is_light, place, INDEX(0))), value)

    def light(self, place: Vector) -> Vector:
        builder, geometry, bits = self.builder, self.geometry, INDEX(self.geometry.pattern_bits)
        pattern = self.row(geometry.level_row + 1, builder.udiv(place, bits))
        bit = vectors.splat(builder, builder.uitofp(builder.urem(place, bits), FLOAT), geometry.width)
        return builder.select(vectors.has_bit(builder, pattern, bit), self.row(geometry.level_row), self.vector(None))

    def as_row(self, value: Vector) -> Vector:
        """Any number, in the type of a row."""
        builder, wanted = self.builder, FLOAT if self.in_lanes else DOUBLE
        if isinstance(value.type, ir.VectorType):
            return vectors.one_where(builder, value) if value.type.element == BIT else value
        if value.type != wanted:
            converters = {BIT: builder.uitofp, INDEX: builder.sitofp, DOUBLE: builder.fptrunc, FLOAT: builder.fpext}
            value = converters[value.type](value, wanted)
        return vectors.splat(builder, value, self.geometry.width) if self.in_lanes else value

    def read(self, buffer: Buffer, index: Vector) -> Vector:
        return self.as_row(self.number(buffer, index))

    def write(self, buffer: Buffer, index: Vector, value: Vector) -> None:
        builder, geometry = self.builder, self.geometry
        if buffer.space == "local":
            self.blended(
                self.as_row(value) if self.in_lanes else value, self._address(buffer, index), self._locals[buffer][1]
            )
            return
        value = self.as_row(value)
        if self._lesionable(buffer):
            clamp = builder.load(builder.gep(self.pointers["clamps"], [self._offset(buffer.offset, index)]))
            value = builder.select(builder.fcmp_ordered("==", clamp, clamp), self.as_row(clamp), value)
        self.blended(value, self._address(buffer, index), buffer=buffer)
        if _within(buffer, geometry.lights):  # only the start of a trial stores over them, and leaves them dark
            self.blended(self.vector(None), self.row_address(geometry.level_row))

    def _lesionable(self, buffer: Buffer) -> bool:
        return any(_within(buffer, rows) for rows in self.geometry.lesionable)

    def gather(self, buffer: Buffer, index: Vector) -> Vector:
        """At an index that differs between lanes."""
        builder = self.builder
        if buffer.size <= SMALL_TABLE or _within(buffer, self.geometry.lights):
            found = self.variable(self.vector)
            builder.store(self.vector(None), found)
            with vectors.counting(builder, INDEX(buffer.size)) as place:
                here = builder.fcmp_ordered("==", index, self.as_row(place))
                builder.store(builder.select(here, self.read(buffer, place), builder.load(found)), found)
            return builder.load(found)
        found = self.variable(self.vector)
        for shared, places in self._ways_to_index(index):
            row = self.read(buffer, shared) if shared else self._by_lane(buffer, places)
            builder.store(row, found)
        return builder.load(found)

    def _by_lane(self, buffer: Buffer, places: list[Vector]) -> Vector:
        row = self.vector(ir.Undefined)
        for lane, place in enumerate(places):
            value = self.builder.load(self._lane_address(buffer, place, lane))
            row = self.builder.insert_element(row, self.builder.fptrunc(value, FLOAT), INT(lane))
        return row

    def _lane_address(self, buffer: Buffer, place: Vector, lane: int) -> Vector:
        address = self._address(buffer, place)
        if buffer.space not in BY_LANE:
            return address
        return self.builder.gep(self.builder.bitcast(address, FLOAT.as_pointer()), [INDEX(lane)], inbounds=True)

    def scatter(self, buffer: Buffer, index: Vector, value: Vector) -> None:
        builder, value = self.builder, self.as_row(value)
        if buffer.size <= SMALL_TABLE or (self._lesionable(buffer) and buffer.size <= 8 * SMALL_TABLE):
            with vectors.counting(builder, INDEX(buffer.size)) as place:
                here = builder.fcmp_ordered("==", index, self.as_row(place))
                self.write(buffer, place, builder.select(here, value, self.read(buffer, place)))
            return
        for shared, places in self._ways_to_index(index):
            if shared:
                self.write(buffer, shared, value)
                continue
            new = value
            if self._lesionable(buffer):
                clamps = self._by_lane(Buffer("clamps", buffer.offset, buffer.size), places)  # type: ignore[arg-type]
                new = builder.select(builder.fcmp_ordered("==", clamps, clamps), clamps, value)
            new = builder.select(self.mask, new, self._by_lane(buffer, places))
            for lane, place in enumerate(places):
                builder.store(builder.extract_element(new, INT(lane)), self._lane_address(buffer, place, lane))

    def _ways_to_index(self, index: Vector) -> Any:
        """Yields once with an index that all active lanes share, such as `tick.step`, and once with their own."""
        builder, width = self.builder, self.geometry.width
        whole = builder.fptosi(builder.select(self.mask, index, like(index, 0.0)), ir.VectorType(INT, width))
        largest = vectors.call(builder, f"llvm.vector.reduce.umax.v{width}i32", whole, returns=INT)
        differs = builder.icmp_signed("!=", whole, vectors.splat(builder, largest, width))
        with builder.if_else(vectors.any_lane(builder, builder.and_(differs, self.mask))) as (apart, together):
            with together:
                yield builder.zext(largest, INDEX), []
            with apart:
                yield None, [builder.zext(builder.extract_element(whole, INT(lane)), INDEX) for lane in range(width)]


def _alias_tags(module: ir.Module, spans: set[range]) -> dict[range, Any]:
    """Tells LLVM that a store to a table, at whatever index, leaves the other channels as they are.

    Two spans are apart or one holds the other, so they form a tree, as the types of its alias analysis do.
    """
    root, zero = module.add_metadata(["frame"]), INDEX(0)
    nodes: dict[range, Any] = {}
    for span in sorted(spans, key=lambda span: (-len(span), span.start)):
        around = [node for other, node in nodes.items() if other.start <= span.start and span.stop <= other.stop]
        nodes[span] = module.add_metadata([str(span), around[-1] if around else root, zero])
    return {span: module.add_metadata([node, node, zero]) for span, node in nodes.items()}


def _within(buffer: Buffer, rows: range) -> bool:
    return (
        buffer.space == "frame"
        and buffer.offset < rows.stop
        and rows.start < buffer.offset + buffer.size
        and bool(rows)
    )
