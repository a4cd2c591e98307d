"""Who is told how a run is going."""

import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agentlab.support.notices import Advance

_PROGRESS = ".hydra/progress.json"


class Watcher:
    """Shows nothing."""

    def opened(self, folder: Path) -> None:
        pass

    @contextmanager
    def sweeping(self, folder: Path) -> Iterator[None]:
        yield

    @contextmanager
    def activity(self, text: str, total: int | None) -> Iterator[Advance]:
        yield lambda: None

    @contextmanager
    def training(self, unit: str, done: int, total: int) -> Iterator[None]:
        yield

    def step(self, done: int, metrics: dict[str, float]) -> None:
        pass

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)

    def wants_stop(self) -> bool:
        return False


class JobWatcher(Watcher):
    """Leaves a note in the job's folder, which the sweep can read from any machine."""

    def __init__(self, folder: Path, stop_file: Path) -> None:
        self._path, self._stop_file = folder / _PROGRESS, stop_file
        self._note: dict[str, Any] = {}
        self._written = 0.0

    @contextmanager
    def activity(self, text: str, total: int | None) -> Iterator[Advance]:
        self._write(activity=text)
        yield lambda: None
        self._write(activity="")

    @contextmanager
    def training(self, unit: str, done: int, total: int) -> Iterator[None]:
        self._write(done=done, total=total)
        yield

    def step(self, done: int, metrics: dict[str, float]) -> None:
        if time.monotonic() - self._written > 0.5:
            self._write(done=done, best=metrics["best"])

    def wants_stop(self) -> bool:
        return self._stop_file.exists()

    def _write(self, **news: Any) -> None:
        self._note |= news
        self._written = time.monotonic()
        with suppress(OSError):  # a display is not worth failing for
            self._path.unlink(missing_ok=True)  # never write through a link
            self._path.write_text(json.dumps(self._note))


def read_progress(folder: Path) -> dict[str, Any] | None:
    """None if there is no note, or it is being written."""
    try:
        return dict(json.loads((folder / _PROGRESS).read_text()))
    except (OSError, ValueError):
        return None
