"""Takes a run folder from wherever it stands to its end: train, checkpoint, test."""

import json
import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from agentlab.config.plain_values import each_text
from agentlab.discovery.opened_files import one_experiment
from agentlab.discovery.registry import DISTRIBUTION
from agentlab.experiment.conclusion import conclude
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import write_weights
from agentlab.model.learning import Training
from agentlab.runs.exporting.agents import write_agents
from agentlab.runs.launching.faults import describe as describe
from agentlab.runs.launching.faults import explaining_a_failed_test, rehearse_a_resume
from agentlab.runs.launching.signals import HeldSignals, Interrupted
from agentlab.runs.launching.tracking import Feed
from agentlab.runs.launching.watcher import TESTING, Watcher
from agentlab.runs.provenance.machines import machine
from agentlab.runs.provenance.modules import owner_of
from agentlab.runs.provenance.record import Provenance
from agentlab.runs.provenance.survey import Survey, config_fingerprint
from agentlab.runs.store import checkpoint
from agentlab.runs.store.continuity import going_on, inherited, starting_weights
from agentlab.runs.store.folder import exclusive, write_provenance, write_result
from agentlab.runs.store.layout import KEPT, METRICS
from agentlab.runs.store.metrics import MetricsFile
from agentlab.runs.store.results import (
    AGENTS,
    ARRIVING,
    CHAMPION,
    HISTORY,
    POPULATION,
    POSTERIOR,
    RESULTS,
    TEST,
    replacing_results,
)
from agentlab.runs.store.run import Run
from agentlab.runs.store.sources import keep, store_of
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.files import flush, remove_partials, write_arrays
from agentlab.support.notices import activity, listening
from agentlab.support.paths import without_folders

# Less work than this is quicker to do again after a power cut than it is to wait for the disk in every job.
_WORTH_FLUSHING_SECONDS = 2.0


def execute(folder: Path, watcher: Watcher, lab: Lab | None = None, cores: int | None = None) -> Run:
    """Finish the run in `folder`, on `cores` cores. Give `lab` if `vet` has just built it from the folder's config."""
    with listening(watcher.activity), exclusive(folder) as confirm, one_experiment():
        run = Run(folder)
        if run.result.get("status") == "done":
            return run
        Job(run, watcher, confirm).finish(lab, cores)
        run = run.with_latest_results()
    watcher.concluded(run.caveats)
    return run


class Job:
    """One stretch of a run. `confirm` raises if the folder is no longer this process's to write."""

    def __init__(self, run: Run, watcher: Watcher, confirm: Callable[[], None]) -> None:
        self.run, self.folder, self.watcher, self.confirm = run, run.folder, watcher, confirm
        self.began = time.monotonic()
        self.done: int = run.result.get("iterations", 0)
        self._noted: set[str] = set()
        self.stretch: Callable[[], list[dict[str, Any]]] = list  # empty until the work begins

    def finish(self, lab: Lab | None, cores: int | None) -> None:
        """Train and test, and leave in result.json how that ended."""
        try:
            self._work(lab, cores)
        except BaseException as error:
            with suppress(UserError):  # the disk may be full, and the first error says more
                if Run(self.folder).result.get("status") != "done":
                    failure = {"error": without_folders(describe(error))} if isinstance(error, Exception) else {}
                    self._report("failed" if failure else "interrupted", **failure)
            raise

    def _work(self, lab: Lab | None, cores: int | None) -> None:
        run = self.run
        saved = checkpoint.load(self.folder, self.watcher.warn)
        lab = lab or Lab(run.config, cores, run.kept or ({} if saved else inherited(run.config)))
        lab.check()
        self.survey, self.record = Survey(lab, self.watcher.launch), run.provenance
        record = self._update_record()
        if run.result:
            remove_partials(self.folder, *RESULTS, ARRIVING, METRICS, KEPT, checkpoint.NEXT)
        first = self.done = saved.iteration if saved else 0

        def stretch() -> list[dict[str, Any]]:
            steps = {"first": first, "last": self.done, "seconds": round(time.monotonic() - self.began, 3)}
            made_with = machine(lab.settings.device, lab.threads, self.survey.libraries)
            return [steps | made_with | {"fingerprint": record.fingerprint}]

        self.stretch = stretch
        with closing(Feed(run.tracker, self.watcher.warn)) as self.feed:
            self._report("running")
            training = self._start(lab, record, saved)
            self._train(lab, training)
            with activity(TESTING):
                self.feed.finish(self._test(lab, training))

    def _update_record(self) -> Provenance:
        """Raises if the code or the data is not the run's."""
        record = going_on(self.run, self.survey, self.record)
        if record != self.record or self.run.result:  # a resume may bring a mended `assess`
            keep(store_of(self.folder), self.survey, record)
        if record != self.record:
            write_provenance(self.folder, record)
        self.record = record
        return record

    def _note_opened_files(self) -> Provenance:
        """A part may first open a file once it is at work. Returns the run's record."""
        if (opened := self.survey.opened().keys()) <= self._noted and self.record:
            return self.record
        self._noted |= opened
        return self._update_record()

    def _account(self) -> dict[str, Any]:
        """The entries of result.json that tell how far the run is, and what did the work."""
        seconds = self.run.result.get("timings", {}).get("seconds", 0.0) + time.monotonic() - self.began
        stretches = self.run.stretches + self.stretch()
        versions = stretches[-1]["versions"] if stretches else {}
        timings = {"seconds": round(seconds, 3)}
        return {"iterations": self.done, "timings": timings, "versions": versions, "stretches": stretches}

    def _report(self, status: str, **more: Any) -> None:
        """The results of a run that is being extended stay as they are."""
        standing = {key: value for key, value in self.run.result.items() if key != "error"}
        self.confirm()
        write_result(
            self.folder, {"status": status, "score": None} | standing | {"status": status} | more | self._account()
        )

    def _start(self, lab: Lab, record: Provenance, saved: checkpoint.Checkpoint | None) -> Training:
        initial = None if saved else starting_weights(lab, record)
        lab.find_means(initial)
        lab.prepare()  # compile now, so that the rate shown is the training's own
        for line in lab.slower_ways:
            self.watcher.announce(line)
        if not self.run.kept and (kept := lab.keep()):
            write_arrays(self.folder / KEPT, kept)
            if self._durable:
                flush(self.folder / KEPT)
        self._note_opened_files()
        self.metrics = MetricsFile(self.folder / METRICS, lab.learner.unit, saved.metrics if saved else "")
        training = lab.learner.start(lab, initial)
        if saved:
            training.restore(saved.state)
        elif initial is not None or not lab.iterations:  # from here on, the run does not need `init`
            self._save(lab, training)
        self.feed.start(self.folder, self.run.config, self.metrics.text)
        return training

    def _train(self, lab: Lab, training: Training) -> None:
        held, total = HeldSignals(), lab.iterations
        with held.holding(), self.watcher.training(lab.learner.unit, self.done, total):
            saved_at = time.monotonic()
            while self.done < total:
                metrics = {name: float(value) for name, value in training.step(self.done).items()}
                self._log(lab.learner.unit, metrics)
                self.watcher.step(self.done, metrics)
                if self.done == 1 < total:
                    self._note_opened_files()
                    if owner_of(type(lab.learner).__module__) != DISTRIBUTION:  # the built-in ones have tests
                        rehearse_a_resume(lab, training)
                due = time.monotonic() - saved_at >= lab.settings.checkpoint_seconds
                stop, signalled = self.watcher.wants_stop(), bool(held.pending)
                if due or stop or signalled or self.done == total:
                    self._save(lab, training)
                    saved_at = time.monotonic()
                if signalled:
                    held.deliver()
                if stop:
                    raise Interrupted

    def _log(self, unit: str, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise UserError(
                    f"{name} is {value} in {unit} {self.done}. Lower the learning rate, or check the rewards."
                )
        self.confirm()
        self.metrics.add(self.done, metrics)
        self.feed.log(self.done, metrics)
        self.done += 1

    @property
    def _durable(self) -> bool:
        return bool(self.run.result) or time.monotonic() - self.began > _WORTH_FLUSHING_SECONDS

    def _save(self, lab: Lab, training: Training) -> None:
        self._note_opened_files()
        state = checkpoint.Checkpoint(self.done, self.metrics.text, training.state())
        self.confirm()
        checkpoint.save(self.folder, state, self._durable)
        if 0 < self.done < lab.iterations:
            self._write_untested(lab, training.champions(), training.population())
            self._report("running")

    def _write_untested(self, lab: Lab, champions: Array, population: Array) -> bool:
        """False if the run has a tested champion, which stays until a new one has been tested."""
        if "test" in self.run.result:
            return False
        self.confirm()
        _write_weights(self.folder, lab, champions, population)
        return True

    def _test(self, lab: Lab, training: Training) -> dict[str, Any]:
        champions, population, history = training.champions(), training.population(), training.history()
        are_saved = self._write_untested(lab, champions, population)
        with explaining_a_failed_test(self.folder):
            results, arrays = conclude(lab, training, champions)
            results = _storable(results)
        record = self._note_opened_files()
        made_by = {
            "fingerprint": record.fingerprint,
            "config_fingerprint": config_fingerprint(self.run.config),
            "lineage": record.lineage(),
            "origin": record.origin,
            "changed_since_origin": record.changed_since_origin,
            "ways": each_text(lab.ways, without_folders),
        }
        result = {"status": "done"} | results | {"train": self.metrics.last} | self._account() | made_by
        for name in (CHAMPION, POPULATION) if are_saved and self._durable else ():
            flush(self.folder / name)
        with replacing_results(self.folder, self._durable) as new:
            if not are_saved:
                _write_weights(new, lab, champions, population)
            write_arrays(new / TEST, arrays)
            write_agents(new / AGENTS, arrays, results)
            if history:
                write_arrays(new / HISTORY, history)
            training.write_posterior(new / POSTERIOR)
            write_result(new, result)
            self.confirm()
        return result


def _write_weights(folder: Path, lab: Lab, champions: Array, population: Array) -> None:
    write_weights(folder / CHAMPION, champions, lab)
    write_weights(folder / POPULATION, population, lab)


def _storable(results: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity or NaN. Both become null, and `infinite` gives the sign of each infinity."""
    test = {name: math.nan if value is None else float(value) for name, value in results["test"].items()}
    numbers = {"score": results["score"]} | {f"test.{name}": value for name, value in test.items()}
    infinite = {key: 1 if value > 0 else -1 for key, value in numbers.items() if math.isinf(value)}
    plain = json.loads(to_json(results | {"test": test}, inf_nan_mode="null"))
    return plain | ({"infinite": infinite} if infinite else {})
