"""Shares out the blocks of a piece of work among threads, which compiled code lets run side by side."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numpy as np

from agentlab.engine.engine import Engine
from agentlab.engine.work import Work
from agentlab.experiment.parallel.blocks import live_through
from agentlab.support.errors import UserError

_STOP = -(2**62)


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "agentlab")


def live_on_all_cores(engine: Engine, work: Work, cores: int) -> None:
    """Fill in the results of `work`."""
    helpers, cursor = min(cores, len(work.owner_of)) - 1, np.zeros(1, np.int64)
    if helpers and not engine.suits_threads:
        from agentlab.experiment.parallel.scheduling import share

        share(engine, work, cores)
        return

    def work_through() -> None:
        try:
            live_through(engine, work, cursor)
        except BaseException:
            cursor[0] = _STOP
            raise

    futures = [_pool(cores - 1, os.getpid()).submit(work_through) for _ in range(helpers)]
    try:
        work_through()
        while wait(futures, 0.5).not_done:  # with a timeout, since Windows answers no Ctrl-C during an endless wait
            pass
    except KeyboardInterrupt:
        # It may only mean that another thread has failed, or be the user's answer to a loop in which one is stuck.
        cursor[0] = _STOP
        for error in (future.exception() for future in futures):
            if isinstance(error, Exception):
                raise error from None
        raise
    except BaseException:
        wait(futures)
        raise
    errors = [error for future in futures if (error := future.exception())]
    for error in sorted(errors, key=lambda error: not isinstance(error, UserError)):
        raise error
