"""Chooses whose trials a report looks inside, so that its cost stays small however many runs there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.report.drawing import sparse
from agentlab.runs.comparing.factors import find_factors
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.pairings import guest_ids
from agentlab.runs.comparing.samples import mixes_champions, subject
from agentlab.runs.exporting.stepping import lifetime, step_seconds, tested, usual_length
from agentlab.runs.store.folder import Run

FEW = 6  # conditions that one panel can show
_SECONDS_TO_OPEN, _SECONDS_FOR_CONDITIONS = 0.15, 8.0


@dataclass(eq=False)
class Sample:
    """The first `trials` test trials (or lives) of each of a run's first `agents` agents."""

    run: Run
    agents: int
    trials: int
    player: int | None = None  # the one of several that is looked into

    @classmethod
    def of(cls, run: Run, most: int, player: int | None = None) -> "Sample":
        """At most `most` in all, spread over as many agents as possible."""
        agents, trials = tested(run)
        agents = min(agents, most)
        return cls(run, agents, min(trials, most // agents), player)

    @cached_property
    def lab(self) -> Lab:
        """The experiment under the conditions of its test."""
        return self.run.lab.testing.seen_from(self.player)

    @property
    def size(self) -> int:
        """How many trials run side by side."""
        return self.agents * self.trials

    @property
    def independent(self) -> bool:
        """False where several trials share each of several agents, so that an interval over trials is too narrow."""
        return self.agents == 1 or self.trials == 1

    def batch(self, age: int = 0) -> Batch:
        """The trials of that age, at their start."""
        return self.lab.batch(self.run.champions[: self.agents], self.trials, age=age)


def coarser(groups: Sequence[Group], most: int) -> list[Group]:
    """At most `most` of the groups: a coarser grid of the swept numbers if there is one, or else a few of all."""
    axes = [factor for factor in find_factors(groups) if factor.has_trend]
    for levels in (len(groups), 8, 5, 3, 2):
        dropped = [set(axis.numbers) - set(sparse(axis.numbers, levels)) for axis in axes]
        kept = [
            group
            for group in groups
            if not any(axis.level(group) in own for axis, own in zip(axes, dropped, strict=True))
        ]
        if min(len(groups), 2) <= len(kept) <= most:
            return kept
    return sparse(groups, min(most, FEW))


def _apart(group: Group) -> list[Run]:
    """Its runs or, of pairings, some in which no champion recurs, so that a band over them is not too narrow."""
    if not mixes_champions(group.runs):
        return group.runs
    kept, met = [], set[object]()
    for run in group.runs:
        if met.isdisjoint(members := {subject(run), *(who for who, _ in guest_ids(run.config))}):
            kept.append(run)
            met |= members
    return kept


def choose(
    groups: Sequence[Group], trials: int, seconds: float, player: int | None
) -> list[tuple[Group, list[Sample]]]:
    """All the groups or else a few, as the time allows, and as many of their seeds as fit `seconds`."""
    costs = []
    for group in groups:
        sample = Sample.of(group.runs[0], trials)
        steps = usual_length(sample.run) * lifetime(sample.lab)
        costs.append(_SECONDS_TO_OPEN + step_seconds(sample.lab, sample.size) * steps)
    chosen = list(range(len(groups)))
    if sum(costs) > (allowed := max(2 * seconds, _SECONDS_FOR_CONDITIONS)):
        chosen = sparse(chosen, int(np.clip(allowed / max(costs), 1, FEW)))
    seeds = max(int(seconds / sum(costs[index] for index in chosen)), 1)
    return [
        (groups[index], [Sample.of(run, trials, player) for run in _apart(groups[index])[:seeds]]) for index in chosen
    ]
