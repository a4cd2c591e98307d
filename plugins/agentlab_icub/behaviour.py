"""The report's look inside a trial: when the champion acts, what it feels, and where it looks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab import Array, Arrays, Feeling, Run, Table, mean_defined
from agentlab.report import (
    COLOURS,
    Chart,
    Group,
    Section,
    line_style,
    panels,
    shared_legend,
    wrap,
)
from agentlab_icub.board import BEHAVIOURS
from agentlab_icub.statistics import PAIR_COLUMNS, manova, pairwise_rows, untestable

BINS = 20
KINDS = ("safe", "dangerous")
_MOST_BINNED, _MOST_DETAILED = 10, 5
_BINNED_TRIALS, _DETAILED_TRIALS = 1000, 96


def _bins(record: Arrays, count: int) -> Array:
    """The bin of the time at which each step began."""
    began = np.concatenate([np.zeros_like(record["time"][:1]), record["time"][:-1]])
    return np.minimum((began * count + 1e-4).astype(int), count - 1)


def binned_behaviours(run: Run) -> Arrays:
    """For each behaviour, counts of (trial of its kind, bin)."""
    lab = run.lab.testing
    trials = min(lab.settings.test.trials, _BINNED_TRIALS)
    record = lab.record(run.champions[:1], trials, ("stored", "discarded", "dangerous", "time"))
    bins, dangerous, counts = _bins(record, BINS), record["dangerous"][0] > 0, {}
    for button in ("stored", "discarded"):
        step, trial = np.nonzero(record[button])
        counts[button] = np.zeros((trials, BINS))
        np.add.at(counts[button], (trial, bins[step, trial]), 1)
    stored, discarded = counts["stored"], counts["discarded"]
    return dict(
        zip(
            BEHAVIOURS,
            (stored[~dangerous], discarded[~dangerous], discarded[dangerous], stored[dangerous]),
            strict=True,
        )
    )


def _best(groups: Sequence[Group], most: int) -> tuple[list[Group], str]:
    kept = sorted(groups, key=lambda group: -(group.best.score or 0))[:most]
    note = "Each condition's best-scoring champion."
    if len(kept) < len(groups):
        note += f" Only the best {most} conditions are shown; report a run alone to see its own."
    return [group for group in groups if any(group is other for other in kept)], note


def timing(groups: Sequence[Group]) -> Section:
    groups, note = _best(groups, _MOST_BINNED)
    figure, axes = panels(len(groups), columns=5 if len(groups) > 6 else 3, size=(2.6, 2.5), sharey=True)
    tests: list[list[Any]] = []
    pairs: list[list[Any]] = []
    for axis, group in zip(axes, groups, strict=True):
        counts, width = binned_behaviours(group.best), group.config["environment"]["steps"] / BINS
        for index, (name, values) in enumerate(counts.items()):
            axis.plot(
                (np.arange(BINS) + 0.5) * width,
                mean_defined(values),
                marker="os^v"[index],
                ms=3,
                label=name,
                **line_style(index),
            )
        axis.set(title=wrap(group.label, 26), xlabel="time in the trial", ylabel="actions per trial and bin")
        tests.append([group.label, *(manova(counts) or [np.nan] * 5)])
        for index in range(BINS):
            samples = {name: values[:, index] for name, values in counts.items()}
            if not untestable(samples, "trials"):
                pairs += [
                    [group.label, f"{index * width:g}–{(index + 1) * width:g}", *row] for row in pairwise_rows(samples)
                ]
    shared_legend(figure)
    caveat = "As in the paper, the cases are one champion's trials: this describes that champion, not its architecture."
    return Section(
        "Fear: behaviour over a trial (Table 3)",
        [
            Chart(f"The four behaviours in {BINS} bins", figure, note),
            Table(
                "MANOVA of the bins by behaviour",
                ["condition", "Pillai's trace", "F", "df 1", "df 2", "p"],
                tests,
                caveat,
            ),
            Table(
                "All pairs of behaviours in each bin",
                ["condition", "time", *PAIR_COLUMNS],
                pairs,
                "Bins with no actions are left out.",
            ),
        ],
    )


def _course(record: Arrays, values: Array, kind: int, count: int = 50) -> Array:
    """Means of (bin, element) over the trials of one kind, until half of them have ended."""
    chosen, all_bins = record["running"] & (record["dangerous"] == kind), _bins(record, count)
    bins, values = all_bins[chosen], values[chosen].reshape(chosen.sum(), *values.shape[2:] or (1,))
    with np.errstate(invalid="ignore"):
        means = [np.bincount(bins, column, count) / np.bincount(bins, minlength=count) for column in values.T]
    last_bins = np.where(chosen, all_bins, 0).max(0)[chosen[0]]
    # The few trials that last longest are not typical, and would look like a change in all of them.
    return np.where(np.arange(count) <= (np.median(last_bins) if last_bins.size else -1), means, np.nan).T


def inside(groups: Sequence[Group]) -> Section:
    groups, note = _best(groups, _MOST_DETAILED)
    activity, activity_axes = panels(4 * len(groups), columns=4, size=(2.9, 2.2))
    paths, path_axes = panels(2 * len(groups), columns=4, size=(2.8, 3.0))
    for row, group in enumerate(groups):
        lab = group.best.lab.testing
        inner = [*lab.wiring.labels(Feeling), *["clock"] * ("clock" in lab.wiring)]
        names = ("dangerous", "time", "units", "gaze_x", "gaze_y", *inner)
        record = lab.record(group.best.champions[:1], _DETAILED_TRIALS, names)
        boards, steps = lab.batch(group.best.champions[:1], _DETAILED_TRIALS), lab.environment.max_steps
        limits = {"vmin": min(record["units"].min(initial=0), 0), "vmax": record["units"].max(initial=1)}
        for kind, word in enumerate(KINDS):
            title = wrap(f"{group.label}: {word}" if group.keys else word, 30)
            lines, units = activity_axes[4 * row + kind], activity_axes[4 * row + 2 + kind]
            for index, name in enumerate(inner):
                course = _course(record, record[name], kind)[:, 0]
                style = {"color": "grey", "linestyle": "--"} if name == "clock" else line_style(index)
                lines.plot((np.arange(len(course)) + 0.5) * steps / len(course), course, label=name, **style)
            lines.set(
                title=title,
                xlabel="time in the trial",
                ylabel="mean activation",
                xlim=(0, steps),
                ylim=(-0.03, max(lines.get_ylim()[1], 1.03)),
            )
            if count := record["units"].shape[2]:
                extent = 0, steps, count - 0.5, -0.5
                image = units.imshow(
                    _course(record, record["units"], kind).T, "cividis", aspect="auto", extent=extent, **limits
                )
                units.set(title=title, xlabel="time in the trial", ylabel="hidden unit")
                units.locator_params("y", integer=True)
                if kind:
                    activity.colorbar(image, ax=units, label="mean activation")
            _draw_path(path_axes[2 * row + kind], record, boards, kind, title)
    shared_legend(activity)
    shared_legend(paths)
    charts = (
        Chart("Activations, safe against dangerous", activity, f"{note} Until half the trials have ended."),
        Chart("Gaze paths", paths, f"{note} Its first test trial of each kind."),
    )
    return Section("Fear: activations and gaze", list(charts))


def _draw_path(axis: Any, record: Arrays, boards: Any, kind: int, title: str) -> None:
    for trial in np.flatnonzero(record["dangerous"][0] == kind)[:1]:
        x, y = (np.append(0, record[name][record["running"][:, trial], trial]) for name in ("gaze_x", "gaze_y"))
        axis.scatter(boards["stimulus_x"][trial], boards["stimulus_y"][trial], 60, COLOURS[4], label="stimulus")
        axis.plot(x, y, color=COLOURS[0], linewidth=0.8, label="gaze")
        axis.plot(x[-1], y[-1], "ks", ms=4, label="end")
    axis.set(title=title, xlabel="x, pixels", ylabel="y, pixels", aspect="equal")
