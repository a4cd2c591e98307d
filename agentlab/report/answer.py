"""The sentences that open a report: what the lesions and controls show, and how far that can be trusted."""

from collections.abc import Sequence

import numpy as np

from agentlab.discovery.registry import registry
from agentlab.report.comparisons import Comparison, Outcome
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, listed
from agentlab.support.digits import PValue, Size
from agentlab.support.intervals import FEWEST, mean_defined

_MOST_TOLD = 6


def sentences(comparisons: Sequence[Comparison], alone: Sequence[Group]) -> list[str]:
    """The answer, as short paragraphs of plain text."""
    paragraphs = []
    if comparisons:
        ranked = sorted(comparisons, key=lambda one: np.nan_to_num(one.outcomes[one.main].p, nan=2))
        told = comparisons if len(comparisons) <= _MOST_TOLD else ranked[:_MOST_TOLD]
        paragraphs = [_headline(comparisons), *map(_finding, told)]
        if len(told) < len(comparisons):
            paragraphs.append(f"The table has the other {counted(len(comparisons) - len(told), 'comparison')}.")
        paragraphs += [_method(comparisons), _lesion_caveat(comparisons)]
    return [*filter(None, paragraphs), *_not_compared(alone)]


def over(comparison: Comparison) -> str:
    """What a comparison's values are, such as "5 paired seeds"."""
    n = comparison.outcomes[comparison.main].effect.change.n
    if comparison.unit == "trial":
        return f"{counted(n, 'trial')} of {counted(comparison.seeds, 'champion')}"
    return counted(n, f"{'paired' if comparison.paired else 'unpaired'} {comparison.unit}")


def _testable(comparison: Comparison) -> bool:
    return comparison.outcomes[comparison.main].effect.change.n >= FEWEST


def _headline(comparisons: Sequence[Comparison]) -> str:
    tested = [one for one in comparisons if _testable(one)]
    if not tested:
        return f"There are too few seeds to tell whether anything has an effect. A test takes at least {FEWEST}."
    found = [one for one in tested if any(outcome.shown for outcome in one.outcomes.values())]
    if not found:
        text = "No effect was shown. That does not prove that there is none: the intervals say how large one could be."
    elif len(tested) == 1:
        text = "There is an effect."
    else:
        text = f"There is an effect in {len(found)} of the {len(tested)} comparisons tested."
    if all(one.unit == "trial" for one in found or tested):
        text += " This holds for the champions tested alone: there are too few seeds to say it of the design."
    return text


def _finding(comparison: Comparison) -> str:
    label, baseline, name = comparison.group.label, comparison.against, comparison.main
    outcome = comparison.outcomes[name]
    change, subject = outcome.effect.change, "the shaped return" if name == "shaped" else name
    before, after = (change.show(float(mean_defined(values))) for values in (outcome.intact, outcome.changed))
    opening = f"“{label}” against “{baseline}”, over {over(comparison)}:"
    if not _testable(comparison):
        return f"{opening} {subject} is {after} against {before}, but that is too few for an interval or a test."
    if change.low == change.high == 0:
        text = f"{opening} {subject} is exactly the same, {before}."
    elif outcome.shown:
        text = f"{opening} {subject} {_direction(outcome)} from {before} to {after} ({_evidence(outcome)})."
    else:
        text = f"{opening} {subject} goes from {before} to {after}, which may be chance ({_evidence(outcome)})."
    others = [
        f"{other} by {'+' * (own.effect.change.mean > 0)}{own.effect.change.show(own.effect.change.mean)}"
        for other, own in comparison.outcomes.items()
        if own.shown and other != name
    ]
    if others:
        text += f" Other results change too: {listed(others)}."
    if comparison.unmatched:
        text += f" It leaves out {counted(comparison.unmatched, 'run')} with no partner."
    return text


def _direction(outcome: Outcome) -> str:
    return "rises" if outcome.effect.change.mean > 0 else "falls"


def _evidence(outcome: Outcome) -> str:
    change, size, _ = outcome.effect
    interval = (
        "in every one" if change.exact else f"95% interval {change.show(change.low)} to {change.show(change.high)}"
    )
    facts = [f"a change of {change.show(change.mean)}{' ' if change.exact else ', '}{interval}"]
    return "; ".join([*facts, *[f"d = {Size(size)}"] * bool(np.isfinite(size)), f"corrected {p_text(outcome.p)}"])


def p_text(p: float) -> str:
    """A p-value for a sentence or a figure."""
    text = str(PValue(p))
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _method(comparisons: Sequence[Comparison]) -> str:
    tested = [one for one in comparisons if _testable(one)]
    units, stages = {one.unit for one in tested}, {one.in_training for one in tested}
    tests = sum(not np.isnan(outcome.p) for one in tested for outcome in one.outcomes.values())
    said = {
        "A change made in the test is set against the same champions on the same trials, and asks whether they rely "
        "on what was changed.": False in stages,
        "A change made in training is set against agents trained without it, and asks whether an agent can learn to "
        "do without.": True in stages,
        "Each seed counts once.": "seed" in units,
        "In a cohort each agent counts once.": "agent" in units,
        f"With fewer than {FEWEST} champions the test is over trials, and describes those champions alone; train more "
        "seeds to speak of the design.": "trial" in units,
        f"The p-values are corrected by Holm's method for the {tests} tests made; the intervals are not.": tests > 1,
    }
    return " ".join(sentence for sentence, applies in said.items() if applies)


def _lesion_caveat(comparisons: Sequence[Comparison]) -> str:
    """Champions lean on the mere level of an input, so that a lesion alone cannot show that it informs them."""
    in_test = [one for one in comparisons if not one.in_training]
    lesion_shown = any(
        "lesion" in one.group.condition.changes and outcome.shown
        for one in in_test
        for outcome in one.outcomes.values()
    )
    shuffling = [name for name, part in registry().parts["control"].items() if getattr(part, "rehearses", False)]
    if not lesion_shown or any(one.group.condition.changes.get("control.name") in shuffling for one in in_test):
        return ""
    text = "A lesion also takes away a channel's usual level, which can hurt a champion even if the channel is noise."
    return text + "".join(f" To ask whether a feeling informs, test with control={name}." for name in shuffling[:1])


def _not_compared(alone: Sequence[Group]) -> list[str]:
    if not alone:
        return []
    labels = listed([f"“{group.label}”" for group in alone[:_MOST_TOLD]] + ["others"] * (len(alone) > _MOST_TOLD))
    return [
        f"Nothing here can be compared with {labels}. That takes intact runs with the same settings, code and format "
        "and, for a change made in the test, the same weights. Add their folder to the report, or run both at once, "
        "as -m 'lesion=[],[NAME]' does."
    ]
