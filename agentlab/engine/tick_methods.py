"""`tick.choose` and `tick.report` in a simulation, in the language of parts. A fit has its own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agentlab.language.draws.discrete import total_of, weighted_index
from agentlab.language.intrinsics import require
from agentlab.model.ticks import Tick


def outputs_for(tick: Tick, chances: Any, action: str | None) -> Any:
    """The outputs that stand for the options of a choice."""
    outputs = tick.outputs if action is None else getattr(tick, "_outputs_of_" + action)
    require(
        len(outputs) == len(chances),
        "tick.choose needs a chance for each option of the task's Choice. If the task has several actions, name one, "
        "as in tick.choose(chances, 'move')",
    )
    return outputs


def take(outputs: Any, option: int) -> None:
    for index in range(len(outputs)):
        outputs[index] = index == option


def choose(tick: Tick, chances: Any, action: str | None = None) -> int:
    outputs = outputs_for(tick, chances, action)
    option = weighted_index(chances, total_of(chances))
    take(outputs, option)
    return option


def report(tick: Tick, name: str, mean: float, sd: float) -> float:
    setattr(tick, name, np.random.normal(mean, sd))
    return float(getattr(tick, name))


SIMULATED: dict[str, Callable[..., Any]] = {"choose": choose, "report": report}
