"""The learner's state and the metrics so far, saved together so that they always agree."""

import csv
import operator
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlab.runs.store.metrics import metric_rows
from agentlab.support.arrays import Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import flush, move, read_arrays, write_arrays

_LATEST, _PREVIOUS, NEXT = "checkpoint.npz", "checkpoint.previous.npz", ".checkpoint.next.npz"
_STATE = "state."


class Checkpoint(NamedTuple):
    """The steps done, the text of metrics.csv up to there, and what `Training.state` gave."""

    iteration: int
    metrics: str
    state: Arrays


def save(folder: Path, checkpoint: Checkpoint, durable: bool = True) -> None:
    """Make it the latest, and keep the one before. With `durable`, it reaches the disk first."""
    arrays = {"iteration": checkpoint.iteration, "metrics": np.frombuffer(checkpoint.metrics.encode(), np.uint8)}
    write_arrays(folder / NEXT, arrays | {_STATE + name: values for name, values in checkpoint.state.items()})
    if durable:
        flush(folder / NEXT)
    if (folder / _LATEST).exists():
        move(folder / _LATEST, folder / _PREVIOUS)
    move(folder / NEXT, folder / _LATEST)


def exists(folder: Path) -> bool:
    """Whether the run has saved any state."""
    return (folder / _LATEST).exists() or (folder / _PREVIOUS).exists()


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
            move(bad, bad.with_suffix(".damaged"))
            warn(f"{problem} Going on from the one before, which gives the same result.")
        return checkpoint
    for problem in damaged.values():
        raise UserError(f"{problem} Restore it from a copy, or delete the checkpoints to start this run again.")
    return None


def _read(path: Path) -> Checkpoint:
    arrays = read_arrays(path)
    try:
        iteration, metrics = operator.index(arrays["iteration"]), arrays["metrics"].tobytes().decode()
        if sum(1 for _ in metric_rows(metrics)) != iteration:
            raise ValueError
    except (KeyError, TypeError, ValueError, csv.Error):
        raise UserError(f"{path} is not a checkpoint.") from None
    state = {name.removeprefix(_STATE): values for name, values in arrays.items() if name.startswith(_STATE)}
    return Checkpoint(iteration, metrics, state)
