"""Sweeps whose jobs a sweeper, such as Optuna, makes up as it goes.

A stopped search is resumed by running the sweeper again from its seed, and answering each trial that it has had
before with the score that it was told then. So it goes on exactly as if it had never stopped.
"""

import json
import math
import random
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel

from agentlab.config.compose import Composer, typed
from agentlab.config.hydra_private import relaying_sweeper
from agentlab.config.overrides import key_of, literal
from agentlab.config.paths import anchored_at, portable
from agentlab.config.recompose import SavedComposer
from agentlab.runs.launching.launchers import Launch, refuse_parts_of_this_process
from agentlab.runs.launching.planning import claim_sweep, folder_name, inside, make_folder, refuse_edits, swept
from agentlab.runs.launching.single import amend, continuation, vet
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.store.folder import Planner, Run
from agentlab.support.errors import UserError
from agentlab.support.files import write_text

STATE = ".hydra/search.json"
_KEPT = ("direction", "n_trials", "n_jobs", "max_failure_rate")


class Trial(BaseModel):
    """One job that the sweeper asked for, and the score that it was told; None if the job failed."""

    overrides: list[str]
    folder: str
    told: bool = False
    score: float | None = None


class Search(BaseModel):
    """What it takes to go on with a search. It names no code, since a folder may come from anyone."""

    config_dir: str | None
    config_name: str
    overrides: list[str]
    subdir: str
    sampler: str | None = None  # None if the search cannot be run again from its seed
    settings: dict[str, bool | int | float | str | None] = {}
    trials: list[Trial] = []
    finished: bool = False


def start(composer: Composer, master: DictConfig, overrides: Sequence[str], watcher: Watcher) -> Path:
    """Run a new search, whose own config is `master`. Returns its folder."""
    choices = master.hydra.runtime.choices
    if choices["hydra/sweeper"] == "optuna":  # whose own default is to minimise
        master = composer.compose(["hydra.sweeper.direction=maximize", *overrides], multirun=True)
    place: Any = OmegaConf.to_container(master.hydra.sweep)
    search = Search(
        config_dir=composer.config_dir, config_name=composer.name, overrides=swept(master), subdir=place["subdir"]
    )
    sweeper = master.hydra.sweeper
    if sweeper._target_.endswith(".OptunaSweeper"):
        if sweeper.sampler.get("seed", 0) is None:
            sweeper.sampler.seed = 0 if choices["hydra/sweeper"] == "tune" else secrets.randbelow(2**31)
        if not (sweeper.custom_search_space or sweeper.search_space or isinstance(composer, SavedComposer)):
            plain: Any = OmegaConf.to_container(sweeper, resolve=True, enum_to_str=True)
            own = {f"sampler.{key}": value for key, value in plain["sampler"].items() if isinstance(value, int | float)}
            search.sampler = choices["hydra/sweeper/sampler"]
            search.settings = {key: plain[key] for key in _KEPT if not isinstance(plain[key], list)} | own
    folder = claim_sweep(master)
    _Sitting(composer, master, folder, search, []).run(typed(master, "task"), watcher)
    return folder


def resume(folder: Path, for_hydra: Sequence[str], own: Sequence[str], watcher: Watcher) -> None:
    """Go on with the search in `folder`. `own` are the overrides that its new jobs take too."""
    try:
        search = Search.model_validate(anchored_at(json.loads((folder / STATE).read_text("utf-8-sig")), folder))
        search.settings.pop("sampler._partial_", None)  # which comes with the choice of sampler
        if not all(key in _KEPT or re.fullmatch(r"sampler\.[a-z]\w*", key) for key in search.settings):
            raise ValueError("it has unknown settings")
    except ValueError as error:
        raise UserError(
            f"Cannot read {folder / STATE}: {str(error).splitlines()[0]}. Restore it from a copy."
        ) from None
    if search.finished and "hydra.sweeper.n_trials" not in map(key_of, for_hydra):
        return
    if search.sampler is None:
        watcher.warn(
            "This kind of search cannot be asked for more trials, so only the jobs that it began are finished."
        )
        return
    refuse_edits(folder)
    chosen = ["hydra/sweeper=optuna", f"hydra/sweeper/sampler={literal(search.sampler)}"]
    for key, value in search.settings.items():
        chosen.append(f"hydra.sweeper.{key}={literal(value) if isinstance(value, str) else json.dumps(value)}")
    master = Composer().compose([*chosen, *for_hydra], multirun=True)
    master.hydra.sweep.subdir = search.subdir
    search.settings["n_trials"], search.finished = master.hydra.sweeper.n_trials, False
    composer = Composer(search.config_dir, search.config_name)
    composer.loader.follows_searchpath = False
    _Sitting(composer, master, folder, search, own).run(search.overrides, watcher)


class _Sitting:
    def __init__(
        self, composer: Composer, master: DictConfig, folder: Path, search: Search, own: Sequence[str]
    ) -> None:
        self.composer, self.master, self.folder, self.search, self.own = composer, master, folder, search, own
        self._planner = Planner(folder)

    def run(self, arguments: list[str], watcher: Watcher) -> None:
        self._save()
        self.launch = Launch(self.master, self.folder, self.master.hydra.sweeper.get("n_jobs", 1), watcher)
        sweeper = relaying_sweeper(self.master, self.composer.loader, self._score)
        users_state = random.getstate()
        random.seed(0)  # Optuna's grid sampler has no seed, and takes its order from this generator
        try:
            with watcher.sweeping(self.folder), self.launch.running():
                sweeper.sweep(arguments)
        finally:
            random.setstate(users_state)
        self.search.finished = True
        self._save()

    def _score(self, batch: Sequence[Sequence[str]], first: int) -> list[float]:
        trials = [self._trial(list(overrides), number) for number, overrides in enumerate(batch, first)]
        if new := [trial for trial in trials if not trial.told]:
            self.launch.finish([self.folder / trial.folder for trial in new])
            for trial in new:
                trial.told, trial.score = True, Run(self.folder / trial.folder).score
            self._save()
        random.seed(first + len(batch))
        # A failed job counts as the worst there is, so that the sweeper goes on.
        worst = math.inf if "minimize" in str(self.master.hydra.sweeper.get("direction")) else -math.inf
        return [worst if trial.score is None else trial.score for trial in trials]

    def _trial(self, overrides: list[str], number: int) -> Trial:
        known = self.search.trials
        if self.search.sampler == "grid":  # whose trials do not depend on their order
            number = next((index for index, trial in enumerate(known) if trial.overrides == overrides), len(known))
        if number < len(known):
            if known[number].overrides != overrides:
                raise UserError(
                    f"The sweeper now asks for another trial {number} than it did in {self.folder}, so its version, "
                    "settings or stored study must differ. Put them back, or start a new search."
                )
            inside(known[number].folder, str(self.folder / STATE))
            return known[number]
        recipe = self.composer.job(overrides)
        with suppress(UserError):  # the job then fails with this reason, and the search goes on
            vet(recipe)
        name = folder_name(self.master, recipe, number)
        if name in (trial.folder for trial in known):
            raise UserError("hydra.sweep.subdir gives two jobs the same folder. Put ${hydra.job.num} in it.")
        refuse_parts_of_this_process(self.master, [recipe.config])
        make_folder(self.folder / name, recipe, self._planner)
        if self.own:
            with suppress(UserError):
                amend(run := Run(self.folder / name), continuation(run, self.own), self.own)
        known.append(Trial(overrides=overrides, folder=name))
        self._save()
        return known[-1]

    def _save(self) -> None:
        write_text(self.folder / STATE, json.dumps(portable(self.search.model_dump(), self.folder)))
