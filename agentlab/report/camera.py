"""Pictures of a trial that is being stepped by hand, one at a time."""

from collections import deque

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.canvas import Canvas
from agentlab.support.arrays import Array

_SIZE, _REMEMBERED = (480, 384), 25


class Camera:
    """Turns what the `draw` of an experiment's task draws into pixels. Use a new one for each trial."""

    def __init__(self, lab: Lab) -> None:
        from agentlab.report.replay.artists import drawing

        self._artist = drawing(lab)
        self._canvases: deque[Canvas] = deque(maxlen=_REMEMBERED)  # for trails, and to steady a view that is fitted

    def picture(self, batch: Batch, trial: int, step: int) -> Array:
        """One trial of the batch as it is now, as 384 rows of 480 RGB pixels. It is white if nothing is drawn."""
        from PIL import Image

        from agentlab.report.replay.gif import SCALE, paint
        from agentlab.report.replay.pictures import Frame

        self._canvases.append(canvas := self._artist(batch, trial, step))
        whole = Image.new("RGB", _SIZE, "white")
        if canvas.shapes:
            frame = Frame(self._canvases)
            image = Image.new("RGB", [SCALE * side for side in frame.size], "white")
            paint(image, frame.pictures(list(self._canvases))[-1])
            image.thumbnail(_SIZE)
            whole.paste(image, ((whole.width - image.width) // 2, (whole.height - image.height) // 2))
        return np.array(whole)
