"""Turns a champion's first test trials into a GIF."""

import math
from pathlib import Path

from agentlab.discovery.registry import registry
from agentlab.runs.folder import Run
from agentlab.support.errors import UserError
from agentlab.support.files import replacing

_CANDIDATES, _MOST_FRAMES = 16, 200
_FRAME_MS, _LAST_FRAME_MS = 60, 2000


def write_replay(run: Run) -> Path:
    lab = run.lab.testing
    painter = registry().hook.agentlab_painter(lab=lab)
    if painter is None:
        raise UserError(f"No plugin draws {lab.environment.title()} with {lab.body.title()}. Try `agentlab report`.")
    record = lab.record(run.champions[:1], _CANDIDATES, painter.channels)
    chosen = list(painter.choose(record))
    record = {name: values[:, chosen] for name, values in record.items()}
    steps = int(record["running"].any(1).sum())
    frames = [painter.paint(record, step) for step in reversed(range(steps - 1, -1, -math.ceil(steps / _MOST_FRAMES)))]
    # One palette for all the frames lets the GIF store only what changes.
    palette = frames[-1].quantize(64)
    frames = [frame.quantize(palette=palette, dither=0) for frame in frames]
    durations = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
    with replacing(run.folder / "replay.gif") as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return run.folder / "replay.gif"
