"""Tests champions again, under changed conditions, as new runs."""

from agentlab.config.compose import Composer, Recipe
from agentlab.runs.folder import CHAMPION, Run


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
