"""The report's look inside a trial: when the champion acts, what it feels, and where it looks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
    steps,
    wrap,
)
from agentlab_icub.board import BEHAVIOURS
from agentlab_icub.outcomes import LEGEND
from agentlab_icub.statistics import PAIR_COLUMNS, manova, pairwise_rows, untestable

BINS = 20
KINDS = ("safe", "dangerous")
_MOST_BINNED, _MOST_DETAILED = 10, 5
_BINNED_TRIALS, _DETAILED_TRIALS = 1000, 96
_COURSE_BINS, _MOST_SAMPLED = 50, 5000


def _bins(time: Array, count: int) -> Array:
    return np.minimum((time * count + 1e-4).astype(int), count - 1)


def binned_behaviours(run: Run) -> Arrays:
    """For each behaviour, counts of (trial of its kind, bin), by the time at which the step began."""
    lab = run.lab.testing
    trials = min(lab.settings.test.trials, _BINNED_TRIALS)
    batch, (stored, discarded) = lab.batch(run.champions[:1], trials), np.zeros((2, trials, BINS))
    dangerous, began = batch["dangerous"] > 0, batch["time"]
    for step in steps(batch):
        for button, counts in (("stored", stored), ("discarded", discarded)):
            (pressed,) = (batch[button] * step.running).nonzero()
            if pressed.size:
                counts[pressed, _bins(began[pressed], BINS)] += 1
        began = batch["time"]
    found = stored[~dangerous], discarded[~dangerous], discarded[dangerous], stored[dangerous]
    return dict(zip(BEHAVIOURS, found, strict=True))


def _best(groups: Sequence[Group], most: int) -> tuple[list[Group], str]:
    kept = sorted(groups, key=lambda group: -(group.best.merit or 0))[:most]
    note = "Each condition's best-scoring champion."
    if len(kept) < len(groups):
        note += f" Only the best {most} conditions are shown; report a run alone to see its own."
    return [group for group in groups if any(group is other for other in kept)], note


def timing(groups: Sequence[Group]) -> Section:
    """When in a trial each champion stores and discards, with the paper's tests."""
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
            Chart(f"The four behaviours in {BINS} bins", figure, f"{note} {LEGEND}"),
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
                keys=4,
            ),
        ],
    )


class _Watched(NamedTuple):
    """What one champion's trials showed, for each of `KINDS`."""

    inner: Array  # means of (kind, bin, feeling or clock)
    units: Array  # means of (kind, bin, unit)
    gaze: dict[int, Array]  # (step, x or y), in the first trial of the kind
    stimuli: dict[int, Array]  # (x or y, stimulus), at the start of that trial


def _watch(run: Run, inner: Sequence[str]) -> _Watched:
    """The means stop where half of the trials of a kind have ended."""
    lab = run.lab.testing
    trials = min(lab.settings.test.trials, _DETAILED_TRIALS)
    batch, stride = lab.batch(run.champions[:1], trials), lab.environment.max_steps // _MOST_SAMPLED + 1
    kinds, began, last_bins = batch["dangerous"].astype(int), batch["time"], np.zeros(trials)
    firsts = {kind: kinds.tolist().index(kind) for kind in set(kinds.tolist())}
    stimuli = {
        kind: np.array([batch["stimulus_x"][trial], batch["stimulus_y"][trial]]) for kind, trial in firsts.items()
    }
    gaze = {kind: [(0.0, 0.0)] for kind in firsts}
    sums = np.zeros((len(KINDS) * _COURSE_BINS, 1 + len(inner) + batch["units"].shape[1]))
    for step in steps(batch):
        if step.number % stride == 0:
            bins, x, y = _bins(began, _COURSE_BINS), batch["gaze_x"], batch["gaze_y"]
            values = np.column_stack([np.ones(trials), *(batch[name] for name in inner), batch["units"]])
            places = kinds * _COURSE_BINS + bins
            for place in np.unique(places[step.running]):
                sums[place] += values[step.running & (places == place)].sum(0)
            last_bins[step.running] = bins[step.running]
            for kind, trial in firsts.items():
                gaze[kind] += [(x[trial], y[trial])] * int(step.running[trial])
        began = batch["time"]
    with np.errstate(invalid="ignore"):
        means = (sums[:, 1:] / sums[:, :1]).reshape(len(KINDS), _COURSE_BINS, -1)
    for kind in firsts:
        # The few trials that last longest are not typical, and would look like a change in all of them.
        means[kind, int(np.median(last_bins[kinds == kind])) + 1 :] = np.nan
    paths = {kind: np.array(points) for kind, points in gaze.items()}
    return _Watched(means[..., : len(inner)], means[..., len(inner) :], paths, stimuli)


def inside(groups: Sequence[Group]) -> Section:
    """Each champion's feelings, units and gaze, in safe and in dangerous trials."""
    groups, note = _best(groups, _MOST_DETAILED)
    activity, activity_axes = panels(4 * len(groups), columns=4, size=(2.9, 2.2))
    paths, path_axes = panels(2 * len(groups), columns=4, size=(2.8, 3.0))
    for row, group in enumerate(groups):
        lab = group.best.lab.testing
        inner = [*lab.wiring.labels(Feeling), *["clock"] * ("clock" in lab.wiring)]
        seen, length = _watch(group.best, inner), lab.environment.max_steps
        limits = {"vmin": np.nanmin(seen.units, initial=0), "vmax": np.nanmax(seen.units, initial=1)}
        for kind, word in enumerate(KINDS):
            title = wrap(f"{group.label}: {word}" if group.keys else word, 30)
            lines, units = activity_axes[4 * row + kind], activity_axes[4 * row + 2 + kind]
            for index, (name, course) in enumerate(zip(inner, seen.inner[kind].T, strict=True)):
                style = {"color": "grey", "linestyle": "--"} if name == "clock" else line_style(index)
                lines.plot((np.arange(len(course)) + 0.5) * length / len(course), course, label=name, **style)
            lines.set(
                title=title,
                xlabel="time in the trial",
                ylabel="mean activation",
                xlim=(0, length),
                ylim=(-0.03, max(lines.get_ylim()[1], 1.03)),
            )
            if count := seen.units.shape[2]:
                extent = 0, length, count - 0.5, -0.5
                image = units.imshow(seen.units[kind].T, "cividis", aspect="auto", extent=extent, **limits)
                units.set(title=title, xlabel="time in the trial", ylabel="hidden unit")
                units.locator_params("y", integer=True)
                if kind:
                    activity.colorbar(image, ax=units, label="mean activation")
            _draw_path(path_axes[2 * row + kind], seen, kind, title)
    shared_legend(activity)
    shared_legend(paths)
    charts = (
        Chart("Activations, safe against dangerous", activity, f"{note} Until half the trials have ended."),
        Chart("Gaze paths", paths, f"{note} Its first test trial of each kind."),
    )
    return Section("Fear: activations and gaze", list(charts))


def _draw_path(axis: Any, seen: _Watched, kind: int, title: str) -> None:
    if kind in seen.gaze:
        axis.scatter(*seen.stimuli[kind], 60, COLOURS[4], label="stimulus")
        axis.plot(*seen.gaze[kind].T, color=COLOURS[0], linewidth=0.8, label="gaze")
        axis.plot(*seen.gaze[kind][-1], "ks", ms=4, label="end")
    axis.set(title=title, xlabel="x, pixels", ylabel="y, pixels", aspect="equal")
