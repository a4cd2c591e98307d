"""One look for every figure."""

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from agentlab.runs.comparing.factors import Factor
from agentlab.runs.comparing.samples import whole
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, mean_defined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which is safe for the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_PHASE_TINTS = ("#F0F0F0", "#FDEBD9", "#E1F0FA", "#E3F4EC", "#F8E8F1", "#FBF7D5")
_MOST_POINTS, _MOST_THIN_LINES = 400, 20
_MOST_PANELS, _MOST_FIGURES = 12, 4
_PALEST = 0.85  # viridis ends in a yellow that is lost on white
T = TypeVar("T")


def house_style() -> AbstractContextManager[None]:
    """The settings under which a report's figures are made and saved, for a `with` block."""
    import matplotlib

    style: Any = {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.formatter.useoffset": False,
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


def shade(place: float) -> tuple[float, ...]:
    """The colour of a number's line, for its place from 0 to 1 among the numbers."""
    from matplotlib import colormaps

    return colormaps["viridis"](_PALEST * place)


def shades(numbers: Sequence[float]) -> list[dict[str, Any]]:
    """For a few lines that a legend names: evenly spaced shades in the numbers' order, as arguments for `axis.plot`."""
    return [{"color": shade(rank / max(len(numbers) - 1, 1))} for rank in np.argsort(np.argsort(numbers))]


def add_shades(figure: "Figure", factor: Factor) -> None:
    """A bar beside the panels that says which of a factor's numbers each `shade` stands for."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap

    colours = ListedColormap([shade(place) for place in np.linspace(0, 1, 64)])
    bar = figure.colorbar(ScalarMappable(cmap=colours), ax=figure.axes, label=wrap(factor.name), aspect=30)
    named = sparse(factor.numbers, 6)
    bar.set_ticks(factor.places(named).tolist(), labels=[f"{number:g}" for number in named])


def sparse(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced from the first to the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, most).round().astype(int))]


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


def in_figures(named: Mapping[str, T], each: int = 1) -> list[dict[str, T]]:
    """Things that take `each` panels, shared out among as many figures as they need, up to a few."""
    items, size = list(named.items()), max(_MOST_PANELS // each, 1)
    return [dict(items[first : first + size]) for first in range(0, len(items), size)][:_MOST_FIGURES]


def wrap(text: str, width: int = 36) -> str:
    """A label folded to `width` characters, and cut after four lines."""
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def shared_legend(figure: "Figure") -> None:
    """One legend for the labelled lines of all the panels, below them, where it cannot cover any data."""
    entries = {
        label: line for axis in figure.axes for line, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    labels = [wrap(label, 70) for label in entries]
    fitting = int(figure.get_figwidth() / (0.8 + 0.075 * max(map(len, labels), default=0)))
    columns = max(min(fitting, len(labels)), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // columns))
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns)


def label_points(axis: Any, points: Mapping[str, tuple[float, float]]) -> None:
    """Write each label beside its point, in a finished figure. One that finds no free place is left out."""
    from matplotlib.transforms import Bbox

    axis.figure.draw_without_rendering()
    placed = {label: point for label, point in points.items() if np.isfinite(point).all()}
    taken = [Bbox([centre - 3, centre + 3]) for centre in map(axis.transData.transform, placed.values())]
    offsets = [reach * np.array([np.cos(turn), np.sin(turn)]) for reach in (10, 19, 28) for turn in np.arange(8) * 0.79]
    for label, point in placed.items():
        text = axis.annotate(label, point, (0, 0), textcoords="offset points", size=8, ha="center", va="center")
        text.set_in_layout(False)
        for offset in offsets:
            text.set_position(offset)
            box = text.get_window_extent().padded(2)
            if not box.count_overlaps(taken) and axis.bbox.count_contains(box.corners()) == 4:
                taken.append(box)
                leader = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "shrinkA": 5, "shrinkB": 2}
                axis.annotate("", point, offset, textcoords="offset points", arrowprops=leader).set_in_layout(False)
                break
        else:
            text.remove()


def result_label(name: str) -> str:
    """A result's name as an axis shows it."""
    result = whole(name)
    return ({"shaped": "shaped return", "length": "steps"}.get(result, result) + name[len(result) :]).replace("_", " ")


def mark_phases(axis: Any, phases: Mapping[str, slice], first: float = 1) -> None:
    """Tint the trials of each phase, counted from `first`. `shared_legend` names the tints."""
    names = list(dict.fromkeys(name.partition(" (")[0] for name in phases))
    for phase, trials in phases.items():
        name, (start, stop) = phase.partition(" (")[0], (first + end - 0.5 for end in (trials.start, trials.stop))
        tint = _PHASE_TINTS[names.index(name) % len(_PHASE_TINTS)]
        axis.axvspan(start, stop, facecolor=tint, edgecolor="0.75", linewidth=0.4, zorder=-1, label=name)
    axis.margins(x=0 if phases else None)


def plot_band(
    axis: Any,
    curves: Sequence[Array] | Array,
    first: int = 0,
    each: bool = False,
    together: int | None = None,
    **style: Any,
) -> None:
    """Draw the mean of equally long curves, with its 95% interval where enough of them are defined.

    The x axis counts from `first`. With `each`, a few curves are also drawn one by one, so that the mean hides none.
    `style` goes to `axis.plot`. Each mean takes so many neighbouring points `together`: by default one, or a few
    of a long curve.
    """
    from scipy.special import stdtrit

    values = np.asarray(curves, float)
    values = np.where(np.isinf(values).any(0), np.nan, values)  # an infinite mean leaves a gap
    starts = np.arange(0, values.shape[1], together or -(-values.shape[1] // _MOST_POINTS))
    x = first + starts + (np.diff(starts, append=values.shape[1]) - 1) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.add.reduceat(np.nan_to_num(values), starts, 1) / np.add.reduceat(~np.isnan(values), starts, 1, int)
        mean, count = mean_defined(values), (~np.isnan(values)).sum(0)
        half = stdtrit(count - 1, 0.975) * np.sqrt(mean_defined((values - mean) ** 2) / (count - 1))
    (line,) = axis.plot(x, mean, linewidth=1.5, marker="o" if len(x) == 1 else None, zorder=3, **style)
    if each and 1 < len(values) <= _MOST_THIN_LINES:
        axis.plot(x, values.T, color=line.get_color(), linewidth=0.4, alpha=0.45)
    if (enough := count >= FEWEST).any():
        low = np.fmax(mean - half, 0) if np.nanmin(values) >= 0 else mean - half
        axis.fill_between(x, low, mean + half, enough, color=line.get_color(), alpha=0.18, linewidth=0)
