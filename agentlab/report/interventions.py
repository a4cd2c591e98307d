"""What controls and lesions change, each against its own intact agent."""

from collections.abc import Sequence

import numpy as np

from agentlab.report.content import Chart, Section
from agentlab.report.drawing import COLOURS, panels, wrap
from agentlab.runs.folder import Run
from agentlab.runs.groups import Group, identity, result_names
from agentlab.support.intervals import FEWEST, Estimate, difference, estimate, mean_defined
from agentlab.support.tables import Table

_MOST_DRAWN = 30


def paired_effects(changed: Run, intact: Run) -> tuple[dict[str, Estimate], str]:
    """Within one seed: over the agents of a cohort, or else over the shared trials of one champion."""
    agents = len(intact.test_arrays["fitness"])
    effects = {}
    for name, values in intact.test_arrays.items():
        other = changed.test_arrays.get(name)
        if other is None or other.shape != values.shape or name == "length":
            continue
        if values.shape == intact.test_arrays["fitness"].shape:
            effects[name] = estimate(mean_defined(other - values, axis=1) if agents > 1 else other - values)
        elif values.shape == (agents,) and agents >= FEWEST:
            effects[name] = estimate(other - values)
    return effects, f"{agents} agents" if agents > 1 else f"{intact.test_arrays['fitness'].size} trials of one champion"


def effects(changed: Group, intact: Group) -> tuple[dict[str, Estimate], str]:
    """The differences from the intact agent, and what their intervals are over."""
    own, other = ({run.config["seed"]: run for run in group.runs} for group in (changed, intact))
    pairs, names = [(own[seed], other[seed]) for seed in own if seed in other], result_names(intact.runs)
    if len(pairs) == len(own) == len(other) == 1:
        first, second = pairs[0]
        same_champion = not len(first.metrics) and not len(second.metrics)
        if same_champion or len(second.test_arrays["fitness"]) >= FEWEST:
            return paired_effects(first, second)
    if len(pairs) >= FEWEST:
        gaps = {name: [one.test.get(name, np.nan) - two.test[name] for one, two in pairs] for name in names}
        return {name: estimate(values) for name, values in gaps.items()}, f"{len(pairs)} paired seeds"
    fewest = min(len(own), len(other))
    found = {name: difference(changed.values(name), intact.values(name)) for name in names}
    return found, f"{fewest} seeds" if fewest >= FEWEST else "too few seeds for an interval"


def sections(groups: Sequence[Group]) -> list[Section]:
    def is_intact(group: Group) -> bool:
        return group.config["control"]["name"] == "none" and not group.config["lesion"]

    baselines = {identity(group.config, "control", "lesion"): group for group in groups if is_intact(group)}
    compared = [
        (group.label, *effects(group, baselines[key]))
        for group in groups
        if not is_intact(group) and (key := identity(group.config, "control", "lesion")) in baselines
    ]
    if not compared:
        return []
    names = list(dict.fromkeys(name for _, found, _ in compared for name in found))
    rows = [[label, unit, *map(found.get, names)] for label, found, unit in compared]
    table = Table("Difference from the intact agent", ["condition", "over", *names], rows, "Mean [95% interval].")

    drawn = compared[:_MOST_DRAWN]
    figure, (axis,) = panels(1, size=(7, 0.8 + 0.4 * len(drawn)))
    for row, (_, found, _) in enumerate(drawn):
        axis.plot([found["fitness"].low, found["fitness"].high], [row, row], color=COLOURS[0])
        axis.plot(found["fitness"].mean, row, "o", color=COLOURS[0])
    axis.axvline(0, color="grey", linewidth=0.8)
    axis.set_yticks(range(len(drawn)), [wrap(label, 44) for label, _, _ in drawn])
    axis.set(xlabel="test fitness, less the intact agent's", ylabel="condition", ylim=(len(drawn) - 0.5, -0.5))
    return [
        Section("Controls and lesions", [table, Chart("Effect on test fitness", figure, "Lines are 95% intervals.")])
    ]
