"""Samples one network's units through its test trials, beside the class of each trial at that step."""

from typing import NamedTuple

import numpy as np

from agentlab.model.channels import Unit
from agentlab.report.inside.sample import Sample
from agentlab.report.inside.split import NO_CLASS, Split, steps_with_values
from agentlab.runs.exporting.stepping import (
    Thinned,
    ages,
    first_age,
    has_one_step,
    lifetime,
    round_stride,
    tested,
    usual_length,
)
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array

_MOST_TRIALS, _MOST_TIMES, _MOST_VALUES = 1000, 50, 26_000_000


class Activity(NamedTuple):
    """One trial of each life at each time, so that the trials of a time are independent of each other."""

    units: list[str]
    steps: Array
    values: Array  # (time, trial, unit)
    classes: Array  # (time, trial): NO_CLASS once the trial has ended
    time: str = "step"  # what `steps` counts


def sample_activity(run: Run, split: Split, player: int | None = None) -> Activity:
    """The run's first agent, in the last trial of each life or, if a trial is one step, through the whole life.

    Other agents' units would mean other things.
    """
    lab, (agents, trials) = run.lab.testing.seen_from(player), tested(run)
    sample, age = Sample(run, 1, min(agents * trials, _MOST_TRIALS)), lifetime(lab) - 1
    units, over_a_life = lab.wiring.labels(Unit), age > 0 and has_one_step(run)
    batch = sample.batch(0 if over_a_life else age)
    most = max(min(_MOST_TIMES, _MOST_VALUES // (sample.size * len(units))), 4)
    length = age + 1 if over_a_life else usual_length(run, age)
    kept = Thinned[tuple[Array, Array, Array]](most + most // 4, round_stride(length, most))
    for start in ages(lab, batch) if over_a_life else [0]:
        for step, now in steps_with_values(batch, split.by, split.timing):
            # The last few trials are too few to analyse, and would crowd out the steps that matter.
            if kept.wants(start + step.number) and step.running.mean() >= 0.05:
                kept.add(start + step.number, (batch["tick.units"], now, step.running))
    values, by, running = map(np.array, zip(*kept.samples.values(), strict=True))
    # A final value is one array for its whole trial, and is right by now.
    classes, times = np.where(running, split.classify(by), NO_CLASS), np.array(list(kept.samples))
    if over_a_life:
        return Activity(units, times + 1 + first_age(run), values, classes, "trial")
    return Activity(units, times, values, classes)
