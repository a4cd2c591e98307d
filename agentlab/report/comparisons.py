"""Sets each lesion, control or missing affect against its own intact agents, and tests the differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from agentlab.runs.comparing.conditions import INTERVENTIONS, Condition, only, without
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import phrases
from agentlab.runs.comparing.samples import by_agent, by_trial, is_cohort, pooled, result_names, subject
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.effects import ALPHA, Effect, corrected, paired, unpaired
from agentlab.support.intervals import FEWEST, estimate

Pairs = list[tuple[Run, Run]]


@dataclass
class Outcome:
    """One result under both conditions, with a value for each unit. `p` is corrected for every test in the report."""

    changed: Array
    intact: Array
    effect: Effect
    p: float = np.nan

    @property
    def shown(self) -> bool:
        """Whether the report claims this effect."""
        return self.p < ALPHA


@dataclass
class Comparison:
    """A group against its baseline. `unit` says what the outcomes' values are, and so what a test generalises to."""

    group: Group
    baseline: Group
    in_training: bool  # or else the same champions were tested under both conditions
    seeds: int
    unit: Literal["seed", "agent", "trial"] = "seed"
    paired: bool = True
    unmatched: int = 0  # the runs of `group` that have no partner, and are not used
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    @property
    def against(self) -> str:
        """The baseline in words, without what it shares with the group."""
        own, other = phrases(self.group.keys), phrases(self.baseline.keys)
        return ", ".join(phrase for key, phrase in other.items() if phrase and phrase != own[key]) or "as trained"

    @property
    def main(self) -> str:
        """The name of the return: `fitness`, or `shaped` in old runs that have no other."""
        return next(iter(self.outcomes))


def compare(groups: Sequence[Group]) -> tuple[list[Comparison], list[Group]]:
    """The comparisons among finished groups, and the groups with a lesion or control that have no baseline."""
    comparisons, alone = [], []
    for group in groups:
        in_test = bool(only(group.condition.changes, *INTERVENTIONS))
        found = _in_test(group, groups) if in_test else _in_training(group, groups)
        comparisons += found
        if not found and (in_test or _trained_altered(group.condition)):
            alone.append(group)
    # A group that others are compared with has served its purpose.
    alone = [group for group in alone if not any(group is comparison.baseline for comparison in comparisons)]
    outcomes = [outcome for comparison in comparisons for outcome in comparison.outcomes.values()]
    if outcomes:
        for outcome, p in zip(outcomes, corrected([outcome.effect for outcome in outcomes]), strict=True):
            outcome.p = p
    return comparisons, alone


def _trained_altered(condition: Condition) -> bool:
    return any(only(condition.training, *INTERVENTIONS).values())


def _in_test(group: Group, groups: Sequence[Group]) -> list[Comparison]:
    own = group.condition
    wanted = own.training, without(own.changes, *INTERVENTIONS)
    candidates = [
        other
        for other in groups
        if (other.condition.training, other.condition.changes) == wanted and own.made_like(other.condition)
    ]
    matches = [(other, _pairs(group, other, lambda run: (run.config["seed"], run.champion_id))) for other in candidates]
    baseline, pairs = max(matches, key=lambda match: len(match[1]), default=(group, []))
    return [_paired(group, baseline, pairs, in_training=False)] if pairs else []


def _in_training(group: Group, groups: Sequence[Group]) -> list[Comparison]:
    found = []
    for other in groups:
        if _is_intact_twin(other.condition, group.condition):
            pairs = _pairs(group, other, lambda run: (run.config["seed"], subject(run)[0]))
            # Pairing is valid whether or not a seed's two runs resemble each other, but must not waste most runs.
            if pairs and len(pairs) >= min(len(group.runs), len(other.runs), max(FEWEST, len(group.runs) / 2)):
                found.append(_paired(group, other, pairs, in_training=True))
            else:
                found.append(_unpaired(group, other))
    return found


def _is_intact_twin(twin: Condition, own: Condition) -> bool:
    """Whether `twin` was trained as `own` was, but without its lesions and control, or else with more affects."""
    if _trained_altered(twin) or not own.made_like(twin):
        return False
    if (twin.changes, twin.start, twin.retested) != (own.changes, own.start, own.retested):
        return False
    if _trained_altered(own):
        return without(twin.training, *INTERVENTIONS) == without(own.training, *INTERVENTIONS)
    more = twin.training.keys() - own.training.keys()
    affects = {key.split(".")[1] for key in only(own.training, "affect")}
    added = all(key.startswith("affect.") and key.split(".")[1] not in affects for key in more)
    return bool(more) and added and all(twin.training.get(key, ()) == value for key, value in own.training.items())


def _pairs(group: Group, baseline: Group, key: Callable[[Run], object]) -> Pairs:
    # A test is best compared with a test, which has the same results and none from training.
    partners = {key(run): run for run in (*baseline.runs, *(baseline.retests if group.retested else ()))}
    return [(run, partners[key(run)]) for run in group.runs if key(run) in partners]


def _paired(group: Group, baseline: Group, pairs: Pairs, in_training: bool) -> Comparison:
    own, partner = [run for run, _ in pairs], {id(run): other for run, other in pairs}
    seeds = len({subject(run) for run in own})
    comparison = Comparison(group, baseline, in_training, seeds, unmatched=len(group.runs) - len(pairs))
    if is_cohort(own[0]):
        comparison.unit = "agent"
    elif seeds < FEWEST and not in_training:
        comparison.unit = "trial"
    sides = [
        _values(own, comparison.unit, lambda run: run),
        _values(own, comparison.unit, lambda run: partner[id(run)]),
    ]
    for name, changed in sides[0].items():
        if (intact := sides[1].get(name)) is not None and intact.shape == changed.shape:
            both = np.isfinite(changed) & np.isfinite(intact)
            comparison.outcomes[name] = Outcome(changed[both], intact[both], paired(estimate((changed - intact)[both])))
    return _without_repeats(comparison)


def _unpaired(group: Group, baseline: Group) -> Comparison:
    seeds = min(len({subject(run) for run in side.runs}) for side in (group, baseline))
    comparison = Comparison(group, baseline, True, seeds, "agent" if is_cohort(group.runs[0]) else "seed", False)
    changed, intact = (_values(side.runs, comparison.unit, lambda run: run) for side in (group, baseline))
    for name in changed:
        if name in intact:
            comparison.outcomes[name] = Outcome(changed[name], intact[name], unpaired(changed[name], intact[name]))
    return _without_repeats(comparison)


def _values(runs: Sequence[Run], unit: str, source: Callable[[Run], Run]) -> dict[str, Array]:
    """Each result of the `source` of each run, as one value for each unit."""
    read = by_agent if unit == "agent" else by_trial if unit == "trial" else lambda run: run.test
    found = {id(run): read(source(run)) for run in runs}
    names = [name for name in found[id(runs[0])] if all(name in own for own in found.values())]
    if unit == "trial":
        return {name: np.concatenate([own[name].ravel() for own in found.values()]).astype(float) for name in names}
    return {name: pooled(runs, lambda run, name=name: found[id(run)][name]) for name in names}  # type: ignore[misc]


def _without_repeats(comparison: Comparison) -> Comparison:
    """The shaped return is no further test where it equals the fitness, nor where only one side is shaped."""
    if "shaped" in comparison.outcomes and np.isnan(comparison.group.runs[0].test["fitness"]):
        comparison.outcomes.pop("fitness")  # format 1 kept only the shaped return
        comparison.outcomes = {"shaped": comparison.outcomes["shaped"]} | comparison.outcomes
    runs = comparison.group.runs[:1], comparison.baseline.runs[:1]
    if "fitness" in comparison.outcomes and not all("shaped" in result_names(own) for own in runs):
        comparison.outcomes.pop("shaped", None)
    return comparison
