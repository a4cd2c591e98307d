"""Locks that hold between machines.

`flock` is local to a node on some cluster file systems and absent on others, so a lock here is a lease: a file that its
holder keeps touching. It is free at once if its holder was on this machine and is dead, and otherwise once it has gone
untouched for `LEASE_SECONDS`.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

from agentlab.support.errors import UserError
from agentlab.support.notices import activity

LEASE_SECONDS, HEARTBEAT_SECONDS = 30.0, 1.0
# Older than this by our own clock, a lease needs no watching: the clocks of two nodes are never so far apart.
_LONG_DEAD_SECONDS = 600.0


@contextmanager
def locked(path: Path | str, waiting: str = "Waiting for another job") -> Iterator[None]:
    """Hold the lock file `path` for a `with` block, as when filling a cache. Shows `waiting` while another has it."""
    lease = _lease(Path(path))
    if not _take(lease, 0):
        with activity(waiting):
            lease.acquire()
    try:
        yield
    finally:
        lease.release()


@contextmanager
def owning(path: Path, what: object) -> Iterator[Callable[[], None]]:
    """Hold the lock file `path`, or refuse if a live process is working on `what`.

    Call what it gives before each write. It raises `Displaced` if this process was held up for so long that another
    took the lock.
    """
    lease = _lease(path)
    if not _take(lease, HEARTBEAT_SECONDS / 4):  # the short wait outlasts another process's `is_held`
        seen = _touched(path)
        if not _take(lease, 2 * HEARTBEAT_SECONDS, until=lambda: _touched(path) != seen):
            if _touched(path) == seen:
                with activity(f"Making sure that the last process to work on {what} is gone"):
                    _take(lease, 2 * LEASE_SECONDS, until=lambda: _touched(path) != seen)
            if not lease.is_locked:
                raise UserError(f"Another process is working on {what}. Wait for it, or stop it first.")

    confirmed = time.time()

    def confirm() -> None:
        nonlocal confirmed
        if abs(time.time() - confirmed) < HEARTBEAT_SECONDS:  # far too soon for the lease to have run out
            return
        owner = lease.owner
        if _touched(path) is None or (owner and owner.token != lease.token):
            raise Displaced(f"Another process took over {what} while this one was held up. Let that one finish.")
        confirmed = time.time()

    try:
        yield confirm
    finally:
        lease.release()


class Displaced(UserError):
    """The lock is now another process's, so this one must write nothing more."""


def is_held(path: Path) -> bool:
    """Whether a live process seems to hold the lock file `path`. It never waits."""
    if (touched := _touched(path)) is None:
        return False
    with suppress(OSError):  # the folder may be read-only
        lease = _lease(path)
        if _take(lease, 0):
            lease.release()
            return False
    return time.time() - touched < LEASE_SECONDS


def _lease(path: Path) -> SoftFileLease:
    if (touched := _touched(path)) is not None and time.time() - touched > _LONG_DEAD_SECONDS:
        path.unlink(missing_ok=True)
    return SoftFileLease(path, lease_duration=LEASE_SECONDS, heartbeat_interval=HEARTBEAT_SECONDS)


def _take(lease: SoftFileLease, seconds: float, until: Callable[[], bool] | None = None) -> bool:
    """On Windows, an attempt that finds a dead holder only clears the lock, so one more follows."""
    with suppress(Timeout):
        lease.acquire(timeout=seconds, cancel_check=until)
    if not lease.is_locked:
        with suppress(Timeout):
            lease.acquire(timeout=0)
    return lease.is_locked


def _touched(path: Path) -> float | None:
    try:
        return path.lstat().st_mtime
    except OSError:
        return None
