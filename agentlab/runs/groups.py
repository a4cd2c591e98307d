"""Sorts runs into groups that differ only in their seed, and names each by what sets it apart."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.config.schema import flatten
from agentlab.config.settings import INCIDENTAL
from agentlab.runs.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, estimate
from agentlab.support.tables import Table


@dataclass
class Group:
    keys: dict[str, Any]  # what sets it apart from the other groups
    runs: list[Run] = field(default_factory=list)  # finished, one for each seed
    left_out: list[Run] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.keys.items()) or "all"

    @property
    def config(self) -> dict[str, Any]:
        return (self.runs + self.left_out)[0].config

    @property
    def best(self) -> Run:
        """By score, which the test trials have no part in."""
        return max(self.runs, key=lambda run: run.score or 0.0)

    def values(self, name: str) -> Array:
        """A test result, one for each seed."""
        return np.array([run.test.get(name, np.nan) for run in self.runs])


def identity(config: dict[str, Any], *ignored: str) -> str:
    """Equal for two configs that are the same experiment, but for the seed and the `ignored` keys."""
    return json.dumps(
        {key: config[key] for key in config if key not in ("seed", *INCIDENTAL, *ignored)}, sort_keys=True
    )


def _facts(run: Run) -> dict[str, Any]:
    """Group choices first, because one of them usually explains many keys."""
    settings = {key: value for key, value in flatten(run.config) if key not in ("seed", *INCIDENTAL)}
    return run.choices | {key: _cell(value) for key, value in settings.items()}


def _cell(value: Any) -> Any:
    return f"[{','.join(map(str, value))}]" if isinstance(value, list) else "null" if value is None else value


def distinguishing_keys(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """For each run, the keys that were swept, and any others that it takes to tell experiments apart."""
    facts = [_facts(run) for run in runs]
    typed = {override.partition("=")[0].lstrip("+~") for run in runs for override in run.overrides}
    candidates = sorted(dict.fromkeys(key for fact in facts for key in fact), key=lambda key: key not in typed)

    def kinds(keys: list[str]) -> int:
        return len({tuple(fact.get(key) for key in keys) for fact in facts})

    keys: list[str] = []
    for key in candidates:
        if kinds([key]) > 1 and (key in typed or kinds([*keys, key]) > kinds(keys)):
            keys.append(key)
    return [{key: fact.get(key, "–") for key in keys} for fact in facts]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    groups: dict[str, Group] = {}
    for run, keys in zip(runs, distinguishing_keys(runs), strict=True):
        group = groups.setdefault(identity(run.config), Group(keys))
        repeats_a_seed = any(other.config["seed"] == run.config["seed"] for other in group.runs)
        (group.runs if run.status == "done" and not repeats_a_seed else group.left_out).append(run)
    return list(groups.values())


def facets(groups: Sequence[Group]) -> dict[str, dict[str, Group]]:
    """Groups by the value of the key that has most values, within each combination of the other keys."""
    keys = list(groups[0].keys) if groups else []
    main = max(keys, key=lambda key: len({group.keys[key] for group in groups}), default=None)
    found: dict[str, dict[str, Group]] = {}
    for group in groups:
        others = " ".join(f"{key}={value}" for key, value in group.keys.items() if key != main)
        found.setdefault(others, {})[f"{main}={group.keys[main]}" if main else group.label] = group
    return found


def result_names(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.test))


def summary_table(groups: Sequence[Group]) -> Table:
    names = result_names([run for group in groups for run in group.runs])
    rows = []
    for group in groups:
        seeds = f"{len(group.runs)}" + (f" (+{len(group.left_out)} left out)" if group.left_out else "")
        trained = estimate([run.result["train"].get("best", np.nan) for run in group.runs])
        rows.append([*map(str, group.keys.values()), seeds, trained, *(estimate(group.values(name)) for name in names)])
    note = f"Mean [95% interval] over seeds; fewer than {FEWEST} seeds are too few for an interval."
    return Table("Test results", [*groups[0].keys, "seeds", "training best", *names], rows, note, len(groups[0].keys))


def runs_table(runs: Sequence[Run]) -> Table:
    """A row for each run, whatever its status."""
    names, keys = result_names(runs), distinguishing_keys(runs)
    rows = [
        [run.folder.name, *own.values(), run.config.get("seed"), run.status, run.score, *map(run.test.get, names)]
        for run, own in zip(runs, keys, strict=True)
    ]
    return Table("Runs", ["run", *keys[0], "seed", "status", "score", *names], rows)
