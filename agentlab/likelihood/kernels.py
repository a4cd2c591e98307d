"""The two functions that a fit calls again and again: the log-likelihood, and the same with its gradient."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from agentlab.engine.backend import Backend, Drive
from agentlab.engine.compiled.kernel import Binding, Kernel
from agentlab.engine.passes import with_buffers
from agentlab.engine.work import Seating, Work
from agentlab.language.program import Buffer, Check, Load, Statement, Unsupported, walk
from agentlab.language.ssa.builder import Builder
from agentlab.likelihood.passes.promotion import promoted
from agentlab.likelihood.passes.slicing import sliced
from agentlab.likelihood.passes.tangents import Tangents, with_tangents
from agentlab.likelihood.replay import Replay, new_builder
from agentlab.likelihood.table import side_by_side
from agentlab.support.arrays import Array

# A search has about this many candidates for each person. Values alone come in larger numbers, and then several
# registers hide each other's latency.
_WIDTH_WITH_GRADIENTS = 8


def essence(replay: Replay) -> list[Statement] | None:
    """What is left of the program for the likelihood's sake. None if the passes cannot follow it."""
    if (plan := replay.engine.plan) and "essence" not in plan.derived:
        # The engine's own code needs no checks, and those of the loop would take longer than the model does.
        methods = (each for call, each in zip(replay.assembly.calls, plan.methods, strict=True) if not call.is_chore)
        checked = {each for each in walk([*methods]) if isinstance(each, Check)}
        try:
            plan.derived["essence"] = sliced(promoted(plan.program, checked, new_builder(2)))
        except Unsupported:
            plan.derived["essence"] = None
    return plan.derived["essence"] if plan else None


def backend_for(replay: Replay, rows: Sequence[int] = (), by_lane: bool = False) -> Backend:
    """The fastest for the log-likelihood, with its derivatives with respect to some personal `rows`.

    With `by_lane`, each lane has a person of its own, whose rows are in `inherited`.
    """
    plain, program = replay.engine.backend, essence(replay)
    if program is None:
        return plain
    assert isinstance(plain, Kernel)

    def seeds(load: Load, builder: Builder) -> Tangents:
        places = {k: row - load.buffer.offset for k, row in enumerate(rows) if row in load.buffer.rows}
        found = {k: builder.compare("Eq", load.index, place) for k, place in places.items()}
        return {k: builder.select(is_it, 1.0, 0.0) for k, is_it in found.items() if is_it is not False}

    def moved(buffer: Buffer) -> Buffer:
        is_table = (buffer.space, buffer.offset) == ("constants", replay.assembly.table.offset)
        return replace(buffer, space="inherited", offset=0) if by_lane and is_table else buffer

    plan, frame = plain.plan, plain.geometry.rows
    if (key := ("tangents", by_lane, *rows)) not in plan.derived:
        program = with_tangents(with_buffers(program, moved), seeds, frame, new_builder(3))
        plan.derived[key] = replace(plan, program=program, in_lanes=True, derived={})
    size = frame * (len(rows) + 1)
    width = _WIDTH_WITH_GRADIENTS if rows and not by_lane else max(2 * plain.geometry.register, _WIDTH_WITH_GRADIENTS)
    geometry = replace(plain.geometry, width=width, rows=size, first_single=size)
    return replace(plain, plan=plan.derived[key], geometry=geometry)


@dataclass
class _Seats:
    """Where the candidates of one call run. A block's lanes are all one person's, and spare ones repeat the last."""

    people: Array
    candidate: Array  # as (block, lane)
    block: Array  # for each candidate, as is `lane`
    lane: Array
    work: Work
    drive: Drive


class Evaluator:
    """Runs a back end on candidates. Each thread has memory of its own, which it keeps from call to call.

    Args:
        usual: Each person's personal numbers, as (person, row).
        rows: Those that a candidate replaces.
        outputs: How many numbers the back end gives for each.
    """

    def __init__(self, replay: Replay, backend: Backend, usual: Array, rows: Array, outputs: int) -> None:
        self._replay, self._backend, self._usual, self._rows, self._outputs = replay, backend, usual, rows, outputs
        self._own = threading.local()

    def prepare(self) -> None:
        self._backend.prepare(0)

    def __call__(self, people: Array, values: Array) -> Array:
        """As (candidate, output)."""
        seats: _Seats | None = getattr(self._own, "seats", None)
        if seats is None or len(people) != len(seats.people) or (people != seats.people).any():
            seats = self._own.seats = self._seat(people, seats)
        seats.work.personal[: len(seats.candidate), self._rows] = values.take(seats.candidate, 0).mT
        seats.drive(0, range(1))
        return seats.work.exchange[seats.block, :, seats.lane]

    def _seat(self, people: Array, earlier: _Seats | None) -> _Seats:
        width, everyone = self._backend.width, np.arange(len(people))
        begins = np.ones(len(people), bool)
        begins[1:] = people[1:] != people[:-1]
        lane = (everyone - np.maximum.accumulate(everyone * begins)) % width
        block, firsts = np.cumsum(lane == 0) - 1, np.flatnonzero(lane == 0)
        lasts = np.append(firsts[1:], len(people)) - 1
        if earlier and isinstance(earlier.drive, Binding) and len(firsts) <= len(earlier.work.owner_of):
            earlier.drive.arguments[-1] = len(firsts)  # the count of blocks
            work, drive = earlier.work, cast(Drive, earlier.drive)
        else:
            work = self._replay.work(len(firsts), width, exchange=self._outputs)
            drive = self._backend.bind(work, self._backend.frames(1))
        work.owner_of[: len(firsts)] = owners = people[firsts]
        if len(self._rows) < self._usual.shape[1]:
            work.personal[: len(firsts)] = self._usual[owners % len(self._usual), :, None]
        return _Seats(
            people.copy(), np.minimum(firsts[:, None] + np.arange(width), lasts[:, None]), block, lane, work, drive
        )


class SideBySide:
    """One candidate for each of the same `people`, call after call and from one thread, with a person in each lane."""

    def __init__(self, replay: Replay, usual: Array, rows: Sequence[int], people: Array) -> None:
        backend = backend_for(replay, rows, by_lane=True)
        seating, size = Seating((1, len(people)), backend.width, pooled=True), len(rows)
        self._work = work = replay.work(seating.blocks, backend.width, exchange=size + 1)
        work.inherited = seating.pack(side_by_side(replay.table, replay.people.person, people).T[:, None])
        work.personal, work.weights = seating.pack(usual[people].T[:, None]), replay.weights[:1].copy()
        work.weights[0, -1] = 0
        self._drive, self._rows = backend.bind(work, backend.frames(1)), np.array(rows)
        self._sources = seating.pack(np.arange(len(people) * size).reshape(-1, size).T[:, None])
        self._results = seating.unpack(np.arange(work.exchange.size).reshape(work.exchange.shape))[0]

    def __call__(self, values: Array) -> Array:
        """Each one's log-likelihood and its derivatives, as (person, output)."""
        self._work.personal[:, self._rows] = values.take(self._sources)
        self._drive(0, range(1))
        return self._work.exchange.take(self._results)
