"""Sorts trials, or their steps, into classes by the signal or measure that the user names."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Measure
from agentlab.report.inside.sample import Sample
from agentlab.runs import interim
from agentlab.runs.stepping import OUTCOMES, Step, Thinned, ages, steps
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

NO_CLASS = -1
_MOST_CLASSES, _MOST_SURVEYED = 6, 500
_TOTALS = ("fitness", "length")


def _names(lab: Lab) -> dict[str, int]:
    """Each name that can be asked for, with its number of elements."""
    sizes = dict.fromkeys((*_TOTALS, *OUTCOMES), 1)
    return sizes | {name: channel.rows for name, channel in interim.recordable(lab).items()}


def offers(lab: Lab, by: str) -> bool:
    """Whether `by` names one number of this experiment."""
    name, _, element = by.rpartition(".")
    channel = interim.recordable(lab).get(name)
    return _names(lab).get(by) == 1 or (channel is not None and element.isdecimal() and by in channel.labels)


def refusal(lab: Lab, by: str) -> UserError:
    """Says why `by` is not on offer."""
    sizes = _names(lab)
    name = by if by in sizes else by.rpartition(".")[0]
    if sizes.get(name, 1) > 1:
        return UserError(f"--by {by}: name one of the numbers in '{name}', from {name}.0 to {name}.{sizes[name] - 1}.")
    return UserError(f"--by {by}: this task has no such signal or measure. {choices(by, sizes)}")


def known_at_end(lab: Lab, by: str) -> bool:
    """Whether `by` sums up a whole trial, as a measure does, rather than having a value in each step."""
    return by in _TOTALS or any(by in (channel.name, *channel.labels) for channel in lab.wiring.of(Measure))


class Finals:
    """Follows one batch of trials, and holds in `values` what `by` came to at the end of each."""

    def __init__(self, sample: Sample, batch: Batch, by: str) -> None:
        self._batch, self._by, self._reward = batch, by, interim.task_reward(sample.lab)
        self.values = np.zeros(sample.size)

    def update(self, step: Step) -> None:
        """Call after every step."""
        if self._by == "fitness":
            self.values += np.where(step.running, self._batch[self._reward], 0)
        elif self._by == "length":
            self.values += step.running
        elif step.ending.size:
            self.values[step.ending] = self._batch[self._by].ravel()[step.ending]


@dataclass
class Split:
    """A class for each of a few `values`, or else one up to `threshold` and one above it."""

    by: str
    at_end: bool
    values: Array
    threshold: float | None
    finals: dict[Sample, Array]  # as (age, trial), if `at_end`

    @property
    def labels(self) -> list[str]:
        """The classes in words."""
        if self.threshold is not None:
            return [f"{self.by} {sign} {self.threshold:.4g}" for sign in "≤>"]
        return [f"{self.by} = {value:.6g}" for value in self.values]

    @property
    def explanation(self) -> str:
        """A sentence for the reader of a figure."""
        how = "" if self.threshold is None else ", at its median"
        if self.at_end:
            return f"Each trial is classed by its final {self.by}{how}."
        return f"Each step is classed by {self.by} at the end of that step{how}."

    def classify(self, values: Array) -> Array:
        """The class of each value. NaN, which means "does not apply", is in none."""
        if self.threshold is not None:
            return np.where(np.isnan(values), NO_CLASS, values > self.threshold)
        matches = values[..., None] == self.values
        return np.where(matches.any(-1), matches.argmax(-1), NO_CLASS)


def find_split(samples: Sequence[Sample], by: str) -> Split:
    """Go through the trials once, to learn which values `by` takes. One split serves every run."""
    at_end = known_at_end(samples[0].lab, by)
    finals = {sample: _final_values(sample, by) for sample in samples if at_end}
    if at_end:
        seen = np.concatenate([values.ravel() for values in finals.values()])
        distinct = np.unique(seen)
    else:
        surveys = [_step_values(sample, by) for sample in samples]
        seen, distinct = (np.concatenate(arrays) for arrays in zip(*surveys, strict=True))
    seen, distinct = seen[~np.isnan(seen)], np.unique(distinct[~np.isnan(distinct)])
    if len(distinct) <= _MOST_CLASSES:
        return Split(by, at_end, distinct, None, finals)
    # Below the largest value, so that neither class is empty where most values are at a ceiling.
    threshold = min(np.median(seen if seen.size else distinct), distinct[-2])
    return Split(by, at_end, distinct, float(threshold), finals)


def _final_values(sample: Sample, by: str) -> Array:
    batch, found = sample.batch(), []
    for _ in ages(sample.lab, batch):
        finals = Finals(sample, batch, by)
        for step in steps(batch):
            finals.update(step)
        found.append(finals.values)
    return np.array(found)


def _step_values(sample: Sample, by: str) -> tuple[Array, Array]:
    """Evenly spaced values, and the distinct ones: all of them, if they are few enough to be classes."""
    batch, ticks, distinct = sample.batch(), itertools.count(), set[float]()
    spaced = Thinned[Array](_MOST_SURVEYED)
    for _ in ages(sample.lab, batch):
        for step in steps(batch):
            values, tick = batch[by].ravel()[step.running], next(ticks)
            if len(distinct) <= _MOST_CLASSES:
                distinct.update(values[~np.isnan(values)].tolist())
            if spaced.wants(tick):
                spaced.add(tick, values)
    seen = np.concatenate(list(spaced.samples.values())).astype(float)
    return seen, np.union1d(seen, list(distinct))
