"""Simulated studies of each design, whose truth is known, judged by the report's own statistics.

Real run folders give each design its structure. Only their test results are drawn anew for each study.
"""

import gc
from contextlib import contextmanager
from functools import cached_property

import numpy as np

import agentlab
import hunches
from agentlab.report.answer import sentences
from agentlab.report.findings import analyse
from agentlab.report.inside import coding
from agentlab.report.inside.activity import Activity
from agentlab.runs.comparing.groups import group_runs
from levers import LEVERS

AGENTS = 200


def fill(run, **arrays):
    vars(run)["test_arrays"] = arrays
    run.result["test"] = {name: float(values.mean()) for name, values in arrays.items() if "." not in name}


def lesioned(run):
    return bool(run.config["lesion"])


@contextmanager
def quickly():
    gc.freeze()  # statsmodels collects garbage in every correction
    try:
        yield
    finally:
        gc.unfreeze()


class Studies:
    """Each design takes a generator and the size of the true effect, and says whether the report claims one."""

    def __init__(self, folder):
        self.folder = folder
        hunches.register()

    def _sweep(self, name, *overrides):
        return agentlab.sweep(*overrides, f"hydra.sweep.dir={self.folder}/{name}")

    def _retest(self, name, *overrides):
        return agentlab.retest(self._champions.folder, *overrides, f"hydra.sweep.dir={self.folder}/{name}").runs

    @cached_property
    def _champions(self):
        return self._sweep("champions", *LEVERS, "learner.generations=1", "seed=range(5)")

    @cached_property
    def _seeds(self):
        return group_runs(self._retest("seeds", "lesion=[unease]"))

    @cached_property
    def _copy_runs(self):
        return self._retest("copies", "lesion=[unease]", "learner=none", f"agents={AGENTS}")

    @cached_property
    def _copies(self):
        return group_runs(self._copy_runs)

    @cached_property
    def _one_champion(self):
        return group_runs([run for run in self._copy_runs if run.config["seed"] == 0])

    @cached_property
    def _cohorts(self):
        return group_runs(self._sweep("cohorts", *hunches.HUNCHES, "lesion=[],[hunch]", "seed=range(5)").runs)

    @cached_property
    def _grid(self):
        return group_runs(self._sweep("grid", *hunches.HUNCHES, "lesion=[],[hunch]", "environment.pay=1,2,3").runs)

    def _judge(self, groups, draw, claim="There is an effect", **facts):
        for run in (run for group in groups for run in group.runs):
            fill(run, **draw(run))
            run.result |= {"phases": [], "drawn_world": False} | facts
        return sentences(analyse(groups))[0].startswith(claim)

    @staticmethod
    def _results(rng, shape, shift):
        """A return, and a rare count on which nothing has an effect."""
        return {"fitness": shift + rng.normal(size=shape), "shocks": rng.poisson(0.2, shape).astype(float)}

    def _by_seed(self, groups, shape, rng, effect, **facts):
        """Seeds differ by far more than the effect, and a lesion moves each a little in a direction of its own."""
        levels, own = rng.normal(0, 5, 5), rng.normal(effect, 0.3, 5)
        shifts = {False: levels, True: levels + own}
        return self._judge(
            groups, lambda run: self._results(rng, shape, shifts[lesioned(run)][run.config["seed"]]), **facts
        )

    def seeds(self, rng, effect):
        return self._by_seed(self._seeds, (1, AGENTS), rng, effect)

    def copies(self, rng, effect):
        return self._by_seed(self._copies, (AGENTS, 1), rng, effect)

    def drawn_worlds(self, rng, effect):
        return self._by_seed(self._cohorts, (AGENTS, 1), rng, effect, drawn_world=True)

    def copies_of_one_champion(self, rng, effect):
        def draw(run):
            return self._results(rng, (AGENTS, 1), 0.4 * effect * lesioned(run))

        return self._judge(self._one_champion, draw, "In the one champion tested")

    def cohorts(self, rng, effect):
        own = rng.normal(0, 5, (5, 40, 1))
        return self._judge(
            self._cohorts,
            lambda run: self._results(rng, (40, 1), own[run.config["seed"]] + 0.4 * effect * lesioned(run)),
        )

    def lives(self, rng, effect):
        """A life wanders, so its trials are far from independent. The effect is in the last phase alone."""

        def draw(run):
            course = rng.normal(0, 0.3, (20, 12)).cumsum(1) + 0.6 * effect * lesioned(run) * (np.arange(12) >= 8)
            return {"fitness": course.mean(1, keepdims=True), "life.fitness": course}

        return self._judge(self._cohorts, draw, phases=[["home", 4], ["trauma", 4], ["home", 4]])

    def lesion_by_factor(self, rng, effect):
        own = rng.normal(0, 5, (60, 1))

        def draw(run):
            return self._results(
                rng, (60, 1), own + 0.6 * effect * lesioned(run) * (run.config["environment"]["pay"] - 2)
            )

        return self._judge(self._grid, draw)

    def varied_copies(self, rng, effect):
        """The setting matters to each champion, in a direction of its own."""
        slopes = rng.normal(0.5 * effect, 0.15, 5)

        def draw(run):
            setting = rng.normal(size=(AGENTS, 1))
            return self._results(rng, (AGENTS, 1), slopes[run.config["seed"]] * setting) | {"setting.x": setting[:, 0]}

        return self._judge([group for group in self._copies if not lesioned(group.runs[0])], draw)

    def sparse_units(self, rng, effect, active=0.02, rare=0.03, units=20):
        classes = np.broadcast_to(rng.random(1000) < rare, (3, 1000)).astype(int)
        chances = np.full((3, 1000, units), active)
        chances[1, classes[1] == 1, 0] += 0.5 * effect
        values = (rng.random(chances.shape) < chances) * rng.exponential(size=chances.shape)
        activity = Activity(list(map(str, range(units))), np.arange(3), values.astype(np.float32), classes)
        return bool((coding.selectivity(activity, rng).p <= 0.05).any())

    def half_silent_units(self, rng, effect):
        return self.sparse_units(rng, effect, active=0.3, rare=0.15)

    def rate(self, design, effect, count):
        rng = np.random.default_rng(0)
        getattr(self, design)(rng, effect)  # makes its runs
        with quickly():
            return np.mean([getattr(self, design)(rng, effect) for _ in range(count)])


DESIGNS = (
    "seeds",
    "cohorts",
    "copies",
    "copies_of_one_champion",
    "drawn_worlds",
    "lives",
    "lesion_by_factor",
    "varied_copies",
    "sparse_units",
    "half_silent_units",
)
