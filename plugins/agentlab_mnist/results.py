"""Reads the study's numbers out of run folders, whichever format they have."""

from collections.abc import Sequence

import numpy as np

from agentlab import Array, Run
from agentlab_mnist.names import PAPERS_DATA, PerFeeling

PHASES = {PerFeeling.RHO: "training", PerFeeling.RHO_TEST: "test"}


def felt(run: Run) -> list[str]:
    """The feelings that the run's actors see."""
    prefix = PerFeeling.SLOPE.of("")
    return [name.removeprefix(prefix) for name in run.test_arrays if name.startswith(prefix)]


def per_agent(runs: Sequence[Run], name: str) -> Array:
    """An array of test.npz, with the agents of all the runs as its rows."""
    return np.concatenate([run.test_arrays[name] for run in runs])


def rhos(runs: Sequence[Run], feeling: str) -> dict[PerFeeling, Array]:
    """Each agent's ρ in training and in the test, for those of the two that all the runs have."""
    found = [_rhos(run, feeling) for run in runs]
    return {kind: np.concatenate([own[kind] for own in found]) for kind in PHASES if all(kind in own for own in found)}


def _rhos(run: Run, feeling: str) -> dict[PerFeeling, Array]:
    if run.format == 1:  # one name served both
        return {PerFeeling.RHO if run.history else PerFeeling.RHO_TEST: run.test_arrays[PerFeeling.RHO.of(feeling)]}
    return {kind: run.test_arrays[kind.of(feeling)] for kind in PHASES if kind.of(feeling) in run.test_arrays}


def has_episodes(run: Run, feeling: str) -> bool:
    """Whether the run's history has the study's statistics for each training episode."""
    return PerFeeling.RHO.of(feeling) in run.history


def shaped_returns(runs: Sequence[Run]) -> Array:
    """Each agent's mean test return under the paper's reward."""
    return per_agent(runs, "shaped").mean(1)


def on_papers_data(runs: Sequence[Run]) -> bool:
    """Whether the paper's figures may stand beside these runs. Format 1 has only its config to go by."""
    papers = {"name": "mnist", "train_share": 0.5, "adulterated": 0.5}
    return all(run.test_arrays.get(PAPERS_DATA, papers.items() <= run.config["task"].items()) for run in runs)
