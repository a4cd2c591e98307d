"""Each result over a life, which may have phases, and may have gone on through several runs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from agentlab.report.content import Section
from agentlab.report.drawing import result_label
from agentlab.report.lines import Course, line_charts
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.samples import pooled, possible_range, rewards_feelings
from agentlab.runs.exporting.agents import LIFE
from agentlab.runs.exporting.stepping import first_age
from agentlab.support.arrays import Array
from agentlab.support.intervals import estimate, mean_defined
from agentlab.support.tables import Table

_AGE_BLOCKS, _MOST_ROWS, _FEWEST_POINTS = 10, 1000, 60


def section(groups: Sequence[Group]) -> Section:
    """Empty unless the tests' lives last more than one trial."""
    groups = [group for group in groups if (group.config.get("lifetime") or 1) > 1]
    arrays = (name for group in groups for name in group.runs[0].test_arrays if name.startswith(LIFE))
    known = {"length", *(name for group in groups for name in group.runs[0].test)}
    known -= set() if any(rewards_feelings(group.runs[0]) for group in groups) else {"shaped"}
    names = [name for array in dict.fromkeys(arrays) if (name := array.removeprefix(LIFE)) in known]
    if not (names := [name for name in names if _varies(name, groups)] or names[:1]):
        return Section("Over a life")
    stretches = {id(group): _stretches(group, groups) for group in groups}
    earlier = {id(stretch) for own in stretches.values() for stretch in own[:-1]}
    latest = [group for group in groups if id(group) not in earlier]
    courses = {result_label(name): partial(_joined, stretches, name) for name in names}
    unit = " or ".join(dict.fromkeys(group.unit for group in groups))
    charts = line_charts(
        "Results over a life",
        latest,
        courses,
        "trial of the life",
        unit,
        " In a long life, a point is the mean of a few trials.",
    )
    blocks = max(min(_AGE_BLOCKS, _MOST_ROWS // len(groups)), 1)
    rows = [row for group in groups for row in _age_rows(group, names, blocks)]
    columns = ["condition", "phase", "from trial", "to trial", *names]
    if not any(row[1] for row in rows):
        columns, rows = columns[:1] + columns[2:], [row[:1] + row[2:] for row in rows]
    note = f"Per trial, mean [95% interval] over {unit}s."
    return Section("Over a life", [*charts, Table("Results by age", columns, rows, note, len(columns) - len(names))])


def _curves(group: Group, name: str) -> Array | None:
    """As (seed or agent, age)."""
    if LIFE + name not in group.runs[0].test_arrays:
        return None
    if group.unit == "agent":
        return pooled(group.runs, lambda run: run.test_arrays[LIFE + name])
    return pooled(group.runs, lambda run: mean_defined(run.test_arrays[LIFE + name])[None])


def _varies(name: str, groups: Sequence[Group]) -> bool:
    seen = set()
    for group in groups:
        if (curves := _curves(group, name)) is not None and (values := curves[~np.isnan(curves)]).size:
            seen |= {values.min(), values.max()}
        if len(seen) > 1:
            return True
    return False


def _first_trial(group: Group) -> int:
    return 1 + first_age(group.runs[0])


def _stretches(group: Group, groups: Sequence[Group]) -> list[Group]:
    """The groups whose runs these agents lived through, as far back as the report has them, and then the group."""
    past = group.condition.past
    for other in groups if past else ():
        same_agents = other.unit == group.unit and len(other.sample("fitness")) == len(group.sample("fitness"))
        same_agents &= not group.retested or not other.retested or other.condition.training == group.condition.training
        if (*other.condition.past, other.condition.in_force) == past and same_agents:
            return [*_stretches(other, groups), group]
    return [group]


def _joined(stretches: dict[int, list[Group]], name: str, group: Group) -> Course | None:
    """One course through all the runs of a life, each of which is a phase unless it has phases of its own."""
    found = [(each, curves) for each in stretches[id(group)] if (curves := _curves(each, name)) is not None]
    if not found or found[-1][0] is not group:
        return None
    if len({len(curves) for _, curves in found}) > 1:  # a long life keeps fewer curves
        fewest = min(len(curves) for _, curves in found)
        found = [
            (each, np.array([mean_defined(curves[row::fewest]) for row in range(fewest)])) for each, curves in found
        ]
    first, phases = _first_trial(found[0][0]), {}
    if len(found) == 1:
        return Course(found[0][1], first, group.phases, _together(found[0][1]))
    whole = np.full((len(found[0][1]), _first_trial(group) - first + found[-1][1].shape[1]), np.nan)
    for each, curves in found:
        start, run = _first_trial(each) - first, f"run {len(each.condition.past) + 1}"
        whole[:, start : start + curves.shape[1]] = curves
        own = {f"{phase} ({run})": trials for phase, trials in each.phases.items()}
        for phase, trials in (own or {run: slice(0, curves.shape[1])}).items():
            phases[phase] = slice(start + trials.start, start + trials.stop)
    return Course(whole, first, phases, _together(whole))


def _together(curves: Array) -> int:
    return max(curves.shape[1] // _FEWEST_POINTS, 1)


def _age_rows(group: Group, names: Sequence[str], blocks: int) -> list[list[object]]:
    ages, first, rows = np.arange(group.config["lifetime"]), _first_trial(group), list[list[object]]()
    curves = [(own, possible_range(group.runs, name)) for name in names for own in [_curves(group, name)]]
    for phase, trials in (group.phases or {"": slice(None)}).items():
        count = min(max(round(blocks * len(ages[trials]) / len(ages)), 1), len(ages[trials]))
        for block in np.array_split(ages[trials], count):
            means = [
                None if own is None else estimate(mean_defined(own[:, block[0] : block[-1] + 1], 1)).within(*bounds)
                for own, bounds in curves
            ]
            rows.append([group.label, phase, first + int(block[0]), first + int(block[-1]), *means])
    return rows
