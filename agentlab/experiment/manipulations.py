"""What a lesion needs from the intact agent, and whether a lesion or a control did anything at all."""

from collections.abc import Callable, Mapping

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.engine.engine import Engine
from agentlab.engine.lesions import Clamp
from agentlab.engine.reach import is_read
from agentlab.experiment.composition import Composition
from agentlab.model.channels import Motor
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_LIVES_AT_ONCE = 4096


def means_while_acting(
    batch_of: Callable[[slice, slice], Batch], shape: tuple[int, int], lifetime: int, labels: Mapping[str, Clamp]
) -> dict[str, float]:
    """The mean of each label over every step of a grid of (champion, life), as it is when the agent has acted."""
    sums, counts = np.zeros((2, len(labels)))
    rows_at_once = max(_LIVES_AT_ONCE // shape[1], 1)
    for row in range(0, shape[0], rows_at_once):
        for first in range(0, shape[1], _LIVES_AT_ONCE):
            batch = batch_of(
                slice(row, min(row + rows_at_once, shape[0])), slice(first, min(first + _LIVES_AT_ONCE, shape[1]))
            )
            for age in range(lifetime):
                if age:
                    batch.next_trial()
                while (running := batch["tick.running"] > 0).any():
                    values = _step(batch, labels, running)
                    sums, counts = sums + np.nansum(values, 1), counts + (values == values).sum(1)
            batch.close()
    with np.errstate(invalid="ignore"):
        means = sums / counts
    for label in (label for label, mean in zip(labels, means, strict=True) if not np.isfinite(mean)):
        raise UserError(f"lesion: {label} has no finite mean in the intact test. Hold it at a number, as in NAME:0.5.")
    return dict(zip(labels, means.tolist(), strict=True))


def _step(batch: Batch, means: Mapping[str, Clamp], running: Array) -> Array:
    """Motors are written only as the body acts, and all else may have changed by the end of the step."""
    playing = batch["tick.playing"][:, [clamp.player for clamp in means.values()]].T
    batch.perceive()
    batch.act()
    early = {label: batch[label] for label, clamp in means.items() if not isinstance(clamp.channel, Motor)}
    batch.respond()
    values = np.array([early[label] if label in early else batch[label] for label in means])
    return np.where(playing, values, np.nan)[:, running]


def why_empty(experiment: Composition, engine: Engine, tampered: bool) -> str | None:
    """A sentence if the experiment has a lesion or a control, and its test shows nothing about that."""
    agents = experiment.roster.agents
    controls = [agent.control.title() for agent in agents if not agent.control.intact]
    lesions = [f"lesion=[{','.join(experiment.lesions)}]"] * bool(experiment.lesions)
    if not (named := " with ".join(dict.fromkeys(lesions + controls))):
        return None
    if not is_read(engine.assembly, engine.plan, engine.clamps):
        return f"Nothing reads what {named} changes, so this run cannot show whether it matters."
    if not tampered:
        return f"{named} changed no value that the agent saw, so this run cannot show whether it matters."
    return None
