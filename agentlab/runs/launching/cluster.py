"""Hands jobs to submitit, which runs them on Slurm or as local processes."""

import math
import re
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from agentlab.runs.launching.worker import Worker
from agentlab.runs.store.folder import Run
from agentlab.support.errors import UserError
from agentlab.support.processes import deaf_children

# The settings that submitit takes under the same name for every kind of cluster.
_COMMON = ("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node", "mem_gb", "nodes", "name")
_SECONDS_BETWEEN_QUERIES = 15


def finish(
    cluster: str, settings: dict[str, Any], worker: Worker, folders: Sequence[Path], lost: Callable[[Path, str], None]
) -> None:
    """Submit the jobs as one array and wait for all. `settings` is `hydra.launcher`, and `cluster` slurm or local."""
    jobs = dict(zip(folders, _submit(cluster, settings, worker, folders), strict=True))
    queue = _Queue() if cluster == "slurm" else None
    while jobs:
        time.sleep(1 if queue else 0.1)
        is_stopping = worker.stop_file.exists()
        if queue:
            queue.refresh(at_once=is_stopping)
        for folder, job in list(jobs.items()):
            if job.paths.result_pickle.exists() or (queue.has_ended(job.job_id) if queue else job.done()):
                del jobs[folder]
                if _recorded_status(folder) not in ("done", "failed"):
                    lost(folder, f"It was cancelled, or ran out of memory or time: see {job.paths.stderr}.")
            elif queue and is_stopping and not queue.is_running(job.job_id):
                jobs.pop(folder).cancel(check=False)


class _Queue:
    """The user's jobs as `squeue` lists them. submitit asks `sacct`, which needs accounting that a cluster may lack."""

    def __init__(self) -> None:
        self._states: dict[str, str] | None = None
        self._asked = -math.inf

    def refresh(self, at_once: bool) -> None:
        if at_once or time.monotonic() - self._asked > _SECONDS_BETWEEN_QUERIES:
            self._asked = time.monotonic()
            command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i %T"]
            answer = subprocess.run(command, capture_output=True, text=True, check=False)
            # A busy controller may not answer, which says nothing about the jobs.
            self._states = None if answer.returncode else dict(re.findall(r"(?m)^(\S+) (\S+)$", answer.stdout))

    def has_ended(self, job: str) -> bool:
        return self._states is not None and job not in self._states

    def is_running(self, job: str) -> bool:
        return self._states is not None and self._states.get(job) == "RUNNING"


def _submit(cluster: str, settings: dict[str, Any], worker: Worker, folders: Sequence[Path]) -> list[Any]:
    named = {
        key if key in (*_COMMON, "stderr_to_stdout") else f"{cluster}_{key}": value
        for key, value in settings.items()
        if key not in ("_target_", "submitit_folder")
    }
    at_start = {key: named.pop(key) for key in named.keys() & {"slurm_max_num_timeout"}}
    executor = submitit.AutoExecutor(settings["submitit_folder"], cluster, **at_start)
    executor.update_parameters(**named)
    try:
        with deaf_children() if cluster == "local" else nullcontext():
            return executor.map_array(worker, folders)
    except (FailedJobError, FailedSubmissionError, FileNotFoundError) as error:
        raise UserError(
            f"Slurm did not take the jobs: {' '.join(str(error).split()).rstrip('.')}. Nothing is lost. Mend the "
            "hydra.launcher settings, and give them to "
            f"`agentlab resume {shlex.quote(str(worker.stop_file.parent))} hydra/launcher=slurm`."
        ) from None


def _recorded_status(folder: Path) -> str | None:
    with suppress(UserError):
        return Run(folder).result.get("status")
    return None
