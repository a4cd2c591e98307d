"""Gives the data the last word over what the environment writes, in a program and in Python."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from agentlab.engine.calls import Call
from agentlab.engine.layout import rows_of
from agentlab.engine.passes import accesses, rewrite
from agentlab.engine.planning import rows_used
from agentlab.engine.python.interpreter import Interpreter
from agentlab.engine.python.ticks import Lane, Lesions
from agentlab.language.program import Block, Branch, Buffer, Kind, Load, Loop, Method, Statement
from agentlab.language.ssa.builder import Builder


def with_held_rows(
    body: list[Statement], held: Mapping[int, int], methods: Collection[int], builder: Builder, inside: bool = False
) -> list[Statement]:
    """Within the numbered `methods`, each row of `held` is set from its source after whatever may have written it.

    That includes a branch whose other side was taken, since a draw may have decided which.
    """
    with builder.into(copy := list[Statement]()):
        for statement in body:
            within = inside or (isinstance(statement, Method) and statement.number in methods)
            if isinstance(statement, Branch):
                then, otherwise = (
                    with_held_rows(side, held, methods, builder, within)
                    for side in (statement.then, statement.otherwise)
                )
                builder.emit(replace(statement, then=then, otherwise=otherwise))
            elif isinstance(statement, Block | Loop | Method) and statement.body is not None:
                builder.emit(replace(statement, body=with_held_rows(statement.body, held, methods, builder, within)))
            else:
                builder.emit(statement)
            stores = accesses([statement]) if inside and not isinstance(statement, Loop) else ()
            written = [rows for buffer, rows, is_written in stores if is_written and buffer.space == "frame"]
            for row in (row for row in held if any(row in rows for rows in written)):
                builder.store(Buffer("frame", row, 1), 0, builder.load(Buffer("frame", held[row], 1), 0))
    return copy


def with_conditions(
    body: list[Statement], levels: Mapping[int, tuple[Buffer, int]], builder: Builder
) -> list[Statement]:
    """Each of some personal rows is read from a run of rows instead, at the level that a row of the frame has."""

    def change(statement: Statement) -> Sequence[Statement]:
        if not (
            isinstance(statement, Load) and statement.buffer.space == "personal" and statement.buffer.offset in levels
        ):
            return [statement]
        values, row = levels[statement.buffer.offset]
        level = builder.register(Kind.INT)
        return [
            Load(level, Buffer("frame", row, 1, Kind.INT), 0, statement.place),
            replace(statement, buffer=values, index=level),
        ]

    return rewrite(body, change) if levels else body


class HoldingInterpreter(Interpreter):
    """The environment's writes to the `held` rows give way as they would to a lesion."""

    held: Mapping[int, int]

    def _lesions_for(self, lane: Lane, call: Call, player: int) -> Lesions | None:
        lesions, rows = super()._lesions_for(lane, call, player), self.assembly.rows
        if call.part != 0 or not self.held:
            return lesions
        clamps = lesions.clamps.copy() if lesions else np.full(rows, np.nan)
        clamps[[*self.held]] = lane.spaces["frame"][[*self.held.values()]]
        return Lesions(clamps, lesions.shadows if lesions else np.arange(rows))

    def _call(self, lane: Lane, call: Call, player: int) -> None:
        """A write that a branch skips goes unseen. So a row that has no past to read gets its value beforehand."""
        frame, written = lane.spaces["frame"], self._written.get(call, ())
        for row in (row for row in written if frame[row] == 0 and row not in self._lasting):
            frame[row] = frame[self.held[row]]
        super()._call(lane, call, player)
        for row in written:
            frame[row] = frame[self.held[row]]

    @cached_property
    def _lasting(self) -> Collection[int]:
        """The rows that may hold something from an earlier step."""
        assembly = self.assembly
        if assembly.roster.environment.max_steps > 1:
            return self.held.keys() - {assembly.slots[name].offset for name in ("reward", "correct", "wrong")}
        return rows_of(assembly.areas.world.slots["learnt_rows"])

    @cached_property
    def _written(self) -> dict[Call, set[int]]:
        calls = (call for call in self.assembly.calls if call.part == 0)
        return {call: rows_used(self.assembly, call, None)[1] & self.held.keys() for call in calls}
