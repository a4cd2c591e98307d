"""The functions for notebooks. They take the command line's overrides and write the same folders."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from agentlab.config.compose import Composer
from agentlab.config.paths import as_path
from agentlab.experiment.lab import Lab
from agentlab.runs.comparing.groups import distinguishing_keys, runs_table
from agentlab.runs.launching import commands
from agentlab.runs.launching.single import start_run, vet
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.store.folder import Run, find_runs, open_runs
from agentlab.support.notices import listening
from agentlab.support.spreadsheets import as_table

if TYPE_CHECKING:
    from pandas import DataFrame


class Sweep:
    """The runs in a sweep's `folder`: one by one in `runs`, and together as tables."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = as_path(folder)
        self.runs = open_runs(self.folder)

    @property
    def results(self) -> "DataFrame":
        """A row for each run: the swept keys, seed, status, score and test results."""
        import pandas as pd

        table = runs_table(self.runs)
        return pd.DataFrame(table.rows, columns=table.columns)

    @property
    def metrics(self) -> "DataFrame":
        """Every run's metrics, beside its swept keys, seed and status."""
        import pandas as pd

        frames = [
            run.metrics.assign(run=run.folder.name, seed=run.config["seed"], status=run.status, **keys)
            for run, keys in zip(self.runs, distinguishing_keys(self.runs), strict=True)
        ]
        return pd.concat(frames, ignore_index=True)


@contextmanager
def _watching(progress: bool) -> Iterator[Watcher]:
    from agentlab.cli.progress import Display

    watcher = Display() if progress else Watcher()
    with listening(watcher.activity):
        yield watcher


@contextmanager
def _with_data(overrides: tuple[str, ...], data: "DataFrame | None") -> Iterator[tuple[str, ...]]:
    """The table is a file for as long as it takes, so that a sweep's processes can read it too."""
    if data is None:
        yield overrides
        return
    with TemporaryDirectory() as folder:
        as_table(data).to_csv(path := Path(folder, "DataFrame.csv"), index=False)
        yield *overrides, f"data.file={path}"


def compose(*overrides: str, data: "DataFrame | None" = None) -> Lab:
    """The experiment that the overrides describe, checked but not run, and with no folder.

    Each override is one word of the command line, as in `compose("+experiment=fear", "arch=ann")`.
    """
    composer = Composer()
    with _with_data(overrides, data) as overrides:
        return vet(composer.recipe(composer.compose(overrides)))


def run(*overrides: str, progress: bool = False, data: "DataFrame | None" = None) -> Run:
    """Train and test one experiment, such as `run("+experiment=fear", "seed=1")`, and return its folder as a `Run`.

    Each override is one word of the command line, and `"hydra.run.dir=DIR"` names the folder. `progress=True` shows
    what the command shows. Bad input raises `UserError`. `data` has people's trials, in place of `data.file`.
    """
    with _watching(progress) as watcher, _with_data(overrides, data) as overrides:
        return start_run(Composer(), overrides, watcher)


def sweep(*overrides: str, progress: bool = False, data: "DataFrame | None" = None) -> Sweep:
    """Run every combination of the overrides, as `-m` does: `sweep("+experiment=fear", "seed=range(5)")`.

    `"hydra.sweep.dir=DIR"` names the folder. A failed job does not raise, so look at `status` in the sweep's `results`.
    """
    with _watching(progress) as watcher, _with_data(overrides, data) as overrides:
        return Sweep(commands.start_sweep(Composer(), overrides, watcher))


def resume(folder: Path | str, *overrides: str, progress: bool = False) -> Run | Sweep:
    """Continue the run in `folder`, or every unfinished job of a sweep, and return it.

    An override such as `"learner.generations=800"` extends it. One that would make it another experiment is refused.
    """
    with _watching(progress) as watcher:
        commands.resume(as_path(folder), overrides, watcher)
    return load(folder)


def retest(folder: Path | str, *overrides: str, multirun: bool = False, progress: bool = False) -> Run | Sweep:
    """Test a champion again on the same trials, under changed conditions such as `"lesion=[fear]"`.

    A run gives a new run. A sweep, or a run with `multirun`, gives a new sweep: every finished champion under every
    condition, and intact.
    """
    with _watching(progress) as watcher:
        return load(commands.retest(as_path(folder), overrides, multirun, watcher))


def load(folder: Path | str) -> Run | Sweep:
    """Open the folder of a run or of a sweep. Nothing in it is executed."""
    path = as_path(folder)
    return Run(path) if find_runs(path) == [path] else Sweep(path)
