"""agents.csv: a row for each agent of a run, with its own settings and its results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from agentlab.support.arrays import Array, Arrays, named_under
from agentlab.support.files import replacing
from agentlab.support.intervals import FEWEST, mean_defined
from agentlab.support.tables import csv_line

SETTING, LIFE, ABOUT, SUBJECT = "setting.", "life.", "about.", "subject"
_ROWS_AT_ONCE = 20_000


def in_phase(name: str, phase: str) -> str:
    """What a result is called when it is taken over one phase of a life."""
    return f"{name} in {phase}"


def windows(phases: list[tuple[str, int]]) -> dict[str, slice]:
    """The trials of each phase, by a name that is its own. Empty for a life of one phase."""
    names, ends = [name for name, _ in phases], np.cumsum([0, *(trials for _, trials in phases)]).tolist()
    return {
        name if names.count(name) == 1 else f"{name} (phase {index + 1})": slice(ends[index], ends[index + 1])
        for index, name in enumerate(names if len(names) > 1 else ())
    }


def settings_in(arrays: Arrays) -> Arrays:
    """Each agent's own value of each varied setting, by its key, from test.npz."""
    return {name.removeprefix(SETTING): values.ravel() for name, values in arrays.items() if name.startswith(SETTING)}


def count_agents(arrays: Arrays) -> int:
    """In test.npz. Where one champion's test lives each have settings of their own, those lives are the agents."""
    return max([len(arrays["fitness"]), *map(len, settings_in(arrays).values())])


def agent_columns(arrays: Arrays, result: Mapping[str, Any]) -> tuple[Arrays, Arrays]:
    """Each agent's own settings, and its results, from test.npz and result.json."""
    shape, settings, count = arrays["fitness"].shape, settings_in(arrays), count_agents(arrays)
    results = {}
    for name in dict.fromkeys([*result["test"], *arrays]):
        values: Array = arrays.get(name, np.zeros(0))
        if values.dtype.kind not in "fiub" or name.startswith((SETTING, LIFE, ABOUT)) or name in (SUBJECT, "first_age"):
            continue
        if values.shape == shape:
            results[name] = mean_defined(values.reshape(count, -1), axis=1)
        elif values.shape == (count,) and (count >= FEWEST or name in result["test"]):  # a pair may be anything
            results[name] = values.astype(float)
    return settings, results


def write_agents(path: Path, arrays: Arrays, result: Mapping[str, Any]) -> None:
    """Write the table, unless the run has one agent alone."""
    settings, results = agent_columns(arrays, result)
    if (count := len(results["fitness"])) == 1 and SUBJECT not in arrays:
        return
    results = named_under(ABOUT, arrays) | results
    for phase, trials in windows(result.get("phases", [])).items():
        for name in result["test"]:
            if len(curves := arrays.get(LIFE + name, np.zeros(0))) == count:
                results[in_phase(name, phase)] = mean_defined(curves[:, trials], axis=1)
    names = [SUBJECT] * (SUBJECT in arrays)
    numbers = np.column_stack([*settings.values(), *results.values()])
    with replacing(path) as file:
        file.write(csv_line(["agent", *names, *settings, *results]).encode())
        for first in range(0, count, _ROWS_AT_ONCE):
            # The csv module takes ten times as long to write a float, which can be longer than the lives took.
            rows = to_json(numbers[first : first + _ROWS_AT_ONCE].tolist()).decode()[2:-2].replace("NaN", "")
            lines = (
                f"{csv_line([agent, str(arrays[SUBJECT][agent])])[:-1] if names else agent},{row}\n"
                for agent, row in enumerate(rows.split("],["), first)
            )
            file.write("".join(lines).encode())
