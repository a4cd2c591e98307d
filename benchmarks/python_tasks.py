"""How much a second core speeds up experiments with a part that Python runs."""

import tempfile
import time
from pathlib import Path

import agentlab
from agentlab import Table
from timing import command

PLUGIN = """
import gymnasium
from scipy.special import expit

from agentlab import Affect, Feeling

gymnasium.register("Scaled-v0", lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1")))


class Mood(Affect):
    option = "mood"

    def channels(self, wiring):
        return [Feeling("mood", 0, 1)]

    def appraise(self, tick):
        tick.mood = expit(tick.reward + tick.mood)
"""
GYM = "+experiment=gym"
CASES = {
    "evolution on CartPole-v1": (GYM, "environment.id=CartPole-v1", "learner.generations=80"),
    "evolution on Pendulum-v1": (GYM, "environment.id=Pendulum-v1"),
    "a task and a feeling from a plugin file": (
        GYM,
        "environment.id=Scaled-v0",
        "affect=mood",
        "learner.generations=20",
    ),
    "a test of 5,000 trials": (GYM, "environment.id=Pendulum-v1", "learner.generations=1", "test.trials=5000"),
    "a tiny job": (GYM, "environment.id=CartPole-v1", "learner.generations=2", "test.trials=10"),
}


def _generations(task, threads):
    """Seconds for 20 generations, after 10 in which the workers start."""
    lab = agentlab.compose(GYM, f"environment.id={task}", "learner=es", f"threads={threads}")
    training = lab.learner.start(lab, None)
    for generation in range(30):
        if generation == 10:
            began = time.perf_counter()
        training.step(generation)
    return time.perf_counter() - began


def cores():
    rows = []
    for task in ("CartPole-v1", "Pendulum-v1"):
        one, two = (_generations(task, count) for count in (1, 2))
        rows.append([f"20 generations on {task}, once under way", one, two, one / two])
    with tempfile.TemporaryDirectory() as folder:
        (plugin := Path(folder, "own.py")).write_text(PLUGIN, "utf-8")
        for name, overrides in CASES.items():
            arguments = "--plugin", plugin, *overrides
            command(*arguments, "learner.generations=1", "test.trials=1")  # fills the cache of kernels
            one, two = (command(*arguments, f"threads={count}")[0] for count in (1, 2))
            rows.append([name, one, two, one / two])
    note = "All but the first two are whole commands."
    return Table("Python tasks", ["for", "seconds on one core", "seconds on two", "times as fast"], rows, note)
