"""The independent values behind a mean: one for each agent of a cohort, or else for each champion."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from agentlab.runs.comparing.conditions import is_retest, searches, training_seed
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, mean_defined

LIFE = "life."


def rewards_feelings(run: Run) -> bool:
    """Whether feelings are part of the run's reward, so that its shaped return is not the task's own."""
    weights = [affect.get("reward_weight", 0) for affect in run.config["affect"].values()]
    evolved = any("reward_weight" in key for key in run.config.get("evolve", ()))
    return evolved or any(any(own.values()) if isinstance(own, dict) else own for own in weights)


def searched(run: Run) -> bool:
    """Whether the run trained its agents, and so has a learning curve."""
    return searches(run) and not is_retest(run)


def result_names(runs: Sequence[Run]) -> list[str]:
    """The names of the runs' test results, without `shaped` if it only repeats `fitness`."""
    names = dict.fromkeys(name for run in runs for name in run.test)
    return [name for name in names if name != "shaped" or any(map(rewards_feelings, runs))]


def is_cohort(run: Run) -> bool:
    """Whether the run tested many agents, each on trials of its own, and not one champion."""
    return run.config.get("agents", 1) > 1 and len(run.test_arrays["fitness"]) > 1


def by_trial(run: Run) -> dict[str, Array]:
    """Each result that was measured trial by trial, as (agent, trial)."""
    arrays = run.test_arrays
    return {name: arrays[name] for name in run.test if name in arrays and arrays[name].shape == arrays["fitness"].shape}


@lru_cache(maxsize=32)  # a table asks for one name at a time
def by_agent(run: Run) -> dict[str, Array]:
    """Each result that a cohort has for each of its agents."""
    agents = len(run.test_arrays["fitness"])
    means = {name: mean_defined(values, axis=1) for name, values in by_trial(run).items()}
    more = {name: values for name, values in run.test_arrays.items() if values.shape == (agents,) and agents >= FEWEST}
    return means | {name: values.astype(float) for name, values in more.items() if values.dtype.kind in "fiub"}


def subject(run: Run) -> tuple[int | None, str]:
    """Equal for two runs that test the same champions, whatever the seed of their test trials."""
    return training_seed(run), run.champion_id if is_retest(run) else ""


def pooled(runs: Iterable[Run], values: Callable[[Run], Any]) -> Array:
    """The rows of `values(run)` for all the runs. Champions that were tested more than once count once."""
    by_subject = defaultdict(list)
    for run in runs:
        by_subject[subject(run)].append(np.atleast_1d(np.asarray(values(run), float)))
    means = [mean_defined(np.array(own)) if len(own) > 1 else own[0] for own in by_subject.values()]
    return np.concatenate(means) if means else np.empty(0)
