"""Results as they change over training, and the evolved settings."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from agentlab.report import axes
from agentlab.report.content import Section
from agentlab.report.dots import MOST_ROWS, Row, row_chart
from agentlab.report.lines import Course, line_charts
from agentlab.runs.comparing.factors import find_factors
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.samples import pooled, rewards_feelings, searched
from agentlab.support.arrays import Array
from agentlab.support.intervals import estimate
from agentlab.support.tables import Table


def metric_curves(group: Group, column: str) -> Array | None:
    """A column of metrics.csv as (seed, step), if the group has it."""
    own = [run.metrics[column].to_numpy() for run in group.runs if column in run.metrics]
    return np.array([curve[: min(map(len, own))] for curve in own]) if own else None


def _course(group: Group, column: str) -> Course | None:
    return None if (curves := metric_curves(group, column)) is None else Course(curves)


def _trained(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """The groups that have a learning curve, by what a step of their training is called."""
    found: dict[str, list[Group]] = {}
    for group in groups:
        if searched(group.runs[0]) and len(group.runs[0].metrics):
            found.setdefault(str(group.runs[0].metrics.columns[0]), []).append(group)
    return found


def learning(groups: Sequence[Group]) -> Section:
    """What the learners maximised. A shaped return and a task's own never share an axis."""
    section = Section("Learning curves")
    for unit, trained in _trained(groups).items():
        for name in ("fitness", "shaped return"):
            if own := [group for group in trained if rewards_feelings(group.runs[0]) == (name != "fitness")]:
                courses = {f"{column} {name}": partial(_course, column=column) for column in ("best", "mean")}
                note = " The shaped return includes the feelings' share." * (name != "fitness")
                section.items += line_charts(f"{name.capitalize()} in training", own, courses, unit, "seed", note)
    return section


def evolved(groups: Sequence[Group]) -> Section:
    """The settings named in `evolve`: their course over the generations, and the champions' values."""
    section = Section("Evolved settings")
    groups = [group for group in groups if group.runs[0].result.get("evolved")]
    groups = [group for group in groups if not group.retested] or groups
    keys = list(dict.fromkeys(key for group in groups for key in group.runs[0].result["evolved"]))
    if not keys:
        return section
    names = {key: key.removeprefix("affect.").replace(".", " ").replace("_", " ") for key in keys}
    for unit, trained in _trained(groups).items():
        courses = {names[key]: partial(_course, column=f"evolved.{key}") for key in keys}
        section.items += line_charts("Evolved settings in training", trained, courses, unit, "seed")

    def row(group: Group, key: str) -> Row:
        values = pooled(group.runs, lambda run: run.result["evolved"].get(key, np.nan))
        return Row(values, estimate(values))

    found = {key: [row(group, key) for group in groups] for key in keys}
    points = {
        names[key]: [axes.Point(*pair) for pair in zip(groups, (one.mean for one in own), strict=True)]
        for key, own in found.items()
    }
    section.items += (along := axes.charts("Evolved settings", points, find_factors(groups)))
    if not along or len(groups) <= MOST_ROWS:
        labels, columns = [group.label * bool(group.keys) for group in groups], {names[key]: found[key] for key in keys}
        section.items.append(row_chart("The champions' evolved settings", labels, columns, "Each dot is one seed."))
    means = [(group.label, key, found[key][index].mean) for index, group in enumerate(groups) for key in keys]
    rows = [[label, key, mean.n, mean] for label, key, mean in means if mean.n]
    header = ["condition", "setting", "seeds", "value"]
    section.items.append(Table("Evolved settings", header, rows, "Mean [95% interval].", keys=2))
    return section
