"""The learner's state and the metrics so far, saved together so that they always agree."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlab.support.arrays import Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_arrays

_LATEST, _PREVIOUS, _NEXT = "checkpoint.npz", "checkpoint.previous.npz", ".checkpoint.next.npz"
_STATE = "state."


class Checkpoint(NamedTuple):
    iteration: int
    metrics: str
    state: Arrays


def save(folder: Path, checkpoint: Checkpoint) -> None:
    arrays = {"iteration": checkpoint.iteration, "metrics": np.frombuffer(checkpoint.metrics.encode(), np.uint8)}
    write_arrays(folder / _NEXT, arrays | {_STATE + name: values for name, values in checkpoint.state.items()})
    if (folder / _LATEST).exists():
        (folder / _LATEST).replace(folder / _PREVIOUS)
    (folder / _NEXT).replace(folder / _LATEST)


def load(folder: Path, warn: Callable[[str], None]) -> Checkpoint | None:
    """The newest checkpoint that is whole, or None if the run has saved none."""
    damaged: dict[Path, UserError] = {}
    for path in filter(Path.exists, (folder / _LATEST, folder / _PREVIOUS)):
        try:
            checkpoint = _read(path)
        except UserError as error:
            damaged[path] = error
            continue
        for bad, problem in damaged.items():
            bad.replace(bad.with_suffix(".damaged"))
            warn(f"{problem} Going on from the one before, which gives the same result.")
        return checkpoint
    for problem in damaged.values():
        raise UserError(f"{problem} Restore it from a copy, or delete the checkpoints to start this run again.")
    return None


def _read(path: Path) -> Checkpoint:
    arrays = read_arrays(path)
    if not {"iteration", "metrics"} <= arrays.keys():
        raise UserError(f"{path} is not a checkpoint.")
    state = {name.removeprefix(_STATE): values for name, values in arrays.items() if name.startswith(_STATE)}
    return Checkpoint(int(arrays["iteration"]), arrays["metrics"].tobytes().decode(), state)
