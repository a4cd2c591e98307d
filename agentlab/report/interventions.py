"""The section that opens a report: the answer in words, and its figures and tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab.report import answer, axes, methods, training
from agentlab.report.content import Chart, Section
from agentlab.report.dots import DOTS_NOTE, MOST_ROWS, Row, dot_rows, dot_style, plot_row, row_chart, spread, thinned
from agentlab.report.drawing import COLOURS, in_figures, result_label, shared_legend
from agentlab.report.findings import Comparison, Findings, Trend
from agentlab.report.findings.evidence import Outcome
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.samples import whole
from agentlab.support.digits import PValue, Size
from agentlab.support.tables import Table

ANSWER = "The answer"
_CORRECTED = "The corrected p allows for all the differences, trends and correlations in this report, by Holm's method."
_DIFFERENCES = (
    "change is the condition less its baseline: mean [95% interval]. d is the change over the standard deviation of "
    "the pairs' differences, or of the two samples if they are unpaired. p is from the paired t test, or Welch's if "
    f"unpaired. {_CORRECTED}"
)
_TRENDS = (
    "A slope is the fitted change from a factor's least value to its greatest, or from its baseline to another word. "
    "A bend is the middle of its range less the mean of the two ends. A joint term is how much one factor's slope "
    f"changes along the other. Each is given as mean [95% interval]. {_CORRECTED}"
)


def section(groups: Sequence[Group], findings: Findings) -> Section:
    """Empty if the finished groups have nothing to compare, and their training needs no word."""
    items: list[Chart | Table | str] = [*answer.sentences(findings), *training.doubts(groups)]
    if items:
        items += methods.terms(groups)
    drawn = [one for one in findings.comparisons if not one.emptiness]
    along = axes.effect_charts(drawn, findings.factors)
    if drawn and not (along and len(drawn) > MOST_ROWS):
        items += [_return_chart(drawn), *along, _differences(drawn), *_other_charts(drawn)]
    elif drawn:
        items += [*along, _differences(drawn)]
    for title, is_moderated in (("Interactions", True), ("Trends", False)):
        if trends := [one for one in findings.trends if bool(one.moderated) == is_moderated]:
            items.append(_trends(title, trends))
    return Section(ANSWER, items)


def _statistics(outcome: Outcome, unit: str) -> list[object]:
    change, size, p = outcome.effect
    return [change.n, f"{unit}s", change, Size(size), PValue(p), PValue(outcome.p)]


_STATISTICS = ("n", "over", "change", "d", "p", "corrected p")


def _differences(comparisons: Sequence[Comparison]) -> Table:
    rows = [
        [one.group.label, one.against, name, *_statistics(outcome, one.unit)]
        for one in comparisons
        for name, outcome in one.outcomes.items()
    ]
    baseline = "the baseline" if any(one.factor for one in comparisons) else "the intact agent"
    return Table(
        f"Difference from {baseline}", ["condition", "baseline", "result", *_STATISTICS], rows, _DIFFERENCES, 3
    )


def _trends(title: str, trends: Sequence[Trend]) -> Table:
    def question(one: Trend) -> dict[str, str]:
        term = f"{one.factors}, jointly" if one.kind == "joint" else f"{one.kind} {one.span}"
        return {"effect of": one.moderated, "among": one.among, "term": term}

    keys = [key for key in question(trends[0]) if any(question(one)[key] for one in trends)]
    rows = [
        [*map(question(one).get, keys), name, *_statistics(outcome, one.unit)]
        for one in trends
        for name, outcome in one.outcomes.items()
    ]
    return Table(title, [*keys, "result", *_STATISTICS], rows, _TRENDS, len(keys) + 1)


def _labels(comparisons: Sequence[Comparison]) -> list[str]:
    labels = [one.group.label for one in comparisons]
    return [
        label if labels.count(label) == 1 and not one.factor else f"{label}, against {one.against}"
        for label, one in zip(labels, comparisons, strict=True)
    ]


def _note(comparisons: Sequence[Comparison]) -> str:
    return f"Each dot is one {' or '.join(dict.fromkeys(one.unit for one in comparisons))}. The p-values are corrected."


def _row(outcome: Outcome) -> Row:
    return Row(outcome.gaps, outcome.effect.change, outcome.p)


def _return_chart(comparisons: Sequence[Comparison]) -> Chart:
    cases = [
        (label + result.removeprefix(whole(result)).replace(" in", ",", 1), one, one.outcomes[result])
        for label, one in zip(_labels(comparisons), comparisons, strict=True)
        for result in one.returns
    ]
    labels = [label for label, _, _ in cases]
    name = " or ".join(dict.fromkeys(result_label(whole(one.returns[0])) for one in comparisons))
    title = f"Effect on test {name}"
    if len(cases) > MOST_ROWS:
        return row_chart(title, labels, {f"change in {name}": [_row(outcome) for *_, outcome in cases]}, "")
    figure, (levels, changes) = dot_rows(labels, 2, row_height=0.7)
    for row, (_, one, outcome) in enumerate(cases):
        _plot_levels(levels, row, one, outcome)
        plot_row(changes, row, _row(outcome))
    levels.set(xlabel=f"test {name}")
    changes.set(xlabel=f"change in {name}")
    shared_legend(figure)
    return Chart(title, figure, f"{_note(comparisons)} A line joins a pair. {DOTS_NOTE}")


def _plot_levels(axis: Any, row: int, comparison: Comparison, outcome: Outcome) -> None:
    sides = [outcome.intact, outcome.changed]
    sides = [values[thinned(outcome.gaps if comparison.paired else values)] for values in sides]
    heights = [spread(len(values), row + shift, 0.3) for values, shift in zip(sides, (-0.24, 0.24), strict=True)]
    if comparison.paired:
        gaps = np.full(len(sides[0]), np.nan)
        x, y = (np.stack([*ends, gaps], axis=1).ravel() for ends in (sides, heights))
        axis.plot(x, y, color="0.75", linewidth=0.6 if len(gaps) < 30 else 0.2, zorder=1)
    names = "baseline" if comparison.factor else "intact", "changed"
    for values, y, colour, label in zip(sides, heights, ("0.35", COLOURS[1]), names, strict=True):
        axis.plot(values, y, label=label, **dot_style(len(values), colour))


def _other_charts(comparisons: Sequence[Comparison]) -> list[Chart]:
    moved = (name for one in comparisons for name, own in one.outcomes.items() if name not in one.returns and own.moved)
    columns = {
        f"change in {result_label(name)}": [
            _row(one.outcomes[name]) if name in one.outcomes else None for one in comparisons
        ]
        for name in dict.fromkeys(moved)
    }
    return [
        row_chart("Effects on the other results", _labels(comparisons), part, _note(comparisons))
        for part in in_figures(columns)
    ]
