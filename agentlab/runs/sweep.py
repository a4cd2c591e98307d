"""Sweeps. Every job gets its folder before any starts, so a launcher has only folders to finish."""

import math
import shutil
import signal
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from agentlab.config.compose import Composer, Recipe
from agentlab.runs.folder import CONFIG, claim, open_runs, write_recipe, write_yaml
from agentlab.runs.groups import runs_table
from agentlab.runs.job import describe, execute
from agentlab.runs.signals import STOPS, Interrupted, handling
from agentlab.runs.single import claim_output, vet
from agentlab.runs.watcher import JobWatcher
from agentlab.support.devices import available_cores
from agentlab.support.errors import UserError
from agentlab.support.files import write_text

MAX_JOBS = 10_000


def is_hydra(override: str) -> bool:
    return override.lstrip("+~").startswith(("hydra.", "hydra/"))


def is_grid(master: DictConfig) -> bool:
    return str(master.hydra.sweeper._target_).endswith(".BasicSweeper")


def expand(composer: Composer, master: DictConfig) -> list[list[str]]:
    """The overrides of each job of a grid."""
    given = [f"{key}={value}" for key, value in (master.hydra.sweeper.params or {}).items()]
    given += master.hydra.overrides.task
    with composer.plain_errors(given):
        parsed = OverridesParser.create(composer.loader).parse_overrides(given)
        count = 1
        for override in (override for override in parsed if override.is_sweep_override()):
            count *= sum(1 for _ in zip(override.sweep_iterator(), range(MAX_JOBS + 1), strict=False))
        if not 0 < count <= MAX_JOBS:
            raise UserError(f"A sweep has from 1 to {MAX_JOBS:,} jobs. Check the ranges, or split it.")
        return BasicSweeper.split_arguments(parsed, None)[0]


def plan(composer: Composer, master: DictConfig, jobs: Sequence[Sequence[str]]) -> Path:
    """Check every job, then give each its folder. Returns the sweep's folder."""
    composed = (composer.compose([*master.hydra.overrides.hydra, *overrides]) for overrides in jobs)
    return lay_out(master, ((composer.recipe(job), job) for job in composed))


def lay_out(master: DictConfig, jobs: Iterable[tuple[Recipe, DictConfig]]) -> Path:
    recipes = {}
    for number, (recipe, composed) in enumerate(jobs):
        try:
            vet(recipe)
        except UserError as error:
            raise UserError(f"Job {number} ({' '.join(recipe.overrides)}): {error}") from None
        with open_dict(composed):
            composed.hydra.job.num = number
        recipes[str(composed.hydra.sweep.subdir)] = recipe
        if len(recipes) <= number:
            raise UserError("hydra.sweep.subdir gives two jobs the same folder. Put ${hydra.job.num} in it.")
    folder = claim_sweep(master)
    for name, recipe in recipes.items():
        write_recipe(claim(folder / name, exact=True), recipe)
    return folder


def _launcher_kind(master: DictConfig) -> str:
    return str(master.hydra.launcher._target_).rpartition(".")[2]


def _check_launcher(master: DictConfig) -> None:
    if _launcher_kind(master) == "SlurmLauncher" and not shutil.which("srun"):
        raise UserError("Slurm's srun is not on the PATH. Run this on a cluster, or use hydra/launcher=joblib.")


def claim_sweep(master: DictConfig) -> Path:
    _check_launcher(master)
    folder = claim_output(master, "sweep")
    write_yaml(folder / ".hydra/overrides.yaml", [*master.hydra.overrides.task, *master.hydra.overrides.hydra])
    return folder


@dataclass
class Worker:
    """What a launcher calls, in whichever process or on whichever machine."""

    sweep: Path
    cores: int
    pooled: bool
    folders: Sequence[Path] | None = None  # None if a sweeper makes the jobs up as it goes
    no_score: float = -math.inf  # a sweeper takes a failed job as the worst there is, and goes on
    # Of this launch alone, so that a resume begun while it is stopping does not set it going again.
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def stop_file(self) -> Path:
        return self.sweep / f".stop-{self.token}"

    def __call__(self, job: DictConfig) -> float:
        hydra = HydraConfig.get()
        folder = self.folders[int(hydra.job.num)] if self.folders else Path(hydra.runtime.output_dir)
        if self.pooled:
            # Ctrl-C reaches the whole pool, and one dead worker would have the others killed unsaved.
            for number in STOPS:
                signal.signal(number, self.stop)
        if not self.stop_file.exists():
            with suppress(Interrupted):
                return self._finish(folder, job)
        if not self.folders:
            raise Interrupted
        return self.no_score

    def stop(self, *_: Any) -> None:
        self.stop_file.touch()

    def _finish(self, folder: Path, job: DictConfig) -> float:
        try:
            if not (folder / CONFIG).exists():
                with open_dict(job):
                    job.hydra = HydraConfig.get()
                write_recipe(claim(folder, exact=True), Composer().recipe(job))
            score = execute(folder, JobWatcher(folder, self.stop_file), cores=self.cores).score
        except Exception as error:  # one job's failure must not stop the others
            with suppress(UserError):
                write_text(
                    folder / "error.log", describe(error) if isinstance(error, UserError) else traceback.format_exc()
                )
            return self.no_score
        (folder / "error.log").unlink(missing_ok=True)
        return self.no_score if score is None else score


def _worker(master: DictConfig, sweep: Path, jobs: int, folders: Sequence[Path] | None) -> Worker:
    launcher, kind, cores = master.hydra.launcher, _launcher_kind(master), available_cores()
    if kind == "SlurmLauncher":
        return Worker(sweep, launcher.cpus_per_task or 1, False, folders)
    at_once = 1 if kind == "BasicLauncher" else jobs
    if kind == "JoblibLauncher":
        at_once = min(jobs, launcher.n_jobs if launcher.n_jobs > 0 else max(cores + 1 + launcher.n_jobs, 1))
    return Worker(sweep, max(cores // at_once, 1), kind == "JoblibLauncher" and launcher.n_jobs != 1, folders)


@contextmanager
def _stoppable(worker: Worker) -> Iterator[None]:
    """The first signal asks every job to save and stop; a second Ctrl-C does not wait for them."""
    stop_file, signals = worker.stop_file, []

    def on_signal(number: int, frame: Any) -> None:
        signals.append(number)
        worker.stop()
        if signals.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt

    try:
        with handling(on_signal):
            yield
    finally:
        with suppress(UserError):
            write_text(worker.sweep / "summary.csv", runs_table(open_runs(worker.sweep)).csv())
    if stop_file.exists():
        stop_file.unlink()
        raise Interrupted


def _master(composer: Composer, overrides: Sequence[str], sweep: Path) -> tuple[DictConfig, HydraContext]:
    place = "'" + str(sweep).replace("'", "\\'") + "'"
    master = composer.compose([*overrides, f"hydra.sweep.dir={place}"], multirun=True)
    return master, HydraContext(composer.loader, Callbacks(master))


def launch(composer: Composer, hydra_overrides: Sequence[str], sweep: Path, folders: Sequence[Path]) -> None:
    """Finish `folders` under the launcher that the overrides choose."""
    sweep = sweep.resolve()
    master, context = _master(composer, [*hydra_overrides, "hydra.sweep.subdir=."], sweep)
    _check_launcher(master)
    worker = _worker(master, sweep, len(folders), [folder.resolve() for folder in folders])
    launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=worker, config=master)
    with _stoppable(worker):
        context.callbacks.on_multirun_start(config=master, config_name="config")
        launcher.launch([[] for _ in folders], initial_job_idx=0)
        context.callbacks.on_multirun_end(config=master, config_name="config")


def search(composer: Composer, overrides: Sequence[str], sweep: Path) -> None:
    """Let a sweeper such as Optuna choose the jobs."""
    sweep = sweep.resolve()
    master, context = _master(composer, overrides, sweep)
    if master.hydra.runtime.choices["hydra/sweeper"] == "optuna":  # whose own default is to minimise
        master, context = _master(composer, ["hydra.sweeper.direction=maximize", *overrides], sweep)
    worker = _worker(master, sweep, master.hydra.sweeper.get("n_jobs", 1), None)
    if "minimize" in str(master.hydra.sweeper.get("direction")):
        worker.no_score = math.inf
    sweeper = Plugins.instance().instantiate_sweeper(hydra_context=context, task_function=worker, config=master)
    with _stoppable(worker):
        sweeper.sweep(list(master.hydra.overrides.task))
