"""Draws courses: a line for each feeling and small trait, and a heat map for units and tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agentlab.model.channels import Channel, Unit
from agentlab.report import lines
from agentlab.report.content import Chart
from agentlab.report.drawing import line_style, mark_phases, panels, shared_legend, wrap
from agentlab.report.inside.courses import Course, Courses
from agentlab.report.inside.split import Split
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.samples import phases_of
from agentlab.runs.exporting.stepping import first_age
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST

_MOST_LINES, _WIDEST_AS_LINES, _MOST_MAPS = 9, 4, 3
_LIFE = "trial of the life"
Conditions = Sequence[tuple[str, Sequence[Courses]]]  # a label, and a Courses for each seed


class View(NamedTuple):
    """One of the stretches of time that a `Courses` covers."""

    title: str
    axis: str
    course: Callable[[Courses], Course | None]
    note: str = ""


def is_drawn_as_lines(channel: Channel) -> bool:
    """Whether each element of the channel gets a panel, rather than a row of a heat map."""
    return channel.rows <= _WIDEST_AS_LINES and not isinstance(channel, Unit)


def views(conditions: Conditions) -> list[View]:
    """A trial; or, where there are lives, the whole life and its first and last trials. One step is no course."""
    ended = "A trial is left out once it has ended."
    summed = "A trait is taken at the end of each trial; all else is the mean over the trial's steps."
    found = [View("over a trial", "step", lambda seen: seen.trials.get(0), ended)]
    if any(seeds[0].life for _, seeds in conditions):
        found = [
            View("over a life", _LIFE, lambda seen: seen.life, summed),
            View("in the first trial of a life", "step", lambda seen: seen.trials.get(0), ended),
            View(
                "in the last trial of a life", "step", lambda seen: seen.trials.get(max(seen.trials, default=0)), ended
            ),
        ]
    return [view for view in found if any(view.course(seeds[0]) for _, seeds in conditions)]


def _mark_phases(axis: Any, conditions: Conditions) -> None:
    """Only if the conditions agree on where they are."""
    runs = [seeds[0].sample.run for _, seeds in conditions]
    if all((phases_of(run), first_age(run)) == (phases_of(runs[0]), first_age(runs[0])) for run in runs):
        mark_phases(axis, phases_of(runs[0]), first_age(runs[0]) + 1)


def _means(course: Course) -> Array:
    """The means, but for those of so few trials that they would look like a change in all of them."""
    enough = course.count >= np.maximum(course.count.max(0) / 10, min(FEWEST, course.count.sum(1).max() // 4))
    return np.where(enough[..., None], course.mean, np.nan)


def _aligned(courses: Sequence[Course], curves: Sequence[Array]) -> tuple[Array, Array]:
    """The times that all of the seeds were sampled at, for as long as they lasted, and (seed, time)."""
    import pandas as pd

    frame = pd.DataFrame([pd.Series(curve, course.times) for course, curve in zip(courses, curves, strict=True)])
    times = np.sort(frame.columns.to_numpy())
    shared = np.all([np.isin(times, course.times) | (times > course.times[-1]) for course in courses], axis=0)
    return times[shared], frame[times[shared]].to_numpy()


def _plot(axis: Any, seeds: Sequence[Courses], view: View, label: str, kind: int, /, **style: Any) -> None:
    from scipy.special import stdtrit

    courses = [course for seen in seeds if (course := view.course(seen))]
    if not courses or label not in courses[0].labels:
        return
    column = courses[0].labels.index(label)
    times, curves = _aligned(courses, [_means(course)[:, kind, column] for course in courses])
    # Only where every seed that has the class has a value: one dropping out would look like a change in the rest.
    present = curves[np.isfinite(curves).any(1)]
    mean = present.mean(0) if len(present) else curves[0]
    # A point between two gaps has no line to lie on.
    alone = np.isnan(np.append(mean[1:], np.nan)) & np.isnan(np.append(np.nan, mean[:-1]))
    axis.plot(times, mean, linewidth=1.4, marker=".", markevery=alone, **style)
    if len(courses) > 1:
        axis.plot(times, curves.T, color=style["color"], linewidth=0.5, alpha=0.35)
    elif seeds[0].sample.independent:
        count = courses[0].count[:, kind]
        half = np.where(count >= FEWEST, stdtrit(count - 1, 0.975) * courses[0].error[:, kind, column], np.nan)
        channel = next(each for each in seeds[0].watched if label in each.labels)
        axis.fill_between(
            times,
            *np.clip([mean - half, mean + half], min(channel.low, 0), channel.high),
            color=style["color"],
            alpha=0.18,
            linewidth=0,
        )


def line_chart(conditions: Conditions, view: View, split: Split | None) -> list[Chart]:
    """A panel for each feeling and trait. Its lines are the classes of the split, or else the conditions."""
    labels = _narrow_labels(conditions)
    shown = labels[:_MOST_LINES]
    if not shown:
        return []
    rows = len(conditions) if split else 1
    columns = len(shown) if rows > 1 and 1 < len(shown) <= 5 else 2 if len(shown) == 4 else 3
    figure, axes = panels(rows * len(shown), columns, (3.2, 2.4))
    for row, (condition, seeds) in enumerate(conditions):
        for column, label in enumerate(shown):
            axis = axes[(row if split else 0) * len(shown) + column]
            axis.set(xlabel=view.axis, ylabel=wrap(label, 24), title=wrap(condition, 32) if rows > 1 else "")
            axis.locator_params("x", integer=True)
            for kind, name in enumerate(split.labels if split else [condition]):
                style = line_style(kind if split else row) | {"label": name * bool(split or len(conditions) > 1)}
                _plot(axis, seeds, view, label, kind, **style)
            if view.axis == _LIFE and (split or row == len(conditions) - 1):
                _mark_phases(axis, [(condition, seeds)] if split else conditions)
    for column in range(len(shown) if rows > 1 else 0):
        for axis in axes[column :: len(shown)][1:]:
            axis.sharey(axes[column])
        axes[column].autoscale(axis="y")
    shared_legend(figure)
    notes = [split.explanation if split else "", view.note]
    if any(len(seeds) > 1 for _, seeds in conditions):
        notes.append("Thin lines are seeds, and thick lines their mean.")
    if any(len(seeds) == 1 and seeds[0].sample.independent for _, seeds in conditions):
        notes.append("A band is the 95% interval within one run, and describes that run alone.")
    if len(labels) > len(shown):
        notes.append(f"Only the first {len(shown)} of {len(labels)} are drawn; `agentlab record` gives them all.")
    return [Chart(f"Feelings and traits {view.title}", figure, " ".join(filter(None, notes)))]


def trend_charts(groups: Sequence[Group], conditions: Conditions, view: View) -> list[Chart]:
    """`line_chart` for more conditions than one panel can show."""
    seen = {id(group): seeds for group, (_, seeds) in zip(groups, conditions, strict=True)}

    def course(label: str, group: Group) -> lines.Course | None:
        own = [found for each in seen[id(group)] if (found := view.course(each)) and label in found.labels]
        if not own:
            return None
        times = np.arange(own[0].times[0], min(each.times[-1] for each in own) + 1)
        curves = [np.interp(times, each.times, _means(each)[:, 0, each.labels.index(label)]) for each in own]
        return lines.Course(np.array(curves), int(times[0]), group.phases if view.axis == _LIFE else {})

    courses = {label: partial(course, label) for label in _narrow_labels(conditions)}
    return lines.line_charts(f"Feelings and traits {view.title}", groups, courses, view.axis, "seed", f" {view.note}")


def _narrow_labels(conditions: Conditions) -> list[str]:
    narrow = (channel for _, seeds in conditions for channel in seeds[0].watched if is_drawn_as_lines(channel))
    return list(dict.fromkeys(label for channel in narrow for label in channel.labels))


def heat_maps(conditions: Conditions, view: View, split: Split) -> list[Chart]:
    """For each condition's first seed, a row of maps for each wide channel, with a map for each class."""
    rows = [
        (condition, channel, course)
        for condition, (first, *_) in conditions
        if (course := view.course(first))
        for channel in [channel for channel in first.watched if not is_drawn_as_lines(channel)][:_MOST_MAPS]
    ]
    if not rows:
        return []
    classes = len(split.labels)
    figure, axes = panels(len(rows) * classes, classes, (3.3 if classes < 4 else 2.2, 2.4))
    for row, (condition, channel, course) in enumerate(rows):
        start = course.labels.index(channel.labels[0])
        means = np.ma.masked_invalid(_means(course)[..., start : start + channel.rows])
        limits = {"vmin": means.min(), "vmax": means.max()} if means.count() else {}
        own = axes[row * classes : (row + 1) * classes]
        for kind, (axis, name) in enumerate(zip(own, split.labels, strict=True)):
            image = draw_map(axis, course.times, means[:, kind], cmap="cividis", **limits)
            title = f"{condition}: {name}" if len(conditions) > 1 else name
            axis.set(title=wrap(title, 30), xlabel=view.axis, ylabel=wrap(channel.name, 24))
        figure.colorbar(image, ax=own, label="mean")
    subject = "Units" if all(isinstance(channel, Unit) for _, channel, _ in rows) else "Units and tables"
    note = f"{split.explanation} {view.note} The first seed of each condition; white is where too few trials are."
    return [Chart(f"{subject} {view.title}", figure, note)]


def draw_map(axis: Any, times: Array, values: Array, **style: Any) -> Any:
    """Draw (time, row) as a heat map with row 0 at the top."""
    gap = (times[1] - times[0]) / 2 if len(times) > 1 else 0.5
    extent = times[0] - gap, times[-1] + gap, values.shape[1] - 0.5, -0.5
    axis.locator_params(integer=True, min_n_ticks=1)
    return axis.imshow(values.T, aspect="auto", extent=extent, interpolation="nearest", **style)
