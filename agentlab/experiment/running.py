"""Lives whole lives, on all cores, in pieces of bounded memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread

import numpy as np

from agentlab.engine.engine import Engine
from agentlab.engine.wiring import RESULTS
from agentlab.engine.work import Lives, Owners, Seating
from agentlab.experiment.parallel.blocks import live_through
from agentlab.model.channels import Measure
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

# A piece holds about this many results, and takes about this many steps at most, so that Ctrl-C is soon heard.
_NUMBERS_IN_A_PIECE, _STEPS_IN_A_PIECE, _FEWEST_IN_A_PIECE = 2**20, 2**28, 256
_LONGEST_UNHEARD = 2**20  # steps in a life


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "agentlab")


def _in_the_background(task: Callable[[], None], threads: int) -> None:
    """Machine code hears no Ctrl-C, so this thread only waits. The others are daemons, which an exit leaves behind."""
    ends: SimpleQueue[BaseException | None] = SimpleQueue()

    def run() -> None:
        try:
            task()
        except BaseException as error:
            ends.put(error)
        else:
            ends.put(None)

    for _ in range(threads):
        Thread(target=run, name="agentlab", daemon=True).start()
    while threads:
        with suppress(Empty):  # with a timeout, since Windows answers no Ctrl-C during an endless wait
            if error := ends.get(timeout=0.5):
                raise error
            threads -= 1


def live(
    engine: Engine,
    threads: int,
    shape: tuple[int, int],
    describe: Callable[[slice, slice], tuple[Lives, Owners]],
    each_life: bool = False,
) -> Outcomes:
    """`shape` is (rows of weights, lives of each), and `describe` gives any rectangle of that grid.

    With `each_life`, every life becomes a row of the outcomes, with its own course by age.
    """
    assembly = engine.assembly
    lifetime, columns = assembly.slots["results"].shape
    names = [*RESULTS, *assembly.measures]
    is_total = np.array(
        [False] * len(RESULTS) + [each.total for each in assembly.wiring.of(Measure) for _ in each.labels]
    )
    by_steps = max(_STEPS_IN_A_PIECE // (lifetime * assembly.wiring.max_steps), _FEWEST_IN_A_PIECE)
    most = max(min(_NUMBERS_IN_A_PIECE // (lifetime * columns), by_steps), engine.width * threads)
    rows_at_once = max(most // max(shape[1], engine.width), 1)

    by_life = np.empty((*shape, columns))
    curves = (
        np.zeros(
            (*shape, lifetime, columns) if each_life else (2, shape[0], lifetime, columns),
            np.float32 if each_life else float,
        )
        if lifetime > 1
        else None
    )
    for row in range(0, shape[0], rows_at_once):
        for first in range(0, shape[1], most):
            piece = slice(row, min(row + rows_at_once, shape[0])), slice(first, min(first + most, shape[1]))
            results = live_piece(engine, threads, *describe(*piece))
            if not np.isfinite(results[..., 1]).all():
                raise UserError(
                    "A trial's return is not finite: a weight, feeling, output or reward became NaN or infinite. "
                    "`agentlab check` looks for the part at fault."
                )
            if curves is None:
                by_life[piece] = results[:, :, 0]
                continue
            sums, counts = _defined(results, axis=2)
            by_life[piece] = _divided(sums, np.where(is_total, np.minimum(counts, 1), counts))
            if each_life:
                curves[piece] = results
            else:
                curves[:, piece[0]] += _defined(results, axis=1)

    by_age = {}
    if curves is not None:
        means = curves.reshape(-1, lifetime, columns) if each_life else _divided(*curves)
        by_age = dict(zip(names, np.moveaxis(means, -1, 0), strict=True))
    found = dict(zip(names, np.moveaxis(by_life.reshape(-1, 1, columns) if each_life else by_life, -1, 0), strict=True))
    fitness, shaped, length = map(found.pop, RESULTS)
    return Outcomes(fitness, length, found, shaped, by_age)


def _defined(values: Array, axis: int) -> Array:
    """The sums and the counts of what is not NaN."""
    return np.stack([np.nansum(values, axis, float), (values == values).sum(axis)])


def _divided(sums: Array, counts: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return sums / counts


def live_piece(engine: Engine, threads: int, lives: Lives, owners: Owners) -> Array:
    """The results as (row of weights, life, age, result)."""
    lanes = Seating(lives, engine.width)
    work, cursor = engine.pack(lanes, lives, owners, keeps_results=True), np.zeros(1, np.int64)

    if engine.uses_python and min(threads, lanes.blocks) > 1:
        from agentlab.experiment.parallel.scheduling import share

        share(engine, work, threads)
        return lanes.unpack(work.results)

    def work_through() -> None:
        try:
            live_through(engine, work, cursor)
        except BaseException:
            cursor[0] = lanes.blocks  # the other threads take no more
            raise

    if (
        not engine.uses_python
        and engine.assembly.options.lifetime * engine.assembly.wiring.max_steps > _LONGEST_UNHEARD
    ):
        try:
            _in_the_background(work_through, min(threads, lanes.blocks))
        finally:
            cursor[0] = lanes.blocks
        return lanes.unpack(work.results)

    futures = [_pool(threads - 1, os.getpid()).submit(work_through) for _ in range(min(threads, lanes.blocks) - 1)]
    work_through()
    for future in futures:
        future.result()
    return lanes.unpack(work.results)
