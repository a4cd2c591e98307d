"""Makes run folders, opens them, and keeps two processes from working on one."""

import itertools
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from agentlab.config.compose import Recipe
from agentlab.config.paths import as_path
from agentlab.config.plain_values import escaped
from agentlab.experiment.lab import Lab
from agentlab.runs.provenance.record import Provenance
from agentlab.runs.store.continuity import planned
from agentlab.runs.store.layout import CHOICES, CONFIG, LEASE, METRICS, OVERRIDES, PROVENANCE, find_runs
from agentlab.runs.store.records import FORMAT, write_yaml
from agentlab.runs.store.results import CHAMPION, RESULT
from agentlab.runs.store.run import Run
from agentlab.support.errors import UserError
from agentlab.support.files import write_text
from agentlab.support.locks import owning

__all__ = [
    "CHAMPION", "CONFIG", "RESULT", "Run", "claim", "exclusive", "find_runs", "open_runs",
    "write_config", "write_provenance", "write_recipe", "write_result", "write_yaml",
]  # fmt: skip


def claim(wanted: Path, exact: bool) -> Path:
    """Take a folder that holds no run: `wanted`, or unless `exact` the next free name after it."""
    for number in itertools.count(1):
        folder = wanted if number == 1 else wanted.with_name(f"{wanted.name}-{number}")
        if not folder.exists() or not (find_runs(folder) or (folder / RESULT).exists() or (folder / METRICS).exists()):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                (folder / ".hydra").mkdir()
            except FileExistsError:
                pass
            else:
                return folder
        if exact:
            break
    raise UserError(f"{wanted} already holds a run. Choose another folder, or continue it with `agentlab resume`.")


def write_recipe(
    folder: Path, recipe: Recipe, lab: Lab | None = None, seen: dict[str, Provenance] | None = None
) -> None:
    """Make a claimed folder a run that has yet to start. Give `lab` if it is already built from the recipe.

    Give the same `seen`, at first empty, for all the jobs of a sweep: those that differ only in their seed are then
    looked into once.
    """
    seen, experiment = {} if seen is None else seen, repr(recipe.config | {"seed": None})
    with suppress(UserError):  # a config that cannot be built fails when its job starts, and is recorded then
        if experiment not in seen:
            seen[experiment] = planned(lab or Lab(recipe.config), recipe.config)
    if experiment in seen:
        write_provenance(folder, seen[experiment].model_copy(update={"config": recipe.config}))
    write_config(folder, recipe)


def write_config(folder: Path, recipe: Recipe) -> None:
    """Write the files that Hydra would."""
    write_yaml(folder / OVERRIDES, recipe.overrides)
    write_yaml(folder / CHOICES, {"hydra": {"runtime": {"choices": recipe.choices}}})
    write_yaml(folder / CONFIG, escaped(recipe.config))  # last, because it marks the folder as a run


def write_provenance(folder: Path, record: Provenance) -> None:
    """Replace the record of what makes the run."""
    write_text(folder / PROVENANCE, record.model_dump_json(indent=2) + "\n")


def write_result(folder: Path, result: dict[str, Any]) -> None:
    """Replace result.json, in today's format."""
    result = {"format": FORMAT} | {key: value for key, value in result.items() if key != "format"}
    write_text(folder / RESULT, json.dumps(result, indent=2, allow_nan=False) + "\n")


def open_runs(*folders: Path) -> list[Run]:
    """Every run in or below the folders, each once."""
    runs: dict[Path, Run] = {}
    for folder in folders:
        if not (found := find_runs(as_path(folder))):
            raise UserError(f"{folder} holds no run. Give the folder that a run or sweep printed when it ended.")
        runs |= {path.resolve(): Run(path) for path in found}
    return list(runs.values())


def exclusive(folder: Path) -> AbstractContextManager[Callable[[], None]]:
    """Be the only process, on any machine, that works on the run. Call what it gives before each write."""
    return owning(folder / LEASE, folder)
