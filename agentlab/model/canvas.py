"""What an environment draws its world on, for replays."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.support.arrays import Array

Color = str | Sequence[float]


class Shape(NamedTuple):
    """One thing drawn. `numbers` are in the world's units, and `color` is #rrggbbaa."""

    kind: str
    numbers: tuple[float, ...]
    color: str = ""
    detail: Any = None  # whether it is filled; a line's width; a text; an image's pixels


class Canvas:
    """One picture of the world, given to `Environment.draw`.

    Places and sizes are in the world's own units, with x to the right and y upwards. Later shapes cover earlier ones.
    A `color` is a CSS name ("tomato"), a hex code ("#ff6347", or "#ff634780" for a see-through one), or three or four
    numbers from 0 to 1. A shape with a NaN among its numbers is left out.
    """

    def __init__(self) -> None:
        self.shapes: list[Shape] = []
        self.bounds: tuple[float, ...] | None = None

    def view(self, left: float, right: float, bottom: float, top: float) -> None:
        """Show this part of the world. Without it, the picture is fitted to all that the trials draw."""
        bounds = tuple(map(float, (left, right, bottom, top)))
        if not (left < right and bottom < top and all(map(math.isfinite, bounds))):
            raise ValueError(f"view needs finite numbers with left < right and bottom < top, not {bounds}")
        self.bounds = bounds

    def circle(self, x: float, y: float, radius: float, color: Color = "black", fill: bool = True) -> None:
        """A disc around (x, y), or only its outline."""
        self._add("circle", (x, y, abs(radius)), color, bool(fill))

    def rectangle(
        self, x: float, y: float, width: float, height: float, color: Color = "black", fill: bool = True
    ) -> None:
        """A rectangle whose lower left corner is (x, y), or only its outline."""
        self._add("rectangle", (min(x, x + width), min(y, y + height), abs(width), abs(height)), color, bool(fill))

    def line(self, x0: float, y0: float, x1: float, y1: float, color: Color = "black", width: float = 2) -> None:
        """A line from (x0, y0) to (x1, y1). Its `width` is in pixels."""
        if not 0 <= width <= 1000:
            raise ValueError(f"a line's width is from 0 to 1000 pixels, not {width}")
        self._add("line", (x0, y0, x1, y1), color, float(width))

    def trail(self, x: float, y: float, color: Color = "grey") -> None:
        """A line through where this point was in the last few pictures. Give each trail a colour of its own."""
        self._add("trail", (x, y), color, None)

    def text(self, x: float, y: float, text: object, color: Color = "black") -> None:
        """One line of text, centred on (x, y)."""
        self._add("text", (x, y), color, " ".join(str(text).split()))

    def image(
        self, pixels: Array, x: float = 0, y: float = 0, width: float | None = None, height: float | None = None
    ) -> None:
        """An array of (row, column) greys or (row, column, 3) colours, with row 0 at the top.

        Integers run from 0 to 255, and floats from 0 to 1. Its lower left corner is (x, y), and each pixel is one
        unit square unless `width` or `height` says otherwise.
        """
        pixels = np.asarray(pixels)
        if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
            raise ValueError(f"an image has the shape (row, column) or (row, column, 3), not {pixels.shape}")
        if pixels.dtype.kind not in "iu":
            pixels = (255 * np.nan_to_num(pixels.astype(float))).round()
        rows, columns = pixels.shape[:2]
        width = (columns if height is None else height * columns / rows) if width is None else width
        height = width * rows / columns if height is None else height
        if width <= 0 or height <= 0:
            raise ValueError(f"an image needs a width and a height above 0, not {width} and {height}")
        self._add("image", (x, y, width, height), "black", pixels.clip(0, 255).astype(np.uint8))

    def _add(self, kind: str, numbers: Sequence[float], color: Color, detail: Any) -> None:
        floats = tuple(map(float, numbers))
        if all(map(math.isfinite, floats)):
            self.shapes.append(Shape(kind, floats, _hex(color), detail))


def _hex(color: Color) -> str:
    from PIL import ImageColor

    if isinstance(color, str):
        levels: Any = ImageColor.getrgb(color)
    elif len(color) in (3, 4) and all(-0.01 <= part <= 1.01 for part in color):
        levels = [min(max(round(255 * float(part)), 0), 255) for part in color]
    else:
        raise ValueError(f"a color is a name, or three or four numbers from 0 to 1, not {tuple(map(float, color))}")
    return "#" + bytes([*levels, 255][:4]).hex()
