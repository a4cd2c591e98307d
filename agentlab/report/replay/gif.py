"""Writes the start of a film as a GIF: two pictures side by side, with the feelings below them."""

import bisect
import io
import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from agentlab.model.canvas import Shape
from agentlab.report.drawing import COLOURS
from agentlab.report.replay.filming import Clip, span
from agentlab.report.replay.pictures import Frame
from agentlab.report.replay.plan import Film
from agentlab.support.arrays import Array
from agentlab.support.files import replacing

_MOST_FRAMES, _FRAME_MS, _SHORTEST_MS, _LAST_FRAME_MS = 80, 100, 3000, 2000
SCALE = 2  # drawn large and then reduced, for smooth edges
_MARGIN, _LINE, _NARROWEST, _MOST_GAUGES = 10, 20, 260, 4


def write_gif(film: Film, path: Path) -> None:
    """The intact agent beside the changed one in the opening trial, or else the first and third trials.

    Of lives, those are the first and the last of one life.
    """
    if painting := film.painting:
        frames = [painting.paint(step).convert("RGB") for step in _spaced(range(painting.steps))]
    else:
        frames = list(_frames(film))
    palette = _palette(frames)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [max(_FRAME_MS, min(_SHORTEST_MS // len(frames), 500))] * (len(frames) - 1) + [_LAST_FRAME_MS]
    with replacing(path) as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=False)


def _palette(frames: Sequence[Image.Image]) -> Image.Image:
    """One for all the frames, so that the GIF stores only what changes. A colour that shows once still has a place."""
    pixels = [np.asarray(frame)[index % 4 :: 4, 1::4] for index, frame in enumerate(frames)]
    codes, counts = np.unique(np.concatenate(pixels) @ np.array([1 << 16, 1 << 8, 1], np.int32), return_counts=True)
    colours = (codes[np.argsort(-counts, kind="stable"), None] >> [16, 8, 0] & 255).astype(np.uint8)
    spread = Image.fromarray(colours[None, :: len(colours) // 20_000 + 1]).quantize(96, Image.Quantize.MAXCOVERAGE)
    spread.putpalette([*colours[:32].ravel().tolist(), *(spread.getpalette() or [])[: 3 * 96]])
    return spread


def _spaced(steps: Sequence[int]) -> Sequence[int]:
    return steps[:: -math.ceil(len(steps) / _MOST_FRAMES)][::-1]


@cache
def _font() -> Any:
    """Matplotlib's own, which has the Greek letters and accents that Pillow's lacks."""
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 12 * SCALE)


def _frames(film: Film) -> Iterator[Image.Image]:
    first = film.scenes[film.opening]
    shown: list[tuple[str, Clip]] = list(zip(film.sides, first.clips, strict=True))
    if len(shown) == 1:
        shown = [(scene.label, scene.clips[0]) for scene in [*film.scenes[:1], *film.scenes[1:3][-1:]]]
    frame = Frame(moment.canvas for _, clip in shown for moment in clip.moments.values())
    pictures = [frame.pictures([moment.canvas for moment in clip.moments.values()]) for _, clip in shown]
    gauges = film.tracks[0].labels[:_MOST_GAUGES] if film.tracks[0].bounds else []
    felt = np.array([each.values for _, clip in shown for each in clip.moments.values()])
    scales = [_scale(felt[:, row], film.tracks[0].bounds[row]) for row in range(len(gauges))]

    width, below = max(frame.size[0], _NARROWEST), _MARGIN + _LINE + frame.size[1]
    size = len(shown) * (width + _MARGIN) + _MARGIN, below + _LINE * (1 + len(gauges)) + _MARGIN
    for step in _spaced(sorted({step for _, clip in shown for step in clip.moments})):
        image = Image.new("RGB", (SCALE * size[0], SCALE * size[1]), "white")
        for column, ((label, clip), own) in enumerate(zip(shown, pictures, strict=True)):
            steps, left = list(clip.moments), _MARGIN + column * (width + _MARGIN)
            index = bisect.bisect_right(steps, step) - 1
            moment, world = clip.moments[steps[index]], Image.new("RGB", [SCALE * x for x in frame.size], "white")
            paint(world, own[index])
            image.paste(world, (SCALE * left, SCALE * (_MARGIN + _LINE)))
            over = ", ended" * (clip.ended and index == len(steps) - 1)
            status = f"{film.timeline.words(steps[index])}{over}    {_return(moment.returns)}"
            shapes = [
                Shape("rectangle", (left, _MARGIN + _LINE, *frame.size), "#cccccc", False),
                Shape("label", (left, _MARGIN + 8), "black", label[: width // 7]),
                Shape("label", (left, below + 12), "black", status),
            ]
            for row, name in enumerate(gauges):
                top, start, length = below + _LINE * (row + 1), left + 0.45 * width, 0.55 * width
                share = np.nan_to_num((moment.values[row] - scales[row][0]) / (np.ptp(scales[row]) or 1)).clip(0, 1)
                shapes += [
                    Shape("label", (left, top + 10), "black", f"{name[: width // 26]} {moment.values[row]:.2f}"),
                    Shape("rectangle", (start, top + 4, length, 12), "#e8e8e8", True),
                    Shape("rectangle", (start, top + 4, length * share, 12), COLOURS[row] if share else "#0000", True),
                ]
            paint(image, shapes)
        yield image.reduce(SCALE)


def _scale(values: Array, bounds: tuple[float, float]) -> tuple[float, float]:
    """A feeling's bar spans its declared bounds. Without them, it spans 0 and all that was felt."""
    return span(values if np.isfinite(bounds).all() else np.append(values, 0), [bounds])


def paint(image: Image.Image, shapes: Sequence[Shape]) -> None:
    """Draw a picture's shapes on an image that is `SCALE` times its size."""
    pen = ImageDraw.Draw(image, "RGBA")
    for kind, numbers, color, detail in shapes:
        x, y, *rest = scaled = [SCALE * number for number in numbers]
        ink = ImageColor.getrgb(color)
        style: Any = {"fill": ink} if detail is True else {"outline": ink, "width": SCALE}
        if kind == "circle":
            pen.ellipse((x - rest[0], y - rest[0], x + rest[0], y + rest[0]), **style)
        elif kind == "rectangle":
            pen.rectangle((x, y, x + rest[0], y + rest[1]), **style)
        elif kind == "line":
            pen.line(scaled, ink, round(SCALE * detail))
        elif kind == "image":
            _paste(image, detail.png, detail.small, x, y, *rest)
        else:
            pen.text((x, y), detail, ink, _font(), anchor="mm" if kind == "text" else "lm")


def _paste(image: Image.Image, png: bytes, small: bool, x: float, y: float, width: float, height: float) -> None:
    """Only the part in view is enlarged."""
    left, top = max(round(x), 0), max(round(y), 0)
    size = min(round(x + width), image.width) - left, min(round(y + height), image.height) - top
    if min(size) > 0:
        source = Image.open(io.BytesIO(png)).convert("RGBA")
        across, down = source.width / width, source.height / height
        edges = (left - x) * across, (top - y) * down, (left + size[0] - x) * across, (top + size[1] - y) * down
        box = np.clip(edges, 0, source.size * 2).tolist()
        part = source.resize(size, Image.Resampling.NEAREST if small else Image.Resampling.BILINEAR, box)
        image.paste(part, (left, top), part)


def _return(returns: Array) -> str:
    own = returns[: len(returns) // 2]
    return f"{'mean ' * (len(own) > 1)}return {own.mean():.4g}"
