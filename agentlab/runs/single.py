"""Starts one run, or prepares an existing one to go on."""

from collections.abc import Sequence
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from agentlab.config.compose import Composer, Recipe
from agentlab.config.schema import Config, flatten
from agentlab.config.settings import INCIDENTAL
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import initial_weights
from agentlab.runs.folder import Run, claim, exclusive, write_recipe, write_result
from agentlab.runs.job import execute
from agentlab.runs.watcher import Watcher
from agentlab.support.errors import UserError
from agentlab.support.notices import listening


def vet(recipe: Recipe) -> Lab:
    """Refuse a bad config before it has a folder, and tidy a good one's types."""
    lab = Lab(recipe.config)
    lab.check()
    initial_weights(lab)
    recipe.config = lab.config
    return lab


def claim_output(composed: DictConfig, key: str) -> Path:
    """The folder that `hydra.run.dir` or `hydra.sweep.dir` names. A name made of the time may be taken."""
    node = composed.hydra[key]
    return claim(Path(node.dir).expanduser(), exact="${now:" not in str(node._get_node("dir")))


def start_run(composer: Composer, overrides: Sequence[str], watcher: Watcher) -> Run:
    composed = composer.compose(overrides)
    if composed.hydra.mode == RunMode.MULTIRUN:
        raise UserError("This config sets hydra.mode=MULTIRUN, so it is a sweep. Add -m.")
    recipe = composer.recipe(composed)
    lab = vet(recipe)
    with listening(watcher.activity):
        lab.prepare()  # bad data, or a part that does not compile, leaves no folder behind
    folder = claim_output(composed, "run")
    write_recipe(folder, recipe)
    watcher.opened(folder)
    return execute(folder, watcher, lab)


def continuation(run: Run, overrides: Sequence[str]) -> Config:
    """The config of `run` under overrides that leave it the same experiment."""
    if not overrides:
        return run.config
    composer = Composer(saved=Recipe(run.config, [], run.choices))
    lab = Lab(composer.recipe(composer.compose(overrides)).config)
    config = lab.config
    old, new = dict(flatten(run.lab.config)), dict(flatten(config))
    length = f"learner.{run.lab.learner.unit}s"
    changed = [key for key in old | new if old.get(key) != new.get(key) and key not in (*INCIDENTAL, length)]
    if changed:
        raise UserError(
            f"Changing {', '.join(changed[:3])} would make {run.folder} a different experiment. "
            f"To start one from its weights, run it with init={run.folder}."
        )
    lab.check()
    if new[length] < run.result.get("iterations", 0):
        raise UserError(
            f"{run.folder} is past {length}={new[length]} already. Give {run.result['iterations']} or more."
        )
    if new[length] != old[length] and old[length]:
        config["schedule_length"] = config["schedule_length"] or old[length]
    return config


def amend(run: Run, config: Config, overrides: Sequence[str]) -> None:
    """Record a continuation's config. A finished run that is made longer is no longer finished."""
    if config == run.config or config == run.lab.config:
        return
    with exclusive(run.folder):
        if run.status == "done" and config["learner"] != run.lab.config["learner"]:
            kept = {key: run.result[key] for key in ("iterations", "timings", "versions")}
            write_result(run.folder, {"status": "interrupted", "score": None} | kept)
        write_recipe(run.folder, Recipe(config, [*run.overrides, *overrides], run.choices))
