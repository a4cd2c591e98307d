"""Makes run folders, opens them, and keeps two processes from working on one."""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from agentlab.config.compose import Recipe
from agentlab.config.paths import as_path, portable
from agentlab.config.plain_values import escaped
from agentlab.config.schema import Config, flatten, with_values
from agentlab.discovery.opened_files import one_experiment
from agentlab.experiment.lab import Lab
from agentlab.runs.provenance.data import as_list
from agentlab.runs.provenance.record import FORMAT, Provenance
from agentlab.runs.provenance.survey import Survey
from agentlab.runs.store.continuity import planned
from agentlab.runs.store.layout import CHOICES, CONFIG, LEASE, METRICS, OVERRIDES, PROVENANCE, SOURCES, find_runs
from agentlab.runs.store.records import write_yaml
from agentlab.runs.store.results import CHAMPION, RESULT
from agentlab.runs.store.run import Run
from agentlab.runs.store.sources import keep
from agentlab.support.errors import UserError
from agentlab.support.files import write_text
from agentlab.support.locks import owning

__all__ = [
    "CHAMPION", "CONFIG", "RESULT", "Planner", "Run", "claim", "exclusive", "find_runs", "open_runs",
    "write_config", "write_provenance", "write_result", "write_yaml",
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


@dataclass(eq=False)
class Planner:
    """Makes claimed folders into runs that have yet to start, and keeps their code and data in the folder `home`.

    The code is looked at once, and so is the data of jobs that differ only in their seed.
    """

    home: Path
    _records: dict[str, Provenance] = field(default_factory=dict)

    def write(self, folder: Path, recipe: Recipe, lab: Lab | None = None) -> None:
        """Give `lab` if it is already built from the recipe."""
        experiment = repr(recipe.config | {"seed": None})
        # A config that cannot be built fails when its job starts, and is recorded then.
        with suppress(UserError), one_experiment():
            if experiment not in self._records:
                survey = Survey(lab or Lab(recipe.config), self)
                keep(self.home / SOURCES, survey, record := planned(survey, recipe.config))
                self._records[experiment] = record
        if experiment in self._records:
            write_provenance(folder, self._records[experiment].model_copy(update={"config": recipe.config}))
        write_config(folder, recipe)


def write_config(folder: Path, recipe: Recipe) -> None:
    """Write the files that Hydra would."""
    write_yaml(folder / OVERRIDES, portable(recipe.overrides, folder))
    write_yaml(folder / CHOICES, {"hydra": {"runtime": {"choices": recipe.choices}}})
    # Last, because it marks the folder as a run.
    write_yaml(folder / CONFIG, escaped(portable(recipe.config, folder)))


def write_provenance(folder: Path, record: Provenance) -> None:
    """Replace the record of what makes the run."""
    write_text(folder / PROVENANCE, to_json(portable(record.model_dump(), folder), indent=2).decode() + "\n")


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
    if len(runs) > 1:
        _align_data(list(runs.values()))
    return list(runs.values())


def _align_data(runs: list[Run]) -> None:
    """Keeps where a file is, and whether a part happened to open it, from setting runs of one experiment apart."""
    places: dict[tuple[str, str], Any] = {}
    versions: dict[str, set[str]] = defaultdict(set)

    def aligned(config: Config, contents: dict[str, str]) -> Config:
        named = {key: value for key, value in flatten(config) if key in contents} if contents else {}
        same = {
            key: (contents[key], repr([Path(str(name)).name for name in as_list(value)]))
            for key, value in named.items()
        }
        return with_values(config, {key: places.setdefault(same[key], named[key]) for key in same}) if same else config

    recorded = [(run, run.provenance) for run in runs if run.provenance and run.provenance.files]
    for run, record in sorted(recorded, key=lambda pair: bool(pair[0].missing_data)):
        run.config = aligned(run.config, record.files)
        for name in record.opened:
            versions[name].add(run.lineage.get(name, record.files.get(name, "")))
    for run, record in recorded:
        run.undisputed = {name for name in record.opened if len(versions[name]) == 1}
        if source := record.source:
            source.config = aligned(source.config, {key: own.split("+")[-1] for key, own in source.lineage.items()})


def exclusive(folder: Path) -> AbstractContextManager[Callable[[], None]]:
    """Be the only process, on any machine, that works on the run. Call what it gives before each write."""
    return owning(folder / LEASE, folder)
