"""Each result against each setting in which agents differ."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab.report.content import Chart, Section
from agentlab.report.drawing import COLOURS, in_figures, line_style, panels, result_label, shared_legend, wrap
from agentlab.report.findings import Correlation
from agentlab.support.digits import PValue
from agentlab.support.intervals import estimate
from agentlab.support.tables import Table

_MOST_DOTS, _BINS, _FEWEST_IN_A_BIN, _MOST_WITH_DOTS = 2000, 10, 10, 3
_NOTE = (
    "ρ is Spearman's rank correlation [95% interval], which can miss a result that rises and then falls. Over seeds, "
    "it is the mean of each seed's own. The corrected p allows for all the differences, trends and "
    "correlations in this report, by Holm's method."
)


def section(correlations: Sequence[Correlation]) -> Section:
    """A figure for each varied setting, and one table."""
    by_setting = defaultdict(list)
    for one in correlations:
        by_setting[one.cause].append(one)
    items: list[Chart | Table | str] = [
        _chart(setting, own, list(part))
        for setting, own in by_setting.items()
        for part in in_figures({name: None for one in own for name, found in one.outcomes.items() if found.moved})
    ]
    rows = [
        [one.group.label, one.key, name, rho.n, f"{one.unit}s", rho, PValue(outcome.effect.p), PValue(outcome.p)]
        for one in correlations
        for name, outcome in one.outcomes.items()
        if np.isfinite((rho := outcome.effect.change).mean)
    ]
    columns = ["condition", "setting", "result", "n", "over", "ρ", "p", "corrected p"]
    return Section("Individual differences", items + [Table("Rank correlations", columns, rows, _NOTE, 3)] * bool(rows))


def _chart(setting: str, correlations: Sequence[Correlation], names: Sequence[str]) -> Chart:
    figure, axes = panels(len(names), 2 if len(names) == 4 else 3, (3.4, 2.8))
    with_dots, named = len(correlations) <= _MOST_WITH_DOTS, 1 < len(correlations) <= 2 * len(COLOURS)
    for axis, name in zip(axes, names, strict=True):
        drawn = [(index, one) for index, one in enumerate(correlations) if name in one.results]
        for index, one in drawn:
            style = line_style(index) | {"label": one.group.label} if named else line_style(0)
            _plot(axis, one, name, with_dots, style)
        rhos = [f"ρ = {one.outcomes[name].effect.change}".replace("-", "−") for _, one in drawn if with_dots]
        axis.set(xlabel=wrap(setting), ylabel=wrap(result_label(name), 28), title="\n".join(rhos))
    shared_legend(figure)
    note = f"A line joins the means of up to {_BINS} equal shares of a condition's agents."
    if with_dots:
        note = f"Each dot is one agent, of at most the first {_MOST_DOTS:,}. {note} ρ [95% interval] is of them all."
    return Chart(
        f"Results against each agent's {setting}",
        figure,
        note + " It follows the legend's order." * (named and with_dots),
    )


def _plot(axis: Any, correlation: Correlation, name: str, with_dots: bool, style: dict[str, Any]) -> None:
    x, y = correlation.settings, correlation.results[name]
    if with_dots:
        size, alpha = (4, 0.7) if len(x) < 100 else (2.5, 0.35)
        dots = {"color": style["color"], "markersize": size, "markeredgewidth": 0, "alpha": alpha, "rasterized": True}
        axis.plot(x[:_MOST_DOTS], y[:_MOST_DOTS], "o", **dots)
    edges = np.quantile(x, np.linspace(0, 1, min(_BINS, max(len(x) // _FEWEST_IN_A_BIN, 1)) + 1)[1:-1])
    bins = np.searchsorted(edges, x)
    means = np.array([[estimate(values[bins == each]).mean for values in (x, y)] for each in np.unique(bins)])
    alone = {"color": "black"} if with_dots and "label" not in style else {}
    axis.plot(*means.T, linewidth=1.5, zorder=3, **style | alone)
