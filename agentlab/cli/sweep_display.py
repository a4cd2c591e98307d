"""One display of all the jobs of a sweep. It reads their folders, so it works under any launcher."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from agentlab.cli.console import console, say
from agentlab.runs.comparing.groups import distinguishing_keys
from agentlab.runs.launching.watcher import read_progress
from agentlab.runs.store.folder import RESULT, Run, find_runs
from agentlab.support.errors import UserError

_ORDER = ("running", "failed", "interrupted", "pending", "done")


class Jobs:
    """The state of each job in a sweep's `folder`, as of the last `refresh`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: dict[Path, Run] = {}
        self.labels: dict[Path, str] = {}
        self.statuses: dict[Path, str] = {}
        self.notes: dict[Path, dict[str, Any]] = {}
        self._stamps: dict[Path, int] = {}

    def refresh(self) -> list[Path]:
        """Returns the jobs whose status has changed."""
        before = dict(self.statuses)
        for path in find_runs(self.folder):
            with suppress(UserError, OSError):
                stamp = (path / RESULT).stat().st_mtime_ns if (path / RESULT).exists() else 0
                if stamp != self._stamps.get(path):
                    self.runs[path], self._stamps[path] = Run(path), stamp
                    self.statuses[path] = self.runs[path].status
                elif self.statuses[path] == "running":  # unless its process was killed
                    self.statuses[path] = self.runs[path].status
            if self.statuses.get(path) == "running":
                self.notes[path] = read_progress(path) or self.notes.get(path, {})
        if len(self.labels) < len(self.runs):
            for (path, run), keys in zip(self.runs.items(), distinguishing_keys([*self.runs.values()]), strict=True):
                self.labels[path] = " ".join(
                    f"{key}={value}" for key, value in (keys | {"seed": run.config["seed"]}).items()
                )
        return [path for path, status in self.statuses.items() if status != before.get(path, "pending")]

    def line(self, path: Path) -> str:
        """One job's state, for a log."""
        return f"job {path.name} ({self.labels[path]}): {self.statuses[path]}  {self._news(path)}".rstrip()

    def draw(self) -> RenderableType:
        """The busiest jobs that fit on the terminal, and the count."""
        table = Table.grid(padding=(0, 2))
        busiest = sorted(self.statuses, key=lambda path: _ORDER.index(self.statuses[path]))
        for path in busiest[: max(console.height - 4, 1)]:
            status, note = self.statuses[path], self.notes.get(path, {})
            share = 1 if status == "done" else note.get("done", 0) / (note.get("total") or 1)
            table.add_row(path.name, self.labels[path], ProgressBar(1, share, width=14), status, self._news(path))
        return Group(table, self.count())

    def count(self) -> str:
        """How many jobs have each status."""
        counts = Counter(self.statuses.values())
        return ", ".join(f"{counts[status]:,} {status}" for status in _ORDER if counts[status])

    def _news(self, path: Path) -> str:
        note = self.notes.get(path, {})
        if self.statuses[path] == "done":
            score = self.runs[path].score
            return "" if score is None else f"score {score:.3f}"
        if self.statuses[path] != "running":
            return ""
        doing = note.get("activity", "").partition(",")[0]
        return doing or (f"{note['done']}/{note['total']} best {note['best']:.2f}" if "best" in note else "")


@contextmanager
def showing_jobs(folder: Path, live: bool) -> Iterator[None]:
    """Follow the jobs in `folder` for the length of the block: redrawn in place if `live`, or else as log lines."""
    jobs, finished = Jobs(folder), threading.Event()
    screen = Live(console=console, auto_refresh=False) if live else None

    def update() -> None:
        changed = jobs.refresh()
        if screen:
            screen.update(jobs.draw(), refresh=True)
        elif changed:
            say("\n".join([*map(jobs.line, changed), f"Jobs: {jobs.count()}"]))

    def poll() -> None:
        update()
        while not finished.wait(0.5 + len(jobs.runs) / 500):
            update()

    poller = threading.Thread(target=poll, daemon=True)
    with screen or nullcontext():
        poller.start()
        try:
            yield
        finally:
            finished.set()
            poller.join()
            update()
