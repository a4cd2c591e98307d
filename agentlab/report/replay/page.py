"""Writes a film as one page that needs nothing else."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np

from agentlab.report.drawing import COLOURS
from agentlab.report.replay.filming import Clip, Track, span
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
    facts = {
        "unit": film.timeline.unit,
        "senses_ahead": any(track.is_ahead for track in film.tracks),
        "spaced": any(clip.spaced.stride > 1 for clip in film.clips),
    }
    return render("replay.html", title=title, data=data, caveats=caveats, **facts)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _numbers(values: Array) -> list[list[float | None]]:
    """(moment, row) as a list for each row. JSON has no NaN."""
    return [[float(f"{value:.5g}") if math.isfinite(value) else None for value in row] for row in values.T.tolist()]


def _levels(values: Array, low: float, high: float) -> str:
    levels = ((values.astype(float) - low) / (high - low or 1) * _LEVELS).round()
    return _text(np.where(np.isfinite(values), levels, _LEVELS + 1).astype(np.uint8).tobytes())


def _series(clip: Clip, tracks: list[Track]) -> list[Array]:
    """For the two reward plots and then each track, (value or least or greatest, moment, row)."""
    values, returns = (
        np.array([getattr(each, key) for each in clip.moments.values()]) for key in ("values", "returns")
    )
    ends = np.cumsum([len(track.labels) for track in tracks])
    rewards = [np.array([each] * 3) for each in (np.diff(returns, axis=0, prepend=0), returns)]
    return [*rewards, *np.split(np.array([values, *clip.ranges()]), ends[:-1], axis=2)]


def _plotted(track: Track, scale: tuple[float, float], series: Array) -> object:
    """Lines carry their ranges if those say more. A heat map has room for one value, and takes the most unusual."""
    values, least, greatest = series
    if track.as_lines:
        return list(map(_numbers, series[: 1 if np.array_equal(least, greatest, equal_nan=True) else 3]))
    usual = np.median(np.nan_to_num(values), axis=0)
    return _levels(np.where(greatest - usual >= usual - least, greatest, least), *scale)


def _encode(film: Film) -> str:
    """Compressed JSON as base64, so that no user's text can be read as markup."""
    series = {clip: _series(clip, film.tracks) for clip in film.clips}
    players = next(iter(series.values()))[1].shape[2] // 2
    rewards = [f"player{player}" for player in range(players)] if players > 1 else ["the task's"]
    if all(np.array_equal(own[1][0][:, :players], own[1][0][:, players:]) for own in series.values()):
        series = {clip: [own[0][..., :players], own[1][..., :players], *own[2:]] for clip, own in series.items()}
    else:
        rewards += [f"{name}, " * (players > 1) + "with the feelings' share" for name in rewards]
    spaced = any(clip.spaced.stride > 1 for clip in film.clips)
    reward = "Reward since the moment before" if spaced else "Reward"
    tracks = [Track(reward, [], rewards), Track("Return so far", [], rewards), *film.tracks]
    # One scale for every trial and side, so that they can be compared by eye.
    spans = [span(np.concatenate(each, 1), track.bounds) for track, *each in zip(tracks, *series.values(), strict=True)]
    frame = Frame(moment.canvas for clip in film.clips for moment in clip.moments.values()) if film.drawn else None
    bitmaps: dict[Bitmap, int] = {}

    def describe(clip: Clip) -> dict[str, Any]:
        pictures = frame.pictures([moment.canvas for moment in clip.moments.values()]) if frame else []
        return {
            "steps": list(clip.moments),
            "ended": clip.ended,
            "series": list(map(_plotted, tracks, spans, series[clip])),
            "pictures": [
                [
                    [kind, numbers, color, bitmaps.setdefault(detail, len(bitmaps)) if kind == "image" else detail]
                    for kind, numbers, color, detail in picture
                ]
                for picture in pictures
            ],
        }

    scenes = [{"label": scene.label, "clips": [describe(clip) for clip in scene.clips]} for scene in film.scenes]
    phases = [[name, own.start, own.stop] for name, own in film.timeline.phases.items()]
    content = {
        "sides": film.sides,
        "size": frame.size if frame else None,
        "colours": COLOURS,
        "tracks": [
            {"title": track.title, "labels": track.labels, "lines": track.as_lines, "span": scale}
            for track, scale in zip(tracks, spans, strict=True)
        ],
        "time": film.timeline._asdict() | {"phases": phases},
        "scenes": scenes,
        "opening": film.opening,
        "bitmaps": [{"png": _text(bitmap.png), "small": bitmap.small} for bitmap in bitmaps],
    }
    return _text(zlib.compress(json.dumps(content, separators=(",", ":"), allow_nan=False).encode(), 3))
