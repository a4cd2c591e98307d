"""What stepping needs of a Lab, in one place."""

from types import SimpleNamespace
from typing import Any


def lifetime(lab: Any) -> Any:
    return getattr(lab.settings, "lifetime", None)


def ways(lab: Any) -> Any:
    return getattr(lab, "ways", None) or [{"way": "lanes" if lab.compiled else "python"}]


def recordable(lab: Any) -> Any:
    return getattr(lab, "recordable", lab.wiring.channels)


def task_reward(lab: Any) -> str:
    return "task_reward" if hasattr(lab, "recordable") or hasattr(lab, "tick") else "reward"


def batch(lab: Any, champions: Any, trials: int, age: int = 0, first: int = 0) -> Any:
    if hasattr(lab, "recordable"):
        return lab.batch(champions, trials, age=age, first=first)
    from agentlab.engine.batch import Batch

    found = Batch(lab.engine, champions, trials)
    import numpy as np

    owner, trial = np.arange(len(champions))[:, None], first + np.arange(trials)
    found.start(lab._headers(("test",), owner, owner if len(champions) > 1 else trial % lab.agents, trial, 1.0), True)
    return found


def tick(lab: Any, batch: Any, trial: int, part: Any) -> Any:
    if hasattr(batch, "tick"):
        return batch.tick(trial, part)
    return SimpleNamespace(**{name: batch[name][trial] for name in (*lab.wiring.channels, "step", "reward", "wrong")})
