"""Decides what a replay shows, and films it: which trials, beside which intact agent, and how finely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentlab.discovery.registry import registry
from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.report.replay.artists import Artist, Painting, drawing, find_painter
from agentlab.report.replay.filming import Clip, Track, film, tracks
from agentlab.report.replay.pictures import weight
from agentlab.runs.exporting.stepping import lifetime, step_seconds, steps, tested, usual_length
from agentlab.runs.store.folder import Run
from agentlab.support.errors import UserError

_TRIALS, _CANDIDATES, _SECONDS = 6, 16, 2.0
_MOST_MOMENTS, _FEWEST_MOMENTS, _MOST_WEIGHT, _MOST_VALUES = 500, 80, 60_000, 2_500_000


class Scene(NamedTuple):
    """One trial, with a clip for each side."""

    label: str
    clips: list[Clip]

    def align(self, factor: int = 1) -> None:
        """Give every side the same spacing: the widest of theirs, times `factor`."""
        stride = factor * max(clip.spaced.stride for clip in self.clips)
        for clip in self.clips:
            clip.spaced.widen(stride)


@dataclass
class Film:
    """All that a replay shows."""

    sides: list[str]  # the run; or the intact agent, and then the run
    tracks: list[Track]
    scenes: list[Scene]
    painting: Painting | None  # the run's, where a `Painter` makes the pictures

    @property
    def clips(self) -> list[Clip]:
        """Of every scene and side."""
        return [clip for scene in self.scenes for clip in scene.clips]

    @property
    def opening(self) -> int:
        """The scene to begin with: the first in which a lesion or control changes the return or the length."""
        endings = (
            {(step, *last.returns) for clip in scene.clips for step, last in clip.last.items()} for scene in self.scenes
        )
        return next((index for index, own in enumerate(endings) if len(own) > 1), 0)

    @property
    def drawn(self) -> bool:
        """Whether the world has a picture."""
        return any(moment.canvas.shapes for clip in self.clips for moment in clip.moments.values())

    @property
    def cut_at(self) -> int | None:
        """The number of steps shown of trials that go on for longer, if any do."""
        return next((max(clip.last) + 1 for clip in self.clips if not clip.ended), None)


def _sides(lab: Lab) -> dict[str, Lab]:
    changes = [f"lesion: {', '.join(lab.settings.lesion)}"] * bool(lab.settings.lesion)
    changes += [f"control: {lab.control.option}"] * (not lab.control.intact)
    if not changes:
        return {"": lab}
    no_control = registry().intact_control()
    return {"intact": lab.changed(lesion=[], control={"name": no_control}), "; ".join(changes): lab}


def _check_choice(run: Run, agent: int, trial: int, age: int | None, most_steps: int | None) -> None:
    agents, trials = tested(run)
    counts = {"agent": (agent, agents), "trial": (trial, trials), "age": (age or 0, lifetime(run.lab.testing))}
    for name, (asked, count) in counts.items():
        if not 0 <= asked < count:
            raise UserError(f"--{name} {asked} is not in this run's test. Give a number from 0 to {count - 1}.")
    if most_steps is not None and most_steps < 1:
        raise UserError(f"--steps {most_steps} leaves nothing to show. Give 1 or more.")


class _Choice(NamedTuple):
    """Which of a run's test trials are on offer: those from `trial` on or, if each agent had one, from `agent` on."""

    run: Run
    agent: int
    trial: int

    @property
    def across_agents(self) -> bool:
        return tested(self.run)[1] == 1

    @property
    def available(self) -> int:
        agents, trials = tested(self.run)
        return agents - self.agent if self.across_agents else trials - self.trial

    def begin(self, lab: Lab, count: int, age: int) -> Batch:
        agents, trials = (count, 1) if self.across_agents else (1, count)
        champions = self.run.champions[self.agent : self.agent + agents]
        return lab.batch(champions, trials, age=age, first=self.trial)

    def label(self, index: int, age: int) -> str:
        agent, trial = (self.agent + index, self.trial) if self.across_agents else (self.agent, self.trial + index)
        words = f"life {trial}, age {age}" if lifetime(self.run.lab.testing) > 1 else f"trial {trial}"
        return f"agent {agent}, {words}" if len(self.run.champions) > 1 else words


def shoot(run: Run, agent: int = 0, trial: int = 0, age: int | None = None, most_steps: int | None = None) -> Film:
    """Film the test's trials from `trial` on. Of a life, that of `age`; or else the last, the middle and the first."""
    _check_choice(run, agent, trial, age, most_steps)
    lab, choice = run.lab.testing, _Choice(run, agent, trial)
    sides, last, plotted = _sides(lab), lifetime(lab) - 1, tracks(lab, not lab.control.intact)
    ages = list(dict.fromkeys([last, last // 2, 0])) if age is None else [age]
    most_steps = min(most_steps or _affordable_steps(lab, len(sides) * len(ages)), lab.environment.max_steps)

    artists: Sequence[Artist]
    paintings: list[Painting] = []
    if hasattr(find_painter(lab), "paint"):
        ages, count, moments = ages[:1], min(choice.available, _CANDIDATES), _FEWEST_MOMENTS
        for side in sides.values():
            chosen = paintings[0].chosen if paintings else None
            paintings.append(Painting(find_painter(side), choice.begin(side, count, ages[0]), most_steps, chosen))
        artists, shown, most_steps = paintings, paintings[0].chosen, paintings[0].most_steps
    else:
        count, moments = _size(lab, choice.begin(lab, 1, 0), len(sides), len(ages), plotted)
        count = min(count, choice.available)
        artists, shown = [drawing(side) for side in sides.values()], list(range(count))

    scenes = []
    for each in ages:
        stride = math.ceil(min(usual_length(run, each), most_steps) / moments)
        clips = [{index: Clip(moments + moments // 4, stride) for index in shown} for _ in sides]
        for index, side in enumerate(sides.values()):
            film(choice.begin(side, count, each), clips[index], artists[index], plotted, most_steps)
        scenes += [Scene(choice.label(index, each), [own[index] for own in clips]) for index in shown]
    for scene in scenes:
        scene.align()
    return Film(list(sides), plotted, scenes, paintings[-1] if paintings else None)


def _affordable_steps(lab: Lab, batches: int) -> int:
    """A round number of steps that takes a few seconds, but never less than trials usually have."""
    return max(round(int(_SECONDS / batches / step_seconds(lab, _TRIALS)), -3), 2000)


def _size(lab: Lab, probe: Batch, sides: int, ages: int, plotted: list[Track]) -> tuple[int, int]:
    """How many trials to film at each age, and how many moments of each, judging by a first picture."""
    next(steps(probe))
    cost = max(weight(drawing(lab)(probe, 0, 0)), 1)
    count = max(_TRIALS // ages, 1)
    count = min(count, max(_MOST_WEIGHT // (cost * ages * sides * _FEWEST_MOMENTS), 2))
    clips, rows = count * ages * sides, sum(len(track.labels) for track in plotted)
    most = min(_MOST_MOMENTS, _MOST_WEIGHT // (cost * clips), _MOST_VALUES // (rows * clips))
    return count, max(most, _FEWEST_MOMENTS)
