"""One look for every figure."""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which is safe for the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MOST_POINTS = 400


def house_style() -> AbstractContextManager[None]:
    import matplotlib

    style: Any = {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a $ in a user's label stays a $
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "svg.fonttype": "none",
        "svg.hashsalt": "agentlab",
    }
    return matplotlib.rc_context(style)


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index // len(COLOURS) % len(_DASHES)]}


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.8), **sharing: Any
) -> tuple["Figure", list[Any]]:
    """A figure and its `count` axes, row by row."""
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((max(size[0] * columns, 6.5), size[1] * rows + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def wrap(text: str, width: int = 36) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def shared_legend(figure: "Figure") -> None:
    """Below the panels, where it cannot cover any data."""
    entries = {
        label: line for axis in figure.axes for line, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    labels = [wrap(label, 70) for label in entries]
    fitting = int(figure.get_figwidth() / (0.8 + 0.075 * max(map(len, labels), default=0)))
    columns = max(min(fitting, len(labels)), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // columns))
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns)


def plot_band(axis: Any, curves: Sequence[Array] | Array, **style: Any) -> None:
    """The mean of equally long curves, with its 95% interval if there are enough of them."""
    from scipy.special import stdtrit

    values = np.asarray(curves, float)
    starts = np.arange(0, values.shape[1], -(-values.shape[1] // _MOST_POINTS))
    widths = np.diff(starts, append=values.shape[1])
    x, values = starts + (widths - 1) / 2, np.add.reduceat(values, starts, axis=1) / widths
    mean = values.mean(0)
    axis.plot(x, mean, linewidth=1.3, marker="o" if len(x) == 1 else None, **style)
    if len(values) >= FEWEST:
        half = stdtrit(len(values) - 1, 0.975) * values.std(0, ddof=1) / np.sqrt(len(values))
        axis.fill_between(x, mean - half, mean + half, color=style.get("color"), alpha=0.18, linewidth=0)
