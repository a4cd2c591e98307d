"""Curves of many conditions: a line for each or, where they are too many, the trend along each factor."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.report.content import Chart
from agentlab.report.drawing import (
    COLOURS,
    add_shades,
    in_figures,
    line_style,
    mark_phases,
    panels,
    plot_band,
    shade,
    shades,
    shared_legend,
    wrap,
)
from agentlab.runs.comparing.factors import Factor, find_factors, is_number
from agentlab.runs.comparing.groups import Group, facets
from agentlab.runs.comparing.labels import INTERVENTION, phrases
from agentlab.runs.comparing.samples import Phases
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, mean_defined

_MOST_THIN_LINES = 40  # in one panel
_MOST_FACETS, _MOST_LINES = 6, 2 * len(COLOURS)


class Course(NamedTuple):
    """Curves as (seed or agent, point). The x axis counts from `first`, and no line or mean crosses a phase's end."""

    curves: Array
    first: int = 0
    phases: Phases = {}
    together: int | None = None  # as in `plot_band`


Courses = Mapping[str, Callable[[Group], Course | None]]  # by the label of the y axis


def line_charts(
    title: str, groups: Sequence[Group], courses: Courses, xlabel: str, unit: str, note: str = ""
) -> list[Chart]:
    """A panel for each of `courses` and each facet of the groups. Every group has a part in some line."""
    found = {name: {id(group): own for group in groups if (own := course(group))} for name, course in courses.items()}
    by_facet = _apart_by_phases(facets(groups), next(iter(found.values())))
    labels = list(dict.fromkeys(label for lines in by_facet.values() for label in lines))
    if len(by_facet) > _MOST_FACETS or len(labels) > _MOST_LINES:
        return _trends(title, groups, found, xlabel, note)
    styles = _styles({label: group for lines in by_facet.values() for label, group in lines.items()}, groups)
    note = (
        f"Thick lines are means over {unit}s and bands their 95% intervals; fewer than {FEWEST} get no band. "
        f"Thin lines are single {unit}s, where there are few enough to tell apart.{note}"
    )
    charts = []
    for part in in_figures(found, len(by_facet)):
        count = len(part) * len(by_facet)
        columns = len(part) if len(part) in (2, 3) else 2 if count == 4 else 3
        figure, axes = panels(count, columns, size=(3.6, 2.7))
        cases = [(facet, lines, name) for facet, lines in by_facet.items() for name in part]
        for axis, (facet, lines, name) in zip(axes, cases, strict=True):
            drawn = {label: part[name][id(group)] for label, group in lines.items() if id(group) in part[name]}
            each = sum(len(course.curves) for course in drawn.values()) <= _MOST_THIN_LINES
            for label, course in drawn.items():
                _plot(axis, course, each, label=label * (len(labels) > 1), **styles[label])
            _finish(axis, list(drawn.values()), title=wrap(facet), xlabel=xlabel, ylabel=wrap(name, 28))
        for index, axis in enumerate(axes[len(part) :]):
            axis.sharey(axes[index % len(part)])
            axis.autoscale_view()
        shared_legend(figure)
        charts.append(Chart(title, figure, note))
    return charts


def _layout(course: Course) -> tuple[int, ...]:
    return tuple(course.first + trials.start for trials in course.phases.values())


def _apart_by_phases(
    by_facet: dict[str, dict[str, Group]], courses: Mapping[int, Course]
) -> dict[str, dict[str, Group]]:
    """Lines whose phases end at different trials cannot share the tints of one panel."""
    found: dict[str, dict[str, Group]] = {}
    for facet, lines in by_facet.items():
        if len({_layout(courses[id(group)]) for group in lines.values() if id(group) in courses} - {()}) > 1:
            found |= {group.label: {label: group} for label, group in lines.items()}
        else:
            found[facet] = lines
    return found


def _styles(lines: Mapping[str, Group], groups: Sequence[Group]) -> dict[str, dict[str, Any]]:
    """Lines that stand for a factor's numbers are shaded in their order."""
    for factor in find_factors(groups):
        levels = list(map(factor.level, lines.values()))
        named = all(phrases(group.keys)[factor.key] == label for label, group in lines.items())
        if factor.has_trend and named and all(map(is_number, levels)):
            return dict(zip(lines, shades(levels), strict=True))
    return {label: line_style(index) for index, label in enumerate(lines)}


def _plot(axis: Any, course: Course, each: bool, **style: Any) -> None:
    for trials in course.phases.values() or [slice(0, None)]:
        plot_band(axis, course.curves[:, trials], course.first + trials.start, each, course.together, **style)


def _finish(axis: Any, courses: Sequence[Course], **texts: str) -> None:
    if len({_layout(course) for course in courses} - {()}) == 1:
        finest = max(courses, key=lambda course: len({name.partition(" (")[0] for name in course.phases}))
        mark_phases(axis, finest.phases, finest.first)
    axis.set(**texts)
    axis.locator_params("x", integer=True)


def _trends(
    title: str, groups: Sequence[Group], found: Mapping[str, Mapping[int, Course]], xlabel: str, note: str
) -> list[Chart]:
    """A figure for each way in which the groups differ, with a line for each of its levels."""
    worded, factors = [phrases(group.keys) for group in groups], {each.key: each for each in find_factors(groups)}
    charts = []
    for key in (key for key in worded[0] if len({own[key] for own in worded}) > 1):
        levels = defaultdict(list)
        for group, own in zip(groups, worded, strict=True):
            levels[own[key] or "otherwise"].append(group)
        factor = factors.get(key)
        shaded = factor if factor and factor.has_trend and all(map(is_number, map(factor.level, groups))) else None
        name = factor.name if factor else "lesion or control" if key == INTERVENTION else key
        for part in in_figures(found):
            figure, axes = panels(len(part), 2 if len(part) == 4 else 3, size=(3.6, 2.7))
            for axis, (ylabel, courses) in zip(axes, part.items(), strict=True):
                for index, (label, members) in enumerate(levels.items()):
                    if own_courses := [courses[id(group)] for group in members if id(group) in courses]:
                        _plot(axis, _mean(own_courses), False, **_style(index, label, len(levels), shaded, members[0]))
                _finish(axis, list(courses.values()), xlabel=xlabel, ylabel=wrap(ylabel, 28))
            if shaded:
                add_shades(figure, shaded)
            shared_legend(figure)
            said = f"The conditions are too many to draw, so a line is the mean of all that share its {name}.{note}"
            charts.append(Chart(f"{title}, by {name}", figure, said))
    return charts


def _style(index: int, label: str, count: int, shaded: Factor | None, group: Group) -> dict[str, Any]:
    if shaded:
        return {"color": shade(shaded.places([shaded.level(group)])[0])}
    return line_style(index) | {"label": label} if count <= _MOST_LINES else {"color": COLOURS[0], "alpha": 0.3}


def _mean(courses: Sequence[Course]) -> Course:
    """For as long as all of them last, since one that drops out would look like a change in the rest."""
    length = min(course.curves.shape[1] for course in courses)
    mean = np.mean([mean_defined(course.curves[:, :length]) for course in courses], axis=0)
    alike = all((_layout(course), course.curves.shape[1]) == (_layout(courses[0]), length) for course in courses)
    return Course(mean[None], courses[0].first, courses[0].phases if alike else {}, courses[0].together)
