"""Sorts runs into groups that differ only in their seed, and names each by what sets it apart."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agentlab.config.settings import INCIDENTAL
from agentlab.runs.comparing.conditions import Condition, conditions
from agentlab.runs.comparing.labels import phrases
from agentlab.runs.comparing.naming import condition_keys, run_names
from agentlab.runs.comparing.naming import distinguishing_keys as distinguishing_keys
from agentlab.runs.comparing.pairings import guest_ids
from agentlab.runs.comparing.samples import (
    Phases,
    Sample,
    Unit,
    by_seed,
    flat,
    phases_of,
    pooled,
    possible_range,
    result_names,
    rewards_feelings,
    samples,
    searched,
    seats_of,
    singled_out,
    subject,
    unit_of,
)
from agentlab.runs.exporting.agents import LIFE, in_phase
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, Estimate, estimate
from agentlab.support.tables import Table

_MOST_SEATS = 8


@dataclass
class Group:
    """Runs of one experiment, made by the same code, which differ only in their seed."""

    keys: dict[str, Any]  # the settings that set it apart from the other groups
    runs: list[Run] = field(default_factory=list)  # finished, one for each seed
    left_out: list[Run] = field(default_factory=list)  # unfinished, or repeating a seed
    condition: Condition = field(default_factory=lambda: Condition({}))
    retests: list[Run] = field(default_factory=list)  # later tests of the champions in `runs` that changed nothing

    @property
    def label(self) -> str:
        """`keys` in words, such as "fear silenced"."""
        return self.words() or ("as trained" if self.keys else "all")

    def words(self, *ignored: str) -> str:
        """`keys` in words, apart from the `ignored` ones. Empty if nothing else sets it apart."""
        kept = {key: value for key, value in self.keys.items() if key not in ignored}
        return ", ".join(filter(None, phrases(kept).values())).replace("no affect, intact", "no affect")

    @property
    def config(self) -> dict[str, Any]:
        """The config of its first run."""
        return (self.runs + self.left_out)[0].config

    @property
    def retested(self) -> bool:
        """Whether its runs only test champions that were trained elsewhere."""
        return self.condition.retested

    @property
    def best(self) -> Run:
        """The run with the best score, which the test trials have no part in."""
        return max(self.runs, key=lambda run: run.merit or 0.0)

    @property
    def unit(self) -> Unit:
        """What its independent values belong to."""
        return unit_of(self.runs)

    @property
    def phases(self) -> Phases:
        """The trials of each phase of its lives. Empty unless there are several."""
        return phases_of(self.runs[0]) if self.runs else {}

    def values(self, name: str) -> Array:
        """A test result, one for each independently trained seed, and NaN where a run lacks it."""
        return pooled(self.runs, lambda run: by_seed(run, phases_of(run)).get(name, np.nan))

    def sample(self, name: str) -> Array:
        """A test result's independent values: one for each agent if a cohort has it for each, or else `values`."""
        return flat(self._samples[name]) if name in self._samples else self.values(name)

    def estimate(self, name: str) -> Estimate:
        """The mean of a test result's `sample`, with its interval. That of a count does not reach below 0."""
        found = estimate(self.sample(name))
        return found.within(*possible_range(self.runs, name)) if found.low < 0 or found.high > 1 else found

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        return samples(self.runs, self.unit, self.phases) if self.runs else {}


def identity(config: dict[str, Any], *ignored: str) -> str:
    """Equal for two configs that are the same experiment, but for the seed and the `ignored` keys."""
    return json.dumps(
        {key: config[key] for key in config if key not in ("seed", *INCIDENTAL, *ignored)}, sort_keys=True
    )


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """The runs as groups, those that trained first, and otherwise in the order of their first runs."""
    groups: dict[str, Group] = {}
    found = sorted(zip(runs, conditions(runs), strict=True), key=lambda pair: pair[1].retested)
    seeds: set[tuple[Any, ...]] = set()
    tested: dict[tuple[str, int, str], Group] = {}  # by the tests that trained runs made of their own champions
    for run, condition in found:
        done, seed, test = run.status == "done", run.config["seed"], None
        if done and found[-1][1].retested:
            test = replace(condition, start="", retested=False).key, seed, run.champion_id
            if condition.retested and test in tested:
                tested[test].retests.append(run)
                continue
        group = groups.setdefault(key := condition.key, Group({}, condition=condition))
        if not done or (who := (key, seed, subject(run), guest_ids(run.config))) in seeds:
            (group.retests if done and condition.retested else group.left_out).append(run)
            continue
        seeds.add(who)
        group.runs.append(run)
        if test and not condition.retested:
            tested[test] = group
    # A run that has not started has no fingerprint, which is no reason to name the finished ones by theirs.
    finished = [group for group in groups.values() if group.runs]
    for named in (list(groups.values()), finished):
        cases = [(group.condition, (group.runs + group.left_out)[0]) for group in named]
        for group, keys in zip(named, condition_keys(cases, runs), strict=True):
            group.keys = keys
    return list(groups.values())


def facets(groups: Sequence[Group]) -> dict[str, dict[str, Group]]:
    """Groups for panels and their lines: by whatever differs most among them, within each combination of the rest.

    Returns {panel's title: {line's label: group}}, both in words.
    """
    worded = [phrases(group.keys) for group in groups]
    kinds = {key: len({own.get(key) for own in worded}) for key in (worded[0] if worded else ())}
    differing = [key for key, count in kinds.items() if count > 1]
    main = max(differing, key=kinds.__getitem__, default=None)
    found: dict[str, dict[str, Group]] = {}
    for group, own in zip(groups, worded, strict=True):
        others = ", ".join(own[key] for key in differing if key != main and own[key])
        found.setdefault(others, {})[(own[main] or "otherwise") if main else group.label] = group
    return found


def summary_table(groups: Sequence[Group]) -> Table:
    """A row for each group, or for each phase of its lives, with the mean and interval of each test result."""
    finished = [run for group in groups for run in group.runs]
    names = result_names(finished)
    cases = [(group, phase) for group in groups for phase in group.phases or [""]]
    listed = [group for group, _ in cases]
    columns: dict[str, list[Any]] = {"condition": [group.label for group in listed]}
    if any(phase for _, phase in cases):
        columns["phase"] = [phase or None for _, phase in cases]
    keys = len(columns)
    columns["seeds"] = [len({subject(run) for run in group.runs}) for group in listed]
    if cohorts := any(group.unit == "agent" for group in groups):
        columns["agents"] = [len(group.sample("fitness")) if group.unit == "agent" else None for group in listed]
    if any(group.left_out for group in groups):
        columns["left out"] = [len(group.left_out) for group in listed]
    over = "agents, or over seeds where those are not independent" if cohorts else "seeds"
    note = f"Mean [95% interval] over {over}; fewer than {FEWEST} are too few for an interval."
    last = [[run.result["train"].get("best", np.nan) for run in group.runs if searched(run)] for group in listed]
    if any(last):
        columns["final best" + ", shaped" * any(map(rewards_feelings, finished))] = list(map(estimate, last))
        note += " final best is the best of training's last step, on its training trials."
    columns |= {name: [_in_phase(group, name, phase) for group, phase in cases] for name in names}
    if "shaped" in names:
        note += " fitness is the task's own return, and shaped adds the feelings' share."
    return Table("Test results", list(columns), list(zip(*columns.values(), strict=True)), note, keys)


def seats_table(groups: Sequence[Group]) -> Table | None:
    """A row for each seat of each group, with the results that the seats have for themselves."""
    cases = [(group, seat) for group in groups if group.runs for seat in _listed_seats(group)]
    if not cases:
        return None
    runs = [run for group in groups for run in group.runs]
    names = [
        name for name in result_names(runs) if any(f"{seat}.{name}" in group.runs[0].test for group, seat in cases)
    ]
    names += ["length"] * any(len({run.test[f"{seat}.length"] for seat in seats_of(run)}) > 1 for run in runs)
    rows = [[group.label, seat, *(group.estimate(f"{seat}.{name}") for name in names)] for group, seat in cases]
    note = "Mean [95% interval], with each group of players counted once."
    if any(len(seats_of(run)) > _MOST_SEATS for run in runs):
        note += f" Of the seats after the first {_MOST_SEATS}, only those are listed that have anything of their own."
    return Table("Results by seat", ["condition", "seat", *names], rows, note, 2)


def _listed_seats(group: Group) -> list[str]:
    return list(dict.fromkeys([*seats_of(group.runs[0])[:_MOST_SEATS], *singled_out(group.runs[:1])]))


def _in_phase(group: Group, name: str, phase: str) -> Estimate:
    has_course = phase and LIFE + name in group.runs[0].test_arrays
    return group.estimate(in_phase(name, phase) if has_course else name)


def runs_table(runs: Sequence[Run]) -> Table:
    """A row for each run, whatever its status."""
    keys = distinguishing_keys(runs)
    if len({run.format for run in runs if run.status == "done"}) > 1:
        keys = [own | {"format": run.format} for run, own in zip(runs, keys, strict=True)]
    results = [
        {f"evolved.{key}": value for key, value in run.result.get("evolved", {}).items()} | by_seed(run, phases_of(run))
        for run in runs
    ]
    names = dict.fromkeys(name for own in results for name in own)
    rows = [
        [folder, *own.values(), run.config.get("seed"), run.status, run.score, *map(found.get, names)]
        for run, folder, own, found in zip(runs, run_names(runs), keys, results, strict=True)
    ]
    return Table("Runs", ["run", *keys[0], "seed", "status", "score", *names], rows)
