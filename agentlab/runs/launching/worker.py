"""Finishes the jobs of a sweep, in whichever process or on whichever machine."""

import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from agentlab.runs.launching.callbacks import JobCallbacks, raise_failure
from agentlab.runs.launching.faults import describe
from agentlab.runs.launching.job import execute
from agentlab.runs.launching.signals import Interrupted, handling
from agentlab.runs.launching.watcher import JobWatcher
from agentlab.support.errors import UserError
from agentlab.support.files import write_text
from agentlab.support.paths import without_folders
from agentlab.support.processes import wait_for_end

ERROR_LOG = "error.log"
_SECONDS_TO_SAVE = 20


@dataclass
class Worker:
    """Called with a job's folder, it takes that job to its end, on `cores` threads.

    Once `stop_file` exists, it saves its job and begins no other. A worker in a process of its own on the sweep's
    machine has the sweep's process as its `parent`, and does not outlive it.
    """

    stop_file: Path
    cores: int
    callbacks: JobCallbacks
    parent: int | None = None

    def __call__(self, folder: Path) -> None:
        if self.parent is None:
            with suppress(Interrupted):
                self._finish(folder)
            return
        follow(self.parent)
        try:
            with handling(_interrupt, (signal.SIGTERM,)), handling(self._stop, (signal.SIGINT,)):
                self._finish(folder)
        except _Terminated:
            _terminate()
        except KeyboardInterrupt:
            pass

    def checkpoint(self, folder: Path) -> Any:
        """What submitit queues when a job is pre-empted or out of time: the same again, since the folder knows."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, folder)

    def _stop(self, *_: Any) -> None:
        self.stop_file.touch()

    def _finish(self, folder: Path) -> None:
        if self.stop_file.exists():
            return
        try:
            work = partial(execute, folder, JobWatcher(folder, self.stop_file), cores=self.cores)
            raise_failure(self.callbacks.run(folder, work))
        except Exception as error:  # one job's failure must not stop the others
            log_error(folder, describe(error) if isinstance(error, UserError) else traceback.format_exc())
        else:
            (folder / ERROR_LOG).unlink(missing_ok=True)


def log_error(folder: Path, text: str) -> None:
    """Leave the reason why a job did not finish in its folder."""
    with suppress(UserError):  # the disk may be full
        write_text(folder / ERROR_LOG, without_folders(text))


class _Terminated(Interrupted):
    pass


def _interrupt(*_: Any) -> None:
    raise _Terminated


def _terminate() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


@cache
def follow(parent: int) -> None:
    """Have this process save its job and end when the process `parent` is gone."""

    def watch() -> None:
        wait_for_end(parent)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_SECONDS_TO_SAVE)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # between jobs, Ctrl-C is the parent's to answer
    threading.Thread(target=watch, daemon=True).start()
