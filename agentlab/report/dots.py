"""Dot plots: a row for each condition, a dot for each seed, and the mean with its interval."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agentlab.report.content import Chart
from agentlab.report.drawing import COLOURS, panels, wrap
from agentlab.support.arrays import Array
from agentlab.support.digits import p_text
from agentlab.support.effects import ALPHA
from agentlab.support.intervals import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 30
_MOST_DOTS = 200
DOTS_NOTE = (
    f"Black marks are means with 95% intervals. Of more than {_MOST_DOTS} dots, an even spread is drawn that includes "
    "both extremes. Infinite values are not drawn."
)


class Row(NamedTuple):
    """Independent values and their mean. Those of a change have its corrected p, which is NaN if it had no test."""

    values: Array
    mean: Estimate
    p: float | None = None


def dot_rows(labels: Sequence[str], count: int, row_height: float = 0.42) -> tuple["Figure", list[Any]]:
    """A figure of `count` panels side by side, each with a row for every label. Row 0 is at the top."""
    wrapped = [wrap(label, 32) for label in labels]
    height = max(row_height, 0.17 * max(label.count("\n") + 1 for label in wrapped))
    columns = 2 if count == 4 else min(count, 3)
    figure, axes = panels(count, columns, size=(2.4 + 1.8 / columns, 0.45 + height * len(labels)))
    for index, axis in enumerate(axes):
        axis.set_yticks(*(([], []) if index % columns else (range(len(labels)), wrapped)))
        axis.set_ylim(len(labels) - 0.5, -0.5)
        axis.spines["left"].set_visible(False)
        axis.tick_params("y", length=0)
        axis.locator_params("x", nbins=5)
        for row in range(1, len(labels), 2):
            axis.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=-1)
    return figure, axes


def row_chart(title: str, labels: Sequence[str], columns: Mapping[str, Sequence[Row | None]], note: str) -> Chart:
    """A panel for each of `columns`, with a row for each label or, if they are too many to name, each in its rank."""
    if len(labels) > MOST_ROWS:
        figure, axes = panels(len(columns))
        for axis, (name, rows) in zip(axes, columns.items(), strict=True):
            means = np.array(sorted(row.mean[:3] for row in rows if row and np.isfinite(row.mean.mean))).reshape(-1, 3)
            ranks = np.arange(len(means)) + 1
            axis.vlines(ranks, means[:, 1], means[:, 2], COLOURS[5], linewidth=0.8)
            axis.plot(ranks, means[:, 0], ".", color="black", markersize=3)
            axis.set(xlabel="rank of the condition", ylabel=wrap(name, 28))
        return Chart(title, figure, "Each dot is one condition's mean, with its 95% interval. The table names them.")
    figure, axes = dot_rows(labels, len(columns))
    for axis, (name, rows) in zip(axes, columns.items(), strict=True):
        for index, row in enumerate(rows):
            if row:
                plot_row(axis, index, row)
        axis.set(xlabel=wrap(name, 28))
    return Chart(title, figure, f"{note} {DOTS_NOTE}")


def plot_row(axis: Any, index: int, row: Row) -> None:
    """Draw a row of `dot_rows`. One that has a p-value is a change, and gets a line at 0."""
    plot_dots(axis, index, row.values, row.mean)
    if row.p is not None:
        axis.plot([0, 0], [index - 0.5, index + 0.5], color="grey", linewidth=0.8, zorder=0)
    if row.p is not None and not np.isnan(row.p):
        style = {"va": "center", "size": 8, "weight": "bold" if row.p < ALPHA else "normal"}
        axis.annotate(p_text(row.p), (1, index), (3, 0), axis.get_yaxis_transform(), "offset points", **style)


def thinned(values: Array) -> Array:
    """The indices of the values to draw: all that are finite, or else an even spread from least to greatest."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) <= _MOST_DOTS:
        return finite
    ranked = finite[np.argsort(values[finite], kind="stable")]
    return np.sort(ranked[np.linspace(0, len(ranked) - 1, _MOST_DOTS).round().astype(int)])


def spread(count: int, centre: float, height: float) -> Array:
    """A height for each of `count` dots, so that equal values do not hide one another."""
    return centre + height * ((np.arange(count) + 0.5) / max(count, 1) - 0.5)


def dot_style(count: int, colour: str = COLOURS[0]) -> dict[str, Any]:
    """Arguments for `axis.plot` that draw `count` dots, smaller and fainter if they are many."""
    size, alpha = (4.5, 0.8) if count < 30 else (2.5, 0.45)
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": alpha, "color": colour}


def plot_dots(axis: Any, row: int, values: Array, mean: Estimate) -> None:
    """Draw `values` as dots in a row of `dot_rows`, each at a height of its own, and `mean` below them."""
    shown = values[thinned(values)]
    axis.plot(shown, spread(len(shown), row - 0.16, 0.44), **dot_style(len(shown)))
    axis.plot([mean.low, mean.high], [row + 0.2] * 2, color="black", linewidth=1.2)
    axis.plot(mean.mean, row + 0.2, "D", color="black", markersize=4)
