"""The report's section on one network: selectivity, decoding, trajectories, and coding beside need."""

import itertools

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.report.content import Chart, Section
from agentlab.report.drawing import COLOURS, label_points, line_style, panels, shared_legend, wrap
from agentlab.report.inside import coding
from agentlab.report.inside.activity import Activity, sample_activity
from agentlab.report.inside.course_charts import draw_map
from agentlab.report.inside.split import Split
from agentlab.report.scan import fitness_effects, read_scan
from agentlab.report.scan_sections import changing_units
from agentlab.runs.comparing.labels import some
from agentlab.runs.store.folder import Run
from agentlab.support.digits import PValue
from agentlab.support.intervals import Estimate
from agentlab.support.tables import Table

_ALPHA, _MOST_NAMED = 0.05, 24


def section(run: Run, split: Split, condition: str, player: int | None = None) -> Section:
    """`condition` names the run's group, or is empty if the report has only one."""
    seat = "" if player is None else f"player{player}"
    title = f"What the units {f'of {seat} ' * bool(seat)}code: {split.by}" + (f" ({condition})" if condition else "")
    activity, rng = sample_activity(run, split, player), run.lab.rng("inside")
    trials = activity.classes.shape[1]
    if not coding.can_compare(activity):
        return Section(
            title,
            [
                f"Decoding needs a step at which two values of {split.by} have {coding.FEWEST_IN_CLASS} running trials "
                f"each, and these {trials} trials have none. If {split.by} does vary, test again with more test.trials."
            ],
        )
    selective, decoded = coding.selectivity(activity, rng), coding.decode(activity, rng)
    effects = _lesion_effects(run, [f"{seat}.{unit}".lstrip(".") for unit in activity.units])
    items: list[Chart | Table | str] = [_in_words(run, activity, split, selective, decoded)]
    if effects:
        items.append(_selective_and_needed(run, seat, activity, selective, effects))
    tables = _decoding_table(activity, decoded), _selectivity_table(activity, split, selective, effects)
    if len(activity.steps) > 1:
        items += [_decoding_chart(activity, split, decoded), tables[0], _selectivity_chart(activity, split), tables[1]]
        items += _trajectories(activity, split)
    else:
        items += tables
    items.append(
        _coding_and_need(activity, split, selective, effects)
        if effects
        else "A unit can code a thing without being needed for it. To compare the two, run `agentlab scan` on this "
        "run, and report again."
    )
    return Section(title, items)


def _selective_and_needed(
    run: Run, seat: str, activity: Activity, units: coding.Selectivity, effects: list[Estimate]
) -> str:
    """With many trials even a trifle is shown, so the units are ranked by how much they are of both."""
    shown = {name for own, name in map(split_seat, changing_units(run)) if own == seat}
    losses = -np.array([effect.mean for effect in effects])
    both = [
        f"{name} (selectivity {units.strength[unit]:.2f}, fitness {effects[unit].show(effects[unit].mean)} without it)"
        for unit in np.argsort(-units.strength * losses)
        if {(name := activity.units[unit]), name.removesuffix(".0")} & shown
        and units.p[unit] <= _ALPHA
        and losses[unit] > 0
    ]
    if not both:
        return "No unit was shown to be both selective and needed for the fitness."
    return f"Both selective and needed for the fitness, most of all the first: {some(both, 3)}."


def _lesion_effects(run: Run, units: list[str]) -> list[Estimate]:
    """What silencing each unit does to the fitness, if a scan of every unit says so."""
    scan, effects = read_scan(run), fitness_effects(run)
    # A scan under other conditions than the test's is not about the trials analysed here.
    if scan is None or scan.conditions or not effects:
        return []
    # A layer of one unit is scanned under the layer's name.
    unknown = Estimate(np.nan, np.nan, np.nan, 0)
    return [effects.get(unit) or effects.get(unit.removesuffix(".0"), unknown) for unit in units]


def _in_words(run: Run, activity: Activity, split: Split, units: coding.Selectivity, decoded: coding.Decoding) -> str:
    clear = np.flatnonzero(decoded.p <= _ALPHA)
    if clear.size:
        best = clear[decoded.accuracy[clear].argmax()]
        verdict = (
            f"can first be decoded from the units at {activity.time} {activity.steps[clear[0]]}. Accuracy is "
            f"highest at {activity.time} {activity.steps[best]}: {decoded.accuracy[best]:.2f}, "
            f"against {decoded.shuffled[best].mean():.2f} by chance"
        )
    else:
        verdict = "cannot be decoded from the units better than by chance at any of the steps that were sampled"
    which = "first agent" if len(run.champions) > 1 else "champion"
    return (
        f"'{split.by}' {verdict}. Of the {len(activity.units)} units, {(units.p <= _ALPHA).sum()} are selective. "
        f"This describes one network, the {which} of seed {run.config['seed']}, in {activity.classes.shape[1]} trials."
    )


def _decoding_chart(activity: Activity, split: Split, decoded: coding.Decoding) -> Chart:
    figure, (axis, counts) = panels(2, 2, (3.8, 2.6), sharex=True, width_ratios=(3, 2))
    low, high = np.quantile(decoded.shuffled, [0.025, 0.975], axis=1)
    axis.fill_between(activity.steps, low, high, color="grey", alpha=0.3, linewidth=0, label="95% of shuffles")
    axis.plot(activity.steps, decoded.accuracy, "o-", ms=3.5, mfc="white", color=COLOURS[6], lw=1, label="decoder")
    clear = decoded.p <= _ALPHA
    axis.plot(activity.steps[clear], decoded.accuracy[clear], "o", ms=3.5, color=COLOURS[6], label="better than chance")
    axis.set(xlabel=activity.time, ylabel="balanced accuracy", ylim=(0, 1.03))
    for kind, label in enumerate(split.labels):
        counts.plot(activity.steps, (activity.classes == kind).sum(1), label=label, **line_style(kind))
    counts.set(xlabel=activity.time, ylabel="trials still running", ylim=(0, None))
    axis.locator_params("x", integer=True, nbins=5)
    shared_legend(figure)
    note = (
        f"{split.explanation} At each step a ridge classifier is scored on trials that it was not fitted to "
        f"({coding.FOLDS} folds), and so are {coding.SHUFFLES} shuffles of the classes among the trials still running. "
        f"Filled points have p ≤ {_ALPHA}, corrected for the number of steps. A class needs "
        f"{coding.FEWEST_IN_CLASS} trials at a step to take part."
    )
    return Chart(f"Decoding {split.by} over time", figure, note)


def _decoding_table(activity: Activity, decoded: coding.Decoding) -> Table:
    rows = [
        [int(step), int(trials), accuracy, shuffled.mean(), np.quantile(shuffled, 0.975), PValue(p)]
        for step, accuracy, shuffled, p, trials in zip(activity.steps, *decoded, strict=True)
        if trials
    ]
    columns = [activity.time, "trials", "accuracy", "shuffled mean", "shuffled 97.5%", "corrected p"]
    return Table(
        f"Decoding by {activity.time}", columns, rows, f"With {coding.SHUFFLES} shuffles, no p is below 0.005."
    )


def _selectivity_chart(activity: Activity, split: Split) -> Chart:
    preferences = coding.preference_map(activity, len(split.labels))
    # Of two classes, one's map is the other's with the sign turned.
    kinds = [1] if len(split.labels) == 2 else range(len(split.labels))
    figure, axes = panels(len(kinds), 3, (3.3, 2.8))
    for axis, kind in zip(axes, kinds, strict=True):
        image = draw_map(axis, activity.steps, preferences[:, kind], cmap="RdBu_r", vmin=-1, vmax=1)
        axis.set(title=wrap(f"red: more active where {split.labels[kind]}"), xlabel=activity.time, ylabel="unit")
        axis.set_facecolor("darkgrey")
    figure.colorbar(image, ax=axes, label="selectivity")
    note = (
        "Selectivity is 2 × AUC − 1, among the trials running at that step: 0 is no preference, and ±1 tells the "
        "class without fail. Grey is where a class has too few trials."
    )
    return Chart(f"Selectivity for {split.by} over time", figure, note)


def _selectivity_table(activity: Activity, split: Split, units: coding.Selectivity, effects: list[Estimate]) -> Table:
    rows = [
        [
            activity.units[unit],
            split.labels[int(units.preferred[unit])],
            int(units.step[unit]),
            units.strength[unit],
            units.difference[unit],
            PValue(units.p[unit]),
            *effects[unit : unit + 1],
        ]
        for unit in np.argsort(-units.strength, kind="stable")
        if not np.isnan(units.strength[unit])
    ]
    columns = [
        "unit",
        "more active where",
        f"best {activity.time}",
        "selectivity",
        "difference in activity",
        "corrected p",
    ]
    note = (
        "Half of the trials choose each unit's best step, and the other half measure it there, so a unit that codes "
        "nothing scores about 0. The p is from a rank-sum test that allows for ties and rare classes, with Holm's "
        "correction for the number of units."
    )
    return Table("Selectivity of each unit", columns + ["fitness change when silenced"] * bool(effects), rows, note)


def _trajectories(activity: Activity, split: Split) -> list[Chart]:
    from scipy.special import stdtrit

    if (found := coding.components(activity)) is None:
        return []
    names = [f"PC {index + 1} ({share:.0%})" for index, share in enumerate(found.shares)]
    planes = list(itertools.combinations(range(len(names)), 2))
    figure, axes = panels(len(names) + len(planes), 3, (3.0, 2.5))
    for kind, label in enumerate(split.labels):
        inside, style = activity.classes == kind, line_style(kind)
        scores, counts = np.where(inside[..., None], found.scores, np.nan), inside.sum(1)[:, None]
        counts = np.where(counts >= coding.FEWEST_IN_CLASS, counts, np.nan)
        mean = np.nansum(scores, 1) / counts
        half = stdtrit(counts - 1, 0.975) * np.sqrt(np.nansum((scores - mean[:, None]) ** 2, 1) / (counts - 1) / counts)
        for axis, name, curve, reach in zip(axes[len(planes) :], names, mean.T, half.T, strict=True):
            axis.plot(activity.steps, curve, marker=".", ms=3, linewidth=1.2, label=label, **style)
            axis.fill_between(activity.steps, curve - reach, curve + reach, color=style["color"], alpha=0.18, lw=0)
            axis.set(xlabel=activity.time, ylabel=name)
            axis.locator_params("x", integer=True)
        for axis, plane in zip(axes, planes, strict=False):
            path = mean[~np.isnan(mean[:, 0])][:, plane]
            axis.plot(*path.T, linewidth=1.2, **style)
            axis.plot(*path[:1].T, "o", *path[-1:].T, "s", color=style["color"], mec="white", ms=7, zorder=3)
            axis.set(xlabel=names[plane[0]], ylabel=names[plane[1]])
    shared_legend(figure)
    note = (
        "The units' activity along its main directions, which are found without the classes, with the share of the "
        "variance that each holds. Lines are means of the running trials, from the circle to the square, and bands "
        "their 95% intervals."
    )
    return [Chart("Trajectories in principal components", figure, note)]


def _coding_and_need(activity: Activity, split: Split, units: coding.Selectivity, effects: list[Estimate]) -> Chart:
    figure, (axis,) = panels(1, size=(6.5, 3.6))
    mean, low, high, _ = np.array(effects).T
    axis.axhline(0, color="grey", linewidth=0.8)
    axis.vlines(units.strength, low, high, COLOURS[0], linewidth=0.8, alpha=0.6)
    clear = units.p <= _ALPHA
    for chosen, face, label in ((clear, COLOURS[0], "selective"), (~clear, "white", "not shown to be selective")):
        axis.plot(units.strength[chosen], mean[chosen], "o", ms=5, color=COLOURS[0], mfc=face, label=label)
    axis.set(xlabel=wrap(f"selectivity for {split.by}"), ylabel="fitness change when silenced")
    axis.set_xlim(min(axis.get_xlim()[0], -0.1), 1.05)
    shared_legend(figure)
    one_layer = len({name.partition(".")[0] for name in activity.units}) == 1
    prominence = np.nan_to_num(np.abs(mean) / (np.nanmax(np.abs(mean)) or 1) + np.abs(units.strength))
    labels = {
        activity.units[unit].rpartition(".")[2] if one_layer else activity.units[unit]: (
            units.strength[unit],
            mean[unit],
        )
        for unit in np.argsort(-prominence)[:_MOST_NAMED]
    }
    label_points(axis, labels)
    note = (
        "A dot for each unit, numbered where there is room, with its 95% interval from the lesion scan. A unit on the "
        f"right and near the line codes {split.by} without being needed; one on the left and far from it is "
        "needed for something else."
    )
    return Chart("Selectivity beside the lesion scan", figure, note)
