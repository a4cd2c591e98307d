"""What a process needs in order to have children that neither outlive it nor trip over its Ctrl-C."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

import psutil


@contextmanager
def deaf_children() -> Iterator[None]:
    """Processes started in the block never get Ctrl-C, which would kill one that is still loading.

    Windows has no signal masks, so there they must ignore it themselves once they have loaded.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # loky would start it with the first child, and that undoes the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def wait_for_end(pid: int) -> None:
    """Return when that process has ended, whether or not it is a child of this one."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
