"""The sections that any experiment gets."""

from collections.abc import Sequence

from agentlab.config.schema import flatten
from agentlab.report.content import Chart, Section
from agentlab.report.drawing import line_style, panels, plot_band, shared_legend, wrap
from agentlab.runs.folder import Run
from agentlab.runs.groups import Group, facets, runs_table, summary_table
from agentlab.support.intervals import FEWEST
from agentlab.support.tables import Table

_MOST_PANELS = 12


def overview(runs: Sequence[Run], groups: Sequence[Group]) -> Section:
    section = Section("Results", [summary_table(groups)])
    left_out = [
        [str(run.folder), "repeats a seed" if run.status == "done" else run.status, run.result.get("error", "")]
        for group in groups
        for run in group.left_out
    ]
    if left_out:
        section.items.append(Table("Runs left out of every mean and figure", ["run", "why", "error"], left_out))
    section.items += dict.fromkeys(f"Note: {run.config['note']}" for run in runs if run.config.get("note"))
    return section


def learning_curves(groups: Sequence[Group]) -> list[Section]:
    by_panel = list(facets([group for group in groups if len(group.runs[0].metrics)]).items())
    if not by_panel:
        return []
    shown = by_panel[:_MOST_PANELS]
    names = list(dict.fromkeys(name for _, lines in shown for name in lines))
    note = f"Lines are means over seeds, and bands their 95% intervals; fewer than {FEWEST} seeds get no band."
    if len(by_panel) > len(shown):
        note += f" Only the first {len(shown)} of {len(by_panel)} panels are drawn."
    section = Section("Learning curves")
    for column in ("best", "mean"):
        figure, axes = panels(len(shown), size=(4.2, 3.2), sharey=True)
        for axis, (title, lines) in zip(axes, shown, strict=True):
            for name, group in lines.items():
                curves = [run.metrics[column] for run in group.runs]
                plot_band(axis, curves, label=name, **line_style(names.index(name)))
                axis.set(title=wrap(title), xlabel=group.runs[0].metrics.columns[0], ylabel=f"{column} fitness")
        if names != ["all"]:
            shared_legend(figure)
        section.items.append(Chart(f"{column.capitalize()} fitness in training", figure, note))
    return [section]


def configuration(runs: Sequence[Run]) -> Section:
    settings = [dict(flatten(run.config)) for run in runs]
    keys = dict.fromkeys(key for setting in settings for key in setting)
    rows = [[key, " | ".join(dict.fromkeys(str(setting.get(key, "–")) for setting in settings))] for key in keys]
    config = Table("Config", ["key", "value"], rows, "A bar separates the values of different runs.")
    return Section("Runs and config", [runs_table(runs), config])
