"""Sorts trials, or their steps, into classes by the signal or measure that the user names."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Action, Measure, Motor, Unit
from agentlab.report.inside.sample import Sample
from agentlab.runs.exporting.stepping import OUTCOMES, Step, Thinned, ages, steps
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

NO_CLASS = -1
_MOST_CLASSES, _MOST_SURVEYED = 6, 500
_TOTALS = ("fitness", "length")


def _names(lab: Lab) -> dict[str, int]:
    """Each name that can be asked for, with its number of elements."""
    sizes = dict.fromkeys((*_TOTALS, *OUTCOMES), 1)
    return sizes | {name: channel.rows for name, channel in lab.recordable.items()}


def offers(lab: Lab, by: str) -> bool:
    """Whether `by` names one number of this experiment."""
    channel = lab.recordable.get(by.rpartition(".")[0])
    return _names(lab).get(by) == 1 or (channel is not None and by in channel.labels)


def refusal(lab: Lab, by: str) -> UserError:
    """Says why `by` is not on offer."""
    sizes = _names(lab)
    name = by if by in sizes else by.rpartition(".")[0]
    if sizes.get(name, 1) > 1:
        labels = lab.recordable[name].labels
        return UserError(f"--by {by}: name one of the numbers in '{name}', from {labels[0]} to {labels[-1]}.")
    return UserError(f"--by {by}: this task has no such signal or measure. {choices(by, sizes)}")


class Timing(Enum):
    """When the value that classes a step is read. Each is the sentence that says so."""

    FINAL = "Each trial is classed by its final {}"
    BEFORE = "Each step is classed by {} as it was when the agent acted"
    AFTER = "Each step is classed by its {}"


def timing_of(lab: Lab, by: str) -> Timing:
    """The world's state is read as the agent met it, since a unit cannot know what the world does next."""
    known = lab.recordable
    channel = known.get(by) or known.get(by.rpartition(".")[0])
    if by in _TOTALS or isinstance(channel, Measure):
        return Timing.FINAL
    return Timing.AFTER if channel is None or isinstance(channel, Unit | Motor | Action) else Timing.BEFORE


def steps_with_values(batch: Batch, by: str, timing: Timing) -> Iterator[tuple[Step, Array]]:
    """Each step, with each trial's value of `by`. A final value is right only once its trial has ended."""
    finals = np.zeros(len(batch["running"]))
    for step in steps(batch, by if timing is Timing.BEFORE else None):
        if timing is not Timing.FINAL:
            yield step, step.noted if timing is Timing.BEFORE else batch[by].ravel()
            continue
        if by == "fitness":
            finals += np.where(step.running, batch["tick.task_reward"], 0)
        elif by == "length":
            finals += step.running
        elif step.ending.size:
            finals[step.ending] = batch[by].ravel()[step.ending]
        yield step, finals


@dataclass
class Split:
    """A class for each of a few `values`, or else one up to `threshold` and one above it."""

    by: str
    timing: Timing
    values: Array
    threshold: float | None
    finals: dict[Sample, Array]  # as (age, trial), for a final value

    @property
    def labels(self) -> list[str]:
        """The classes in words."""
        if self.threshold is not None:
            return [f"{self.by} {sign} {self.threshold:.4g}" for sign in "≤>"]
        return [f"{self.by} = {value:.6g}" for value in self.values]

    @property
    def explanation(self) -> str:
        """A sentence for the reader of a figure."""
        return self.timing.value.format(self.by) + ("." if self.threshold is None else ", split at the median.")

    def classify(self, values: Array) -> Array:
        """The class of each value. NaN, which means "does not apply", is in none."""
        if self.threshold is not None:
            return np.where(np.isnan(values), NO_CLASS, values > self.threshold)
        matches = values[..., None] == self.values
        return np.where(matches.any(-1), matches.argmax(-1), NO_CLASS)


def find_split(samples: Sequence[Sample], by: str) -> Split:
    """Go through the trials once, to learn which values `by` takes. One split serves every run."""
    timing = timing_of(samples[0].lab, by)
    finals = {sample: _final_values(sample, by) for sample in samples if timing is Timing.FINAL}
    if finals:
        seen = np.concatenate([values.ravel() for values in finals.values()])
        distinct = np.unique(seen)
    else:
        surveys = [_step_values(sample, by, timing) for sample in samples]
        seen, distinct = (np.concatenate(arrays) for arrays in zip(*surveys, strict=True))
    seen, distinct = seen[~np.isnan(seen)], np.unique(distinct[~np.isnan(distinct)])
    if len(distinct) <= _MOST_CLASSES:
        return Split(by, timing, distinct, None, finals)
    # Below the largest value, so that neither class is empty where most values are at a ceiling.
    threshold = min(np.median(seen if seen.size else distinct), distinct[-2])
    return Split(by, timing, distinct, float(threshold), finals)


def _final_values(sample: Sample, by: str) -> Array:
    batch = sample.batch()
    lasts = (deque(steps_with_values(batch, by, Timing.FINAL), maxlen=1)[0] for _ in ages(sample.lab, batch))
    return np.array([values for _, values in lasts])


def _step_values(sample: Sample, by: str, timing: Timing) -> tuple[Array, Array]:
    """Evenly spaced values, and the distinct ones: all of them, if they are few enough to be classes."""
    batch, ticks, distinct = sample.batch(), itertools.count(), set[float]()
    spaced = Thinned[Array](_MOST_SURVEYED)
    for _ in ages(sample.lab, batch):
        for step, found in steps_with_values(batch, by, timing):
            values, tick = found[step.running], next(ticks)
            if len(distinct) <= _MOST_CLASSES:
                distinct.update(values[~np.isnan(values)].tolist())
            if spaced.wants(tick):
                spaced.add(tick, values)
    seen = np.concatenate(list(spaced.samples.values())).astype(float)
    return seen, np.union1d(seen, list(distinct))
