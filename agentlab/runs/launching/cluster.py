"""Hands jobs to submitit, which runs them on Slurm or as local processes."""

import shlex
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


def finish(
    cluster: str, settings: dict[str, Any], worker: Worker, folders: Sequence[Path], lost: Callable[[Path, str], None]
) -> None:
    """Submit the jobs as one array and wait for all. `settings` is `hydra.launcher`, and `cluster` slurm or local."""
    jobs = dict(zip(folders, _submit(cluster, settings, worker, folders), strict=True))
    while jobs:
        time.sleep(1 if cluster == "slurm" else 0.1)
        cancelling = cluster == "slurm" and worker.stop_file.exists()
        for folder, job in list(jobs.items()):
            if job.done():
                del jobs[folder]
                if _recorded_status(folder) not in ("done", "failed"):
                    lost(folder, f"It ended early, perhaps for lack of memory or time: see {job.paths.stderr}.")
            elif cancelling and _recorded_status(folder) != "running":
                jobs.pop(folder).cancel(check=False)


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
