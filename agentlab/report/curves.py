"""Results as they change: over training, over a life, and the evolved settings over generations."""

from collections.abc import Callable, Sequence

import numpy as np

from agentlab.report.content import Chart, Section
from agentlab.report.dots import DOTS_NOTE, MOST_ROWS, dot_rows, plot_dots
from agentlab.report.drawing import line_style, panels, plot_band, result_label, shared_legend, wrap
from agentlab.runs.comparing.groups import Group, facets
from agentlab.runs.comparing.samples import LIFE, is_cohort, pooled, rewards_feelings, searched
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, estimate, mean_defined
from agentlab.support.tables import Table

# A group's curves as (seed or agent, point), or None if it has none.
Curves = Callable[[Group], Array | None]
_MOST_THIN_LINES = 40  # in one panel
_MOST_PANELS = 12
_AGE_BLOCKS = 10


def _note(unit: str) -> str:
    return (
        f"Thick lines are means over {unit}s and bands their 95% intervals; fewer than {FEWEST} get no band. "
        f"Thin lines are single {unit}s, where there are few enough to tell apart."
    )


def _chart(
    title: str, groups: Sequence[Group], curves: dict[str, Curves], xlabel: str, note: str, first: int = 0
) -> Chart:
    """A panel for each of `curves` in each facet, with a line for each group. The x axis counts from `first`."""
    wanted = [(facet, lines, name) for facet, lines in facets(groups).items() for name in curves]
    shown = wanted[:_MOST_PANELS]
    labels = list(dict.fromkeys(label for _, lines, _ in shown for label in lines))
    columns = len(curves) if len(curves) in (2, 3) else 2 if len(shown) == 4 else 3
    figure, axes = panels(len(shown), columns, size=(3.6, 2.7))
    for axis, (facet, lines, name) in zip(axes, shown, strict=True):
        found = {label: values for label, group in lines.items() if (values := curves[name](group)) is not None}
        each = sum(map(len, found.values())) <= _MOST_THIN_LINES
        for label, values in found.items():
            plot_band(axis, values, first=first, each=each, label=label, **line_style(labels.index(label)))
        axis.set(title=wrap(facet), xlabel=xlabel, ylabel=wrap(name, 28))
        axis.locator_params("x", integer=True)
    for index, axis in enumerate(axes[len(curves) :]):
        axis.sharey(axes[index % len(curves)])
        axis.autoscale_view()
    if len(labels) > 1:
        shared_legend(figure)
    if len(wanted) > len(shown):
        note += f" Only the first {len(shown)} of {len(wanted)} panels are drawn."
    return Chart(title, figure, note)


def _metric(column: str) -> Curves:
    def curves(group: Group) -> Array | None:
        own = [run.metrics[column].to_numpy() for run in group.runs if column in run.metrics]
        return np.array([curve[: min(map(len, own))] for curve in own]) if own else None

    return curves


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
                curves = {f"{column} {name}": _metric(column) for column in ("best", "mean")}
                note = _note("seed") + " The shaped return includes the feelings' share." * (name != "fitness")
                section.items.append(_chart(f"{name.capitalize()} in training", own, curves, unit, note))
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
        curves = {names[key]: _metric(f"evolved.{key}") for key in keys}
        section.items.append(_chart("Evolved settings in training", trained, curves, unit, _note("seed")))

    def values(group: Group, key: str) -> Array:
        return pooled(group.runs, lambda run: run.result["evolved"].get(key, np.nan))

    figure, axes = dot_rows(
        [group.label * bool(group.keys) for group in groups[:MOST_ROWS]], min(len(keys), _MOST_PANELS)
    )
    for axis, key in zip(axes, keys, strict=False):
        for row, group in enumerate(groups[:MOST_ROWS]):
            plot_dots(axis, row, values(group, key), estimate(values(group, key)))
        axis.set(xlabel=wrap(names[key], 28))
    found = [(group.label, key, estimate(values(group, key))) for group in groups for key in keys]
    rows = [[label, key, value.n, value] for label, key, value in found if value.n]
    section.items += [
        Chart("The champions' evolved settings", figure, f"Each dot is one seed. {DOTS_NOTE}"),
        Table("Evolved settings", ["condition", "setting", "seeds", "value"], rows, "Mean [95% interval].", keys=2),
    ]
    return section


def _life(name: str) -> Curves:
    def curves(group: Group) -> Array | None:
        if LIFE + name not in group.runs[0].test_arrays:
            return None
        return pooled(group.runs, lambda run: run.test_arrays[LIFE + name])

    return curves


def lives(groups: Sequence[Group]) -> Section:
    """Each result trial by trial, for tests whose lives last more than one trial."""
    groups = [group for group in groups if (group.config.get("lifetime") or 1) > 1]
    arrays = (name for group in groups for name in group.runs[0].test_arrays if name.startswith(LIFE))
    rewarded = any(rewards_feelings(group.runs[0]) for group in groups)
    names = [name.removeprefix(LIFE) for name in dict.fromkeys(arrays) if rewarded or name != f"{LIFE}shaped"]
    if not names:
        return Section("Over a life")
    unit = " or ".join(dict.fromkeys("agent" if is_cohort(group.runs[0]) else "seed" for group in groups))
    curves = {
        result_label(name): _life(name) for name in [name for name in names if _varies(name, groups)] or names[:1]
    }
    chart = _chart("Results over a life", groups, curves, "trial of the life", _note(unit), first=1)
    rows = [row for group in groups for row in _age_rows(group, names)]
    note = f"Per trial, mean [95% interval] over {unit}s."
    table = Table("Results by age", ["condition", "from trial", "to trial", *names], rows, note, keys=3)
    return Section("Over a life", [chart, table])


def _varies(name: str, groups: Sequence[Group]) -> bool:
    found = [curves[~np.isnan(curves)] for group in groups if (curves := _life(name)(group)) is not None]
    return len({float(end(values)) for values in found if values.size for end in (np.min, np.max)}) > 1


def _age_rows(group: Group, names: Sequence[str]) -> list[list[object]]:
    ages, curves = np.arange(group.config["lifetime"]), [_life(name)(group) for name in names]
    return [
        [
            group.label,
            int(block[0]) + 1,
            int(block[-1]) + 1,
            *(None if own is None else estimate(mean_defined(own[:, block], axis=1)) for own in curves),
        ]
        for block in np.array_split(ages, min(_AGE_BLOCKS, len(ages)))
    ]
