"""Live progress on a terminal, and plain log lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from agentlab.cli.console import complain, console, print_table, say
from agentlab.cli.sweep_display import showing_jobs
from agentlab.runs.launching.watcher import Watcher
from agentlab.support import tables
from agentlab.support.notices import Advance

_BLOCKS = "▁▂▃▄▅▆▇█"
_LOG_SECONDS = 10


def sparkline(values: list[float], width: int = 40) -> str:
    """A curve in at most `width` characters."""
    if not values:
        return ""
    means = np.array([part.mean() for part in np.array_split(np.array(values), min(width, len(values)))])
    levels = (means - means.min()) / (np.ptp(means) or 1) * (len(_BLOCKS) - 1)
    return "".join(_BLOCKS[round(level)] for level in levels)


def duration(seconds: float) -> str:
    """As H:MM:SS."""
    return str(timedelta(seconds=round(seconds)))


def _logging_share(total: int) -> Advance:
    done, logged = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, logged
        done += 1
        if time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(f"{done / total:.0%} done")

    return advance


class Display(Watcher):
    """Shows a run or a sweep to whoever started it. `folder` is where it is being written."""

    def __init__(self) -> None:
        self.live = console.is_terminal or console.is_jupyter
        self.folder: Path | None = None

    def opened(self, folder: Path) -> None:
        self.folder = folder
        say(f"Writing to {folder}", "dim")

    def concluded(self, caveats: list[str]) -> None:
        """They are printed under the results."""

    def show(self, table: tables.Table) -> None:
        print_table(table)

    def announce(self, text: str) -> None:
        complain(text, "yellow")

    def warn(self, text: str) -> None:
        complain(text, "yellow")

    @contextmanager
    def sweeping(self, folder: Path) -> Iterator[None]:
        self.opened(folder)
        with showing_jobs(folder, self.live):
            yield

    @contextmanager
    def activity(self, text: str, total: int | None) -> Iterator[Advance]:
        if not self.live:
            say(f"{text}...")
            yield _logging_share(total or 1)
            return
        counted = Progress.get_default_columns() if total else ("{task.description}", TimeElapsedColumn())
        with Progress(SpinnerColumn(), *counted, console=console, transient=True) as progress:
            task = progress.add_task(text, total=total)
            yield lambda: progress.advance(task)

    @contextmanager
    def training(self, unit: str, done: int, total: int) -> Iterator[None]:
        self._unit, self._first, self._done, self._total = unit, done, done, total
        self._began, self._logged = time.monotonic(), -np.inf
        self._curve: list[float] = []
        self._latest: dict[str, float] = {}
        if self.live and total:
            with Live(console=console, get_renderable=self._draw, refresh_per_second=4):
                yield
        else:
            yield

    def step(self, done: int, metrics: dict[str, float]) -> None:
        self._done, self._latest = done, metrics
        if "best" in metrics:
            self._curve.append(metrics["best"])
        if not self.live and (done == self._total or time.monotonic() - self._logged > _LOG_SECONDS):
            self._logged = time.monotonic()
            say(f"{self._count()}  {self._fitness()}  {self._pace()}")

    def _count(self) -> str:
        return f"{self._unit} {self._done}/{self._total}"

    def _fitness(self) -> str:
        return "  ".join(f"{name} {self._latest[name]:.3f}" for name in ("best", "mean") if name in self._latest)

    def _pace(self) -> str:
        rate = (self._done - self._first) / max(time.monotonic() - self._began, 1e-9)
        return f"{rate:.1f}/s  {duration((self._total - self._done) / rate)} left" if rate else ""

    def _draw(self) -> RenderableType:
        bar = Table.grid(padding=(0, 2))
        bar.add_row(self._count(), ProgressBar(self._total, self._done, width=28), self._pace())
        return Group(bar, Text.assemble(self._fitness(), "  ", (sparkline(self._curve), "cyan")))
