"""Reads the authors' MATLAB file. Of all that it holds about the people, only their trials are taken."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame

_ORDERS = {"stable2volatile_data": "stable_then_volatile", "volatile2stable_data": "volatile_then_stable"}
_SIDE, _RATING, _OUTCOME = 4, 7, 14  # columns of `maintask`


def read_study(path: Path) -> "DataFrame | None":
    """None for another study's file. People are numbered from 1, in the file's order."""
    import pandas as pd
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        study = loadmat(path, simplify_cells=True, variable_names=list(_ORDERS))
    except (MatReadError, ValueError, NotImplementedError, OSError):
        return None
    if not _ORDERS.keys() <= study.keys():
        return None
    people = [(order, person["main"]) for name, order in _ORDERS.items() for person in study[name]]
    return pd.concat(
        pd.DataFrame({"subject": number, "order": order} | _trials(task))
        for number, (order, task) in enumerate(people, 1)
    )


def _trials(task: dict[str, Any]) -> dict[str, Any]:
    rows, points = task["maintask"], task["mat_mag"][task["index_mag"].astype(int) - 1]
    trials = np.arange(len(rows))
    return {
        "trial": trials + 1,
        "points_1": points[:, 0],
        "points_2": points[:, 1],
        "choice": task["list_pair"][rows[:, _SIDE].astype(int) - 1, trials],
        "win": (rows[:, _OUTCOME] > 0).astype(int),
        "happiness": rows[:, _RATING],
    }
