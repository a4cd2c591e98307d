"""The interface of whatever passes a run's progress on to an experiment tracker."""

from pathlib import Path
from typing import Any

from agentlab.model.parts import Part


class Tracker(Part):
    """Receives a run's config, curves and results. A subclass with an `option` is chosen by `tracker=OPTION`.

    Each method is optional. One instance serves one stretch of one run, and may keep what it opens in attributes whose
    names begin with an underscore. A tracker is no part of the experiment: it can be changed on resume, and if it
    fails, the run warns and goes on without it.
    """

    kind = "tracker"

    def start(self, folder: Path, config: dict[str, Any]) -> None:
        """Begin the record of the run in `folder`. `config` is flat, with keys such as `learner.population`.

        It is called again on each resume, and then `log` repeats every step that the checkpoint holds before the new
        ones follow. So drop any earlier record of this folder, which may reach past the checkpoint.
        """

    def log(self, step: int, metrics: dict[str, float]) -> None:
        """Receive a row of metrics.csv. `step` counts generations or episodes from 0."""

    def finish(self, step: int, results: dict[str, float]) -> None:
        """Receive `score`, each `test.NAME` and each `evolved.KEY` that is defined, after `step` steps of training."""

    def close(self) -> None:
        """Release what `start` opened. It is called last, also when the run fails or is stopped."""
