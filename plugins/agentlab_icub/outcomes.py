"""The report's comparison of architectures and of their champions' test counts."""

from collections.abc import Sequence

import numpy as np

from agentlab import Run, Table, estimate
from agentlab.report import Chart, Group, Section, facets, line_style, panels, shared_legend, wrap
from agentlab_icub.board import BEHAVIOURS
from agentlab_icub.claims import LAST_GENERATIONS, TEST_COUNTS, final_best
from agentlab_icub.statistics import anova_table, pairwise_table, untestable

MEANINGS = {
    "SS": "stores per safe trial",
    "DS": "discards per safe trial",
    "DD": "discards per dangerous trial",
    "SD": "stores per dangerous trial",
}
LEGEND = "; ".join(map(": ".join, MEANINGS.items())) + "."
STRATEGIES = ("discriminates", "one button", "neither")
_ONE_BUTTON_SHARE = 0.9
_MOST_COMPARED = 12


def strategy(run: Run) -> str:
    """Which of `STRATEGIES` the run's champion follows in its test."""
    ss, ds, dd, sd = (run.test_arrays[name] for name in BEHAVIOURS)
    if estimate(ss - ds).low > 0 and estimate(dd - sd).low > 0:
        return "discriminates"
    stores, discards = np.nansum([ss, sd]), np.nansum([ds, dd])
    return "one button" if max(stores, discards) > _ONE_BUTTON_SHARE * (stores + discards) else "neither"


def closing_table(run: Run) -> Table:
    """What is printed when a run of the fear task ends."""
    rows = [["fitness", run.test["fitness"], "on the test"]]
    rows += [[name, run.test[name], meaning] for name, meaning in MEANINGS.items()]
    if "best" in run.result["train"]:
        rows.append(["training", run.result["train"]["best"], "best fitness at the end, on training trials"])
    return Table(f"The champion on {run.test_arrays['fitness'].size:,} test trials", ["", "mean", ""], rows)


def comparisons(groups: Sequence[Group]) -> list[Section]:
    """The paper's Table 1: the analysis of variance of training fitness, over populations and as published."""
    section = Section("Fear: do the fitness curves differ? (Table 1)")
    for title, compared in facets(
        [group for group in groups if not group.retested and len(group.runs[0].metrics)]
    ).items():
        if not 2 <= len(compared) <= _MOST_COMPARED:
            continue
        by_population = {name: final_best(group) for name, group in compared.items()}
        by_generation = {name: group.best.metrics["best"].to_numpy() for name, group in compared.items()}
        analyses = [
            (
                "populations",
                by_population,
                "by population",
                f"Each population gives one value: its best fitness over the last {LAST_GENERATIONS} generations.",
            ),
            (
                "generations",
                by_generation,
                "as published",
                "As in the paper, the generations of one curve (the best-scoring population's) count as independent "
                "samples. They are not, so these p-values are far too small.",
            ),
        ]
        for unit, samples, kind, note in analyses:
            label = f"{kind}, {title}" if title else kind
            if problem := untestable(samples, unit):
                section.items.append(f"ANOVA {label}: {problem}")
            else:
                section.items += [
                    anova_table(f"ANOVA {label}", samples, note),
                    pairwise_table(f"LSD and Tukey {label}", samples),
                ]
    return [section] if section.items else []


def test_counts(groups: Sequence[Group]) -> Section:
    """The paper's Table 2: how often each button is pressed in each kind of trial."""
    rows = []
    for group in groups:
        published = TEST_COUNTS.get(group.runs[0].choices.get("arch", ""), [None] * len(BEHAVIOURS))
        for name, paper in zip(BEHAVIOURS, published, strict=True):
            counts = group.best.test_arrays[name]
            counts = counts[~np.isnan(counts)].astype(float)
            spread = (
                [float(counts.mean()), float(counts.std(ddof=1)), int(counts.max())] if len(counts) > 1 else [None] * 3
            )
            rows.append([group.label, name, *spread, estimate(group.values(name)), paper])
    columns = ["condition", "behaviour", "mean", "SD", "maximum", "all champions", "published"]
    note = "Mean, SD and maximum are over the trials of the best-scoring champion. " + LEGEND
    return Section("Fear: test counts (Table 2)", [Table("Test counts", columns, rows, note, keys=2)])


def strategies(groups: Sequence[Group]) -> Section:
    """How many champions of each group follow each strategy, and a dot for each champion."""
    found = {group.label: [strategy(run) for run in group.runs] for group in groups}
    rows = [
        [
            group.label,
            *map(found[group.label].count, STRATEGIES),
            estimate([run.result["train"].get("best", np.nan) for run in group.runs]),
            estimate(group.values("fitness")),
        ]
        for group in groups
    ]
    note = (
        "A champion discriminates if it acts more often right than wrong in both kinds of trial (95% intervals over "
        f"trials). It is one-button if not, and over {_ONE_BUTTON_SHARE:.0%} of its actions use the same button. "
        "final best is the best fitness in the last generation of training."
    )
    table = Table("Strategies", ["condition", *STRATEGIES, "final best", "test fitness"], rows, note)

    by_panel = list(facets(groups).items())
    if max(len(by_panel), *(len(members) for _, members in by_panel)) > _MOST_COMPARED:
        by_panel = [("", {"any condition": Group({}, [run for group in groups for run in group.runs])})]
    names = list(dict.fromkeys(name for _, members in by_panel for name in members))
    figure, axes = panels(len(by_panel), size=(4.2, 3.6), sharex=True, sharey=True)
    for axis, (title, members) in zip(axes, by_panel, strict=True):
        for name, group in members.items():
            ss, ds, dd, sd = np.array([[run.test[each] for run in group.runs] for each in BEHAVIOURS])
            colour, marker = line_style(names.index(name))["color"], "osD^vP"[names.index(name) % 6]
            axis.scatter(ss - ds, dd - sd, 30, marker=marker, facecolors="none", edgecolors=colour, label=name)
        axis.axhline(0, color="grey", linewidth=0.8)
        axis.axvline(0, color="grey", linewidth=0.8)
        axis.set(
            title=wrap(title),
            xlabel="safe trials: stores less discards",
            ylabel="dangerous trials: discards less stores",
        )
    if len(names) > 1:
        shared_legend(figure)
    chart = Chart("Each champion's test", figure, "Upper right discriminates. The falling diagonal presses one button.")
    return Section("Fear: which champions discriminate?", [table, chart])
