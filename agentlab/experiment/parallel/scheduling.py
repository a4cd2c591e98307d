"""Shares out lives with Python parts between this process and workers. Who lives a life never changes its results.

This process starts at once and never waits for a worker to load, so a small job costs what it would on one core.
"""

import logging
import os
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import psutil

from agentlab.engine.engine import Engine
from agentlab.engine.work import Work
from agentlab.experiment.parallel.blocks import live_through, portion
from agentlab.experiment.parallel.shipping import Parcel
from agentlab.support.devices import available_memory

if TYPE_CHECKING:
    from agentlab.experiment.parallel.workers import Worker

# A worker takes about this long to start, so none is started for less work than that in all.
_SECONDS_TO_START = 1.0
_SECONDS_IN_A_PORTION = 0.2
_log = logging.getLogger(__name__)


@dataclass
class _Pace:
    """The seconds that an engine has lately taken for a block, and for being packed. None while it is not known."""

    block: float | None = None
    packing: float = 0.005


@dataclass
class _Crew:
    workers: list["Worker"] = field(default_factory=list)
    seconds_alone: float = 0.0


_paces = WeakKeyDictionary[Engine, _Pace]()


@cache
def _crew(process: int) -> _Crew:
    """Keyed by process, because a fork must not use its parent's workers."""
    return _Crew()


def share(engine: Engine, work: Work, cores: int) -> None:
    """Fill in the results of `work`, on up to `cores` processes."""
    pace, crew = _paces.setdefault(engine, _Pace()), _crew(os.getpid())
    job, has_asked = _Job(engine, work, cores, pace), False
    try:
        while blocks := job.claim(waits=True):
            if not has_asked and _is_worth_sharing(job.left * (pace.block or 0), pace, crew):
                has_asked = True
                _ask_for_help(job, crew, min(cores - 1, job.left))
            began = time.perf_counter()
            live_through(engine, portion(work, blocks))
            job.first_is_done.set()
            seconds = time.perf_counter() - began
            crew.seconds_alone += seconds
            pace.block = (seconds / len(blocks) + (pace.block or seconds / len(blocks))) / 2
    finally:
        job.abandon()


def _is_worth_sharing(seconds: float, pace: _Pace, crew: _Crew) -> bool:
    return seconds > 4 * pace.packing and crew.seconds_alone + seconds > _SECONDS_TO_START


def _ask_for_help(job: "_Job", crew: _Crew, count: int) -> None:
    from agentlab.experiment.parallel.workers import Worker

    began = time.perf_counter()
    try:
        parcel = Parcel(job.engine)
    except Exception as error:  # a part may hold anything, such as a connection
        _log.info("One core runs this experiment, because its parts cannot be sent to another process: %r", error)
        job.pace.packing = np.inf
        return
    job.pace.packing = min(time.perf_counter() - began, 2 * job.pace.packing)
    count = min(count, available_memory() // psutil.Process().memory_info().rss - 1)
    crew.workers += [Worker() for _ in range(count - len(crew.workers))]
    for worker in crew.workers[: max(count, 0)]:
        threading.Thread(target=job.help, args=(worker, parcel), daemon=True).start()


class _Job:
    """Blocks that are handed out in order, in portions that shrink towards the end so that all finish together."""

    def __init__(self, engine: Engine, work: Work, cores: int, pace: _Pace) -> None:
        self.engine, self.pace, self.first_is_done = engine, pace, threading.Event()
        self._work, self._cores, self._changed = work, cores, threading.Condition()
        self._next, self._end, self._out = 0, len(work.owner_of), 0
        self._given_back: list[range] = []

    @property
    def left(self) -> int:
        return self._end - self._next

    def claim(self, waits: bool) -> range:
        """The next portion, or an empty one. This process `waits` for the workers, which may give one back."""
        with self._changed:
            while waits and self._out and not (self.left or self._given_back):
                self._changed.wait(0.5)  # with a timeout, since Windows answers no Ctrl-C during an endless wait
            if waits and self._given_back:
                return self._given_back.pop()
            by_time = _SECONDS_IN_A_PORTION / self.pace.block if self.pace.block else 1
            size = min(max(int(min(by_time, self.left / (2 * self._cores))), 1), self.left)
            self._next, self._out = self._next + size, self._out + (size > 0 and not waits)
            return range(self._next - size, self._next)

    def abandon(self) -> None:
        with self._changed:
            self._end = self._next
        self.first_is_done.set()

    def help(self, worker: "Worker", parcel: Parcel) -> None:
        """Keeps one worker busy. Whatever goes wrong there, this process does the rest."""
        with worker.lock:
            if not self.left or worker.unfit == parcel.digest:
                return
            try:
                self._prove(worker, parcel)
                while blocks := self.claim(waits=False):
                    self._hand_over(worker, blocks)
            except Exception as error:
                _log.info("A worker cannot help with this experiment: %r", error)

    def _prove(self, worker: "Worker", parcel: Parcel) -> None:
        """A worker must repeat a life of this process exactly, since no parcel can hold all that a library knows."""
        is_new = worker.proven != parcel.digest
        worker.unfit = parcel.digest if is_new else b""
        worker.take(parcel)
        if is_new:
            theirs = worker.live(self._work, range(1))
            self.first_is_done.wait()
            if not self.left:  # nothing is at stake now, and if the job was stopped there is nothing to compare
                worker.unfit = b""
                return
            if not np.array_equal(theirs[0], self._work.results[:1], equal_nan=True):
                raise ValueError("its results differ from this process's")
        worker.proven, worker.unfit = parcel.digest, b""

    def _hand_over(self, worker: "Worker", blocks: range) -> None:
        undone = [blocks]
        try:
            own = slice(blocks.start, blocks.stop)
            self._work.results[own], self._work.endings[own] = worker.live(self._work, blocks)
            undone = []
        finally:
            with self._changed:
                self._given_back += undone
                self._out -= 1
                self._changed.notify()
