"""Shows lesion scans: of one champion over its trials, or of many champions over their seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab.report.content import Chart, Section
from agentlab.report.dots import DOTS_NOTE, dot_rows, plot_dots
from agentlab.report.drawing import panels, result_label
from agentlab.report.scan import PATIENCE, Scan, read_scan
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, some
from agentlab.runs.comparing.samples import is_cohort, pooled, subject
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.digits import PValue
from agentlab.support.effects import ALPHA, corrected, from_interval
from agentlab.support.intervals import FEWEST, Estimate, estimate
from agentlab.support.tables import Table

Scanned = list[tuple[Run, Scan]]
_MOST_DRAWN, _MOST_NAMED, _MOST_WITH_FIGURES = 24, 6, 4
_CORRECTED = "The p-values are from paired t tests, corrected by Holm's method for every test in this table."


def sections(groups: Sequence[Group]) -> list[Section]:
    """A section for each group that was scanned, or for each of its runs if they are too few to pool."""
    batches: list[tuple[str, Scanned]] = []
    for group in groups:
        alike: dict[tuple[Any, ...], Scanned] = {}
        for run in (*group.runs, *group.retests, *group.left_out):
            if run.status == "done" and (scan := read_scan(run)):
                alike.setdefault((scan.conditions, scan.code, *scan.behaviours), []).append((run, scan))
        for (conditions, *_), scanned in alike.items():
            label = ", ".join(filter(None, [group.label * bool(group.keys), conditions]))
            if len({subject(run) for run, _ in scanned}) >= FEWEST:
                batches.append((label, scanned))
            else:
                seeds = [f"seed {run.config['seed']}" * (len(group.runs) > 1) for run, _ in scanned]
                batches += [
                    (", ".join(filter(None, [label, seed])), [one]) for seed, one in zip(seeds, scanned, strict=True)
                ]
    found = []
    for index, (label, scanned) in enumerate(batches):
        section = Section(f"Lesion scan: {label}" if label else "Lesion scan")
        drawn = index < _MOST_WITH_FIGURES
        section.items = _over_seeds(scanned, drawn) if len(scanned) > 1 else _of_one_run(*scanned[0], drawn)
        if empty := [unit for unit in scanned[0][1].empty if all(unit in scan.empty for _, scan in scanned)]:
            section.items.insert(1, _no_verdict(empty))
        if stopped := list(dict.fromkeys(unit for _, scan in scanned for unit in scan.stopped)):
            section.items.insert(1, _given_up(stopped))
        section.items += filter(None, dict.fromkeys(run.replay_caveat for run, _ in scanned))
        if not drawn:
            section.items.append("Report these runs alone to see the scan's figures.")
        found.append(section)
    return found


def _no_verdict(empty: Sequence[str]) -> str:
    return (
        f"There is no verdict on {some(empty, _MOST_NAMED)}. Nothing reads such a channel, or silencing it changed no "
        "value that the agent saw."
    )


def _given_up(stopped: Sequence[str]) -> str:
    return (
        f"Without {some(stopped, _MOST_NAMED)}, a life takes over {PATIENCE} times as many steps. That is a large "
        "effect, but the scan stopped there and has no number for it. `agentlab test` runs such a lesion to its end."
    )


def _of_one_run(run: Run, scan: Scan, drawn: bool) -> list[Chart | Table | str]:
    effects = _effects(scan)
    n = int(scan.effects[:, 0, 3].max())
    over = counted(n, "agent") if is_cohort(run) else f"{counted(n, 'trial')}, which describe this champion alone"
    p = _p_values(effects)
    charts = [_heat_map(effects, scan.behaviours, p)] if drawn else []
    return [_summary(effects, scan.behaviours[0], p, over), *charts, _table(effects, scan.behaviours, p, over)]


def _over_seeds(scanned: Scanned, drawn: bool) -> list[Chart | Table | str]:
    first, runs = scanned[0][1], [run for run, _ in scanned]
    means = {id(run): dict(zip(scan.units, scan.effects[..., 0], strict=True)) for run, scan in scanned}
    own_units = set(first.own_units)
    shared = [unit for unit in first.units if unit not in own_units and all(unit in own for own in means.values())]
    by_seed = pooled(runs, lambda run: [[means[id(run)][unit] for unit in shared]])  # (seed, unit, behaviour)
    # The seeds in which a lesion was not given up are those that it hurt least.
    by_seed[:, np.isin(shared, [unit for _, scan in scanned for unit in scan.stopped])] = np.nan
    order = np.argsort(-np.nan_to_num(np.abs(by_seed[..., 0].mean(0)), nan=np.inf), kind="stable")
    effects = {shared[row]: [estimate(values) for values in by_seed[:, row].T] for row in order}
    over, p = counted(len(by_seed), "seed"), _p_values(effects)
    items: list[Chart | Table | str] = [_summary(effects, first.behaviours[0], p, over)]
    if drawn:
        items += [_dots(effects, by_seed[:, order, 0], first.behaviours[0]), _heat_map(effects, first.behaviours, p)]
    items.append(_table(effects, first.behaviours, p, over))
    if own_units:
        rows = [
            [run.config["seed"], unit, *(scan.effect(row, column) for column in range(len(scan.behaviours)))]
            for run, scan in scanned
            for row, unit in [pair for pair in enumerate(scan.units) if pair[1] in own_units][:3]
        ]
        note = (
            "A hidden unit has another job in each champion, so these are not pooled. They are the three that change "
            "each champion's return most, with uncorrected 95% intervals over its own test. Report one run to see all."
        )
        items.append(Table("Each champion's main units", ["seed", "unit", *first.behaviours], rows, note, keys=2))
    return items


def _p_values(effects: dict[str, list[Estimate]]) -> Array:
    """As (unit, behaviour)."""
    return np.reshape(
        corrected([from_interval(change) for own in effects.values() for change in own]), (len(effects), -1)
    )


def changing_units(run: Run) -> list[str]:
    """The lesions that change the run's return, by the corrected test of its own scan."""
    if (scan := read_scan(run)) is None:
        return []
    return [unit for unit, p in zip(scan.units, _p_values(_effects(scan))[:, 0], strict=True) if p < ALPHA]


def _effects(scan: Scan) -> dict[str, list[Estimate]]:
    columns = range(len(scan.behaviours))
    return {unit: [scan.effect(row, column) for column in columns] for row, unit in enumerate(scan.units)}


def _summary(effects: dict[str, list[Estimate]], name: str, p: Array, over: str) -> str:
    shown = [(unit, own[0]) for (unit, own), own_p in zip(effects.items(), p[:, 0], strict=True) if own_p < ALPHA]
    opening = f"Over {over}, and after correction for {counted(int((~np.isnan(p)).sum()), 'test')}"
    if not shown:
        measured = sum(own[0].n > 0 for own in effects.values())
        return f"{opening}, none of the {measured} lesions was shown to change the {result_label(name)}."
    named = [f"{unit} ({change.show(change.mean)})" for unit, change in shown]
    return f"{opening}, the {result_label(name)} changes on silencing {some(named, _MOST_NAMED)}."


def _table(effects: dict[str, list[Estimate]], behaviours: Sequence[str], p: Array, over: str) -> Table:
    sizes = np.array([[abs(change.mean) for change in own] for own in effects.values()])
    ranks = np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0) + 1
    ranks = np.where(np.isnan(sizes), np.array(None), ranks).tolist()
    rows = [
        [unit, *(cell for cells in zip(own, map(PValue, own_p), own_ranks, strict=True) for cell in cells)]
        for (unit, own), own_p, own_ranks in zip(effects.items(), p, ranks, strict=True)
    ]
    columns = ["unit", *(column for name in behaviours for column in (name, f"{name} p", f"{name} rank"))]
    return Table("Lesion scan", columns, rows, f"Lesioned less intact, mean [95% interval] over {over}. {_CORRECTED}")


def _dots(effects: dict[str, list[Estimate]], by_seed: Array, name: str) -> Chart:
    units = list(effects)[:_MOST_DRAWN]
    figure, (axis,) = dot_rows(units, 1, row_height=0.3)
    for row, unit in enumerate(units):
        plot_dots(axis, row, by_seed[:, row], effects[unit][0])
    axis.axvline(0, color="grey", linewidth=0.8, zorder=0)
    axis.set(xlabel=f"change in {result_label(name)}", ylabel="silenced")
    return Chart("Lesions, seed by seed", figure, f"Each dot is one seed. {DOTS_NOTE}{_cut(effects)}")


def _cut(effects: dict[str, list[Estimate]]) -> str:
    return f" These are the {_MOST_DRAWN} lesions that change the return most." * (len(effects) > _MOST_DRAWN)


def _heat_map(effects: dict[str, list[Estimate]], behaviours: Sequence[str], p: Array) -> Chart:
    units = list(effects)[:_MOST_DRAWN]
    figure, (axis,) = panels(1, size=(2.5 + 0.8 * len(behaviours), 0.9 + 0.22 * len(units)))
    means = np.array([[change.mean for change in effects[unit]] for unit in units])
    # The behaviours have units of their own, so one scale for all would wash most of them out.
    largest = np.abs(np.nan_to_num(means, posinf=0, neginf=0)).max(0)
    shares = np.clip(means / np.where(largest > 0, largest, 1), -1, 1)
    image = axis.imshow(shares, cmap="PuOr", vmin=-1, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        change, shown = effects[units[row]][column], p[row, column] < ALPHA
        text = "–" if np.isnan(share) else change.show(change.mean).replace("-", "−") + "*" * int(shown)
        style = {"color": "white" if abs(share) > 0.6 else "black", "weight": "bold" if shown else "normal"}
        axis.text(column, row, text, ha="center", va="center", size=8, in_layout=False, **style)
    axis.set_xticks(range(len(behaviours)), map(result_label, behaviours))
    axis.set_yticks(range(len(units)), units)
    axis.set(ylabel="silenced")
    figure.colorbar(image, label="share of the column's\nlargest change", ticks=[-1, 0, 1])
    return Chart(
        "Lesion heat map", figure, f"Lesioned less intact. A star marks a corrected p below {ALPHA}.{_cut(effects)}"
    )
