"""One fit in a report: what was read, the estimates, and the people beside the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab import Array, Estimate, Run, Table, named_under
from agentlab.report import COLOURS, Chart, Group, Section, panels, shared_legend, wrap

METHODS = {"mle": "maximum likelihood", "map": "MAP", "em": "hierarchical EM", "mcmc": "hierarchical MCMC"}
TOTALS = {"log_likelihood": "log-likelihood", "aic": "AIC", "bic": "BIC"}
TOTALS |= {"evidence": "log evidence", "held_out": "held out", "looic": "LOOIC"}
_MOST_PEOPLE_DRAWN, _MOST_PANELS = 100, 12


class Fitted:
    """A finished fit, as its folder has it."""

    def __init__(self, run: Run) -> None:
        self.run, self.label, self.record = run, "", run.result["fit"]
        self.method: str = run.config["learner"]["method"]
        self.is_hierarchical = self.method in ("em", "mcmc")
        self.names: list[str] = self.record["parameters"]
        self.columns = named_under("setting.", run.test_arrays) | named_under("about.", run.test_arrays)


def fits_in(groups: Sequence[Group]) -> list[Fitted]:
    """The first seed's of each group, but for later tests of a fit."""
    fits = [Fitted(group.runs[0]) for group in groups if "fit" in group.runs[0].result and not group.retested]
    labels = [_label(fit, fits) for fit in fits]
    for number, (fit, label) in enumerate(zip(fits, labels, strict=True), 1):
        fit.label = label if labels.count(label) == 1 else f"{label} ({number})"
    return fits


def _label(fit: Fitted, fits: Sequence[Fitted]) -> str:
    """Its folder's name, unless that is a number or a time. Then it is what was typed for it and not for its rivals."""
    name = fit.run.folder.resolve().name
    if any(map(str.isalpha, name)) or len(fits) == 1:
        return name
    rivals = [other for other in fits if other is not fit and other.record["data"] == fit.record["data"]] or fits
    typed = [each for each in fit.run.overrides if not all(each in other.run.overrides for other in rivals)]
    said = " ".join(each for each in typed if not each.startswith(("data.file=", "init=", "fit=")))
    more = [key for key in fit.names if not all(key in other.names for other in rivals)]
    return said or (f"with {', '.join(more)}" if more else "base model")


def interval(numbers: Sequence[float | None]) -> Estimate:
    """From a value and its two ends, as result.json has them."""
    mean, low, high = np.array(numbers, float).tolist()
    return Estimate(mean, low, high, 0)


def settings_table(fit: Fitted, title: str = "Fitted settings") -> Table:
    rows = [[group, name, interval(found[:3]), *found[3:]] for group, name, *found in fit.record["typical"]]
    centre = "median person" if fit.is_hierarchical else "mean"
    known = ((words, fit.record["totals"].get(name)) for name, words in TOTALS.items())
    totals = ", ".join(f"{words} {value:,.1f}" for words, value in known if value is not None)
    note = f"By {METHODS[fit.method]}, with 95% intervals. In all: {totals}."
    if sampling := fit.record["sampling"]:
        note += (
            f" R-hat is at most {sampling['r_hat']:.3f}, and effective sizes are at least "
            f"{sampling['effective_size']:,.0f} ({sampling['tail_effective_size']:,.0f} in the tails)."
        )
    skipped = int(not any(row[0] for row in rows))
    columns = ["group", "setting", centre, "least", "greatest"]
    return Table(title, columns[skipped:], [row[skipped:] for row in rows], note, 2 - skipped)


def data_table(fit: Fitted) -> Table:
    return Table(f"Data: {fit.record['read']['title']}", ["channel", "column", "values"], fit.record["read"]["rows"])


def section(fit: Fitted, is_named: bool, shows_data: bool) -> Section:
    items: list[Chart | Table | str] = [data_table(fit)] * shows_data
    if fit.names:
        items += settings_table(fit, "Fitted settings" + f": {fit.label}" * is_named), _estimates(fit)
    if rows := [[name, where or None, interval(found)] for name, where, *found in fit.record["contrasts"]]:
        how = "median people, with 95% posterior" if fit.is_hierarchical else "mean estimates, with Student's 95%"
        items.append(Table("Differences", ["setting", "group", "difference"], rows, f"Between {how} intervals.", 2))
    items += _curves(fit) + _examples(fit)
    return Section(f"Fit: {fit.label}" if is_named else "Fit", items)


def _estimates(fit: Fitted) -> Chart:
    figure, axes = panels(len(fit.names), 2 if len(fit.names) == 4 else 3, (3.4, 2.5))
    for axis, name in zip(axes, fit.names, strict=True):
        order = np.argsort(fit.columns[name], kind="stable")
        ranks = np.unique(np.linspace(0, len(order) - 1, _MOST_PEOPLE_DRAWN).round().astype(int))
        value, low, high = (fit.columns[name + end][order[ranks]] for end in ("", ".low", ".high"))
        axis.plot(ranks + 1, value, ".", color="black", markersize=3, zorder=3)
        ends = np.r_[value, np.quantile(low, 0.1, method="nearest"), np.quantile(high, 0.9, method="nearest")]
        bottom, top = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
        bottom, top = bottom - (margin := 0.05 * (top - bottom) or 0.5), top + margin
        axis.vlines(ranks + 1, low.clip(bottom, top), high.clip(bottom, top), COLOURS[5], linewidth=1)
        axis.set(xlabel="people, in order", title=wrap(name), ylim=(bottom, top))
        axis.xaxis.get_major_locator().set_params(integer=True)
    return Chart(
        "Each person's estimates", figure, "With 95% intervals. One that meets the edge of its panel goes beyond it."
    )


def _curves(fit: Fitted) -> list[Chart]:
    if not (curves := list(named_under("curve.", fit.run.test_arrays).items())[:_MOST_PANELS]):
        return []
    figure, axes = panels(len(curves), 2 if len(curves) == 4 else 3, (3.4, 2.5))
    for axis, (title, (x, *people, model, least, most)) in zip(axes, curves, strict=True):
        mean, low, high = people
        axis.fill_between(x, least, most, color=COLOURS[1], alpha=0.2, linewidth=0)
        _joined(axis, x, model, color=COLOURS[1], label="simulated model")
        axis.errorbar(
            x,
            mean,
            np.nan_to_num([mean - low, high - mean]),
            fmt="o",
            color="black",
            markersize=3,
            linewidth=0.8,
            label="people",
        )
        axis.set(xlabel="trial with this cue" if ", " in title else "trial", title=wrap(title))
    shared_legend(figure)
    note = (
        "Dots are means over people, with 95% intervals. The model's agents have the people's estimates, and make "
        "their own choices in trials that the task draws. The band is the range of their mean over up to 20 studies."
    )
    return [Chart("The people beside the simulated model", figure, note)]


def _joined(axis: Any, x: Array, y: Array, **style: Any) -> None:
    axis.plot(x[np.isfinite(y)], y[np.isfinite(y)], linewidth=1.3, **style)


def _examples(fit: Fitted) -> list[Chart]:
    if not (examples := list(named_under("example.", fit.run.test_arrays).items())[:_MOST_PANELS]):
        return []
    figure, axes = panels(len(examples), 3, (3.4, 2.5))
    for axis, (name, (given, predicted)) in zip(axes, examples, strict=True):
        label, person = name.rpartition(".")[0], int(name.rpartition(".")[2])
        trials = np.arange(len(given)) + 1
        _joined(axis, trials, predicted, color=COLOURS[1], label="model, on the person's own trials")
        axis.plot(trials, given, "o", color="black", markersize=2.5, label="person")
        title = f"{fit.run.test_arrays['subject'][person]}: R² = {fit.columns[f'r2.{label}'][person]:.2f}"
        axis.set(xlabel="trial", ylabel=label, title=wrap(title))
    shared_legend(figure)
    return [Chart("Ratings of three people", figure, "They are those at the quartiles and the median of R².")]
