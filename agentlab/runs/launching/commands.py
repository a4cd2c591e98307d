"""Sweep, test and resume, as both the command line and the Python API do them."""

from collections.abc import Sequence
from pathlib import Path

from agentlab.config.compose import Composer
from agentlab.config.recompose import Recomposer
from agentlab.runs.launching import search, sweep
from agentlab.runs.launching.job import execute
from agentlab.runs.launching.launchers import summarise
from agentlab.runs.launching.planning import can_be_built, make_folders
from agentlab.runs.launching.retest import champions_in, plan_tests, retest_composer
from agentlab.runs.launching.single import amend, continuation, start_run
from agentlab.runs.launching.strangers import guest_sweep
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.store.continuity import repointed
from agentlab.runs.store.folder import Run, find_runs, open_runs


def start_sweep(composer: Composer, overrides: Sequence[str], watcher: Watcher) -> Path:
    """Run a new sweep. Returns its folder."""
    master = composer.compose(overrides, multirun=True)
    if not sweep.is_grid(master):
        return search.start(composer, master, overrides, watcher)
    return sweep.start(master, sweep.check(composer, master, sweep.expand(composer, master)), watcher)


def retest(folder: Path, overrides: Sequence[str], multirun: bool, watcher: Watcher) -> Path:
    """Test the champion of a run, or every champion of a sweep. Returns the new run's or sweep's folder."""
    sources = [repointed(run, overrides) for run in champions_in(folder, watcher)]
    if sources[0].folder == folder and not any(map(guest_sweep, overrides)):
        composer = retest_composer(sources[0])
        if not multirun:
            return start_run(composer, overrides, watcher).folder
        if not sweep.is_grid(composer.compose(overrides, multirun=True)):
            return start_sweep(composer, overrides, watcher)
    return sweep.start(*plan_tests(sources, overrides, watcher), watcher)


def resume(folder: Path, overrides: Sequence[str], watcher: Watcher) -> None:
    """Finish a run or a sweep: the jobs that have no folder yet, the unfinished ones, and a search's further trials."""
    for_hydra = [override for override in overrides if sweep.is_hydra(override)]
    own = [override for override in overrides if override not in for_hydra]
    make_folders(folder)
    is_search = (folder / search.STATE).exists()
    runs = list(filter(can_be_built, map(Run, find_runs(folder)))) if is_search else open_runs(folder)
    recomposer = Recomposer()
    configs = [continuation(run, own, recomposer) for run in runs]  # all are checked before any is changed
    for run, config in zip(runs, configs, strict=True):
        amend(run, config, own)
    unfinished = [run.folder for run in runs if (Run(run.folder) if own else run).status != "done"]
    if unfinished == [folder] and not for_hydra:
        watcher.opened(folder)
        execute(folder, watcher)
    elif unfinished:
        launcher = [item for item in for_hydra if not (is_search and item.lstrip("+").startswith("hydra.sweeper."))]
        sweep.finish(Composer().compose(launcher, multirun=True), folder, unfinished, len(unfinished), watcher)
    elif (folder / ".submitit").exists():  # the jobs outlived the command that submitted them
        summarise(folder, runs)
    if is_search:
        search.resume(folder, for_hydra, own, watcher)
