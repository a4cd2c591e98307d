"""Decides what a replay shows, and films it: which trials, beside which intact agent, and how finely."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from agentlab.config.seats import seats_in, without_in_seats
from agentlab.discovery.registry import registry
from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.report.replay.artists import Artist, Painting, drawing, find_painter
from agentlab.report.replay.filming import Clip, Track, film, through_a_life, tracks
from agentlab.report.replay.pictures import weight
from agentlab.runs.comparing.samples import Phases, phases_of
from agentlab.runs.exporting.stepping import (
    first_age,
    has_one_step,
    lifetime,
    seats,
    step_seconds,
    steps,
    tested,
    usual_length,
)
from agentlab.runs.store.folder import Run
from agentlab.support.errors import UserError

_TRIALS, _CANDIDATES, _SECONDS = 6, 16, 1.5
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


class Timeline(NamedTuple):
    """What the moments count: the steps of a trial or, from `first` on, the trials of a life."""

    unit: str = "step"
    first: int = 0
    phases: Phases = {}
    opening: int = 0  # the moment to begin at

    def words(self, moment: int) -> str:
        """Such as "trial 21, extinction"."""
        within = [name for name, own in self.phases.items() if own.start <= moment < own.stop]
        return ", ".join([f"{self.unit} {self.first + moment}", *within])


@dataclass
class Film:
    """All that a replay shows."""

    sides: list[str]  # the run; or the intact agent, and then the run
    tracks: list[Track]
    scenes: list[Scene]
    painting: Painting | None  # the run's, where a `Painter` makes the pictures
    timeline: Timeline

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
    changes = [f"lesion: {', '.join(lab.lesions)}"] * bool(lab.lesions)
    for seat, agent in zip(seats(lab), lab.roster.seats, strict=True):
        own = seat * ("control" in lab.config.get(seat.rstrip("."), ()))
        changes += [f"{own}control: {agent.control.option}"] * (not agent.control.intact)
    if not changes:
        return {"": lab}
    intact: dict[str, object] = dict.fromkeys(seats_in(lab.config)) | seats_in(
        without_in_seats(lab.config, "lesion", "control")
    )
    intact |= {"lesion": [], "control": {"name": registry().intact_control()}}
    return {"intact": lab.changed(**intact), "; ".join(dict.fromkeys(changes)): lab}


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

    def label(self, index: int, age: int | None) -> str:
        agent, trial = (self.agent + index, self.trial) if self.across_agents else (self.agent, self.trial + index)
        trials, before = lifetime(self.run.lab.testing), first_age(self.run)
        words = [f"agent {agent}"] * (len(self.run.champions) > 1)
        if not (words and self.across_agents and trials > 1):
            words.append(f"{'life' if trials > 1 else 'trial'} {trial}")
        if trials > 1 and age is not None:
            words.append(f"trial {before + age + 1} of {before + trials}")
        return ", ".join(words)


def shoot(run: Run, agent: int = 0, trial: int = 0, age: int | None = None, most_steps: int | None = None) -> Film:
    """Film the test's trials from `trial` on. Of a life, that of `age`; or else the first, the middle and the last.

    A life of one-step trials is filmed whole, and opens at `age`.
    """
    _check_choice(run, agent, trial, age, most_steps)
    lab, choice, one_step = run.lab.testing, _Choice(run, agent, trial), has_one_step(run)
    sides, last, plotted = _sides(lab), lifetime(lab) - 1, tracks(lab, one_step)
    paints = not hasattr(find_painter(lab), "draw")
    whole_life = one_step and last > 0 and not paints
    ages = [0] if whole_life else sorted({0, last // 2, last}) if age is None else [age]
    longest = last + 1 if whole_life else lab.environment.max_steps
    most_steps = min(most_steps or max(_affordable_steps(lab, len(sides) * len(ages)), (age or 0) + 1), longest)

    artists: list[Artist]
    paintings: list[Painting] = []
    if paints:
        ages, count, moments = ages[-1:], min(choice.available, _CANDIDATES), _FEWEST_MOMENTS
        for side in sides.values():
            chosen = paintings[0].chosen if paintings else None
            paintings.append(Painting(find_painter(side), choice.begin(side, count, ages[0]), most_steps, chosen))
        artists, shown, most_steps = list(paintings), paintings[0].chosen, paintings[0].most_steps
    else:
        count, moments = _size(lab, choice.begin(lab, 1, 0), len(sides), len(ages), plotted)
        count = min(count, choice.available)
        artists, shown = [drawing(side) for side in sides.values()], list(range(count))

    scenes = {
        (index, each): Scene(choice.label(index, None if whole_life else each), []) for index in shown for each in ages
    }
    for each in ages:
        stride = math.ceil(min(longest if whole_life else usual_length(run, each), most_steps) / moments)
        for side, artist in zip(sides.values(), artists, strict=True):
            batch, clips = (
                choice.begin(side, count, each),
                {index: Clip(moments + moments // 4, stride) for index in shown},
            )
            film(batch, through_a_life(side, batch) if whole_life else steps(batch), clips, artist, plotted, most_steps)
            for index, clip in clips.items():
                scenes[index, each].clips.append(clip)
    for scene in scenes.values():
        scene.align()
    timeline = Timeline("trial", first_age(run) + 1, phases_of(run), age or 0) if whole_life else Timeline()
    return Film(list(sides), plotted, list(scenes.values()), paintings[-1] if paintings else None, timeline)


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
