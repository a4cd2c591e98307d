"""Finds a part's faults before they can cost a training, and says where they are."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from agentlab.experiment.lab import Lab
from agentlab.model.learning import Training
from agentlab.runs.provenance.modules import owner_of
from agentlab.support.errors import UserError


def describe(error: BaseException) -> str:
    """An error in one line."""
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def rehearse_a_resume(lab: Lab, training: Training) -> None:
    """Try a checkpoint and a resume now, since mending the learner later would make another experiment."""
    try:
        state = {name: np.array(values) for name, values in training.state().items()}
        if odd := [name for name, values in state.items() if values.dtype.hasobject]:
            raise TypeError(f"`state` gives '{odd[0]}', which is not an array of numbers")
        (again := lab.learner.start(lab, None)).restore(state)
        if not np.array_equal(again.champions(), training.champions(), equal_nan=True):
            raise ValueError("after `restore`, `champions` is not what it was, so `state` leaves something out")
    except Exception as error:
        raise UserError(
            f"A run of {lab.learner.title()} could not be resumed: {_with_place(error)}. Mend it, and start again."
        ) from error


@contextmanager
def explaining_a_failed_test(folder: Path) -> Iterator[None]:
    """Within the block, a fault in a part becomes an error that says how to finish the run."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"The test failed: {_with_place(error)}. The training is saved. If the fault is in `assess`, mend it and "
            f"finish with `agentlab resume {folder}`."
        ) from error


def _with_place(error: Exception) -> str:
    """An error, with the last line of the user's own code that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame, line) for frame, line in frames if owner_of(str(frame.f_globals.get("__name__"))) is not None]
    place = f" ({Path(own[-1][0].f_code.co_filename).name}, line {own[-1][1]})" if own else ""
    return describe(error).rstrip(".") + place
