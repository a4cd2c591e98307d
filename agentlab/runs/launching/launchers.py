"""Runs a sweep's folders in the way that `hydra/launcher` chooses."""

import os
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from agentlab.config.compose import Composer
from agentlab.config.hydra_private import Callbacks
from agentlab.config.overrides import literal
from agentlab.config.plain_values import escaped
from agentlab.config.schema import Config
from agentlab.discovery.registry import THIS_PROCESS, registry
from agentlab.runs.comparing.groups import runs_table
from agentlab.runs.launching.callbacks import JobCallbacks
from agentlab.runs.launching.signals import Interrupted, handling
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.launching.worker import Worker, log_error
from agentlab.runs.store.folder import Run, open_runs
from agentlab.support.devices import available_cores
from agentlab.support.errors import UserError
from agentlab.support.files import write_text
from agentlab.support.paths import without_folders

_LARGEST_ARRAY = 1001  # Slurm's default MaxArraySize


def _kind(master: DictConfig) -> str:
    return str(master.hydra.launcher._target_).rpartition(".")[2].removesuffix("Launcher").lower()


def _batch_size(master: DictConfig) -> int | None:
    size = master.hydra.sweeper.get("max_batch_size")
    if size is not None and size < 1:
        raise UserError(f"hydra.sweeper.max_batch_size={size}: it should be 1 or more, or null.")
    return size or (_LARGEST_ARRAY if _kind(master) == "slurm" else None)


def check_launcher(master: DictConfig) -> None:
    """Refuse a launcher that cannot work here."""
    _batch_size(master)
    if _kind(master) == "slurm" and not shutil.which("srun"):
        raise UserError("Slurm's srun is not on the PATH. Run this on a cluster, or use hydra/launcher=joblib.")
    if _kind(master) == "local" and sys.platform == "win32":
        raise UserError("submitit needs signals that Windows does not have. Use hydra/launcher=joblib.")


class Launch:
    """One go at the jobs in the folder `sweep`, of which at most `jobs` will be given at a time.

    Hydra's launchers compose a whole config for each job, and lose every job when one process dies. So for the usual
    ones only their settings are taken, and the folders go straight to the library behind each.
    """

    def __init__(self, master: DictConfig, sweep: Path, jobs: int, watcher: Watcher) -> None:
        check_launcher(master)
        self.master, self.sweep, self._watcher = master, sweep.resolve(), watcher
        master.hydra.sweep.dir = escaped(str(self.sweep))
        self._kind, self._batch = _kind(master), _batch_size(master) or jobs
        launcher, cores = master.hydra.launcher, available_cores()
        self._at_once = 1 if self._kind == "basic" else min(jobs, self._batch)
        if self._kind == "joblib":
            self._at_once = min(self._at_once, launcher.n_jobs if launcher.n_jobs > 0 else cores + 1 + launcher.n_jobs)
        self._at_once = max(self._at_once, 1)
        # The name is this launch's alone, so that a resume begun while it is stopping does not set it going again.
        self._worker = Worker(
            self.sweep / f".stop-{uuid4().hex}",
            (launcher.cpus_per_task or 1) if self._kind == "slurm" else max(cores // self._at_once, 1),
            JobCallbacks(master),
            os.getpid() if self._kind in ("joblib", "local") else None,
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        """The block in which to call `finish`. A signal has every job save and stop; a second Ctrl-C does not wait."""
        stop_file, signals, callbacks = self._worker.stop_file, [], self._worker.callbacks.callbacks

        def on_signal(number: int, frame: Any) -> None:
            signals.append(number)
            stop_file.touch()
            if signals.count(signal.SIGINT) > 1:
                raise KeyboardInterrupt

        with ExitStack() as stack:
            stack.callback(self._summarise)
            stack.enter_context(handling(on_signal))
            stack.enter_context(env_override(self.master.hydra.job.env_set))
            if self._kind == "joblib":
                from agentlab.runs.launching.pool import Pool

                self._pool = stack.enter_context(closing(Pool(self._worker, self._at_once)))
            callbacks.on_multirun_start(config=self.master, config_name="config")
            yield
            callbacks.on_multirun_end(config=self.master, config_name="config")

    def finish(self, folders: Iterable[Path]) -> None:
        """Run these jobs, batch after batch. Raises `Interrupted` if they were stopped."""
        stop_file = self._worker.stop_file
        waiting = takewhile(lambda _: not stop_file.exists(), map(Path.resolve, folders))
        for first in waiting:
            self._finish_batch(chain([first], islice(waiting, self._batch - 1)))
        if stop_file.exists():
            stop_file.unlink()
            raise Interrupted

    def _finish_batch(self, folders: Iterator[Path]) -> None:
        if self._kind == "basic":
            for folder in folders:
                self._worker(folder)
        elif self._kind == "joblib":
            self._pool.finish(folders, self._lost)
        elif self._kind in ("slurm", "local"):
            from agentlab.runs.launching import cluster

            settings: Any = OmegaConf.to_container(self.master.hydra.launcher, resolve=True)
            cluster.finish(self._kind, settings, self._worker, list(folders), self._lost)
        else:
            self._through_hydra(list(folders))

    def _through_hydra(self, folders: Sequence[Path]) -> None:
        composer, worker = Composer(), self._worker
        bare = composer.compose([f"hydra.sweep.dir={literal(str(self.sweep))}", "hydra.sweep.subdir=."], multirun=True)
        bare.hydra.launcher = self.master.hydra.launcher
        launcher = Plugins.instance().instantiate_launcher(
            HydraContext(composer.loader, Callbacks()),
            lambda _: worker(folders[int(HydraConfig.get().job.num)]),
            bare,
        )
        launcher.launch([[] for _ in folders], initial_job_idx=0)

    def _lost(self, folder: Path, reason: str) -> None:
        if not self._worker.stop_file.exists():
            log_error(folder, reason)
            self._watcher.warn(f"Job {folder.name} stopped. {reason} Its last checkpoint is kept; the others go on.")

    def _summarise(self) -> None:
        with suppress(UserError):
            summarise(self.sweep, open_runs(self.sweep))


def summarise(sweep: Path, runs: Sequence[Run]) -> None:
    """Write summary.csv. Once no job can be requeued, what submitit left is cut down to its logs, without paths."""
    write_text(sweep / "summary.csv", runs_table(runs).csv())
    left = sweep / ".submitit"
    if left.is_dir() and not left.is_symlink() and all(run.status in ("done", "failed") for run in runs):
        for file in [file for file in left.rglob("*") if file.is_file()]:
            if file.suffix in (".out", ".err") and not file.is_symlink():
                write_text(file, without_folders(file.read_text("utf-8", "replace")))
            else:
                file.unlink()


def refuse_parts_of_this_process(master: DictConfig, configs: Iterable[Config]) -> None:
    """Refuse a launcher whose processes could not load the parts that the jobs name."""
    found = registry()
    for config in configs if _kind(master) != "basic" else ():
        nodes = [*config.items(), *(("affect", node) for node in config["affect"].values())]
        names = ((kind, node.get("name")) for kind, node in nodes if kind in found.parts and isinstance(node, dict))
        for part in filter(None, (found.parts[kind].get(str(name)) for kind, name in names)):
            if found.sources.get(part) == THIS_PROCESS:
                raise UserError(
                    f"{part.title()} was registered in this process, and the launcher's processes cannot load it. "
                    "Put it in a file and give that with --plugin or AGENTLAB_PLUGINS, or use hydra/launcher=basic."
                )
