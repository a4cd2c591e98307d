"""Tests champions again, under changed conditions, as new runs."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from omegaconf import DictConfig

from agentlab.config.compose import Composer, Recipe
from agentlab.config.overrides import key_of
from agentlab.config.recompose import Recomposer, SavedComposer
from agentlab.config.schema import flatten
from agentlab.config.seats import split_seat
from agentlab.discovery.registry import registry
from agentlab.runs.launching.planning import check_count, checked, expand
from agentlab.runs.launching.strangers import pairings
from agentlab.runs.launching.sweep import is_grid
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.store.folder import CHAMPION, Run, open_runs
from agentlab.support.errors import UserError


def retest_composer(run: Run) -> Composer:
    """Composes runs that only test the champion of `run`, on the trials of its own test."""
    return SavedComposer(_only_testing(run), only_tests=True)


def _only_testing(run: Run) -> Recipe:
    run.champions  # noqa: B018 (refuses a run that has none)
    config = run.lab.testing.config
    changes = {
        "init": str((run.folder / CHAMPION).resolve()),
        "learner": config["learner"] | run.lab.learner.only_testing(),
        "fit": [],
        "test": config["test"] | {"environment": {}},
    }
    return Recipe(config | changes, run.overrides, run.choices)


def champions_in(folder: Path, watcher: Watcher) -> list[Run]:
    """The runs whose champions a test of `folder` takes: the run itself, or the finished jobs of a sweep."""
    runs = open_runs(folder)
    if runs[0].folder == folder:
        return runs
    finished = [run.finished for run in runs if run.finished]
    if not finished:
        raise UserError(f"No job of {folder} has finished, so it has no champion. Finish it with `agentlab resume`.")
    if left_out := len(runs) - len(finished):
        watcher.warn(f"{left_out} of the {len(runs)} jobs of {folder} have not finished, and are not tested.")
    champions = {str((run.folder / CHAMPION).resolve()) for run in finished}
    # An earlier test that was written inside the sweep's folder holds the same champions again.
    return [run for run in finished if run.result["iterations"] or run.config.get("init") not in champions]


def plan_tests(
    sources: Sequence[Run], overrides: Sequence[str], watcher: Watcher
) -> tuple[DictConfig, dict[str, Recipe]]:
    """Each source under each condition. Returns the sweep's own config, and its checked jobs by folder name."""
    composer = retest_composer(sources[0])
    master = composer.compose([re.sub(r"^hydra\.run\.dir=", "hydra.sweep.dir=", item) for item in overrides], True)
    if not is_grid(master):
        raise UserError("A sweep's champions are tested on a grid of conditions. Leave hydra/sweeper out.")
    conditions = expand(composer, master)
    conditions += map(list, dict.fromkeys(tuple(_intact(condition)) for condition in conditions))
    recomposer = Recomposer(only_tests=True)
    recipes: list[Recipe] = []
    guests = cache(lambda folder: champions_in(folder, watcher))
    for source in sources:
        saved = _only_testing(source)
        distinct: dict[str, Recipe] = {}
        for condition in (each for typed in conditions for each in pairings(source, typed, guests)):
            recipe = recomposer.recipe(saved, condition)
            distinct.setdefault(repr(sorted(flatten(recipe.config))), recipe)
        recipes += distinct.values()
        check_count(len(recipes))
    return master, checked(master, recipes, len(recipes))


def _intact(condition: Sequence[str]) -> list[str]:
    """The same condition, with whatever lesion and control it names taken away."""
    no_control = registry().intact_control()
    intact = {"lesion": "lesion=[]", "control": f"control={no_control}"}
    found = []
    for item in condition:
        seat, key = split_seat(key_of(item))
        group = key.partition(".")[0]
        found.append(f"{seat}.{intact[group]}".lstrip(".") if group in intact else item)
    return list(dict.fromkeys(found))
