"""Who is told how a run is going."""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agentlab.support.notices import Advance
from agentlab.support.tables import Table

_PROGRESS = ".hydra/progress.json"
_NOTE_SECONDS = 0.5
TESTING = "Testing"
_announced: set[str] = set()


class Watcher:
    """Is told how a run or a sweep is going. This one shows nothing but warnings."""

    # Equal for the jobs of one launch of a sweep, during which their code cannot change.
    launch: Path | None = None

    def opened(self, folder: Path) -> None:
        """The run has its folder."""

    @contextmanager
    def sweeping(self, folder: Path) -> Iterator[None]:
        """Spans the time in which a sweep's jobs run."""
        yield

    @contextmanager
    def activity(self, text: str, total: int | None) -> Iterator[Advance]:
        """Spans a slow preparation. What it gives is called after each of its `total` steps."""
        yield lambda: None

    @contextmanager
    def training(self, unit: str, done: int, total: int) -> Iterator[None]:
        """Spans the training, which stands at `done` of `total` generations or episodes."""
        yield

    def step(self, done: int, metrics: dict[str, float]) -> None:
        """Another generation or episode is done."""

    def concluded(self, caveats: list[str]) -> None:
        """The run has finished, with these things to know about its results."""
        for caveat in caveats:
            self.warn(caveat)

    def show(self, table: Table) -> None:
        """What has been read of people's data, before they are fitted."""

    def announce(self, text: str) -> None:
        """A part runs in a slower way. A process says so once, however many jobs it does."""
        if text not in _announced:
            _announced.add(text)
            print(text, file=sys.stderr)

    def warn(self, text: str) -> None:
        """Something is amiss, but the work goes on."""
        warnings.warn(text, stacklevel=2)

    def wants_stop(self) -> bool:
        """Asked after each step. True has the run save and stop."""
        return False


class JobWatcher(Watcher):
    """Leaves a note in the job's folder, which the sweep can read from any machine."""

    def __init__(self, folder: Path, stop_file: Path) -> None:
        self._path, self._stop_file = folder / _PROGRESS, stop_file
        self.launch = stop_file
        self._note: dict[str, Any] = {}
        self._written = time.monotonic()

    @contextmanager
    def activity(self, text: str, total: int | None) -> Iterator[Advance]:
        self._note["activity"] = text
        if text != TESTING or self._path.exists():  # a job that is over in an instant needs no note
            self._write()
        yield lambda: None
        self._note["activity"] = ""
        if self._path.exists():
            self._write()

    @contextmanager
    def training(self, unit: str, done: int, total: int) -> Iterator[None]:
        self._note |= {"done": done, "total": total}
        if self._path.exists():  # from before a resume
            self._write()
        yield

    def step(self, done: int, metrics: dict[str, float]) -> None:
        self._note |= {"done": done} | ({"best": metrics["best"]} if "best" in metrics else {})
        if time.monotonic() - self._written > _NOTE_SECONDS:
            self._write()

    def concluded(self, caveats: list[str]) -> None:
        """The sweep gives them, once for all its jobs."""

    def wants_stop(self) -> bool:
        return self._stop_file.exists()

    def _write(self) -> None:
        self._written = time.monotonic()
        with suppress(OSError):  # a display is not worth failing for
            self._path.unlink(missing_ok=True)  # never write through a link
            self._path.write_text(json.dumps(self._note), "utf-8")


def read_progress(folder: Path) -> dict[str, Any] | None:
    """None if there is no note, or it is being written."""
    try:
        return dict(json.loads((folder / _PROGRESS).read_text("utf-8")))
    except (OSError, ValueError, TypeError):
        return None
