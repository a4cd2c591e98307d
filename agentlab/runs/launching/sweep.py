"""Sweeps over a grid. Every job is checked and noted before any starts, and a launcher has only folders to finish."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from omegaconf import DictConfig

from agentlab.config.compose import Composer, Recipe, typed
from agentlab.config.overrides import key_of
from agentlab.runs.launching.launchers import Launch
from agentlab.runs.launching.planning import checked, claim_sweep, expand, make_folders, making_folders
from agentlab.runs.launching.watcher import Watcher

__all__ = ["check", "expand", "finish", "is_grid", "is_hydra", "plan", "start"]


def is_hydra(override: str) -> bool:
    """Whether an override is for Hydra itself, such as the launcher, and not for the experiment."""
    return key_of(override).startswith(("hydra.", "hydra/"))


def is_grid(master: DictConfig) -> bool:
    """Whether the sweep with this config has all its jobs from the start."""
    return str(master.hydra.sweeper._target_).endswith(".BasicSweeper")


def check(composer: Composer, master: DictConfig, jobs: Sequence[Sequence[str]]) -> dict[str, Recipe]:
    """The checked recipe for each list of overrides in `jobs`, by the name of its folder."""
    for_hydra = typed(master, "hydra")
    return checked(master, (composer.job([*for_hydra, *overrides]) for overrides in jobs), len(jobs))


def plan(composer: Composer, master: DictConfig, jobs: Sequence[Sequence[str]]) -> Path:
    """Check every job and give each its folder, but run none. Returns the sweep's folder."""
    folder = claim_sweep(master, check(composer, master, jobs))
    make_folders(folder)
    return folder


def start(master: DictConfig, jobs: dict[str, Recipe], watcher: Watcher) -> Path:
    """Run checked jobs as a new sweep. Returns its folder."""
    folder = claim_sweep(master, jobs)
    with ExitStack() as stack:
        try:
            folders = stack.enter_context(making_folders(folder, jobs))
        except KeyboardInterrupt:
            watcher.opened(folder)  # so that the user is told what to resume
            raise
        finish(master, folder, folders, len(jobs), watcher)
    return folder


def finish(master: DictConfig, sweep: Path, folders: Iterable[Path], count: int, watcher: Watcher) -> None:
    """Run `count` jobs of a sweep, under the launcher that `master` chooses."""
    launch = Launch(master, sweep, count, watcher)
    with watcher.sweeping(sweep), launch.running():
        launch.finish(folders)
