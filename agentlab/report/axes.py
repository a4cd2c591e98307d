"""Results, and the effects of lesions, against the numbers that a study swept: as lines and as heat maps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.report.content import Chart
from agentlab.report.drawing import (
    COLOURS,
    in_figures,
    line_style,
    panels,
    result_label,
    shades,
    shared_legend,
    sparse,
    wrap,
)
from agentlab.report.findings import Comparison
from agentlab.runs.comparing.factors import Factor, is_number
from agentlab.runs.comparing.groups import Group
from agentlab.support.digits import decimals, with_decimals
from agentlab.support.intervals import Estimate, estimate

_MOST_LINES, _MOST_MAPS, _MOST_TICKS, _MOST_WRITTEN = 7, 4, 7, 7
_ASIDE = 0.012


class Point(NamedTuple):
    """One condition's mean of one result."""

    group: Group
    mean: Estimate

    def words(self, *factors: Factor) -> str:
        """What sets it apart, other than the `factors`."""
        return self.group.words(*(factor.key for factor in factors))


Points = Mapping[str, Sequence[Point]]  # by the label of the result


def result_charts(groups: Sequence[Group], names: Sequence[str], factors: Sequence[Factor]) -> list[Chart]:
    """The results against each factor that has an axis, and against the two longest together."""
    points = {result_label(name): [Point(group, group.estimate(name)) for group in groups] for name in names}
    return charts("Results", points, factors)


def effect_charts(comparisons: Sequence[Comparison], factors: Sequence[Factor]) -> list[Chart]:
    """The same for what the comparisons change, which shows their interactions with the factors."""
    comparisons = [one for one in comparisons if not (one.factor and one.factor.has_trend)]
    moved = {name for one in comparisons for name, outcome in one.outcomes.items() if outcome.moved}
    names = dict.fromkeys(name for one in comparisons for name in one.outcomes if name in moved)
    points = {
        f"change in {result_label(name)}": [
            Point(one.group, one.outcomes[name].effect.change) for one in comparisons if name in one.outcomes
        ]
        for name in names
    }
    contrasted = [one.factor for one in comparisons]
    return charts("Effects", points, [factor for factor in factors if factor not in contrasted], are_changes=True)


def charts(subject: str, points: Points, factors: Sequence[Factor], are_changes: bool = False) -> list[Chart]:
    """Lines along each of the factors that has an axis, and heat maps of the two longest."""
    groups = [point.group for own in points.values() for point in own]
    on_axes = [factor for factor in factors if len(set(filter(is_number, map(factor.level, groups)))) > 1]
    on_axes.sort(key=lambda factor: -len(factor.numbers))
    # Of two numbers beside a longer factor, the lines along that one say all.
    drawn = [factor for factor in on_axes if factor.has_trend] or on_axes[:1]
    lines = [_lines(subject, part, axis, on_axes, are_changes) for axis in drawn for part in in_figures(points)]
    return lines + (_heat_maps(subject, points, on_axes, are_changes) if len(on_axes) > 1 else [])


def _lines(subject: str, points: Points, along: Factor, on_axes: Sequence[Factor], are_changes: bool) -> Chart:
    everyone = [point for own in points.values() for point in own]
    lines = {point.words(along): point for point in everyone}
    note = "Marks are means, with 95% intervals."
    if crowded := len(lines) > _MOST_LINES:
        lines = {point.words(*on_axes): point for point in everyone}
        note = "Each faint mark is one condition's mean, with its 95% interval. A line is the mean of such conditions."
    styles = _styles(lines, [factor for factor in on_axes if factor is not along and not crowded])
    figure, axes = panels(len(points), 2 if len(points) == 4 else 3, (3.4, 2.7))
    for axis, (label, own) in zip(axes, points.items(), strict=True):
        by_line = defaultdict(list)
        for point in own:
            words = point.words(*on_axes) if crowded else point.words(along)
            by_line[words if words in styles else ""].append(point)
        for index, (words, line) in enumerate(by_line.items()):
            aside = _ASIDE * (index - (len(by_line) - 1) / 2)
            _plot_line(axis, along, line, aside, crowded, styles.get(words, line_style(0)) | {"label": words})
        if are_changes:
            axis.axhline(0, color="grey", linewidth=0.8, zorder=0)
        axis.set(xlabel=wrap(along.name), ylabel=wrap(label, 28), xscale="log" if along.logarithmic else "linear")
        if along.logarithmic or len(along.numbers) <= _MOST_TICKS:
            ticks = _readable_ticks(along)
            axis.set_xticks(ticks, [f"{number:g}" for number in ticks])
            axis.minorticks_off()
    shared_legend(figure)
    if any(not is_number(along.level(point.group)) for point in everyone):
        note += f" A dashed level is a condition in which {along.name} is not a number."
    return Chart(f"{subject} against {along.name}", figure, note)


def _readable_ticks(factor: Factor) -> list[float]:
    ticks = [factor.numbers[0]]
    for number in factor.numbers[1:]:
        ticks += [number] * int(np.diff(factor.places([ticks[-1], number]))[0] >= 0.14)
    return ticks


def _styles(lines: Mapping[str, Point], others: Sequence[Factor]) -> dict[str, dict[str, Any]]:
    """Lines that differ in a number are shaded in its order. Too many to tell apart get no style of their own."""
    for factor in others:
        levels = [factor.level(point.group) for point in lines.values()]
        if factor.has_trend and all(map(is_number, levels)) and len(set(levels)) == len(lines):
            return dict(zip(lines, shades(levels), strict=True))
    return {words: line_style(index) for index, words in enumerate(lines)} if len(lines) <= 2 * len(COLOURS) else {}


def _plot_line(axis: Any, along: Factor, line: Sequence[Point], aside: float, crowded: bool, style: Any) -> None:
    """`aside` is the share of the axis by which the line is moved, so that its intervals cover no others."""
    placed = [(level, *point.mean[:3]) for point in line if is_number(level := along.level(point.group))]
    for point in (point for point in line if not is_number(along.level(point.group))):
        axis.axhline(point.mean.mean, color=style["color"], linestyle="--", linewidth=1, label=point.words())
    if not placed:
        return
    x, mean, low, high = np.array(placed).T
    least, greatest = along.numbers[0], along.numbers[-1]
    x = x * (greatest / least) ** aside if along.logarithmic else x + (greatest - least) * aside
    faint = {"color": style["color"], "alpha": 0.3 if crowded else 1}
    axis.vlines(x, low, high, linewidth=1, **faint)
    axis.plot(x, mean, "o", markersize=2.5 if crowded else 4, markeredgewidth=0, **faint)
    levels = np.unique(x)
    axis.plot(levels, [estimate(mean[x == level]).mean for level in levels], linewidth=1.5, **style)


def _heat_maps(subject: str, points: Points, on_axes: Sequence[Factor], are_changes: bool) -> list[Chart]:
    across, up, *averaged = on_axes
    placed = {
        label: [point for point in own if is_number(across.level(point.group)) and is_number(up.level(point.group))]
        for label, own in points.items()
    }
    cells = {(across.level(point.group), up.level(point.group)) for own in placed.values() for point in own}
    if 2 * len(cells) <= len(across.numbers) * len(up.numbers):  # as in a random search, which makes no grid
        return []
    titles = list(dict.fromkeys(point.words(*on_axes) for own in placed.values() for point in own))
    note = "Each cell is a mean."
    if averaged or len(titles) > _MOST_MAPS:
        note = "Each cell is the mean of the conditions that share it."
    titles = titles if len(titles) <= _MOST_MAPS else [""]
    maps = []
    for part in in_figures(placed, len(titles)):
        columns = len(titles) if len(titles) > 1 else 2 if len(part) == 4 else 3
        figure, axes = panels(len(part) * len(titles), columns, (3.7 if columns < 4 else 2.8, 2.9))
        for row, (label, own) in enumerate(part.items()):
            sets = [[point for point in own if titles == [""] or point.words(*on_axes) == title] for title in titles]
            grids = np.ma.masked_invalid([_grid(each, across, up) for each in sets])
            own_axes = axes[row * len(titles) :][: len(titles)]
            for axis, title, grid in zip(own_axes, titles, grids, strict=True):
                image = _draw_grid(axis, grid, grids.compressed(), are_changes)
                axis.set(
                    title=wrap(", ".join(filter(None, [label, title])), 30),
                    xlabel=wrap(across.name),
                    ylabel=wrap(up.name, 28),
                )
                for ticks, factor in ((axis.set_xticks, across), (axis.set_yticks, up)):
                    named = sparse(range(len(factor.numbers)), _MOST_TICKS - 2 * (len(factor.numbers) > _MOST_TICKS))
                    ticks(named, [f"{factor.numbers[index]:.3g}" for index in named], size=8)
            figure.colorbar(image, ax=own_axes)
        maps.append(Chart(f"{subject} by {across.name} and {up.name}", figure, note))
    return maps


def _grid(points: Sequence[Point], across: Factor, up: Factor) -> list[list[float]]:
    means = defaultdict(list)
    for point in points:
        means[up.level(point.group), across.level(point.group)].append(point.mean.mean)
    return [[estimate(means[y, x]).mean for x in across.numbers] for y in up.numbers]


def _draw_grid(axis: Any, grid: Any, values: Any, are_changes: bool) -> Any:
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    if are_changes:
        low, high = -max(-low, high), max(-low, high)
    image = axis.imshow(grid, "PuOr" if are_changes else "cividis", vmin=low, vmax=high, aspect="auto", origin="lower")
    places = decimals(high - low, 2) if high > low else 2
    for (row, column), value in np.ma.ndenumerate(grid) if max(grid.shape) <= _MOST_WRITTEN else ():
        is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.5
        text, colour = with_decimals(value, places).replace("-", "−"), "white" if is_dark else "black"
        axis.text(column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
    return image
