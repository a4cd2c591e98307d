"""The functions for notebooks. They take the command line's overrides and write the same folders."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.config.compose import Composer
from agentlab.experiment.lab import Lab
from agentlab.runs import commands
from agentlab.runs.folder import Run, find_runs, open_runs
from agentlab.runs.groups import distinguishing_keys, runs_table
from agentlab.runs.single import start_run, vet
from agentlab.runs.watcher import Watcher

if TYPE_CHECKING:
    from pandas import DataFrame


class Sweep:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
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


def _watcher(progress: bool) -> Watcher:
    from agentlab.cli.progress import Display

    return Display() if progress else Watcher()


def compose(*overrides: str) -> Lab:
    """The experiment, checked but not run."""
    composer = Composer()
    return vet(composer.recipe(composer.compose(overrides)))


def run(*overrides: str, progress: bool = False) -> Run:
    return start_run(Composer(), overrides, _watcher(progress))


def sweep(*overrides: str, progress: bool = False) -> Sweep:
    """Failed jobs do not raise: look at `status` in the results."""
    return Sweep(commands.start_sweep(Composer(), overrides, _watcher(progress)))


def resume(folder: Path | str, *overrides: str, progress: bool = False) -> Run | Sweep:
    commands.resume(Path(folder), overrides, _watcher(progress))
    return load(folder)


def retest(folder: Path | str, *overrides: str, multirun: bool = False, progress: bool = False) -> Run | Sweep:
    """Test a run's champion again under changed conditions, or every champion of a sweep."""
    return load(commands.retest(Path(folder), overrides, multirun, _watcher(progress)))


def load(folder: Path | str) -> Run | Sweep:
    return Run(folder) if find_runs(Path(folder)) == [Path(folder)] else Sweep(folder)
