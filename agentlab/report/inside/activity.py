"""Samples one network's units through its test trials, beside the class of each trial at that step."""

from typing import NamedTuple

import numpy as np

from agentlab.model.channels import Unit
from agentlab.report.inside.sample import Sample
from agentlab.report.inside.split import NO_CLASS, Split, Timing, steps_with_values
from agentlab.runs.exporting.stepping import Thinned, lifetime, round_stride, tested, usual_length
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array

_MOST_TRIALS, _MOST_TIMES, _MOST_VALUES = 1000, 50, 26_000_000


class Activity(NamedTuple):
    """One trial of each life, so that trials are independent of each other."""

    units: list[str]
    steps: Array
    values: Array  # (time, trial, unit)
    classes: Array  # (time, trial): NO_CLASS once the trial has ended


def sample_activity(run: Run, split: Split) -> Activity:
    """The run's first agent, in the last trial of each life. Other agents' units would mean other things."""
    lab, (agents, trials) = run.lab.testing, tested(run)
    sample, age = Sample(run, 1, min(agents * trials, _MOST_TRIALS)), lifetime(lab) - 1
    units, batch = lab.wiring.labels(Unit), sample.batch(age)
    most = max(min(_MOST_TIMES, _MOST_VALUES // (sample.size * len(units))), 4)
    kept = Thinned[tuple[Array, Array, Array]](most + most // 4, round_stride(usual_length(run, age), most))
    for step, now in steps_with_values(batch, split.by, split.timing):
        # The last few trials are too few to analyse, and would crowd out the steps that matter.
        if kept.wants(step.number) and step.running.mean() >= 0.05:
            kept.add(step.number, (batch["tick.units"], now, step.running))
    values, by, running = map(np.array, zip(*kept.samples.values(), strict=True))
    classes = split.classify(now if split.timing is Timing.FINAL else by)
    return Activity(units, np.array(list(kept.samples)), values, np.where(running, classes, NO_CLASS))
