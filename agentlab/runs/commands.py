"""Run, sweep and resume, as both the command line and the Python API do them."""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from agentlab.config.compose import Composer
from agentlab.runs import sweep
from agentlab.runs.folder import Run, find_runs, open_runs
from agentlab.runs.job import execute
from agentlab.runs.retest import champions_in, plan_tests, retest_composer
from agentlab.runs.single import amend, continuation, start_run
from agentlab.runs.watcher import Watcher


def start_sweep(composer: Composer, overrides: Sequence[str], watcher: Watcher) -> Path:
    master = composer.compose(overrides, multirun=True)
    if not sweep.is_grid(master):
        folder = sweep.claim_sweep(master)
        with watcher.sweeping(folder):
            sweep.search(composer, overrides, folder)
        return folder
    with watcher.activity("Checking every job", None):
        folder = sweep.plan(composer, master, sweep.expand(composer, master))
    return _launch_planned(composer, master, folder, watcher)


def retest(folder: Path, overrides: Sequence[str], multirun: bool, watcher: Watcher) -> Path:
    """Test the champion of a run, or every champion of a sweep. Returns the new run's or sweep's folder."""
    sources = champions_in(folder, watcher)
    if sources[0].folder == folder:
        composer = retest_composer(sources[0])
        if not multirun:
            return start_run(composer, overrides, watcher).folder
        if not sweep.is_grid(composer.compose(overrides, multirun=True)):
            return start_sweep(composer, overrides, watcher)
    with watcher.activity("Checking every job", None):
        master, planned = plan_tests(sources, overrides)
    return _launch_planned(Composer(), master, planned, watcher)


def _launch_planned(composer: Composer, master: DictConfig, folder: Path, watcher: Watcher) -> Path:
    launcher = f"hydra/launcher={master.hydra.runtime.choices['hydra/launcher']}"  # a YAML file may have chosen it
    with watcher.sweeping(folder):
        sweep.launch(composer.for_launching(), [launcher, *master.hydra.overrides.hydra], folder, find_runs(folder))
    return folder


def resume(folder: Path, overrides: Sequence[str], watcher: Watcher) -> None:
    for_hydra = [override for override in overrides if sweep.is_hydra(override)]
    own = [override for override in overrides if override not in for_hydra]
    runs = open_runs(folder)
    configs = [continuation(run, own) for run in runs]  # all are checked before any is changed
    for run, config in zip(runs, configs, strict=True):
        amend(run, config, own)
    unfinished = [run.folder for run in runs if Run(run.folder).status != "done"]
    if unfinished == [folder] and not for_hydra:
        watcher.opened(folder)
        execute(folder, watcher)
    elif unfinished:
        with watcher.sweeping(folder):
            sweep.launch(Composer(), for_hydra, folder, unfinished)
