"""Processes on this machine that take one job after another."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from agentlab.runs.launching.worker import Worker, follow
from agentlab.support.processes import deaf_children

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Pool:
    """Up to `size` processes. Each is an executor of its own, as one that loses a process kills all its others."""

    def __init__(self, worker: Worker, size: int) -> None:
        self._worker, self._size = worker, size
        self._idle: list[Any] = []
        self._busy: dict[Future[None], tuple[Any, Path]] = {}

    def finish(self, folders: Iterable[Path], lost: Callable[[Path, str], None]) -> None:
        """Run the jobs in order. `lost` is told of each whose process died, and why that may be."""
        for folder in folders:
            self._submit(folder)
            while len(self._busy) >= self._size:
                self._collect(lost)
        while self._busy:
            self._collect(lost)

    def close(self) -> None:
        """End every process, without waiting for its job."""
        for executor in (*self._idle, *(executor for executor, _ in self._busy.values())):
            executor.shutdown(kill_workers=True)

    def _submit(self, folder: Path) -> None:
        executor = self._idle.pop() if self._idle else self._start()
        try:
            with deaf_children():
                self._busy[executor.submit(self._worker, folder)] = executor, folder
        except BrokenExecutor:  # it died between jobs
            self._submit(folder)

    def _collect(self, lost: Callable[[Path, str], None]) -> None:
        # With a timeout, since Windows answers no Ctrl-C during an endless wait.
        for future in wait(self._busy, 0.5, FIRST_COMPLETED).done:
            executor, folder = self._busy.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                lost(folder, "Its process was killed, perhaps for lack of memory: try fewer hydra.launcher.n_jobs.")
            else:
                self._idle.append(executor)
                future.result()

    def _start(self) -> Any:
        limits = {name: os.environ.get(name, str(self._worker.cores)) for name in _THREAD_LIMITS}
        return ProcessPoolExecutor(1, initializer=follow, initargs=(os.getpid(),), env=limits)
