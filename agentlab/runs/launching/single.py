"""Starts one run, or prepares an existing one to go on."""

from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from warnings import warn

from hydra.types import RunMode
from omegaconf import DictConfig

from agentlab.config.compose import Composer, Recipe
from agentlab.config.overrides import key_of
from agentlab.config.paths import as_path
from agentlab.config.recompose import Recomposer
from agentlab.config.schema import Config
from agentlab.discovery.opened_files import one_experiment
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import adopt, initial_weights
from agentlab.runs.launching.callbacks import JobCallbacks, raise_failure
from agentlab.runs.launching.job import execute
from agentlab.runs.launching.strangers import with_origins
from agentlab.runs.launching.tracking import Feed, build_tracker
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.provenance.survey import Survey, differing_keys
from agentlab.runs.store.continuity import going_on, inherited, refuse_edited_config, repointed
from agentlab.runs.store.folder import Planner, claim, exclusive, write_config, write_provenance, write_result
from agentlab.runs.store.migration import read_weights
from agentlab.runs.store.records import refuse_unstorable
from agentlab.runs.store.run import Run
from agentlab.support.errors import UserError
from agentlab.support.notices import listening


def vet(recipe: Recipe) -> Lab:
    """Refuse a bad config before it has a folder, and tidy a good one's types."""
    lab = adopt(Lab(recipe.config, kept=inherited(recipe.config)), set(map(key_of, recipe.overrides)), read_weights)
    lab.check()
    initial_weights(lab, read_weights)
    build_tracker(recipe.config.get("tracker"))
    recipe.config = lab.config = with_origins(lab.config)
    refuse_unstorable(lab.config)
    return lab


def claim_output(composed: DictConfig, key: str) -> Path:
    """The folder that `hydra.run.dir` or `hydra.sweep.dir` names. A name made of the time may be taken."""
    node = composed.hydra[key]
    return claim(as_path(node.dir), exact="${now:" not in str(node._get_node("dir")))


def start_run(composer: Composer, overrides: Sequence[str], watcher: Watcher) -> Run:
    """Compose one run, give it a folder, and take it to its end."""
    composed = composer.compose(overrides)
    if composed.hydra.mode == RunMode.MULTIRUN:
        raise UserError("This config sets hydra.mode=MULTIRUN, so it is a sweep. Add -m.")
    recipe = composer.recipe(composed)
    callbacks = JobCallbacks(composed)
    with one_experiment():
        lab = vet(recipe)
        if lab.people:
            watcher.show(lab.people.summary())
        with listening(watcher.activity):
            lab.prepare()  # bad data, or a part that does not compile, leaves no folder behind
        folder = claim_output(composed, "run")
        Planner(folder).write(folder, recipe, lab)
        watcher.opened(folder)
        finished = cache(lambda: execute(folder, watcher, lab))
        callbacks.callbacks.on_run_start(config=composed, config_name=composer.name)
        returned = callbacks.run(folder, finished)
    callbacks.callbacks.on_run_end(config=composed, config_name=composer.name, job_return=returned)
    raise_failure(returned)
    return finished()


def continuation(run: Run, overrides: Sequence[str], recomposer: Recomposer | None = None) -> Config:
    """The config with which `run` would go on under `overrides`. Raises if that would be another experiment.

    The jobs of a sweep share a `recomposer`, and with it the work.
    """
    refuse_edited_config(run)
    run = repointed(run, overrides)
    if overrides or run.status != "done":
        with one_experiment():
            going_on(run, Survey(run.lab, recomposer))
    if not overrides:
        return _stored(run)
    config = _overridden(run, overrides, recomposer or Recomposer())
    length = _length_key(run)
    if changed := [key for key in differing_keys(run.lab.config, config) if key != f"learner.{length}"]:
        raise UserError(
            f"Changing {', '.join(changed[:3])} would make {run.folder} a different experiment. "
            f"To start one from its weights, run it with init={run.folder}."
        )
    old, new, done = run.config["learner"].get(length), config["learner"].get(length), run.result.get("iterations", 0)
    if new != old:
        if run.lab.changed(learner=config["learner"]).iterations < done:
            enough = done if run.lab.iterations == old else old
            raise UserError(f"{run.folder} is past learner.{length}={new} already. Give {enough} or more.")
        config["schedule_length"] = config["schedule_length"] or run.lab.iterations or None
    return config


def amend(run: Run, config: Config, overrides: Sequence[str]) -> None:
    """Record a continuation's config. A finished run that is made longer keeps its results until it has new ones."""
    if config == _stored(run):
        return
    with exclusive(run.folder):
        run = repointed(Run(run.folder), overrides)
        length, done = _length_key(run), run.status == "done"
        longer = config["learner"] != run.lab.config["learner"]
        # In this order, the folder can be resumed wherever the process is killed.
        if differing_keys(config, run.stored_config):
            record = going_on(run, Survey(run.lab)) if longer or not run.provenance else run.provenance
            write_provenance(
                run.folder, record.model_copy(update={"config": config, "config_before": run.stored_config})
            )
        if longer and done:
            extends = {"format": run.format, "iterations": run.result["iterations"]}
            extends |= {"length": {length: run.config["learner"][length]}}
            extends |= {"schedule_length": run.config["schedule_length"]}
            write_result(run.folder, run.result | {"status": "interrupted", "extends": extends})
        write_config(run.folder, Recipe(config, [*run.overrides, *overrides], run.choices))
        if done and not longer and config.get("tracker") != run.tracker:
            with closing(Feed(config.get("tracker"), warn)) as feed:
                feed.start(run.folder, run.config, run.metrics.to_csv(index=False))
                feed.finish(run.result)


def _stored(run: Run) -> Config:
    return run.config | ({"tracker": run.tracker} if run.tracker else {})


def _length_key(run: Run) -> str:
    return run.lab.learner.length_key or ""


def _overridden(run: Run, overrides: Sequence[str], recomposer: Recomposer) -> Config:
    typed = {override.partition("=")[0] for override in overrides}
    tracker = run.tracker if "tracker" not in typed else None
    chosen = [f"tracker={tracker['name']}"] if tracker else []
    config = recomposer.recipe(Recipe(run.config, [], run.choices), [*chosen, *overrides]).config
    if tracker:
        config["tracker"] |= {key: value for key, value in tracker.items() if f"tracker.{key}" not in typed}
    build_tracker(config.get("tracker"))
    lab = Lab(config, kept=run.kept)
    lab.check()
    return lab.config
