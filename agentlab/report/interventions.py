"""What controls and lesions change, each against its own intact agents: the answer, its table and its figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab.report import answer
from agentlab.report.comparisons import Comparison, Outcome, compare
from agentlab.report.content import Chart, Section
from agentlab.report.dots import DOTS_NOTE, MOST_ROWS, dot_rows, dot_style, plot_dots, spread, thinned
from agentlab.report.drawing import COLOURS, result_label, shared_legend
from agentlab.runs.comparing.groups import Group
from agentlab.support.digits import PValue, Size
from agentlab.support.intervals import estimate
from agentlab.support.tables import Table

ANSWER = "The answer"
_MOST_PANELS = 9
_NOTE = (
    "change is the condition less its baseline: mean [95% interval]. d is the change over the standard deviation of "
    "the pairs' differences, or of the two samples if they are unpaired. p is from the paired t test, or Welch's if "
    "unpaired, and is corrected by Holm's method for every test in this table."
)


def sections(groups: Sequence[Group]) -> list[Section]:
    """The section that opens the report, or none if no finished group has a lesion or a control."""
    comparisons, alone = compare(groups)
    section = Section(ANSWER, [*answer.sentences(comparisons, alone)])
    if comparisons:
        drawn = comparisons[:MOST_ROWS]
        section.items += [_return_chart(drawn, len(comparisons)), _table(comparisons), *_other_charts(drawn)]
    return [section] if section.items else []


def _table(comparisons: Sequence[Comparison]) -> Table:
    rows = [
        [
            one.group.label,
            one.against,
            name,
            outcome.effect.change.n,
            f"{one.unit}s",
            outcome.effect.change,
            Size(outcome.effect.size),
            PValue(outcome.effect.p),
            PValue(outcome.p),
        ]
        for one in comparisons
        for name, outcome in one.outcomes.items()
    ]
    columns = ["condition", "baseline", "result", "n", "over", "change", "d", "p", "corrected p"]
    return Table("Difference from the intact agent", columns, rows, _NOTE, keys=3)


def _labels(comparisons: Sequence[Comparison]) -> list[str]:
    labels = [one.group.label for one in comparisons]
    return [
        label if labels.count(label) == 1 else f"{label}, against {one.against}"
        for label, one in zip(labels, comparisons, strict=True)
    ]


def _units(comparisons: Sequence[Comparison]) -> str:
    return " or ".join(dict.fromkeys(one.unit for one in comparisons))


def _return_chart(drawn: Sequence[Comparison], total: int) -> Chart:
    figure, (levels, changes) = dot_rows(_labels(drawn), 2, row_height=0.7)
    for row, one in enumerate(drawn):
        _plot_levels(levels, row, one)
        _plot_change(changes, row, one, one.outcomes[one.main])
    name = " or ".join(dict.fromkeys(result_label(one.main) for one in drawn))
    levels.set(xlabel=f"test {name}")
    changes.set(xlabel=f"change in {name}")
    changes.axvline(0, color="grey", linewidth=0.8, zorder=0)
    shared_legend(figure)
    note = f"Each dot is one {_units(drawn)}, and a line joins a pair. {DOTS_NOTE} The p-values are corrected."
    if total > len(drawn):
        note += f" Only the first {len(drawn)} of {total} comparisons are drawn."
    return Chart(f"Effect on test {name}", figure, note)


def _plot_levels(axis: Any, row: int, comparison: Comparison) -> None:
    outcome = comparison.outcomes[comparison.main]
    sides = [outcome.intact, outcome.changed]
    sides = [values[thinned(outcome.changed - outcome.intact if comparison.paired else values)] for values in sides]
    heights = [spread(len(values), row + shift, 0.3) for values, shift in zip(sides, (-0.24, 0.24), strict=True)]
    if comparison.paired:
        gaps = np.full(len(sides[0]), np.nan)
        x, y = (np.stack([*ends, gaps], axis=1).ravel() for ends in (sides, heights))
        axis.plot(x, y, color="0.75", linewidth=0.6 if len(gaps) < 30 else 0.2, zorder=1)
    for values, y, colour, label in zip(sides, heights, ("0.35", COLOURS[1]), ("intact", "changed"), strict=True):
        axis.plot(values, y, label=label, **dot_style(len(values), colour))


def _plot_change(axis: Any, row: int, comparison: Comparison, outcome: Outcome) -> None:
    baseline = outcome.intact if comparison.paired else estimate(outcome.intact).mean
    plot_dots(axis, row, outcome.changed - baseline, outcome.effect.change)
    if not np.isnan(outcome.p):
        place = {
            "xy": (1, row),
            "xycoords": axis.get_yaxis_transform(),
            "xytext": (3, 0),
            "textcoords": "offset points",
        }
        weight = "bold" if outcome.shown else "normal"
        axis.annotate(answer.p_text(outcome.p), va="center", size=8, weight=weight, **place)


def _other_charts(drawn: Sequence[Comparison]) -> list[Chart]:
    changing = (name for one in drawn for name, own in one.outcomes.items() if name != one.main and _moved(own))
    names = list(dict.fromkeys(changing))[:_MOST_PANELS]
    if not names:
        return []
    figure, axes = dot_rows(_labels(drawn), len(names))
    for axis, name in zip(axes, names, strict=True):
        for row, one in enumerate(drawn):
            if name in one.outcomes:
                _plot_change(axis, row, one, one.outcomes[name])
        axis.axvline(0, color="grey", linewidth=0.8, zorder=0)
        axis.set(xlabel=f"change in {result_label(name)}")
    note = f"Each dot is one {_units(drawn)}. {DOTS_NOTE} The p-values are corrected."
    return [Chart("Effects on the other results", figure, note)]


def _moved(outcome: Outcome) -> bool:
    change = outcome.effect.change
    return change.n > 0 and not (change.mean == 0 and change.exact)
