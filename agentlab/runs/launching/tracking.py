"""Feeds a run's tracker, and shields the run from its failures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentlab.config.paths import portable
from agentlab.config.schema import Config, build_part, flatten
from agentlab.model.tracking import Tracker
from agentlab.runs.store.metrics import metric_rows


def build_tracker(node: Config | None) -> Tracker | None:
    """The tracker that a config's `tracker` entry chooses, if it has one."""
    return build_part("tracker", node, {}) if node else None


class Feed:
    """Passes one stretch of a run to its tracker. Without one, it does nothing."""

    def __init__(self, node: Config | None, warn: Callable[[str], None]) -> None:
        self._tracker, self._warn, self._started = build_tracker(node), warn, False

    def start(self, folder: Path, config: Config, metrics: str) -> None:
        """Begin the record, and repeat `metrics`, the text of metrics.csv so far."""
        if self._tracker:
            self._call("start", folder, dict(flatten(portable(config, folder))))
            self._started = True
            for step, row in enumerate(metric_rows(metrics)):
                self.log(step, row)

    def log(self, step: int, metrics: dict[str, float]) -> None:
        """Pass on a row of the metrics."""
        self._call("log", step, dict(metrics))

    def finish(self, result: dict[str, Any]) -> None:
        """Pass on the numbers of a finished run's result.json."""
        entries = flatten({key: result.get(key, {}) for key in ("score", "test", "evolved")})
        self._call(
            "finish", result["iterations"], {key: value for key, value in entries if isinstance(value, int | float)}
        )

    def close(self) -> None:
        """End the record."""
        if self._started:
            self._started = False
            self._call("close")

    def _call(self, method: str, *arguments: Any) -> None:
        if not (tracker := self._tracker):
            return
        try:
            getattr(tracker, method)(*arguments)
        except Exception as error:  # a lost connection must not cost the training
            self._warn(f"{tracker.title()} failed, and the run goes on without it: {type(error).__name__}: {error}")
            self.close()
            self._tracker = None
