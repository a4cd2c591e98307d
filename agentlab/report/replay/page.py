"""Writes a film as one page that needs nothing else."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np

from agentlab.report.drawing import COLOURS
from agentlab.report.replay.filming import Clip, Track
from agentlab.report.replay.pictures import Bitmap, Frame
from agentlab.report.replay.plan import Film
from agentlab.support.arrays import Array
from agentlab.support.templating import render

MOST_BYTES, _FEWEST_MOMENTS = 4_500_000, 40
_LEVELS = 254  # of a heat map; one more means "not a number"


def render_page(film: Film, title: str, caveats: list[str]) -> str:
    """A film that would make too large a page loses trials, or every other moment, until it fits."""
    while len(data := _encode(film)) > MOST_BYTES:
        moments = max(len(clip.moments) for clip in film.clips)
        if moments > (_FEWEST_MOMENTS if len(film.scenes) > 1 else 2):
            for scene in film.scenes:
                scene.align(2)
        elif len(film.scenes) > 1:
            del film.scenes[max(len(film.scenes) * MOST_BYTES // len(data), 1) :]
        else:
            break
    return render("replay.html", title=title, data=data, caveats=caveats)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _numbers(values: Array) -> list[list[float | None]]:
    """(moment, row) as a list for each row. JSON has no NaN."""
    return [[float(f"{value:.5g}") if math.isfinite(value) else None for value in row] for row in values.T.tolist()]


def _span(values: Array) -> list[float]:
    finite = values[np.isfinite(values)]
    return [float(finite.min()), float(finite.max())] if finite.size else [0.0, 0.0]


def _levels(values: Array, low: float, high: float) -> str:
    levels = ((values.astype(float) - low) / (high - low or 1) * _LEVELS).round()
    return _text(np.where(np.isfinite(values), levels, _LEVELS + 1).astype(np.uint8).tobytes())


def _series(clip: Clip, tracks: list[Track]) -> list[Array]:
    """For the two reward plots and then each track, (moment, row)."""
    values, returns = (
        np.array([getattr(each, key) for each in clip.moments.values()]) for key in ("values", "returns")
    )
    ends = np.cumsum([len(track.labels) for track in tracks])
    return [np.diff(returns, axis=0, prepend=0), returns, *np.split(values, ends[:-1], axis=1)]


def _encode(film: Film) -> str:
    """Compressed JSON as base64, so that no user's text can be read as markup."""
    series = {clip: _series(clip, film.tracks) for clip in film.clips}
    rewards = ["the task's", "with the feelings' share"]
    if all(np.array_equal(*own[1].T) for own in series.values()):
        rewards.pop()
        series = {clip: [own[0][:, :1], own[1][:, :1], *own[2:]] for clip, own in series.items()}
    spaced = any(clip.spaced.stride > 1 for clip in film.clips)
    reward = "Reward since the moment before" if spaced else "Reward"
    tracks = [Track(reward, [], rewards), Track("Return so far", [], rewards), *film.tracks]
    # One scale for every trial and side, so that they can be compared by eye.
    spans = [_span(np.concatenate(each)) for each in zip(*series.values(), strict=True)]
    frame = Frame(moment.canvas for clip in film.clips for moment in clip.moments.values()) if film.drawn else None
    bitmaps: dict[Bitmap, int] = {}

    def describe(clip: Clip) -> dict[str, Any]:
        pictures = frame.pictures([moment.canvas for moment in clip.moments.values()]) if frame else []
        return {
            "steps": list(clip.moments),
            "ended": clip.ended,
            "series": [
                _numbers(values) if track.as_lines else _levels(values, *span)
                for track, span, values in zip(tracks, spans, series[clip], strict=True)
            ],
            "pictures": [
                [
                    [kind, numbers, color, bitmaps.setdefault(detail, len(bitmaps)) if kind == "image" else detail]
                    for kind, numbers, color, detail in picture
                ]
                for picture in pictures
            ],
        }

    scenes = [{"label": scene.label, "clips": [describe(clip) for clip in scene.clips]} for scene in film.scenes]
    content = {
        "sides": film.sides,
        "size": frame.size if frame else None,
        "colours": COLOURS,
        "tracks": [
            {"title": track.title, "labels": track.labels, "lines": track.as_lines, "span": span}
            for track, span in zip(tracks, spans, strict=True)
        ],
        "scenes": scenes,
        "opening": film.opening,
        "bitmaps": [{"png": _text(bitmap.png), "small": bitmap.small} for bitmap in bitmaps],
    }
    return _text(zlib.compress(json.dumps(content, separators=(",", ":"), allow_nan=False).encode(), 3))
