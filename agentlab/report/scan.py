"""The lesion scan: silences each unit in turn, on the trials of the intact test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab.engine.lesions import lesion_targets
from agentlab.experiment.lab import Lab
from agentlab.report.content import Chart, Section
from agentlab.report.drawing import panels
from agentlab.runs.folder import Run
from agentlab.support.arrays import Array, Arrays
from agentlab.support.files import read_arrays, write_arrays
from agentlab.support.intervals import Estimate, estimate, mean_defined
from agentlab.support.notices import activity
from agentlab.support.tables import Table

SCAN = "scan.npz"
_MOST_DRAWN = 30


def scan(run: Run, lab: Lab, conditions: Sequence[str]) -> None:
    def behaviours(lesions: list[str]) -> Arrays:
        outcomes = lab.changed(lesion=[*lab.settings.lesion, *lesions]).test(run.champions, lab.settings.test.trials)
        found = {"fitness": outcomes.fitness, **outcomes.measures}
        return {name: mean_defined(values, axis=1) if len(values) > 1 else values for name, values in found.items()}

    # One name for each distinct set of rows; a channel's own name wins over its affect's.
    units = list({tuple(rows): name for name, rows in lesion_targets(lab.wiring).items()}.values())
    intact, effects = behaviours([]), []
    with activity("Lesioning each unit", len(units)) as advance:
        for unit in units:
            lesioned = behaviours([unit])
            effects.append([estimate(lesioned[name] - intact[name]) for name in intact])
            advance()
    order = np.argsort(-np.abs(np.array(effects)[:, 0, 0]), kind="stable")
    labels = {"units": np.array(units)[order], "behaviours": np.array(list(intact)), "conditions": " ".join(conditions)}
    write_arrays(run.folder / SCAN, labels | {"effects": np.array(effects)[order], "champions": run.champions})


def sections(run: Run) -> list[Section]:
    """Nothing if the run has no scan, or has been trained further since."""
    saved = read_arrays(run.folder / SCAN) if (run.folder / SCAN).exists() else {}
    if not saved or not np.array_equal(saved["champions"], run.champions):
        return []
    units, behaviours, effects = saved["units"].tolist(), saved["behaviours"].tolist(), saved["effects"]
    ranks = np.argsort(np.argsort(-np.abs(effects[..., 0]), axis=0, kind="stable"), axis=0) + 1
    rows = [
        [
            unit,
            *(
                cell
                for rank, (mean, low, high, n) in zip(own_ranks, own, strict=True)
                for cell in (Estimate(mean, low, high, int(n)), rank)
            ),
        ]
        for unit, own, own_ranks in zip(units, effects.tolist(), ranks.tolist(), strict=True)
    ]
    over = "agents" if len(run.champions) > 1 else "trials, which describe this champion alone"
    note = f"Lesioned less intact, mean [95% paired interval] over {over}. {saved['conditions']}".strip()
    columns = ["unit", *(column for name in behaviours for column in (name, f"{name} rank"))]
    chart = Chart(
        "Lesion heat map", _heat_map(units, behaviours, effects[:_MOST_DRAWN]), "Bold where the interval excludes zero."
    )
    return [Section(f"Lesion scan of {run.folder.name}", [chart, Table("Lesion scan", columns, rows, note)])]


def _heat_map(units: list[str], behaviours: list[str], effects: Array) -> Any:
    figure, (axis,) = panels(1, size=(2.5 + 0.8 * len(behaviours), 0.6 + 0.25 * len(effects)))
    means = np.nan_to_num(effects[..., 0])
    limit = np.abs(means).max() or 1
    image = axis.imshow(means, cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), mean in np.ndenumerate(means):
        clear = effects[row, column, 1] > 0 or effects[row, column, 2] < 0
        style = {"color": "white" if abs(mean) > 0.6 * limit else "black", "weight": "bold" if clear else "normal"}
        axis.text(column, row, f"{mean:+.2f}", ha="center", va="center", size=8, **style)
    axis.set_xticks(range(len(behaviours)), behaviours)
    axis.set_yticks(range(len(effects)), units[: len(effects)])
    axis.set(xlabel="behaviour", ylabel=f"silenced unit (the {len(effects)} that change fitness most)")
    figure.colorbar(image, label="change from intact", shrink=0.6)
    return figure
