"""Tests champions again, under changed conditions, as new runs."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from omegaconf import DictConfig

from agentlab.config.compose import Composer, Recipe
from agentlab.runs import sweep
from agentlab.runs.folder import CHAMPION, Run, open_runs
from agentlab.runs.watcher import Watcher
from agentlab.support.errors import UserError

_INTACT = {"lesion": "lesion=[]", "control": "control=none"}


def retest_composer(run: Run) -> Composer:
    """Composes runs that only test the champion of `run`, on the trials of its own test."""
    run.champions  # noqa: B018 (refuses a run that has none)
    config = run.lab.testing.config
    changes = {
        "init": str((run.folder / CHAMPION).resolve()),
        "learner": config["learner"] | run.lab.learner.only_testing(),
        "test": config["test"] | {"environment": {}},
    }
    return Composer(saved=Recipe(config | changes, [], run.choices))


def champions_in(folder: Path, watcher: Watcher) -> list[Run]:
    """The runs whose champions a test of `folder` takes: the run itself, or the finished jobs of a sweep."""
    runs = open_runs(folder)
    if runs[0].folder == folder:
        return runs
    finished = [run for run in runs if run.status == "done"]
    if not finished:
        raise UserError(f"No job of {folder} has finished, so it has no champion. Finish it with `agentlab resume`.")
    if left_out := len(runs) - len(finished):
        watcher.warn(f"{left_out} of the {len(runs)} jobs of {folder} have not finished, and are not tested.")
    champions = {str((run.folder / CHAMPION).resolve()) for run in finished}
    # An earlier test that was written inside the sweep's folder holds the same champions again.
    return [run for run in finished if run.result["iterations"] or run.config.get("init") not in champions]


def plan_tests(sources: Sequence[Run], overrides: Sequence[str]) -> tuple[DictConfig, Path]:
    """Give a folder to each source under each condition. Returns the sweep's own config, and its folder."""
    composer = retest_composer(sources[0])
    master = composer.compose([item.replace("hydra.run.dir=", "hydra.sweep.dir=") for item in overrides], True)
    if not sweep.is_grid(master):
        raise UserError("A sweep's champions are tested on a grid of conditions. Leave hydra/sweeper out.")
    conditions = sweep.expand(composer, master)
    twins = dict.fromkeys(tuple(_intact(condition)) for condition in conditions)

    def jobs() -> Iterator[tuple[Recipe, DictConfig]]:
        for source in sources:
            own, seen = retest_composer(source), set()
            for condition in (*conditions, *twins):
                composed = own.compose([*master.hydra.overrides.hydra, *condition])
                recipe = own.recipe(composed)
                if (config := json.dumps(recipe.config, sort_keys=True)) not in seen:
                    seen.add(config)
                    recipe.overrides = [*source.overrides, *recipe.overrides]
                    yield recipe, composed

    return master, sweep.lay_out(master, jobs())


def _intact(condition: Sequence[str]) -> list[str]:
    """The same condition, with whatever lesion and control it names taken away."""
    groups = [item.lstrip("+~").partition("=")[0].partition(".")[0] for item in condition]
    return list(dict.fromkeys(_INTACT.get(group, item) for group, item in zip(groups, condition, strict=True)))
