"""The mean course of feelings, traits and units over a trial and over a life, summed up as the trials run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.model.channels import Channel, Trait
from agentlab.report.inside.sample import Sample
from agentlab.report.inside.split import NO_CLASS, Split, Timing, steps_with_values
from agentlab.runs.exporting.stepping import Step, Thinned, ages, first_age, has_one_step, lifetime, read, steps
from agentlab.support.arrays import Array

_MOST_POINTS = 256
Moments = tuple[Array, Array, Array]  # count (class,), mean and standard error (class, element)


@dataclass
class Course:
    """Means over trials at each of `times`, steps or trials of a life. A class with no trial there has NaN."""

    times: Array
    labels: list[str]
    count: Array  # (time, class)
    mean: Array  # (time, class, label)
    error: Array  # the standard error of `mean`

    @classmethod
    def of(cls, moments: dict[int, Moments], labels: list[str]) -> "Course":
        """From the moments at each time."""
        return cls(np.array(list(moments)), labels, *map(np.array, zip(*moments.values(), strict=True)))


@dataclass
class Courses:
    """What was seen of one run."""

    sample: Sample
    watched: Sequence[Channel]
    trials: dict[int, Course]  # by age: the first trial of a life and the last, unless each is one step
    life: Course | None


def _moments(by_class: Sequence[Array]) -> Moments:
    """From each class's values, as (trial, element)."""
    count = np.array([len(values) for values in by_class])
    mean, error = np.full((2, len(by_class), by_class[0].shape[1]), np.nan)
    with np.errstate(all="ignore"):
        for index, values in enumerate(by_class):
            if len(values):
                mean[index] = values.mean(0, np.float64)
                error[index] = np.sqrt(((values - mean[index]) ** 2).sum(0) / (len(values) - 1) / len(values))
    return count, mean, error


class _TrialSummary:
    """One trial of each life: its traits at the end, and the mean of all else over its steps in each class."""

    def __init__(self, trials: int, classes: int, watched: Sequence[Channel]) -> None:
        self._traits = [channel.name for channel in watched if isinstance(channel, Trait)]
        self._others = [channel.name for channel in watched if not isinstance(channel, Trait)]
        self._is_trait = np.array([isinstance(channel, Trait) for channel in watched for _ in channel.labels], bool)
        self._steps = np.zeros((classes, trials))
        self._sums = np.zeros((classes, trials, (~self._is_trait).sum()))
        self._finals = np.zeros((trials, self._is_trait.sum()))

    def add(self, batch: Batch, step: Step, classes: Array) -> None:
        (counted,) = (classes != NO_CLASS).nonzero()
        self._steps[classes[counted], counted] += 1
        self._sums[classes[counted], counted] += read(batch, self._others)[counted]
        if step.ending.size:
            self._finals[step.ending] = read(batch, self._traits)[step.ending]

    def moments(self) -> Moments:
        by_class = []
        for counts, sums in zip(self._steps, self._sums, strict=True):
            values = np.empty((len(counts), len(self._is_trait)))
            values[:, self._is_trait], values[:, ~self._is_trait] = self._finals, sums / np.maximum(counts, 1)[:, None]
            by_class.append(values[counts > 0])
        return _moments(by_class)


def follow(sample: Sample, watched: Sequence[Channel], split: Split | None) -> Courses:
    """Run the sample's lives, keeping only means. A trial counts for nothing once it has ended."""
    batch, last = sample.batch(), lifetime(sample.lab) - 1
    if not watched:
        return Courses(sample, watched, {}, None)
    names, labels = [channel.name for channel in watched], [label for channel in watched for label in channel.labels]
    class_count, age_stride = len(split.labels) if split else 1, last // _MOST_POINTS + 1

    def walk(age: int) -> Iterator[tuple[Step, Array]]:
        if split is not None and split.timing is not Timing.FINAL:
            return steps_with_values(batch, split.by, split.timing)
        values = split.finals[sample][age] if split else np.zeros(0)
        return ((step, values) for step in steps(batch))

    def classes(step: Step, values: Array) -> Array:
        return np.where(step.running, split.classify(values) if split else 0, NO_CLASS)

    trials, life, one_step, first = {}, {}, has_one_step(sample.run), first_age(sample.run) + 1
    for age in ages(sample.lab, batch):
        course = Thinned[Moments](_MOST_POINTS) if age in (0, last) and not one_step else None
        summed = last > 0 and (age % age_stride == 0 or age == last)
        summary = _TrialSummary(sample.size, class_count, watched) if summed else None
        for step, by in walk(age):
            if summary:
                summary.add(batch, step, classes(step, by))
            if course and course.wants(step.number):
                values, found = read(batch, names), classes(step, by)
                course.add(step.number, _moments([values[found == index] for index in range(class_count)]))
        if course:
            trials[age] = Course.of(course.samples, labels)
        if summary:
            life[first + age] = summary.moments()
    return Courses(sample, watched, trials, Course.of(life, labels) if life else None)
