"""The report's counterparts of the exploration paper's Figures 4 and 5."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agentlab import Array, Table, estimate, mean_defined
from agentlab.report import COLOURS, Chart, Group, Section, line_style, panels, plot_band, shared_legend, wrap
from agentlab_mnist.analysis import POLICY_GRID
from agentlab_mnist.claims import positive_agents, published
from agentlab_mnist.names import BEST_RATES, PerFeeling
from agentlab_mnist.results import PHASES, felt, has_episodes, per_agent, rhos, shaped_returns

Case = tuple[Group, str]  # a condition, and one feeling that its actor sees
_MOST_ROWS, _MOST_PANELS = 6, 15


def _title(group: Group, feeling: str) -> str:
    return wrap(
        group.label if group.keys.get("affect") == feeling else f"{feeling}: {group.label}" if group.keys else feeling
    )


def _history(group: Group, name: str) -> Array:
    """As (agent, episode), over all the group's seeds."""
    return np.concatenate([run.history[name].T for run in group.runs])


def sections(groups: Sequence[Group]) -> list[Section]:
    """The study's part of a report, for groups of exploration runs."""
    cases = [(group, feeling) for group in groups for feeling in felt(group.runs[0])]
    if not cases:
        return []
    intact = [case for case in cases if case[0].config["control"]["name"] == "none"] or cases
    trained = [case for case in cases if has_episodes(case[0].runs[0], case[1])]
    learning = [_learning(intact[first : first + _MOST_ROWS]) for first in range(0, len(intact), _MOST_ROWS)]
    rho = [_correlation(trained[first : first + _MOST_PANELS]) for first in range(0, len(trained), _MOST_PANELS)]
    return [Section("Exploration", [_summary(cases), *learning, *rho])]


def _summary(cases: Sequence[Case]) -> Table:
    rows = []
    for group, feeling in cases:
        found, slopes = rhos(group.runs, feeling), per_agent(group.runs, PerFeeling.SLOPE.of(feeling))
        rho = [estimate(found[kind]) if kind in found else None for kind in PHASES]
        returns = estimate(shaped_returns(group.runs)), float(group.values("best_possible").mean())
        policy = estimate(slopes), positive_agents(slopes, len(slopes))
        rows.append([group.label, feeling, len(slopes), *rho, *policy, *returns])
    columns = ["condition", "feeling", "agents", *(f"ρ in {phase}" for phase in PHASES.values())]
    columns += ["slope", "positive agents", "shaped test return", "best possible"]
    note = "Mean [95% interval] over agents. ρ is with the feeling itself; the slope is along whatever the actor sees."
    return Table("Feeling and exploration", columns, rows, note, keys=2)


def _learning(cases: Sequence[Case]) -> Chart:
    figure, axes = panels(3 * len(cases), size=(3.6, 2.5))
    for row, (group, feeling) in enumerate(cases):
        changes, rewards, policy = axes[3 * row : 3 * row + 3]
        if has_episodes(group.runs[0], feeling):
            for index, name in enumerate((PerFeeling.RISES, PerFeeling.FALLS, PerFeeling.STAYS)):
                plot_band(changes, _history(group, name.of(feeling)), label=f"feeling {name}", **line_style(index))
            plot_band(rewards, _history(group, "reward"), color="black")
        rewards.axhline(
            group.values("best_possible").mean(), color=COLOURS[3], linestyle="--", label="best possible return"
        )
        changes.set(title=_title(group, feeling), xlabel="episode", ylabel="steps in the episode")
        rewards.set(xlabel="episode", ylabel="shaped return")
        _draw_policy(policy, group, feeling)
    shared_legend(figure)
    note = (
        "Bands are 95% intervals over agents. The best policy depends only on whether the first image was right, "
        "so it is drawn as two levels."
    )
    return Chart("Feeling changes, reward and final policy (Fig. 4)", figure, note)


def _draw_policy(axis: Any, group: Group, feeling: str) -> None:
    curves = per_agent(group.runs, PerFeeling.POLICY.of(feeling))
    rising = curves[:, -1] > curves[:, 0]
    for chosen, label, colour in (
        (rising, "rising", COLOURS[4]),
        (~rising, "other", COLOURS[5]),
        (rising | ~rising, "all", "black"),
    ):
        if chosen.any():
            axis.plot(POLICY_GRID, curves[chosen].mean(0), color=colour, label=f"mean of {label} agents")
    for rate, outcome, dashes in zip(
        group.runs[0].test_arrays[BEST_RATES], ("an error", "a success"), (":", "-."), strict=True
    ):
        axis.axhline(rate, color="grey", linestyle=dashes, linewidth=1, label=f"best rate after {outcome}")
    axis.set(xlabel=feeling, ylabel="exploration rate", ylim=(-0.05, 1.05))


def _correlation(cases: Sequence[Case]) -> Chart:
    import pandas as pd

    figure, axes = panels(len(cases), columns=5 if len(cases) > 6 else 3, size=(2.7, 2.4), sharey=True)
    for axis, (group, feeling) in zip(axes, cases, strict=True):
        rho = mean_defined(_history(group, PerFeeling.RHO.of(feeling)))
        window = group.config["environment"]["rho_window"]
        axis.plot(rho, color=COLOURS[5], linewidth=0.8, label="mean over agents")
        axis.plot(pd.Series(rho).rolling(window, 1).mean(), color=COLOURS[0], label=f"over the last {window} episodes")
        axis.axhline(0, color="grey", linewidth=0.8)
        if paper := published(group.runs, feeling):
            axis.axhline(paper.rho, color=COLOURS[1], linestyle="--", label="published, at the end")
        axis.set(title=wrap(_title(group, feeling), 28), xlabel="episode", ylabel=f"ρ of {feeling} and rate")
    shared_legend(figure)
    return Chart(
        "Spearman's ρ by training episode (Fig. 5)",
        figure,
        "Episodes with a constant rate have no ρ, and are left out.",
    )
