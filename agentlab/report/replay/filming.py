"""Runs trials and keeps evenly spaced moments of them: the picture, and the numbers to show beside it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.canvas import Canvas
from agentlab.model.channels import Channel, Feeling, Measure, Motor, Sense, Trait, Unit
from agentlab.model.parts import Environment
from agentlab.report.replay.artists import Artist
from agentlab.runs.exporting.stepping import Step, Thinned, ages, everyones, read, seats, steps
from agentlab.support.arrays import Array

_MOST_ROWS, _MOST_LINES, _MOST_PLOTS = 512, 6, 3


class Track(NamedTuple):
    """One plot of the page, of the named channels side by side: as lines if they are few, or else a heat map."""

    title: str
    names: list[str]
    labels: list[str]
    bounds: Sequence[tuple[float, float]] = ()  # as declared, for each row of feelings
    is_ahead: bool = False  # whether a moment shows the next step's values, which are those of its picture

    @property
    def as_lines(self) -> bool:
        """Whether it has few enough rows to tell apart as lines."""
        return len(self.labels) <= _MOST_LINES


class Moment(NamedTuple):
    """The end of one step."""

    canvas: Canvas
    values: Array  # the tracks' rows, one track after another
    returns: Array  # so far: the task's own of each player, and then each one's with the feelings' share


class Clip:
    """One trial, or one life of one-step trials. Whatever the spacing of its moments, the last one is kept."""

    def __init__(self, most: int, stride: int) -> None:
        self.spaced = Thinned[Moment](most, stride)
        self.last: dict[int, Moment] = {}
        self.extremes: dict[int, Array] = {}  # up to each moment that was ever kept, as (least or greatest, row)
        self.ended = False

    @property
    def moments(self) -> dict[int, Moment]:
        """By step."""
        return self.spaced.samples | self.last

    def ranges(self) -> tuple[Array, Array]:
        """The least and the greatest values since the moment before, as (moment, row). No brief event is lost."""
        starts = np.searchsorted(list(self.extremes), [-1, *self.moments][:-1], "right")
        extremes = np.array(list(self.extremes.values()))
        return np.fmin.reduceat(extremes[:, 0], starts), np.fmax.reduceat(extremes[:, 1], starts)


def _rows(channels: Sequence[Channel]) -> int:
    return sum(each.rows for each in channels)


def _share_plots(narrow: list[list[Channel]]) -> list[list[Channel]]:
    """A few plots of a few lines each, or else one heat map of them all. The players' like channels stay together."""
    plots: list[list[Channel]] = []
    for own in narrow:
        if not plots or _rows(plots[-1]) + _rows(own) > _MOST_LINES:
            plots.append([])
        plots[-1] += own
    return plots if len(plots) <= _MOST_PLOTS else [[each for own in narrow for each in own]]


def tracks(lab: Lab, one_step: bool) -> list[Track]:
    """What the page plots. Under a control, what reaches the controller may not be what is felt."""
    found = []
    # A world that does not change between two steps is sensed next as the picture shows it.
    senses_picture = type(lab.environment).present is Environment.present and not one_step
    kinds = {"Feelings": Feeling, "Senses": Sense, "Traits": Trait, "Units": Unit, "Motors": Motor, "Measures": Measure}
    for title, kind in kinds.items():
        own, is_ahead = everyones(lab, kind), kind is Sense and senses_picture
        title += ", as the agent acted" * (kind is Sense and not is_ahead)
        plots = [(title, each) for each in _share_plots([each for each in own.values() if _rows(each) <= _MOST_LINES])]
        plots += [(f"{title}: {name}", each) for name, each in own.items() if _rows(each) > _MOST_LINES]
        for name, together in plots:
            labels = [label for each in together for label in each.labels]
            bounds = [(each.low, each.high) for each in together for _ in each.labels if kind is Feeling]
            name += f" (the first {_MOST_ROWS})" * (len(labels) > _MOST_ROWS)
            found.append(Track(name, [each.name for each in together], labels[:_MOST_ROWS], bounds, is_ahead))
        found += _as_relayed(lab) if kind is Feeling else []
    return found


def _as_relayed(lab: Lab) -> list[Track]:
    agents = zip(seats(lab), lab.roster.seats, strict=True)
    felt = {seat: agent.wiring.felt for seat, agent in agents if agent.wiring.felt and not agent.control.intact}
    labels = [seat + label for seat, own in felt.items() for label in own]
    return [Track("Feelings, as the controller got them", [f"{seat}tick.felt" for seat in felt], labels)] * bool(felt)


def span(values: Array, bounds: Sequence[tuple[float, float]] = ()) -> tuple[float, float]:
    """The ends of a scale that holds the values, and those of the declared `bounds` that are finite."""
    finite = np.append(values[np.isfinite(values)], [end for pair in bounds for end in pair if math.isfinite(end)])
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def through_a_life(lab: Lab, batch: Batch) -> Iterator[Step]:
    """A life of one-step trials, as if it were one trial whose steps they are."""
    for age in ages(lab, batch):
        step = next(steps(batch))
        yield step._replace(number=age, ending=step.ending if age + 1 == lab.lifetime else step.ending[:0])


class _Seen(NamedTuple):
    step: Step
    values: Array  # (trial, row)
    returns: Array
    canvases: dict[int, Canvas]  # of the trials that may keep this moment


def _watch(
    batch: Batch, walk: Iterator[Step], clips: dict[int, Clip], artist: Artist, plotted: Sequence[Track], most: int
) -> Iterator[_Seen]:
    """Each step, once the step after it has given the tracks that are ahead their values."""
    is_ahead = np.repeat([track.is_ahead for track in plotted], [len(track.labels) for track in plotted])
    players = batch["tick.playing"].shape[1]
    everyone = [f"player{player}." for player in range(players)] if players > 1 else [""]
    rewards = [seat + name for name in ("tick.task_reward", "reward") for seat in everyone]
    returns, before = np.zeros((len(rewards), len(batch["running"]))), None
    for step in walk:
        values = np.concatenate(
            [read(batch, each.names, step)[:, : len(each.labels)] for each in plotted], 1, dtype=float
        )
        if before:
            before.values[:, is_ahead] = np.where(step.running[:, None], values[:, is_ahead], np.nan)
            yield before
        # A trial's last moment is taken as it ends, so what is added after that is never seen.
        returns = returns + np.where(np.tile(step.playing, 2), read(batch, rewards), 0).T
        due = step.ending.tolist() if step.number + 1 < most else list(clips)
        drawn = [
            trial
            for trial, clip in clips.items()
            if step.running[trial] and (trial in due or clip.spaced.wants(step.number))
        ]
        before = _Seen(step, values, returns, {trial: artist(batch, trial, step.number) for trial in drawn})
        if step.number + 1 == most:
            break
    if before:
        before.values[:, is_ahead] = np.nan
        yield before


def film(
    batch: Batch,
    walk: Iterator[Step],
    clips: dict[int, Clip],
    artist: Artist,
    plotted: Sequence[Track],
    most_steps: int,
) -> None:
    """Fill the clips, which are keyed by trial, with the first `most_steps` steps of a `walk` through the batch."""
    least = greatest = None
    for step, values, returns, canvases in _watch(batch, walk, clips, artist, plotted, most_steps):
        least = np.fmin(values if least is None else least, values)
        greatest = np.fmax(values if greatest is None else greatest, values)
        for trial, canvas in canvases.items():
            clip, moment = clips[trial], Moment(canvas, values[trial].copy(), returns[:, trial])
            clip.ended, clip.extremes[step.number] = trial in step.ending, np.array([least[trial], greatest[trial]])
            least[trial] = greatest[trial] = np.nan
            if clip.ended or step.number + 1 == most_steps:
                clip.last[step.number] = moment
            elif clip.spaced.wants(step.number):
                clip.spaced.add(step.number, moment)
        if all(clip.last for clip in clips.values()):
            return
