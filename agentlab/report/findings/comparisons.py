"""Sets each lesion, control, missing affect or swept word against its own baseline, and tests the differences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.report.findings.evidence import Finding, Outcome, gather
from agentlab.runs.comparing.conditions import INTERVENTIONS, Condition, only, without
from agentlab.runs.comparing.factors import Factor, is_number, strata
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import ABSENT, phrases
from agentlab.runs.comparing.pairings import guest_ids
from agentlab.runs.comparing.samples import Sample, flat, matched, searched, subject
from agentlab.runs.store.folder import Run
from agentlab.support.effects import gaps, paired, unpaired
from agentlab.support.intervals import estimate

Pairs = list[tuple[Run, Run]]


@dataclass(kw_only=True)
class Comparison(Finding):
    """A group against its baseline."""

    group: Group
    baseline: Group
    factor: Factor | None  # None for a lesion, a control or a missing affect
    unmatched: int  # the runs of `group` that have no partner, and are not used

    @property
    def against(self) -> str:
        """The baseline in words, without what it shares with the group."""
        return _apart(self.baseline, self.group) or "as trained"

    @property
    def change(self) -> str:
        """The group in words, without what it shares with the baseline."""
        return _apart(self.group, self.baseline) or "as trained"

    @property
    def in_training(self) -> bool:
        """Whether the two sides are different champions."""
        differ = self.group.condition.training != self.baseline.condition.training
        return differ and (self.group.retested or searched(self.group.runs[0]))

    @property
    def emptiness(self) -> str:
        """Why its lesion or control reached nothing, if every run says so and no result differs."""
        said = [run.result.get("empty_manipulation", "") for run in self.group.runs]
        is_empty = all(said) and not self.factor and not self.shown
        differs = self.paired and any(outcome.moved for outcome in self.outcomes.values())
        return said[0] if is_empty and not differs else ""


def _apart(group: Group, other: Group) -> str:
    own, others = phrases(group.keys), phrases(other.keys)
    return ", ".join(phrase for key, phrase in own.items() if phrase and phrase != others.get(key))


def interventions(groups: Sequence[Group]) -> tuple[list[Comparison], list[Group]]:
    """The comparisons with intact agents, and the groups with a lesion or control that have no baseline."""
    comparisons, alone, kin = [], [], defaultdict(list)
    for group in groups:
        kin[_kinship(group.condition)].append(group)
    for group in groups:
        own = group.condition
        others = kin[_kinship(own)]
        if in_test := bool(only(own.changes, *INTERVENTIONS)):
            found = _in_test(group, others)
        else:
            found = [_compared(group, other) for other in others if _is_intact_twin(other.condition, own)]
        comparisons += found
        if not found and (in_test or _altered(own)):
            alone.append(group)
    # A group that others are compared with has served its purpose.
    return comparisons, [group for group in alone if not any(group is one.baseline for one in comparisons)]


def _kinship(condition: Condition) -> str:
    """Equal for any two conditions that may be twins, so that a large sweep need not try every pair."""
    return repr(sorted(without(condition.training, *INTERVENTIONS, "affect").items()))


def contrasts(groups: Sequence[Group], factors: Sequence[Factor], made: Sequence[Comparison]) -> list[Comparison]:
    """Each level of a factor against its baseline, all else equal, unless that is among the comparisons `made`."""
    done = {frozenset((id(one.group), id(one.baseline))) for one in made}
    return [
        _compared(group, baseline, factor)
        for factor in factors
        for stratum in strata(groups, lambda group: group, factor)
        for index, baseline in contrasted(stratum, factor)
        if frozenset((id(group := stratum[index]), id(baseline))) not in done
        and group.condition.made_like(baseline.condition)
    ]


def families(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    """The comparisons in sets that make the same change under different conditions."""
    found = defaultdict(list)
    for one in comparisons:
        found[one.change, one.against].append(one)
    return list(found.values())


def contrasted(stratum: Sequence[Group], factor: Factor) -> Iterator[tuple[int, Group]]:
    """The index of each group whose level gets a contrast and not a trend, with the group at the baseline."""
    baseline = next((group for group in stratum if factor.level(group) == factor.levels[0]), None)
    for index, level in enumerate(map(factor.level, stratum)):
        on_a_trend = factor.has_trend and is_number(level) and not factor.baseline_chosen
        if baseline and level not in (factor.levels[0], ABSENT) and not on_a_trend:
            yield index, baseline


def _altered(condition: Condition) -> bool:
    settings = (item for own in (condition.training, *condition.past) for item in own.items())
    return any(value and split_seat(key)[1] in ("lesion", "control.name") for key, value in settings)


def _plain_past(condition: Condition) -> list[dict[str, object]]:
    return [without(settings, *INTERVENTIONS) for settings in condition.past]


def _in_test(group: Group, groups: Sequence[Group]) -> list[Comparison]:
    own = group.condition
    wanted = own.training, without(own.changes, *INTERVENTIONS), _plain_past(own)
    matches = [
        (other, _same_champions(group, other))
        for other in groups
        if (other.condition.training, other.condition.changes, _plain_past(other.condition)) == wanted
        and own.made_like(other.condition)
    ]
    ranked = sorted(matches, key=lambda match: (-len(match[1]), match[0].condition.past != own.past))
    return [_compared(group, baseline, pairs=pairs) for baseline, pairs in ranked[:1] if pairs]


def _same_champions(group: Group, baseline: Group) -> Pairs:
    def key(run: Run) -> object:  # agents that have lived on are the same ones, whatever they have learnt since
        return run.config["seed"], subject(run) if group.condition.past else run.champion_id, guest_ids(run.config)

    # A test is best compared with a test, which has the same results and none from training.
    partners = {key(run): run for run in (*baseline.runs, *(baseline.retests if group.retested else ()))}
    return [(run, partners[key(run)]) for run in group.runs if key(run) in partners]


def _is_intact_twin(twin: Condition, own: Condition) -> bool:
    """Whether `twin` was trained as `own` was, but without its lesions and control, or else with more affects."""
    if (twin.changes, twin.start, twin.retested) != (own.changes, own.start, own.retested):
        return False
    is_altered = _altered(own)
    if len(twin.training) <= len(own.training) and not is_altered:
        return False
    if len(twin.past) != len(own.past) or _altered(twin) or not own.made_like(twin):
        return False
    stretches = zip((twin.training, *twin.past), (own.training, *own.past), strict=True)
    if is_altered:
        return all(without(one, *INTERVENTIONS) == without(other, *INTERVENTIONS) for one, other in stretches)
    affects = {key.split(".")[1] for key in only(own.training, "affect")}
    more = twin.training.keys() - own.training.keys()
    added = all(key.startswith("affect.") and key.split(".")[1] not in affects for key in more)
    return added and all(other.items() <= one.items() for one, other in stretches)


def _compared(group: Group, baseline: Group, factor: Factor | None = None, pairs: Pairs | None = None) -> Comparison:
    sides = list(zip(*pairs, strict=True)) if pairs else [group.runs, baseline.runs]
    evidence = gather([group, baseline], sides)
    found = {name: matched(own) for name, own in evidence.samples.items()}
    used = {owner for own in found.values() for owner in (own[0] if own else ())}
    is_paired = bool(used)
    lonely = sum(subject(run) not in used for run in sides[0]) if is_paired and evidence.unit != "trial" else 0
    outcomes = {
        name: _paired(own, evidence.rounding) if (own := found[name]) else _unpaired(both, evidence.rounding)
        for name, both in evidence.samples.items()
    }
    return Comparison(
        cause=f"“{group.label}”",
        unit=evidence.unit,
        seeds=evidence.seeds,
        paired=is_paired,
        of_lives=evidence.of_lives,
        outcomes=outcomes,
        group=group,
        baseline=baseline,
        factor=factor,
        unmatched=len(group.runs) - len(sides[0]) + lonely,
    )


def _paired(sides: Sequence[Sample], rounding: float) -> Outcome:
    changed, intact = map(flat, sides)
    both = ~np.isnan(changed) & ~np.isnan(intact)
    changed, intact = changed[both], intact[both]
    differences = gaps(changed, intact, rounding)
    return Outcome(paired(differences), estimate(intact).mean, estimate(changed).mean, intact, changed, differences)


def _unpaired(sides: Sequence[Sample], rounding: float) -> Outcome:
    changed, intact = map(flat, sides)
    before, effect = estimate(intact).mean, unpaired(changed, intact, rounding)
    return Outcome(effect, before, estimate(changed).mean, intact, changed, gaps(changed, np.array(before), rounding))
