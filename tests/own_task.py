"""A newcomer's task in a plugin file, which a test can edit between runs."""

import sys
from pathlib import Path

import pytest

from agentlab.discovery.registry import _import_file, registry

TASK = (
    *("environment=aim", "learner=es", "learner.population=4", "learner.trials=1", "learner.generations=2"),
    *("test.trials=2", "engine=python"),
)
SOURCE = """
import time
from pathlib import Path

import numpy as np
from scipy.special import expit

from agentlab import Action, Environment, Measure, Observation, Tracker

PAY = 1.0
EVENTS = []


class Aim(Environment):
    option = "aim"
    compiles = False
    target: float = 0.5
    file: Path | None = None
    lottery: bool = False
    _kept: dict = {}

    @property
    def max_steps(self):
        return 1

    @property
    def ticket(self):
        return self._kept["ticket"] if self.lottery else 0.0

    def keep(self, device):
        return {"ticket": self.ticket} if self.lottery else {}

    def recall(self, kept):
        self._kept.update({"ticket": np.array(time.perf_counter() % 1)} | kept)  # which no seed decides

    def channels(self, wiring):
        return [Observation("seen", 0, 1), Action("aim", 0, 1), Measure("drawn")]

    def respond(self, tick):
        tick.drawn = float(self.ticket)
        tick.reward = PAY * expit(-abs(tick.aim - (float(self.file.read_text()) if self.file else self.target)))


class Listed(Tracker):
    option = "listed"
    label: str = "plain"
    fails_at: int = -1

    def start(self, folder, config):
        EVENTS[:] = [self.label]

    def log(self, step, metrics):
        assert step != self.fails_at, "no connection"
        EVENTS.append((step, round(metrics["best"], 6)))

    def finish(self, step, results):
        EVENTS.append(results["test.fitness"])

    def close(self):
        EVENTS.append("closed")
"""


@pytest.fixture
def own_task(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(registry(), "packages", dict(registry().packages))
    monkeypatch.setattr(registry(), "sources", dict(registry().sources))
    for kind in ("environment", "tracker"):
        monkeypatch.setitem(registry().parts, kind, dict(registry().parts[kind]))
    _load(SOURCE)


def edit(old, new):
    """Edit the plugin, and load it as a new process would."""
    text = Path("aim.py").read_text()
    assert old in text
    _load(text.replace(old, new))


def _load(text):
    Path("aim.py").write_text(text)
    plugin = _import_file(Path("aim.py").resolve())
    for part in (plugin.Aim, plugin.Listed):
        registry().add(part, "aim.py")


def events():
    """What the plugin's tracker has received."""
    return sys.modules["agentlab_local_aim"].EVENTS
