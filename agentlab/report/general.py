"""The sections that any experiment gets: its results, and what made them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentlab.config.schema import flatten
from agentlab.report.content import Chart, Section
from agentlab.report.dots import DOTS_NOTE, MOST_ROWS, dot_rows, plot_dots
from agentlab.report.drawing import result_label, wrap
from agentlab.runs.comparing.groups import Group, runs_table, summary_table
from agentlab.runs.comparing.labels import counted, listed
from agentlab.runs.comparing.naming import run_names
from agentlab.runs.comparing.samples import is_cohort, result_names
from agentlab.runs.store.folder import Run
from agentlab.support.intervals import defined
from agentlab.support.paths import is_absolute, short_names, without_folders
from agentlab.support.tables import Table

_MOST_PANELS, _MOST_NAMED = 9, 4


def overview(runs: Sequence[Run], groups: Sequence[Group]) -> Section:
    """The results of each group, with whatever a reader must know before trusting them."""
    names = dict(zip(map(id, runs), run_names(runs), strict=True))
    section = Section("Results", [*_cautions(groups, names), summary_table(groups), *_dots(groups)])
    left_out = [
        [
            names[id(run)],
            "repeats a seed" if run.status == "done" else run.status,
            without_folders(run.result.get("error", "")),
        ]
        for group in groups
        for run in group.left_out
    ]
    if left_out:
        section.items.append(Table("Runs left out of every mean and figure", ["run", "why", "error"], left_out))
    section.items += dict.fromkeys(f"Note: {run.config['note']}" for run in runs if run.config.get("note"))
    return section


def _cautions(groups: Sequence[Group], names: dict[int, str]) -> list[str]:
    versions: dict[str, set[str]] = defaultdict(set)
    packages: dict[str, set[str]] = defaultdict(set)
    caveats: dict[str, list[str]] = defaultdict(list)
    for group in groups:
        for run in (*group.runs, *group.retests):
            for part, fingerprint in group.condition.code.items():
                versions[part].add(fingerprint)
            for package, version in run.result.get("versions", {}).items():
                packages[package].add(version)
            for caveat in run.caveats:
                caveats[without_folders(caveat)].append(names[id(run)])
    cautions = [f"{_some(own)}: {caveat}" for caveat, own in caveats.items()]
    if changed := [part for part, own in versions.items() if len(own) > 1 and "=" in part]:
        cautions.append(f"The code of {listed(changed)} differs between runs, and they are not pooled across it.")
    if len({group.condition.format for group in groups if group.runs}) > 1:
        cautions.append("Runs of different formats were made by different releases, and are not pooled or compared.")
    if upgraded := [f"{package} ({listed(sorted(own))})" for package, own in packages.items() if len(own) > 1]:
        cautions.append(f"The runs used different versions of {listed(upgraded)}.")
    return cautions


def _some(names: list[str]) -> str:
    others = [counted(len(names) - _MOST_NAMED, "other")] * (len(names) > _MOST_NAMED)
    return f"{'Runs' if len(names) > 1 else 'Run'} {listed(names[:_MOST_NAMED] + others)}"


def _dots(groups: Sequence[Group]) -> list[Chart]:
    finished = [group for group in groups if group.runs]
    drawn = finished[:MOST_ROWS]
    names = result_names([run for group in drawn for run in group.runs])
    names = [name for name in names if any(len(np.unique(defined(group.sample(name)))) > 1 for group in drawn)]
    if not (names := names[:_MOST_PANELS]):
        return []
    figure, axes = dot_rows([group.label if group.keys else "" for group in drawn], len(names))
    for axis, name in zip(axes, names, strict=True):
        for row, group in enumerate(drawn):
            plot_dots(axis, row, group.sample(name), group.estimate(name))
        axis.set(xlabel=wrap(result_label(name), 28))
    unit = "agent, or one seed for what a cohort has only as a whole"
    note = f"Each dot is one {unit if any(is_cohort(group.runs[0]) for group in drawn) else 'seed'}. {DOTS_NOTE}"
    if len(finished) > len(drawn):
        note += f" Only the first {len(drawn)} of {len(finished)} conditions are drawn."
    return [Chart("Test results, one by one", figure, note)]


def suggestion(groups: Sequence[Group]) -> list[str]:
    """How to ask whether the feelings do anything, for a report that has nothing to compare."""
    affects = next((list(group.config["affect"]) for group in groups if group.config["affect"]), None)
    if not affects:
        return []
    return [
        "These runs hold no lesion or control, so they cannot say whether a feeling does anything. To ask, run "
        f"agentlab test FOLDER 'lesion=[{','.join(affects)}]' and report the folder that it writes."
    ]


def configuration(runs: Sequence[Run]) -> Section:
    """Every run's own results, and every setting."""
    settings = [dict(flatten(run.config)) for run in runs]
    names = short_names(value for setting in settings for value in setting.values() if is_absolute(value))

    def short(value: object) -> object:
        if isinstance(value, list):
            return [without_folders(item) if is_absolute(item) else item for item in value]
        return names.get(value, value) if isinstance(value, str) else value

    keys = dict.fromkeys(key for setting in settings for key in setting)
    rows = [[key, " | ".join(dict.fromkeys(str(short(own.get(key, "–"))) for own in settings))] for key in keys]
    config = Table("Config", ["key", "value"], rows, "A bar separates the values of different runs.")
    table = runs_table(runs)
    return Section("Runs and config", [replace(table, rows=[list(map(short, row)) for row in table.rows]), config])
