"""Tells Hydra's callbacks of each job, with what Hydra itself would give them."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf, flag_override

from agentlab.config.hydra_private import Callbacks
from agentlab.config.plain_values import escaped
from agentlab.runs.store.run import Run


class JobCallbacks:
    """The `callbacks` that a composed config names under `hydra.callbacks`."""

    def __init__(self, composed: DictConfig) -> None:
        self.callbacks = Callbacks(composed)
        self._composed = composed if self.callbacks.callbacks else None  # a worker is sent no more than it needs

    def run(self, folder: Path, work: Callable[[], Run]) -> JobReturn:
        """Do `work`, which finishes the job in `folder`. The return value is the job's score, or else its error."""
        returned = JobReturn(working_dir=str(Path.cwd()), task_name="agentlab", status=JobStatus.COMPLETED)
        if self._composed is None:
            return self._attempt(work, returned)
        run, outer = Run(folder), HydraConfig.instance().cfg
        returned.cfg, returned.overrides = OmegaConf.create(escaped(run.config)), run.overrides
        config = deepcopy(returned.cfg)
        config.hydra = self._composed.hydra
        OmegaConf.copy_cache(self._composed, config)
        with flag_override(config.hydra, "readonly", False):
            config.hydra.runtime.output_dir, config.hydra.output_subdir = escaped(str(folder.resolve())), ".hydra"
            config.hydra.overrides.task, config.hydra.job.id = escaped(run.overrides), folder.name
            config.hydra.job.num = int(folder.name) if folder.name.isdecimal() else 0
        HydraConfig.instance().set_config(config)
        try:
            returned.hydra_cfg = deepcopy(HydraConfig.instance().cfg)  # type: ignore[assignment]
            self.callbacks.on_job_start(config=config, task_function=lambda _: work().score)
            self.callbacks.on_job_end(config=config, job_return=self._attempt(work, returned))
        finally:
            HydraConfig.instance().cfg = outer
        return returned

    @staticmethod
    def _attempt(work: Callable[[], Run], returned: JobReturn) -> JobReturn:
        try:
            returned.return_value = work().score
        except Exception as error:
            returned.status, returned.return_value = JobStatus.FAILED, error
        return returned


def raise_failure(returned: JobReturn) -> None:
    """Raise the error of a job that failed. Reading `return_value` would also print Hydra's own words about it."""
    if returned.status == JobStatus.FAILED:
        raise returned._return_value
