"""The sections that any experiment gets: its results, and what made them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from agentlab.config.schema import flatten
from agentlab.config.seats import seats_in
from agentlab.report import axes
from agentlab.report.content import Chart, Section
from agentlab.report.dots import Row, row_chart
from agentlab.report.drawing import in_figures, result_label
from agentlab.report.scan import read_scan
from agentlab.runs.comparing.conditions import without
from agentlab.runs.comparing.factors import find_factors
from agentlab.runs.comparing.groups import Group, runs_table, summary_table
from agentlab.runs.comparing.labels import listed, some
from agentlab.runs.comparing.naming import run_names
from agentlab.runs.comparing.samples import shown_results
from agentlab.runs.exporting.agents import settings_in
from agentlab.runs.store.folder import Run
from agentlab.support.intervals import defined
from agentlab.support.paths import is_absolute, short_names, without_folders
from agentlab.support.tables import Table

_MOST_NAMED, _MOST_ROWS_BESIDE_AXES = 4, 12


def overview(runs: Sequence[Run], groups: Sequence[Group]) -> Section:
    """The results of each group, with whatever a reader must know before trusting them."""
    names = dict(zip(map(id, runs), run_names(runs), strict=True))
    section = Section("Results", [*_cautions(groups, names), summary_table(groups), *_charts(groups)])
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
    cautions = [
        f"{'Runs' if len(own) > 1 else 'Run'} {some(own, _MOST_NAMED)}: {caveat}" for caveat, own in caveats.items()
    ]
    if changed := [part for part, own in versions.items() if len(own) > 1 and "=" in part]:
        cautions.append(f"The code of {listed(changed)} differs between runs, and they are not pooled across it.")
    if len({group.condition.format for group in groups if group.runs}) > 1:
        cautions.append("Runs of different formats were made by different releases, and are not pooled or compared.")
    if upgraded := [f"{package} ({listed(sorted(own))})" for package, own in packages.items() if len(own) > 1]:
        cautions.append(f"The runs used different versions of {listed(upgraded)}.")
    return cautions


def _charts(groups: Sequence[Group]) -> list[Chart]:
    groups = [group for group in groups if group.runs]
    names = [name for own in shown_results([group.runs[0] for group in groups]).values() for name in own]
    names = [name for name in names if _varies(name, groups)]
    along = axes.result_charts(groups, names, find_factors(groups))
    if along and len(groups) > _MOST_ROWS_BESIDE_AXES:
        return along
    labels = [group.label * bool(group.keys) for group in groups]
    columns = {
        result_label(name): [Row(group.sample(name), group.estimate(name)) for group in groups] for name in names
    }
    note = f"Each dot is one {' or '.join(dict.fromkeys(group.unit for group in groups))}."
    return [*along, *(row_chart("Test results, one by one", labels, part, note) for part in in_figures(columns))]


def _varies(name: str, groups: Sequence[Group]) -> bool:
    values = defined(np.concatenate([group.sample(name) for group in groups]))
    return len(np.unique(values[np.isfinite(values)])) > 1


def suggestion(groups: Sequence[Group]) -> list[str]:
    """How to ask whether the feelings do anything, for a report that has no lesion, control or scan."""
    configs = (each for group in groups for each in (group.config, *seats_in(group.config).values()))
    affects = next((list(config["affect"]) for config in configs if config.get("affect")), None)
    if not affects or any(read_scan(run) for group in groups for run in group.runs):
        return []
    return [
        f"To ask whether a feeling does anything, run agentlab test FOLDER 'lesion=[{','.join(affects)}]' and add the "
        "folder that it writes to the report."
    ]


def configuration(runs: Sequence[Run]) -> Section:
    """Every run's own results, and every setting."""
    settings = [without(dict(flatten(run.config)), "origin") for run in runs]
    names = short_names(value for setting in settings for value in setting.values() if is_absolute(value))
    values: dict[str, dict[str, None]] = {key: {} for setting in settings for key in setting}
    for run, own in zip(runs, settings, strict=True):
        varied = settings_in(run.test_arrays) if run.status == "done" else {}
        for key, seen in values.items():
            value = own.get(key, "–")
            if isinstance(value, list):
                value = [without_folders(item) if is_absolute(item) else item for item in value]
            text = f"evolved from {value}" if key in run.config["evolve"] else str(names.get(str(value), value))
            seen["each agent's own" if key in varied else text] = None
    rows = [[key, " | ".join(seen)] for key, seen in values.items()]
    config = Table("Config", ["key", "value"], rows, "A bar separates the values of different runs.")
    return Section("Runs and config", [runs_table(runs), config])
