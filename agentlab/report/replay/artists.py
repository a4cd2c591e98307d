"""Who draws a replay's world: the environment's `draw`, or a plugin's `agentlab_painter`."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from agentlab.discovery.registry import registry
from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.canvas import Canvas
from agentlab.model.parts import Environment
from agentlab.report.content import Painter
from agentlab.report.replay.pictures import pack
from agentlab.runs.exporting.stepping import steps
from agentlab.support.arrays import Arrays
from agentlab.support.errors import UserError

# Given a batch, one of its trials and the number of the step that it has just taken, the picture of that moment.
Artist = Callable[[Batch, int, int], Canvas]
_MOST_RECORDED = 40_000_000


def find_painter(lab: Lab) -> Any:
    """What a plugin offers for this experiment, or else the environment itself."""
    return registry().hook.agentlab_painter(lab=lab) or lab.environment


def drawing(lab: Lab) -> Artist:
    """Calls `draw(tick, canvas)`, with the environment's view of the trial."""
    painter = find_painter(lab)

    def artist(batch: Batch, trial: int, step: int) -> Canvas:
        canvas = Canvas()
        if getattr(type(painter), "draw", None) is not Environment.draw:
            environment, tick = batch.glimpse(trial, lab.environment)
            try:
                (environment if painter is lab.environment else painter).draw(tick, canvas)
            except UserError:
                raise
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[:2][-1]
                raise UserError(
                    f"{type(painter).__name__}.draw failed at step {step} ({Path(place.filename).name}, line "
                    f"{place.lineno}): {type(error).__name__}: {str(error).rstrip('.')}. Mend it, and replay again."
                ) from error
        return pack(canvas)

    return artist


class Painting:
    """A `Painter` at work. It sees every step of the trials that it chooses, and paints them in one image."""

    def __init__(self, painter: Painter, batch: Batch, most_steps: int, chosen: Sequence[int] | None = None) -> None:
        self._painter, self._canvases = painter, dict[int, Canvas]()
        first = {name: batch[name] for name in painter.channels} | {"running": batch["running"] > 0}
        most_steps = min(most_steps, max(_MOST_RECORDED // sum(values.size for values in first.values()), 1))
        record: Arrays = {name: np.zeros((most_steps, *each.shape), each.dtype) for name, each in first.items()}
        for step in steps(batch):
            for name, values in record.items():
                values[step.number] = step.running if name == "running" else batch[name]
            if step.number + 1 == most_steps:
                break
        record = {name: values[: step.number + 1] for name, values in record.items()}
        self.chosen = [int(trial) for trial in (painter.choose(record) if chosen is None else chosen)]
        self._record = {name: values[:, self.chosen] for name, values in record.items()}
        self.steps, self.most_steps = int(self._record["running"].any(1).sum()), most_steps

    def paint(self, step: int) -> Image:
        """The painter's own image of one step."""
        return self._painter.paint(self._record, step)

    def __call__(self, batch: Batch, trial: int, step: int) -> Canvas:
        if step not in self._canvases:
            canvas = Canvas()
            canvas.image(np.asarray(self.paint(step).convert("RGB")))
            self._canvases[step] = pack(canvas)
        return self._canvases[step]
