"""Holds stop signals back until the learner is between two steps, where its state is whole."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from agentlab.support import stopping

STOPS = (signal.SIGINT, signal.SIGTERM)
# submitit has Slurm send SIGUSR2 before a job times out, and requeues the job in its own handler.
_WARNINGS = (signal.SIGUSR2,) if hasattr(signal, "SIGUSR2") else ()


class Interrupted(KeyboardInterrupt):
    """The run stopped on request, with its state saved."""


@contextmanager
def handling(handler: Callable[[int, Any], Any], numbers: tuple[int, ...] = STOPS) -> Iterator[dict[int, Any]]:
    """Install `handler` for the length of the block. Gives the handlers that it displaced."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    displaced = {number: signal.signal(number, handler) for number in numbers if on_main_thread}
    try:
        yield displaced
    finally:
        for number, previous in displaced.items():
            signal.signal(number, previous)


class HeldSignals:
    """Collects stop signals in `pending` while it is `holding`, until `deliver` is called."""

    def __init__(self) -> None:
        self.pending: list[int] = []
        self._displaced: dict[int, Any] = {}

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold signals back for the length of a `with` block, and deliver them at its end."""
        with handling(self._hold, STOPS + _WARNINGS) as self._displaced:
            try:
                yield
            finally:
                stopping.requested.clear()
            self.deliver()

    def _hold(self, number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in self.pending:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait
        self.pending.append(number)
        if number in STOPS:
            stopping.requested.set()

    def deliver(self) -> None:
        """Let each signal do what it would have done. A launcher may have chosen to ignore it."""
        stopping.requested.clear()
        while self.pending:
            number = self.pending.pop(0)
            previous = self._displaced[number]
            if callable(previous):
                previous(number, None)
            elif previous != signal.SIG_IGN:
                raise Interrupted
