"""Spares a loop's stores the blend that protects the lanes which have left it.

When lanes leave, the rows that the loop stores to are copied aside. The loop then overwrites whole rows, and those
lanes get their numbers back when it ends. A copy costs about as much as the blends of one turn.
"""

from typing import Any

from llvmlite import ir

from agentlab.engine.compiled import vectors
from agentlab.engine.compiled.memory import Memory
from agentlab.engine.compiled.vectors import INDEX


class Parking:
    """Make it before the loop, and have every way out of the loop lead to `way_out`."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._builder = memory, memory.builder
        self._unparked = memory.variable(memory.masks.type)
        self._builder.store(memory.masks.everyone, self._unparked)
        self._parks, self._goes_on, self.way_out = (self._builder.append_basic_block() for _ in range(3))
        self._outer = memory.overwritten

    def begin(self) -> None:
        """From here to the end of the turn, stores under the present mask need no blend."""
        builder, memory = self._builder, self._memory
        self._active = memory.mask
        some_left = memory.masks.any(builder.xor(self._active, builder.load(self._unparked)))
        builder.cbranch(some_left, self._parks, self._goes_on).set_weights([1, 20])
        builder.position_at_end(self._goes_on)
        memory.overwritten = memory.version, set()

    def end(self, after: Any) -> None:
        """Writes the copying, now that the rows are known. `after` is the block that follows the loop."""
        builder, memory = self._builder, self._memory
        (_, rows), memory.overwritten, here = memory.overwritten, self._outer, builder.block
        first_single = memory.geometry.first_single
        groups = sorted(row for row in rows if row < first_single), sorted(row for row in rows if row >= first_single)
        builder.position_at_end(self._parks)
        copies = [_Copy(memory, group) for group in groups if group]
        for copy in copies:
            copy.merge(builder.load(self._unparked), into_frame=False)
        builder.store(self._active, self._unparked)
        builder.branch(self._goes_on)
        builder.position_at_end(self.way_out)
        with builder.if_then(memory.masks.any(builder.not_(unparked := builder.load(self._unparked)))):
            for copy in copies:
                copy.merge(unparked, into_frame=True)
        builder.branch(after)
        builder.position_at_end(here)


class _Copy:
    """Room for some rows of one precision."""

    def __init__(self, memory: Memory, rows: list[int]) -> None:
        self._memory, self._first, module = memory, rows[0], memory.builder.module
        offsets = ir.ArrayType(INDEX, len(rows))([row - rows[0] for row in rows])
        self._offsets = ir.GlobalVariable(module, offsets.type, module.get_unique_name("parked"))
        self._offsets.initializer, self._offsets.global_constant, self._offsets.linkage = offsets, True, "internal"
        self._room = memory.variable(ir.ArrayType(memory.row_address(rows[0]).type.pointee, len(rows)))

    def merge(self, unparked: Any, into_frame: bool) -> None:
        """The frame has the numbers of the `unparked` lanes, and the copy has the rest."""
        memory, builder = self._memory, self._memory.builder
        with vectors.counting(builder, INDEX(self._room.type.pointee.count)) as place:
            in_frame = memory.row_address(self._first, builder.load(builder.gep(self._offsets, [INDEX(0), place])))
            in_copy = builder.gep(self._room, [INDEX(0), place])
            row = memory.masks.select(unparked, builder.load(in_frame, align=4), builder.load(in_copy))
            builder.store(memory.masks.hidden(row), in_frame if into_frame else in_copy, align=4)
