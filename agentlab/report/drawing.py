"""One look for every figure."""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, mean_defined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which is safe for the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MOST_POINTS, _MOST_THIN_LINES = 400, 20


def house_style() -> AbstractContextManager[None]:
    """The settings under which a report's figures are made and saved, for a `with` block."""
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
    """The colour and dashes of the line at `index`, as arguments for `axis.plot`."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index // len(COLOURS) % len(_DASHES)]}


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.8), **sharing: Any
) -> tuple["Figure", list[Any]]:
    """A figure and its `count` axes, row by row. `size` is one panel's in inches; `sharing` goes to `subplots`."""
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((max(size[0] * columns, 6.5), size[1] * rows + 0.5), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def wrap(text: str, width: int = 36) -> str:
    """A label folded to `width` characters, and cut after four lines."""
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def shared_legend(figure: "Figure") -> None:
    """One legend for the labelled lines of all the panels, below them, where it cannot cover any data."""
    entries = {
        label: line for axis in figure.axes for line, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    labels = [wrap(label, 70) for label in entries]
    fitting = int(figure.get_figwidth() / (0.8 + 0.075 * max(map(len, labels), default=0)))
    columns = max(min(fitting, len(labels)), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // columns))
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns)


def result_label(name: str) -> str:
    """A result's name as an axis shows it."""
    return {"shaped": "shaped return", "length": "steps"}.get(name, name.replace("_", " "))


def plot_band(axis: Any, curves: Sequence[Array] | Array, first: int = 0, each: bool = False, **style: Any) -> None:
    """Draw the mean of equally long curves, with its 95% interval where enough of them are defined.

    The x axis counts from `first`. With `each`, a few curves are also drawn one by one, so that the mean hides none.
    `style` goes to `axis.plot`. Long curves are averaged over neighbouring points.
    """
    from scipy.special import stdtrit

    values = np.asarray(curves, float)
    starts = np.arange(0, values.shape[1], -(-values.shape[1] // _MOST_POINTS))
    x = first + starts + (np.diff(starts, append=values.shape[1]) - 1) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.add.reduceat(np.nan_to_num(values), starts, 1) / np.add.reduceat(~np.isnan(values), starts, 1, int)
        mean, count = mean_defined(values), (~np.isnan(values)).sum(0)
        half = stdtrit(count - 1, 0.975) * np.sqrt(mean_defined((values - mean) ** 2) / (count - 1))
    (line,) = axis.plot(x, mean, linewidth=1.5, marker="o" if len(x) == 1 else None, zorder=3, **style)
    if each and 1 < len(values) <= _MOST_THIN_LINES:
        axis.plot(x, values.T, color=line.get_color(), linewidth=0.4, alpha=0.45)
    if (enough := count >= FEWEST).any():
        axis.fill_between(x, mean - half, mean + half, enough, color=line.get_color(), alpha=0.18, linewidth=0)
