"""The lesion scan: silences each of a champion's channels in turn, on the trials of its intact test."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.engine.lesions import lesion_targets
from agentlab.experiment.lab import Lab
from agentlab.model.channels import State, Trait, Unit
from agentlab.model.protocols import Outcomes
from agentlab.model.wiring import Wiring
from agentlab.runs.comparing.labels import listed
from agentlab.runs.exporting.agents import in_phase, windows
from agentlab.runs.exporting.stepping import ages, lifetime
from agentlab.runs.store.folder import Run
from agentlab.runs.store.layout import SCAN
from agentlab.support.arrays import Array, Arrays
from agentlab.support.effects import gaps
from agentlab.support.files import write_arrays
from agentlab.support.intervals import Estimate, estimate, mean_defined
from agentlab.support.notices import activity
from agentlab.support.paths import without_folders

PATIENCE = 20  # a lesion is given up once it takes this many times the intact steps
_STEPS_ALWAYS_ALLOWED, _TRIED = 100_000_000, 8


class Scan(NamedTuple):
    """One run's scan. `effects` is lesioned less intact, as (unit, behaviour, the four fields of an `Estimate`)."""

    units: list[str]  # lesion names, from the one that changes the return most
    behaviours: list[str]  # the return, then the measures
    effects: Array
    conditions: str  # the overrides that it was made under, and any code that differs from the run's
    own_units: list[str]  # the units whose number means nothing in another champion
    stopped: list[str]  # the lesions that were given up, whose effects are NaN
    empty: list[str]  # the lesions that reached nothing
    code: str  # equal for scans that the same code made

    def effect(self, unit: int, behaviour: int) -> Estimate:
        """One entry of `effects`."""
        mean, low, high, n = self.effects[unit, behaviour].tolist()
        return Estimate(mean, low, high, int(n))


def scan(run: Run, lab: Lab, conditions: Sequence[str]) -> None:
    """Scan the run's champions in `lab`, which the overrides `conditions` made, and save the result in the run."""
    trials = lab.settings.test.trials
    each_life = len(run.champions) == 1 and bool(_phases(lab))
    intact, units = lab.test(run.champions, trials, each_life=each_life), _lesions(lab)
    effects, stopped, empty = [], [], []
    before, most_steps = _behaviours(lab, intact), _most_steps(lab, intact)
    with activity(f"Lesioning each unit of {run.folder.name}", len(units)) as advance:
        for unit in units:
            lesioned = lab.lesioned([*lab.lesions, unit])
            if most_steps and _takes_longer(lesioned, run.champions, trials, most_steps):
                stopped.append(unit)
                effects.append([estimate([])] * len(before))
            else:
                after = _behaviours(lab, outcomes := lesioned.test(run.champions, trials, each_life=each_life))
                changes = [gaps(after.get(name, own * np.nan), own) for name, own in before.items()]
                effects.append(list(map(estimate, changes)))
                if lesioned.why_empty(outcomes) and not np.nan_to_num(changes).any():
                    empty.append(unit)
            advance()
    order = np.argsort(-np.nan_to_num(np.abs(np.array(effects)[:, 0, 0]), nan=np.inf), kind="stable")
    layers = (channel for channel in lab.recordable.values() if isinstance(channel, Unit) and channel.rows > 1)
    own_units = [label for channel in layers for label in channel.labels if label in units]
    changed = [f"with {listed(parts)} changed since the run"] if (parts := run.changed_parts) else []
    saved = {
        "units": np.array(units)[order],
        "behaviours": np.array(list(before)),
        "effects": np.array(effects)[order],
        "conditions": ", ".join([*sorted(conditions), *changed]),
        "own_units": np.array(own_units, str),
        "stopped": np.array(stopped, str),
        "empty": np.array(empty, str),
        "champion_id": run.champion_id,
        "code": json.dumps(run.fingerprint_now, sort_keys=True),
    }
    write_arrays(run.folder / SCAN, saved)


def _phases(lab: Lab) -> dict[str, slice]:
    return windows(list(lab.testing.environment.phases_of_life))


def _behaviours(lab: Lab, outcomes: Outcomes) -> Arrays:
    """A value for each of several agents, or else for each of one champion's trials.

    Where lives have phases, only the return that ranks the lesions is taken over a whole life.
    """
    found = {"fitness": outcomes.fitness} | {
        name: own for name, own in outcomes.measures.items() if not split_seat(name)[0]
    }
    if (lab.players or 1) > 1:  # the return of each seat that is lesioned alone, and of one that never is
        others = (player for player in range(lab.players or 1) if player not in lab.distinct_players)
        names = (f"player{player}.fitness" for player in sorted([*lab.distinct_players, *islice(others, 1)]))
        found |= {name: outcomes.measures[name] for name in names}
    if phases := _phases(lab):
        by_phase = {
            in_phase(name, phase): mean_defined(outcomes.by_age[name][:, trials], axis=1)[:, None]
            for name in found
            for phase, trials in phases.items()
        }
        found = {"fitness": outcomes.fitness} | {name: own for name, own in by_phase.items() if not np.isnan(own).all()}
    return {name: mean_defined(values, axis=1) if len(values) > 1 else values[0] for name, values in found.items()}


def _most_steps(lab: Lab, intact: Outcomes) -> float | None:
    """The steps that a lesioned life may take on average, or None if the task itself ends it soon enough."""
    lives, usual = intact.length.size, float(intact.length.mean()) * lifetime(lab)
    allowed = max(PATIENCE * usual, _STEPS_ALWAYS_ALLOWED / lives)
    return allowed if allowed < lab.environment.max_steps * lifetime(lab) else None


def _takes_longer(lab: Lab, champions: Array, trials: int, most_steps: float) -> bool:
    """Tries a few lives trial by trial, so that an agent that no longer finds its goal is soon given up."""
    agents = min(len(champions), _TRIED)
    batch, steps = lab.batch(champions[:agents], min(trials, _TRIED // agents)), 0.0
    for _ in ages(lab, batch):
        batch.finish_trial()
        if (steps := steps + batch["tick.step"].mean()) > most_steps:
            return True
    return False


def _lesions(lab: Lab) -> list[str]:
    """Each lesion in all the players that have it at once, and then in one of each kind alone."""
    if (lab.players or 1) == 1:
        return _targets(lab.wiring)
    own = {player: _targets(lab.wirings[player]) for player in lab.distinct_players}
    everyones = Counter(name for wiring in lab.wirings for name in _targets(wiring))
    # A unit's number means nothing in another network.
    units = (
        {label for wiring in lab.wirings for label in wiring.labels(Unit)} if len({*lab.weight_prefixes}) > 1 else ()
    )
    together = [name for name, count in everyones.items() if count > 1 and name not in units]
    return [*together, *(f"player{player}.{name}" for player, names in own.items() for name in names)]


def _targets(wiring: Wiring) -> list[str]:
    """One name for each distinct lesion of the agent. Its memories, which may be large tables, are silenced whole."""
    # A channel's own name comes later than its affect's, and wins.
    distinct = {tuple(rows): name for name, rows in lesion_targets(wiring).items()}
    memories = (channel.name for channel in (*wiring.of(State), *wiring.of(Trait)) if not channel.hidden)
    own = [name for name in memories if not wiring.owners[name].startswith(("environment=", "control="))]
    return list(dict.fromkeys([*distinct.values(), *own]))


def read_scan(run: Run) -> Scan | None:
    """The run's scan, or None if it has none or has been trained further since."""
    if not (saved := run.scan) or str(saved["champion_id"]) != run.champion_id:
        return None
    units, behaviours, own_units = (saved[name].tolist() for name in ("units", "behaviours", "own_units"))
    stopped, empty = (saved.get(name, np.zeros(0)).tolist() for name in ("stopped", "empty"))
    conditions = without_folders(str(saved["conditions"]))
    return Scan(units, behaviours, saved["effects"], conditions, own_units, stopped, empty, str(saved.get("code")))


def fitness_effects(run: Run) -> dict[str, Estimate]:
    """What each lesion of the run's scan does to its fitness, by the lesion's name. Empty without a current scan."""
    found = read_scan(run)
    if found is None or found.behaviours[0] != "fitness":
        return {}
    return {unit: found.effect(index, 0) for index, unit in enumerate(found.units)}
