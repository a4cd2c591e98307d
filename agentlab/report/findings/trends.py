"""How results, and the effects of lesions, change with a factor. Each question is one term of a linear model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from agentlab.report.findings.comparisons import Comparison, contrasted, families
from agentlab.report.findings.evidence import Finding, Outcome, gather
from agentlab.runs.comparing.factors import Factor, is_number, strata
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import listed, phrases
from agentlab.runs.comparing.samples import Sample, flat, matched
from agentlab.support.arrays import Array
from agentlab.support.effects import Effect, gaps, paired_terms, unpaired_terms
from agentlab.support.intervals import estimate

Kind = Literal["slope", "bend", "joint"]


@dataclass(kw_only=True)
class Trend(Finding):
    """A `slope` is the change from a factor's least to its greatest, and a `bend` the middle less the mean of the two
    ends. A `joint` term is how much one factor's slope changes from the other's least to its greatest."""

    kind: Kind
    factors: str  # in words
    partners: list[str]  # the factors with which its cause interacts
    span: str  # a factor and its range, in words
    among: str  # what sets its conditions apart from the others
    moderated: str = ""  # the change whose effect it follows, in place of the result itself


class _Term(NamedTuple):
    kind: Kind
    names: list[str]
    span: str
    column: Array


def trends(groups: Sequence[Group], factors: Sequence[Factor]) -> list[Trend]:
    """Each result along the factors that have trends, for each combination of all else."""
    axes = [factor for factor in factors if factor.has_trend]
    return [
        trend
        for stratum in _on_axes(groups, axes)
        for trend in _fit(_terms(stratum, axes), stratum, [], stratum[0].words(*(axis.key for axis in axes)))
    ]


def interactions(comparisons: Sequence[Comparison], factors: Sequence[Factor]) -> list[Trend]:
    """Whether the effect of one change, such as a lesion, depends on each other factor."""
    return [trend for family in families(comparisons) if len(family) > 1 for trend in _moderators(family, factors)]


def _moderators(family: Sequence[Comparison], factors: Sequence[Factor]) -> Iterator[Trend]:
    first, groups = family[0], [one.group for one in family]
    baselines = {id(one.group): one.baseline for one in family}
    own_keys = [key for key, value in first.group.keys.items() if first.baseline.keys.get(key) != value]

    def fit(terms: Sequence[_Term], stratum: Sequence[Group], *along: Factor) -> list[Trend]:
        among = stratum[0].words(*own_keys, *(factor.key for factor in along)).removesuffix("intact").rstrip(", ")
        return _fit(terms, stratum, [baselines[id(group)] for group in stratum], among, first.change)

    others = [factor for factor in factors if factor.key not in own_keys]
    axes = [factor for factor in others if factor.has_trend]
    for stratum in _on_axes(groups, axes):
        yield from fit(_terms(stratum, axes), stratum, *axes)
    # Two words interact alike whichever is said to depend on the other.
    later = factors[factors.index(first.factor) :] if first.factor else factors
    for factor in (factor for factor in others if factor in later and not factor.has_trend):
        for stratum in strata(groups, lambda group: group, factor):
            for index, baseline in contrasted(stratum, factor):
                start, end = (phrases(each.keys)[factor.key] or "as trained" for each in (baseline, stratum[index]))
                term = _Term("slope", [factor.name], f"from “{start}” to “{end}”", np.array([-0.5, 0.5]))
                yield from fit([term], [baseline, stratum[index]], factor)


def _on_axes(groups: Sequence[Group], axes: Sequence[Factor]) -> list[list[Group]]:
    """Sets of groups that differ only along the axes. A group off an axis is set apart by what it has there."""
    found = defaultdict(list)
    for index, stratum in enumerate(strata(groups if axes else (), lambda group: group, *axes)):
        for group in stratum:
            off = (None if is_number(level := axis.level(group)) else level for axis in axes)
            found[index, *off].append(group)
    return [stratum for stratum in found.values() if len(stratum) > 1]


def _terms(groups: Sequence[Group], axes: Sequence[Factor]) -> list[_Term]:
    """Those of the slopes, bends and joint terms that these groups can tell apart."""
    slopes, bends = [], []
    for axis in axes:
        if len(levels := {axis.level(group) for group in groups}) > 1:
            places = axis.places(map(axis.level, groups))
            centred = (places - places.min()) / np.ptp(places) - 0.5
            span = f"as {axis.name} goes from {min(levels):g} to {max(levels):g}" + " (log scale)" * axis.logarithmic
            slopes.append(_Term("slope", [axis.name], span, centred))
            bends.append(_Term("bend", [axis.name], span, 1 - 4 * centred**2))
    if not _are_distinct(slopes):  # then the factors changed together, and none can be given the credit
        return []
    joint = [
        _Term("joint", one.names + other.names, other.span, one.column * other.column)
        for one, other in combinations(slopes, 2)
    ]
    terms = slopes
    for term in (*bends, *joint):
        terms = [*terms, term] if _are_distinct([*terms, term]) else terms
    return terms


def _design(terms: Sequence[_Term]) -> Array:
    return np.column_stack([np.ones(len(terms[0].column)), *(term.column for term in terms)])


def _are_distinct(terms: Sequence[_Term]) -> bool:
    return bool(terms) and np.linalg.matrix_rank(_design(terms)) > len(terms)


def _fit(
    terms: Sequence[_Term], groups: Sequence[Group], baselines: Sequence[Group], among: str, moderated: str = ""
) -> list[Trend]:
    """The terms' effects on each result of the groups, less that of their `baselines` if they have any."""
    if not terms or not all(group.condition.made_like(groups[0].condition) for group in groups):
        return []
    evidence, design = gather([*groups, *baselines]), _design(terms)
    found = [
        Trend(
            cause=f"“{moderated}”" if moderated else term.names[0],
            partners=term.names[not moderated :],
            unit=evidence.unit,
            seeds=evidence.seeds,
            of_lives=evidence.of_lives,
            kind=term.kind,
            factors=listed(term.names),
            span=term.span,
            among=among,
            moderated=moderated,
        )
        for term in terms
    ]
    for name, sides in evidence.samples.items():
        effects, is_paired = _effects(design, sides, evidence.rounding)
        means = np.array([estimate(flat(side)).mean for side in sides]).reshape(-1, len(groups))
        with np.errstate(invalid="ignore"):
            levels = means[0] - (means[1] if baselines else 0)
        for trend, term, effect in zip(found, terms, effects, strict=True):
            ends = (estimate(levels[term.column == end]).mean for end in (-0.5, 0.5) if term.kind == "slope")
            trend.paired, trend.outcomes[name] = is_paired, Outcome(effect, next(ends, np.nan), next(ends, np.nan))
    return found


def _effects(design: Array, sides: Sequence[Sample], rounding: float) -> tuple[list[Effect], bool]:
    """Each term's effect, and whether every unit met every condition. Baselines follow the groups in `sides`."""
    count, terms = len(design), design.shape[1] - 1
    if len(sides) > count:
        pairs = [own for pair in zip(sides[:count], sides[count:], strict=True) if (own := matched(pair))]
        if len(pairs) == count:
            sides = [{owner: gaps(one[owner], other[owner], rounding) for owner in one} for one, other in pairs]
        else:
            design = np.block([[design, design], [design, 0 * design]])
    if aligned := matched(sides):
        return paired_terms(design, np.array(list(map(flat, aligned))), rounding)[-terms:], True
    return unpaired_terms(design, list(map(flat, sides)), rounding)[-terms:], False
