"""What all findings share: the independent values that they rest on, and an outcome for each result."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted
from agentlab.runs.comparing.samples import (
    Phases,
    Sample,
    Unit,
    mixes_champions,
    phases_of,
    rewards_feelings,
    rounding,
    samples,
    shown_results,
    singled_out,
    subject,
    unit_of,
    whole,
)
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.effects import ALPHA, Effect
from agentlab.support.intervals import FEWEST


@dataclass
class Outcome:
    """The effect on one result. `p` is corrected for every test in the report."""

    effect: Effect
    before: float = np.nan
    after: float = np.nan
    # In a comparison: each unit's value on both sides, and its change.
    intact: Array = field(default_factory=lambda: np.zeros(0))
    changed: Array = field(default_factory=lambda: np.zeros(0))
    gaps: Array = field(default_factory=lambda: np.zeros(0))
    p: float = np.nan

    @property
    def shown(self) -> bool:
        """Whether the report claims this effect."""
        return self.p < ALPHA

    @property
    def moved(self) -> bool:
        """Whether any value differs at all."""
        change = self.effect.change
        return not np.isnan(self.effect.p) or abs(change.mean) > 0


@dataclass(kw_only=True)
class Finding:
    """One question, asked of each result. `unit` says what the values are, and so what a test generalises to."""

    cause: str  # what may have an effect, in words
    unit: Unit
    seeds: int
    paired: bool = True
    of_lives: bool = False  # whether what a champion is tested on are lives
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    @property
    def returns(self) -> list[str]:
        """The names of the return, one for each phase: `fitness`, or `shaped` in old runs that have no other."""
        return [name for name in self.outcomes if whole(name) == whole(next(iter(self.outcomes)))]

    @property
    def n(self) -> int:
        """How many independent values it rests on."""
        return max((outcome.effect.change.n for outcome in self.outcomes.values()), default=0)

    @property
    def shown(self) -> list[str]:
        """The results on which the report claims an effect."""
        return [name for name, outcome in self.outcomes.items() if outcome.shown]

    @property
    def over(self) -> str:
        """What its values are, such as "5 paired seeds"."""
        if self.unit == "trial":
            tests = counted(self.n, "life" if self.of_lives else "trial").replace("lifes", "lives")
            return f"{tests} of {counted(self.seeds, 'champion')}"
        return counted(self.n, f"{'paired' if self.paired else 'unpaired'} {self.unit}")


class Evidence(NamedTuple):
    """For each result, a sample from each of some conditions."""

    unit: Unit
    seeds: int
    of_lives: bool
    rounding: float
    samples: dict[str, list[Sample]]


def gather(groups: Sequence[Group], sides: Sequence[Sequence[Run]] | None = None) -> Evidence:
    """The results that all the groups have, from their runs or else from those of `sides`."""
    sides = sides or [group.runs for group in groups]
    seeds, runs = min(len(set(map(subject, side))) for side in sides), [run for side in sides for run in side]
    unit: Unit = "agent" if all(unit_of(side) == "agent" for side in sides) else "seed"
    trainings = [(group.condition.training, group.condition.start) for group in groups]
    same_champions = trainings.count(trainings[0]) == len(groups) and len(set(map(subject, runs))) < FEWEST
    same_champions &= not any(map(mixes_champions, sides))
    if unit == "seed" and same_champions and len({frozenset(map(subject, side)) for side in sides}) == 1:
        unit = "trial"
    phases = _phases([side[0] for side in sides])
    found = [samples(side, unit, own) for side, own in zip(sides, phases, strict=True)]
    tested = tested_results(sides[0], phases[0], found[0], singled_out([side[0] for side in sides]))
    names = [name for name in tested if all(name in own for own in found)]
    if np.isnan(next(iter(found[0].get("fitness", {0: np.zeros(1)}).values()))).all():
        names = sorted(set(names) - {"fitness"}, key=lambda name: (name != "shaped", names.index(name)))  # format 1
    elif not all(rewards_feelings(side[0]) for side in sides):
        names = [name for name in names if split_seat(whole(name))[1] != "shaped"]
    of_lives = (runs[0].config["lifetime"] or 1) > 1
    return Evidence(unit, seeds, of_lives, rounding(runs), {name: [own[name] for own in found] for name in names})


def tested_results(runs: Sequence[Run], phases: Phases, found: Collection[str], seats: Sequence[str]) -> list[str]:
    """Those of the `found` results that a report tests: the usual ones, also of the `seats`, and any per agent."""
    shown = [name for own in shown_results(runs[:1], phases, seats).values() for name in own]
    others = [name for name in found if whole(name) not in (*runs[0].test, "length")]
    return [name for name in shown if name in found] + others


def _phases(runs: Sequence[Run]) -> list[Phases]:
    """Lives of one length are cut alike, so that an unexposed agent is met at the age of the exposed one."""
    own = [phases_of(run) for run in runs]
    if len({run.config["lifetime"] for run in runs}) == 1 and len({tuple(phases) for phases in own}) > 1:
        return [max(own, key=len)] * len(runs)
    return own
