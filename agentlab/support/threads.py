"""Shares out pieces of work that mostly run as machine code."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "agentlab")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """The result of `work` for each item, from up to so many threads. If some fail, the first one's error is raised."""
    waiting, results, errors = iter(enumerate(items)), dict[int, Result](), dict[int, Exception]()

    def work_through() -> None:
        for number, item in waiting:
            try:
                results[number] = work(item)
            except Exception as error:
                errors[number] = error
                return

    futures = [pool(threads - 1, os.getpid()).submit(work_through) for _ in range(min(threads, len(items)) - 1)]
    try:
        work_through()
    finally:
        list(waiting)  # after Ctrl-C, the others begin nothing new
        wait(futures)
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(items))]
