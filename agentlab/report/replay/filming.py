"""Runs trials and keeps evenly spaced moments of them: the picture, and the numbers to show beside it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.canvas import Canvas
from agentlab.model.channels import Channel, Feeling, Measure, Motor, Sense, Trait, Unit
from agentlab.report.replay.artists import Artist
from agentlab.runs.exporting.stepping import Thinned, channels, read, steps
from agentlab.support.arrays import Array

_MOST_ROWS, _MOST_LINES, _MOST_PLOTS = 512, 6, 3


class Track(NamedTuple):
    """One plot of the page, of the named channels side by side: as lines if they are few, or else a heat map."""

    title: str
    names: list[str]
    labels: list[str]

    @property
    def as_lines(self) -> bool:
        """Whether it has few enough rows to tell apart as lines."""
        return len(self.labels) <= _MOST_LINES


class Moment(NamedTuple):
    """The end of one step."""

    canvas: Canvas
    values: Array  # the tracks' rows, one track after another
    returns: Array  # so far: the task's own, and with the feelings' share


class Clip:
    """One trial. Whatever the spacing of its moments, the last one is kept."""

    def __init__(self, most: int, stride: int) -> None:
        self.spaced = Thinned[Moment](most, stride)
        self.last: dict[int, Moment] = {}
        self.ended = False

    @property
    def moments(self) -> dict[int, Moment]:
        """By step."""
        return self.spaced.samples | self.last


def _share_plots(narrow: list[Channel]) -> list[list[Channel]]:
    """A few plots of a few lines each, or else one heat map of them all."""
    plots: list[list[Channel]] = []
    for channel in narrow:
        if not plots or sum(each.rows for each in plots[-1]) + channel.rows > _MOST_LINES:
            plots.append([])
        plots[-1].append(channel)
    return plots if len(plots) <= _MOST_PLOTS else [narrow]


def tracks(lab: Lab, controlled: bool) -> list[Track]:
    """What the page plots. Under a control, what reaches the controller may not be what is felt."""
    found = []
    kinds = {"Feelings": Feeling, "Senses": Sense, "Traits": Trait, "Units": Unit, "Motors": Motor, "Measures": Measure}
    for title, kind in kinds.items():
        own = channels(lab, kind)
        for together in _share_plots([channel for channel in own if channel.rows <= _MOST_LINES]):
            found.append(Track(title, [each.name for each in together], [x for each in together for x in each.labels]))
        found += [Track(f"{title}: {each.name}", [each.name], each.labels) for each in own if each.rows > _MOST_LINES]
        if kind is Feeling and controlled and lab.wiring.felt:
            found.append(Track("Feelings, as the controller got them", ["tick.felt"], list(lab.wiring.felt)))
    return [
        Track(f"{title} (the first {_MOST_ROWS})", names, labels[:_MOST_ROWS])
        if len(labels) > _MOST_ROWS
        else Track(title, names, labels)
        for title, names, labels in found
    ]


def film(batch: Batch, clips: dict[int, Clip], artist: Artist, plotted: Sequence[Track], most_steps: int) -> None:
    """Fill the clips, which are keyed by trial, with the batch's first `most_steps` steps."""
    returns, unfinished = np.zeros((2, len(batch["running"]))), dict(clips)
    stride = min(clip.spaced.stride for clip in clips.values())
    for step in steps(batch):
        # A trial's last moment is taken as it ends, so what is added after that is never seen.
        returns[0] += batch["tick.task_reward"]
        returns[1] += batch["reward"]
        is_last = step.number + 1 == most_steps
        if step.number % stride and not step.ending.size and not is_last:
            continue
        values = [read(batch, each.names)[:, : len(each.labels)] for each in plotted]
        for trial, clip in list(unfinished.items()):
            clip.ended = trial in step.ending
            if clip.ended or is_last or clip.spaced.wants(step.number):
                own = np.concatenate([each[trial] for each in values])
                moment = Moment(artist(batch, trial, step.number), own, returns[:, trial].copy())
                if clip.ended or is_last:
                    clip.last[step.number] = moment
                    del unfinished[trial]
                else:
                    clip.spaced.add(step.number, moment)
        if not unfinished:
            return
        stride = min(clip.spaced.stride for clip in unfinished.values())
