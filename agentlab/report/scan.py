"""The lesion scan: silences each of a champion's channels in turn, on the trials of its intact test."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentlab.engine.lesions import lesion_targets
from agentlab.experiment.lab import Lab
from agentlab.model.channels import State, Trait, Unit
from agentlab.model.wiring import Wiring
from agentlab.runs.comparing.labels import listed
from agentlab.runs.comparing.samples import rewards_feelings
from agentlab.runs.provenance.survey import survey
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array, Arrays
from agentlab.support.files import read_arrays, write_arrays
from agentlab.support.intervals import Estimate, estimate, mean_defined
from agentlab.support.notices import activity
from agentlab.support.paths import without_folders

SCAN = "scan.npz"


class Scan(NamedTuple):
    """One run's scan. `effects` is lesioned less intact, as (unit, behaviour, the four fields of an `Estimate`)."""

    units: list[str]  # lesion names, from the one that changes the return most
    behaviours: list[str]  # the return, then the measures
    effects: Array
    conditions: str  # the overrides that it was made under, and any code that differs from the run's
    own_units: list[str]  # the units whose number means nothing in another champion
    code: str  # equal for scans that the same code made

    def effect(self, unit: int, behaviour: int) -> Estimate:
        """One entry of `effects`."""
        mean, low, high, n = self.effects[unit, behaviour].tolist()
        return Estimate(mean, low, high, int(n))


def scan(run: Run, lab: Lab, conditions: Sequence[str]) -> None:
    """Scan the run's champions in `lab`, which the overrides `conditions` made, and save the result in the run."""

    def behaviours(lesions: list[str]) -> Arrays:
        outcomes = lab.lesioned([*lab.settings.lesion, *lesions]).test(run.champions, lab.settings.test.trials)
        found = {"fitness": outcomes.fitness, **outcomes.measures}
        return {name: mean_defined(values, axis=1) if len(values) > 1 else values for name, values in found.items()}

    units, intact, effects = _targets(lab.wiring), behaviours([]), []
    with activity(f"Lesioning each unit of {run.folder.name}", len(units)) as advance:
        for unit in units:
            lesioned = behaviours([unit])
            effects.append([estimate(lesioned[name] - intact[name]) for name in intact])
            advance()
    order = np.argsort(-np.abs(np.array(effects)[:, 0, 0]), kind="stable")
    own_units = [label for channel in lab.wiring.of(Unit) if len(channel.labels) > 1 for label in channel.labels]
    now, _ = survey(lab, lab.config)
    changed = [f"with {listed(parts)} changed since the run"] if (parts := run.changed_parts) else []
    saved = {
        "units": np.array(units)[order],
        "behaviours": np.array(list(intact)),
        "effects": np.array(effects)[order],
        "conditions": ", ".join([*sorted(conditions), *changed]),
        "own_units": np.array(own_units, str),
        "champion_id": run.champion_id,
        "code": json.dumps([now.fingerprint, now.files], sort_keys=True),
    }
    write_arrays(run.folder / SCAN, saved)


def _targets(wiring: Wiring) -> list[str]:
    """One name for each distinct lesion of the agent. Its memories, which may be large tables, are silenced whole."""
    # A channel's own name comes later than its affect's, and wins.
    distinct = {tuple(rows): name for name, rows in lesion_targets(wiring).items()}
    memories = (channel.name for channel in (*wiring.of(State), *wiring.of(Trait)))
    own = [name for name in memories if not wiring.owners[name].startswith(("environment=", "control="))]
    return list(dict.fromkeys([*distinct.values(), *own]))


def read_scan(run: Run) -> Scan | None:
    """The run's scan, or None if it has none or has been trained further since."""
    if not (run.folder / SCAN).exists():
        return None
    saved = read_arrays(run.folder / SCAN)
    units, behaviours = saved["units"].tolist(), saved["behaviours"].tolist()
    if "champion_id" in saved:
        current, own_units = str(saved["champion_id"]) == run.champion_id, saved["own_units"].tolist()
    else:  # made with format 1, whose fitness was the shaped return
        current, own_units = np.array_equal(saved["champions"], run.champions), [unit for unit in units if "." in unit]
        behaviours[0] = "shaped" if rewards_feelings(run) else "fitness"
    conditions = without_folders(str(saved["conditions"]))
    return Scan(units, behaviours, saved["effects"], conditions, own_units, str(saved.get("code"))) if current else None


def fitness_effects(run: Run) -> dict[str, Estimate]:
    """What each lesion of the run's scan does to its fitness, by the lesion's name. Empty without a current scan."""
    found = read_scan(run)
    if found is None or found.behaviours[0] != "fitness":
        return {}
    return {unit: found.effect(index, 0) for index, unit in enumerate(found.units)}
