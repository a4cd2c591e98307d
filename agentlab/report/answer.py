"""The sentences that open a report: what has an effect on what, and how far that can be trusted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from agentlab.discovery.registry import registry
from agentlab.report.findings import Comparison, Correlation, Finding, Findings, Trend
from agentlab.report.findings.comparisons import families
from agentlab.report.findings.evidence import Outcome
from agentlab.runs.comparing.conditions import only
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, some
from agentlab.runs.comparing.samples import whole
from agentlab.support.digits import Size, p_text
from agentlab.support.intervals import FEWEST

F = TypeVar("F", bound=Finding)
_MOST_TOLD, _MOST_NAMED = 6, 4


def sentences(findings: Findings) -> list[str]:
    """The answer, as short paragraphs of plain text."""
    empty = [one for one in findings.comparisons if one.emptiness]
    comparisons = [one for one in findings.comparisons if not one.emptiness]
    # A bend or a joint term is told only where it was found, since few readers ask for it.
    trends = [one for one in findings.trends if one.kind == "slope" or one.shown]
    paragraphs = [
        _headline([*comparisons, *findings.trends, *findings.correlations]),
        *_emptiness(empty),
        *_comparisons(comparisons),
        *_told(trends, _trend, "trend"),
        *_told(findings.correlations, _correlation, "varied setting"),
        _lesion_caveat(comparisons),
        _not_compared(findings.alone),
    ]
    return list(filter(None, paragraphs))


def _told(findings: Sequence[F], tell: Callable[[F], str], noun: str) -> list[str]:
    if len(findings) <= _MOST_TOLD:
        return list(map(tell, findings))
    ranked = sorted(findings, key=lambda one: min(np.nan_to_num(one.outcomes[name].p, nan=2) for name in one.returns))
    return [*map(tell, ranked[:_MOST_TOLD]), f"The table has the other {counted(len(findings) - _MOST_TOLD, noun)}."]


def _comparisons(comparisons: Sequence[Comparison]) -> list[str]:
    """One change that was made under many conditions is summed up."""
    sets = families(comparisons)
    if len(comparisons) <= _MOST_TOLD or len(sets) > _MOST_TOLD:
        return _told(comparisons, _comparison, "comparison")
    return [_family(own) if len(own) > 1 else _comparison(own[0]) for own in sets]


def _family(family: Sequence[Comparison]) -> str:
    clauses = []
    for name in family[0].returns:
        outcomes = [one.outcomes[name] for one in family if name in one.outcomes]
        changes = sorted((outcome.effect.change for outcome in outcomes), key=lambda change: change.mean)
        signs = [np.sign(outcome.effect.change.mean) for outcome in outcomes if outcome.shown]
        least, most = (change.show(change.mean) for change in (changes[0], changes[-1]))
        clauses.append(
            f"{_name(name)} is shown to fall in {signs.count(-1)} and to rise in {signs.count(1)}, and its change runs "
            f"from {least} to {most}"
        )
    return f"“{family[0].change}” against “{family[0].against}”, under {len(family)} conditions: {_joined(clauses)}"


def _headline(findings: Sequence[Finding]) -> str:
    tested = [one for one in findings if one.n >= FEWEST]
    if not tested:
        too_few = f"There are too few seeds to tell whether anything has an effect. A test takes at least {FEWEST}."
        return too_few * bool(findings)
    of_design = [one for one in tested if one.unit != "trial"]
    of_champions = [one for one in tested if one.unit == "trial"]
    said = []
    if found := [one for one in of_design if one.shown]:
        are_comparisons = len(of_design) > 1 and all(isinstance(one, Comparison) for one in of_design)
        share = f" in {len(found)} of the {len(of_design)} comparisons tested" * are_comparisons
        said.append(f"There is an effect{share}: {_what_changes_what(found)}.")
    if found := [one for one in of_champions if one.shown]:
        which = "one champion" if max(one.seeds for one in found) == 1 else "two champions"
        said.append(f"In the {which} tested, {_what_changes_what(found)}.")
    if not said:
        said.append(
            "No effect was shown. That does not prove that there is none: the intervals say how large one could be."
        )
    if of_champions:
        said.append(
            "However many trials or copies a champion has, they speak of that champion alone: there are too few seeds "
            f"to say it of the design, which takes {FEWEST}."
        )
    return " ".join(said)


def _what_changes_what(found: Sequence[Finding]) -> str:
    results, partners, alike = (defaultdict[str, list[str]](list) for _ in range(3))
    for one in found:
        cause = f"“{one.change}”" if isinstance(one, Comparison) else one.cause
        if isinstance(one, Trend) and one.partners:
            partners[cause] += one.partners
        else:
            results[cause] += [_name(whole(name)) for name in one.shown]
    for cause, own in results.items():
        alike[_some(sorted(own, key=lambda name: (name != "fitness", name)))].append(cause)
    clauses = [f"{_some(own)} {'change' if len(own) > 1 else 'changes'} {changed}" for changed, own in alike.items()]
    clauses += [f"{cause} interacts with {_some(own)}" for cause, own in partners.items()]
    return "; ".join(clauses[:_MOST_TOLD]) + "; and the tables have more" * (len(clauses) > _MOST_TOLD)


def _some(items: Sequence[str]) -> str:
    return some(list(dict.fromkeys(items)), _MOST_NAMED)


def _name(result: str) -> str:
    return f"the shaped return{result.removeprefix('shaped')}" if whole(result) == "shaped" else result


def _emptiness(empty: Sequence[Comparison]) -> list[str]:
    labels = defaultdict(list)
    for one in empty:
        labels[one.emptiness].append(one.cause)
    return [f"There is no verdict on {some(own, _MOST_NAMED)}. {sentence}" for sentence, own in labels.items()]


def _comparison(comparison: Comparison) -> str:
    clauses = [_difference(_name(name), comparison.outcomes[name]) for name in comparison.returns]
    text = f"{comparison.cause} against “{comparison.against}”, over {comparison.over}: {_joined(clauses)}"
    text += _others(comparison)
    if comparison.unmatched:
        text += f" It leaves out {counted(comparison.unmatched, 'run')} with no partner."
    return text


def _joined(clauses: Sequence[str]) -> str:
    return " ".join(f"{'Then ' * bool(index)}{clause}." for index, clause in enumerate(clauses))


def _difference(subject: str, outcome: Outcome, what: str = "a change of") -> str:
    change = outcome.effect.change
    before, after = map(change.show, (outcome.before, outcome.after))
    if change.n < FEWEST:
        return f"{subject} is {after} against {before}, but that is too few for an interval or a test"
    if not outcome.moved:
        return f"{subject} is the same, {before}"
    if outcome.shown:
        return f"{subject} {'rises' if change.mean > 0 else 'falls'} from {before} to {after} ({_evidence(outcome)})"
    return f"{subject} goes from {before} to {after}, which may be chance ({_evidence(outcome, what)})"


def _others(finding: Finding, verb: str = "change", word: str = "by") -> str:
    changes = {name: finding.outcomes[name].effect.change for name in finding.shown if name not in finding.returns}
    others = [
        f"{name} {word} {'+' * (change.mean > 0)}{change.show(change.mean)}" if np.isfinite(change.mean) else name
        for name, change in changes.items()
    ]
    too = " too" * any(name in finding.returns for name in finding.shown)
    return f" Other results {verb}{too}: {some(others, 2 * _MOST_NAMED)}." if others else ""


def _evidence(outcome: Outcome, what: str = "a change of") -> str:
    change, size, _ = outcome.effect
    interval = (
        " in every one" if change.exact else f", 95% interval {change.show(change.low)} to {change.show(change.high)}"
    )
    facts = [f"{what} {change.show(change.mean)}{interval}", *[f"d = {Size(size)}"] * bool(np.isfinite(size))]
    return "; ".join([*facts, f"corrected {p_text(outcome.p)}"])


def _trend(trend: Trend) -> str:
    among = f" among “{trend.among}”" * bool(trend.among)
    opening = f"{trend.span[0].upper()}{trend.span[1:]}{among}, over {trend.over}:"
    if trend.kind == "slope":
        tell = _moderation if trend.moderated else lambda _, subject, outcome: _slope(subject, outcome)
        clauses = [tell(trend, _name(name), trend.outcomes[name]) for name in trend.returns]
        return f"{opening} {_joined(clauses)}{_others(trend, 'interact' if trend.moderated else 'change')}"
    results = some(list(map(_name, trend.shown)), _MOST_NAMED)
    subject = f"the effect of “{trend.moderated}” on {results}" if trend.moderated else results
    first = trend.outcomes[trend.shown[0]]
    if trend.kind == "bend":
        evidence = _evidence(first, f"for {trend.shown[0]}, the middle less the mean of the ends is")
        return f"{opening} there is a bend in {subject} ({evidence})."
    evidence = _evidence(first, f"for {trend.shown[0]}, one slope changes along the other by")
    return f"Over {trend.over}{among}, {trend.factors} interact in {subject} ({evidence})."


def _slope(subject: str, outcome: Outcome) -> str:
    """The fitted change need not be that between the two ends, so it is not worded as if it were."""
    change = outcome.effect.change
    if change.n < FEWEST or not outcome.moved:
        return _difference(subject, outcome)
    course = ("rises" if change.mean > 0 else "falls") if outcome.shown else "shows no clear trend"
    return f"{subject} {course} ({_evidence(outcome, 'a fitted change of')})"


def _moderation(trend: Trend, subject: str, outcome: Outcome) -> str:
    effect = f"the effect of “{trend.moderated}” on {subject}"
    if not outcome.shown:
        return _difference(effect, outcome, "a fitted change of")
    change = outcome.effect.change
    before, after = map(change.show, (outcome.before, outcome.after))
    how = "more" if abs(outcome.after) > abs(outcome.before) else "less"
    if min(abs(outcome.before), abs(outcome.after)) > change.high - change.low and outcome.before * outcome.after < 0:
        how = "the other way"
    evidence = _evidence(outcome, "a fitted change of")
    return f"“{trend.moderated}” matters {how}: its effect on {subject} goes from {before} to {after} ({evidence})"


def _correlation(correlation: Correlation) -> str:
    among = f" of “{correlation.group.label}”" * bool(correlation.group.keys)
    clauses = []
    for name in correlation.returns:
        rho = (outcome := correlation.outcomes[name]).effect.change
        course = ("rises with it" if rho.mean > 0 else "falls with it") if outcome.shown else "shows no clear trend"
        tested = f"{course} ({_evidence(outcome, 'ρ =')})"
        clauses.append(f"{_name(name)} {'has no rank correlation' if np.isnan(outcome.p) else tested}")
    opening = f"As {correlation.cause} differs over {correlation.over}{among}:"
    return f"{opening} {_joined(clauses)}{_others(correlation, 'go with it', 'with ρ =')}"


def _lesion_caveat(comparisons: Sequence[Comparison]) -> str:
    """Champions lean on the mere level of an input, so that a lesion alone cannot show that it informs them."""
    changes = [(one, one.group.condition.changes) for one in comparisons if not one.in_training]
    lesion_shown = any(
        one.shown and any(":" not in name for names in only(own, "lesion").values() for name in names or ())
        for one, own in changes
    )
    shuffling = [name for name, part in registry().parts["control"].items() if getattr(part, "rehearses", False)]
    if not lesion_shown or any(value in shuffling for _, own in changes for value in only(own, "control").values()):
        return ""
    text = "A lesion also takes away a channel's usual level, which can hurt an agent even if the channel is noise."
    return text + "".join(f" To ask whether a feeling informs, test with control={name}." for name in shuffling[:1])


def _not_compared(alone: Sequence[Group]) -> str:
    return bool(alone) * (
        f"Nothing here can be compared with {some([f'“{group.label}”' for group in alone], _MOST_TOLD)}. That takes "
        "intact runs with the same settings, code and format and, for a change made in the test, the same weights. Add "
        "their folder to the report, or run both at once, as -m 'lesion=[],[NAME]' does."
    )
