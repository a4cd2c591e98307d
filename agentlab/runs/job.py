"""Takes a run folder from wherever it stands to its end: train, checkpoint, test."""

import math
import platform
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from agentlab.discovery.registry import registry
from agentlab.experiment.conclusion import conclude
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import identify, initial_weights, write_weights
from agentlab.model.learning import Training
from agentlab.runs import checkpoint
from agentlab.runs.folder import CHAMPION, HISTORY, METRICS, POPULATION, TEST, Run, exclusive, write_result
from agentlab.runs.signals import HeldSignals, Interrupted
from agentlab.runs.watcher import Watcher
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.files import cannot_write, write_arrays, write_text
from agentlab.support.notices import activity, listening

_PACKAGES = ("hydra-core", "numba", "numpy", "torch", "pytorch-lightning")


def execute(folder: Path, watcher: Watcher, lab: Lab | None = None, cores: int | None = None) -> Run:
    """Give `lab` if it is already built from the folder's config."""
    with exclusive(folder), listening(watcher.activity):
        run = Run(folder)
        if run.result.get("status") != "done":
            Job(run, watcher).finish(lab, cores)
    return Run(folder)


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


class Job:
    def __init__(self, run: Run, watcher: Watcher) -> None:
        self.run, self.folder, self.watcher = run, run.folder, watcher
        self.began = time.monotonic() - run.result.get("timings", {}).get("seconds", 0.0)
        self.done = run.result.get("iterations", 0)
        self.lines: list[str] = []
        self.versions, self.origin = _versions(), run.origin

    def finish(self, lab: Lab | None, cores: int | None) -> None:
        try:
            lab = lab or Lab(self.run.config, cores)
            lab.check()
            self._report("running")
            training = self._train(lab)
            with activity("Testing"):
                self._report("done", **self._test(lab, training))
        except BaseException as error:
            with suppress(UserError):  # the disk may be full, and the first error says more
                if isinstance(error, Exception):
                    self._report("failed", error=describe(error))
                else:
                    self._report("interrupted")
            raise

    def _report(self, status: str, **more: Any) -> None:
        timings = {"seconds": round(time.monotonic() - self.began, 3)}
        result = {"status": status, "score": None, "iterations": self.done} | more
        write_result(self.folder, result | {"timings": timings, "versions": self.versions, "origin": self.origin})

    def _train(self, lab: Lab) -> Training:
        saved = checkpoint.load(self.folder, self.watcher.warn)
        lab.prepare()  # compile now, so that the rate shown is the training's own
        initial = None if saved else initial_weights(lab)
        if initial is not None:
            self.origin = identify(initial)
        training = lab.learner.start(lab, initial)
        if saved:
            training.restore(saved.state)
        self.done, self.lines = (saved.iteration, [saved.metrics]) if saved else (0, [])
        write_text(self.folder / METRICS, "".join(self.lines))

        held, total = HeldSignals(), lab.iterations
        with held.holding(), self.watcher.training(lab.learner.unit, self.done, total):
            saved_at = time.monotonic() if saved else self._save(lab, training)
            while self.done < total:
                metrics = {name: float(value) for name, value in training.step(self.done).items()}
                self._log(lab.learner.unit, metrics)
                self.watcher.step(self.done, metrics)
                due = time.monotonic() - saved_at >= lab.settings.checkpoint_seconds
                stop, signalled = self.watcher.wants_stop(), bool(held.pending)
                if due or stop or signalled or self.done == total:
                    saved_at = self._save(lab, training)
                if signalled:
                    held.deliver()
                if stop:
                    raise Interrupted
        return training

    def _log(self, unit: str, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise UserError(
                    f"{name} is {value} in {unit} {self.done}. Lower the learning rate, or check the rewards."
                )
        header = "" if self.done else ",".join([unit, *metrics]) + "\n"
        line = header + ",".join([str(self.done), *(f"{value:.9g}" for value in metrics.values())]) + "\n"
        try:
            with (self.folder / METRICS).open("ab") as file:
                file.write(line.encode())
        except OSError as error:
            raise cannot_write(self.folder / METRICS, error) from error
        self.lines.append(line)
        self.done += 1

    def _save(self, lab: Lab, training: Training) -> float:
        checkpoint.save(self.folder, checkpoint.Checkpoint(self.done, "".join(self.lines), training.state()))
        if 0 < self.done < lab.iterations:
            self._write_weights(lab, training)
            self._report("running")
        return time.monotonic()

    def _write_weights(self, lab: Lab, training: Training) -> Array:
        champions = training.champions()
        write_weights(self.folder / CHAMPION, champions, lab)
        write_weights(self.folder / POPULATION, training.population(), lab)
        return champions

    def _test(self, lab: Lab, training: Training) -> dict[str, Any]:
        champions, history = self._write_weights(lab, training), training.history()
        results, arrays = conclude(lab, training, champions)
        write_arrays(self.folder / TEST, arrays)
        if history:
            write_arrays(self.folder / HISTORY, history)

        rows = "".join(self.lines).splitlines()
        last = dict(zip(rows[0].split(",")[1:], map(float, rows[-1].split(",")[1:]), strict=True)) if rows else {}
        return results | {"train": last}


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()} | registry().versions
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
