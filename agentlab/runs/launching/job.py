"""Takes a run folder from wherever it stands to its end: train, checkpoint, test."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from agentlab.experiment.conclusion import conclude
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import write_weights
from agentlab.model.learning import Training
from agentlab.runs.launching.signals import HeldSignals, Interrupted
from agentlab.runs.launching.tracking import Feed
from agentlab.runs.launching.watcher import TESTING, Watcher
from agentlab.runs.provenance.machines import machine
from agentlab.runs.provenance.record import Provenance
from agentlab.runs.provenance.survey import config_fingerprint
from agentlab.runs.store import checkpoint
from agentlab.runs.store.continuity import going_on, inherited, starting_weights
from agentlab.runs.store.folder import exclusive, write_provenance, write_result
from agentlab.runs.store.layout import KEPT, METRICS
from agentlab.runs.store.results import ARRIVING, CHAMPION, HISTORY, POPULATION, RESULTS, TEST, replacing_results
from agentlab.runs.store.run import Run
from agentlab.support.errors import UserError
from agentlab.support.files import cannot_write, flush, remove_partials, write_arrays, write_text
from agentlab.support.notices import activity, listening

# Less work than this is quicker to do again after a power cut than it is to wait for the disk in every job.
_WORTH_FLUSHING_SECONDS = 2.0


def execute(folder: Path, watcher: Watcher, lab: Lab | None = None, cores: int | None = None) -> Run:
    """Finish the run in `folder`, on `cores` cores. Give `lab` if `vet` has just built it from the folder's config."""
    with listening(watcher.activity), exclusive(folder) as confirm:
        run = Run(folder)
        if run.result.get("status") == "done":
            return run
        Job(run, watcher, confirm).finish(lab, cores)
        run = run.with_latest_results()
    watcher.concluded(run.caveats)
    return run


def describe(error: BaseException) -> str:
    """An error in one line."""
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


class Job:
    """One stretch of a run. `confirm` raises if the folder is no longer this process's to write."""

    def __init__(self, run: Run, watcher: Watcher, confirm: Callable[[], None]) -> None:
        self.run, self.folder, self.watcher, self.confirm = run, run.folder, watcher, confirm
        self.began = time.monotonic()
        self.done: int = run.result.get("iterations", 0)
        self.lines: list[str] = []
        self.stretch: Callable[[], list[dict[str, Any]]] = list  # empty until the work begins

    def finish(self, lab: Lab | None, cores: int | None) -> None:
        """Train and test, and leave in result.json how that ended."""
        try:
            self._work(lab, cores)
        except BaseException as error:
            with suppress(UserError):  # the disk may be full, and the first error says more
                if Run(self.folder).result.get("status") != "done":
                    failed = isinstance(error, Exception)
                    self._report(
                        **{"status": "failed", "error": describe(error)} if failed else {"status": "interrupted"}
                    )
            raise

    def _work(self, lab: Lab | None, cores: int | None) -> None:
        run = self.run
        saved = checkpoint.load(self.folder, self.watcher.warn)
        lab = lab or Lab(run.config, cores, run.kept or ({} if saved else inherited(run.config)))
        lab.check()
        record, libraries = going_on(run, lab, self.watcher.launch)
        if record != run.provenance:
            write_provenance(self.folder, record)
        if run.result:
            remove_partials(self.folder, *RESULTS, ARRIVING, METRICS, KEPT, checkpoint.NEXT)
        self.done, self.lines = (saved.iteration, [saved.metrics]) if saved else (0, [])
        first = self.done

        def stretch() -> list[dict[str, Any]]:
            steps = {"first": first, "last": self.done, "seconds": round(time.monotonic() - self.began, 3)}
            return [steps | machine(lab.settings.device, lab.threads, libraries) | {"fingerprint": record.fingerprint}]

        self.stretch = stretch
        with closing(Feed(run.tracker, self.watcher.warn)) as self.feed:
            self._report("running")
            training = self._start(lab, record, saved)
            self._train(lab, training)
            with activity(TESTING):
                self.feed.finish(self._test(lab, training, record))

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
        if self.run.format == 1:
            standing["lineage"] = self.run.lineage
        self.confirm()
        write_result(
            self.folder, {"status": status, "score": None} | standing | {"status": status} | more | self._account()
        )

    def _start(self, lab: Lab, record: Provenance, saved: checkpoint.Checkpoint | None) -> Training:
        initial = None if saved else starting_weights(lab, record)
        lab.prepare()  # compile now, so that the rate shown is the training's own
        for line in lab.slower_ways:
            self.watcher.announce(line)
        if not self.run.kept and (kept := lab.keep()):
            write_arrays(self.folder / KEPT, kept)
            if self._durable:
                flush(self.folder / KEPT)
        training = lab.learner.start(lab, initial)
        if saved:
            training.restore(saved.state)
        elif initial is not None or not lab.iterations:  # from here on, the run does not need `init`
            self._save(lab, training)
        write_text(self.folder / METRICS, "".join(self.lines))
        self.feed.start(self.folder, self.run.config, "".join(self.lines))
        return training

    def _train(self, lab: Lab, training: Training) -> None:
        held, total = HeldSignals(), lab.iterations
        with held.holding(), self.watcher.training(lab.learner.unit, self.done, total):
            saved_at = time.monotonic()
            while self.done < total:
                metrics = {name: float(value) for name, value in training.step(self.done).items()}
                self._log(lab.learner.unit, metrics)
                self.watcher.step(self.done, metrics)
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
        header = "" if self.done else ",".join([unit, *metrics]) + "\n"
        line = header + ",".join([str(self.done), *(f"{value:.9g}" for value in metrics.values())]) + "\n"
        self.confirm()
        try:
            with (self.folder / METRICS).open("ab") as file:
                file.write(line.encode())
        except OSError as error:
            raise cannot_write(self.folder / METRICS, error) from error
        self.lines.append(line)
        self.feed.log(self.done, metrics)
        self.done += 1

    @property
    def _durable(self) -> bool:
        return bool(self.run.result) or time.monotonic() - self.began > _WORTH_FLUSHING_SECONDS

    def _save(self, lab: Lab, training: Training) -> None:
        state = checkpoint.Checkpoint(self.done, "".join(self.lines), training.state())
        self.confirm()
        checkpoint.save(self.folder, state, self._durable)
        if 0 < self.done < lab.iterations:
            self._write_untested(lab, training)
            self._report("running")

    def _write_untested(self, lab: Lab, training: Training) -> None:
        if "test" not in self.run.result:  # a tested champion stays until a new one has been tested
            self.confirm()
            write_weights(self.folder / CHAMPION, training.champions(), lab)
            write_weights(self.folder / POPULATION, training.population(), lab)

    def _test(self, lab: Lab, training: Training, record: Provenance) -> dict[str, Any]:
        champions, history = training.champions(), training.history()
        try:
            results, arrays = conclude(lab, training, champions)
        except BaseException:
            self._write_untested(lab, training)
            raise
        rows = "".join(self.lines).splitlines(keepends=True)
        made_by = {
            "fingerprint": record.fingerprint,
            "config_fingerprint": config_fingerprint(self.run.config),
            "lineage": record.lineage(),
            "origin": record.origin,
            "changed_since_origin": record.changed_since_origin,
            "ways": lab.ways,
        }
        last = next(checkpoint.metric_rows(rows[0] + rows[-1])) if rows else {}
        result = {"status": "done"} | results | {"train": last} | self._account() | made_by
        with replacing_results(self.folder, self._durable) as new:
            write_weights(new / CHAMPION, champions, lab)
            write_weights(new / POPULATION, training.population(), lab)
            write_arrays(new / TEST, arrays)
            if history:
                write_arrays(new / HISTORY, history)
            write_result(new, result)
            self.confirm()
        return result
