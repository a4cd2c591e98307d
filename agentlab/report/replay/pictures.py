"""Turns what was drawn on a canvas into pictures that the page and the GIF both show: shapes in pixels."""

import io
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from agentlab.model.canvas import Canvas, Shape
from agentlab.support.arrays import Array

_WIDEST, _HIGHEST, _SMALLEST = 480, 380, 60  # pixels of the picture
_SMALL_IMAGE, _LARGEST_IMAGE = 64 * 64, (800, 400)
_TRAIL, _MARGIN, _FAR = 25, 0.05, 20_000


class Bitmap(NamedTuple):
    """An image as a PNG file. A small one is shown as crisp squares."""

    png: bytes
    small: bool


def compress(pixels: Array) -> Bitmap:
    """Large images lose size and colours, so that a replay can hold many."""
    image, file = Image.fromarray(pixels), io.BytesIO()
    if not (small := image.width * image.height <= _SMALL_IMAGE):
        image.thumbnail(_LARGEST_IMAGE, Image.Resampling.BOX)
        image = image.convert("RGBA" if image.mode == "RGBA" else "RGB").quantize(128, Image.Quantize.FASTOCTREE)
    image.save(file, "PNG", compress_level=3)
    return Bitmap(file.getvalue(), small)


def pack(canvas: Canvas) -> Canvas:
    """The same canvas, with each image's pixels replaced by a `Bitmap`."""
    canvas.shapes = [
        shape._replace(detail=compress(shape.detail)) if shape.kind == "image" else shape for shape in canvas.shapes
    ]
    return canvas


def weight(canvas: Canvas) -> int:
    """Roughly what a packed canvas costs to draw and keep, in plain shapes."""
    return sum(300 if shape.kind == "image" and not shape.detail.small else 1 for shape in canvas.shapes)


def _corners(shape: Shape) -> tuple[float, float, float, float]:
    x, y, *rest = shape.numbers
    if shape.kind == "circle":
        return x - rest[0], y - rest[0], x + rest[0], y + rest[0]
    if shape.kind in ("rectangle", "image"):
        return x, y, x + rest[0], y + rest[1]
    return x, y, shape.numbers[-2], shape.numbers[-1]


class Frame:
    """The size in pixels that every picture of a replay has, and the part of the world that it shows."""

    def __init__(self, canvases: Iterable[Canvas]) -> None:
        drawn = list(canvases)
        views = [canvas.bounds for canvas in drawn if canvas.bounds]
        self._bounds = views[0] if views else self._fit([shape for canvas in drawn for shape in canvas.shapes])
        left, right, bottom, top = self._bounds
        scale = min(_WIDEST / (right - left), _HIGHEST / (top - bottom))
        if right - left > 2 * (top - bottom):
            scale = min(_LARGEST_IMAGE[0] / (right - left), _HIGHEST / (top - bottom))
        self.size = max(round(scale * (right - left)), _SMALLEST), max(round(scale * (top - bottom)), _SMALLEST)

    @staticmethod
    def _fit(shapes: Sequence[Shape]) -> tuple[float, ...]:
        corners = np.array([_corners(shape) for shape in shapes]).reshape(-1, 2)
        low, high = corners.min(0), corners.max(0)
        bare = all(shape.kind == "image" for shape in shapes)
        margin = 0 if bare else _MARGIN * (high - low).max() or 1
        return low[0] - margin, high[0] + margin, low[1] - margin, high[1] + margin

    def pictures(self, canvases: Sequence[Canvas]) -> list[list[Shape]]:
        """The successive canvases of one trial in pixels from the top left, with trails made into lines."""
        trails: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=2 * _TRAIL))
        pictures = []
        for canvas in canvases:
            shapes = self._in_pixels(canvas)
            for index, shape in enumerate(shapes):
                if shape.kind == "trail":
                    trails[shape.color].extend(shape.numbers)
                    shapes[index] = Shape("line", tuple(trails[shape.color]), shape.color, 1.5)
            pictures.append(shapes)
        return pictures

    def _in_pixels(self, canvas: Canvas) -> list[Shape]:
        left, right, bottom, top = canvas.bounds or self._bounds
        width, height = self.size
        scale = min(width / (right - left), height / (top - bottom))
        shapes = []
        for shape in canvas.shapes:
            x, y, *rest = shape.numbers
            y += rest[1] if shape.kind in ("rectangle", "image") else 0
            points, sizes = ([(x, y), (rest[0], rest[1])], []) if shape.kind == "line" else ([(x, y)], rest)
            numbers = [
                number
                for x, y in points
                for number in (
                    width / 2 + scale * (x - (left + right) / 2),
                    height / 2 - scale * (y - (bottom + top) / 2),
                )
            ] + [scale * size for size in sizes]
            shapes.append(shape._replace(numbers=tuple(round(min(max(each, -_FAR), _FAR), 1) for each in numbers)))
        return shapes
