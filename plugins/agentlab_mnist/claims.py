"""The exploration paper's design, and what it reports."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agentlab import Array, Estimate, Run, Table, estimate
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds
from agentlab_mnist.names import PerFeeling
from agentlab_mnist.results import PHASES, felt, has_episodes, on_papers_data, per_agent, rhos, shaped_returns


class Published(NamedTuple):
    """The paper's figures for one feeling, and the correlations in people that it quotes."""

    rho: float
    slope: float
    positive_agents: int
    humans: str


PUBLISHED = {
    "surprise": Published(0.461, 15.4, 217, "0.285, 0.262"),
    "pride": Published(-0.237, -2.8, 222, "-0.073, -0.177"),
}
PUBLISHED_AGENTS, PUBLISHED_ACCURACY = 250, 0.992


def published(runs: Sequence[Run], feeling: str) -> Published | None:
    """The figures that these runs may be compared with. There are none for other data than the paper's."""
    return PUBLISHED.get(feeling) if on_papers_data(runs) else None


def positive_agents(slopes: Array, out_of: int) -> Estimate:
    """How many agents, `out_of` so many, have a positive slope, with Wilson's interval."""
    from scipy.stats import binomtest

    test = binomtest(int((slopes > 0).sum()), len(slopes))
    low, high = test.proportion_ci(method="wilson") if len(slopes) > 2 else (math.nan, math.nan)
    return Estimate(test.statistic * out_of, low * out_of, high * out_of, len(slopes))


def closing_table(run: Run) -> Table:
    """What a run prints at its end."""
    rows: list[list[object]] = []
    for feeling in felt(run):
        paper, slopes = published([run], feeling), per_agent([run], PerFeeling.SLOPE.of(feeling))
        for kind, rho in rhos([run], feeling).items():
            compared = [paper.rho, paper.humans] if paper and kind == PerFeeling.RHO else [None, None]
            rows.append([f"{feeling}: ρ in {PHASES[kind]}", estimate(rho), *compared])
        positive = paper and f"{paper.positive_agents} of {PUBLISHED_AGENTS}"
        rows += [
            [f"{feeling}: slope, points", estimate(slopes), paper and paper.slope, None],
            [f"{feeling}: positive of {len(slopes)}", positive_agents(slopes, len(slopes)), positive, None],
        ]
    rows += [
        ["shaped test return", estimate(shaped_returns([run])), None, None],
        ["best possible shaped return", run.test["best_possible"], None, None],
        ["classifier accuracy", run.test["classifier_accuracy"], PUBLISHED_ACCURACY, None],
    ]
    columns = ["", "ours", "published", "humans"] if on_papers_data([run]) else ["", "ours"]
    counts = [f"{name} is {count:,.0f}" for name, count in run.test.items() if "_undefined" in name and count]
    note = "Mean [95% interval] over agents."
    if counts:
        note += f" ρ leaves out the episodes with a constant rate: {', '.join(counts)}."
    return Table("Exploration", columns, [row[: len(columns)] for row in rows], note)


def claims(groups: Sequence[Group]) -> list[Claim]:
    """A verdict on each of the paper's claims, for each group of intact agents with one of its feelings."""
    found = []
    for group in groups:
        feelings = list(group.config["affect"])
        if group.config["control"]["name"] != "none" or len(feelings) != 1 or feelings[0] not in PUBLISHED:
            continue
        others = [f"{key}={value}" for key, value in group.keys.items() if key not in ("affect", "control")]
        label = " ".join([*feelings, *others])
        found += [claim._replace(text=f"{label}: {claim.text}") for claim in _claims(group.runs, feelings[0])]
    return found


def _claims(runs: Sequence[Run], feeling: str) -> Iterator[Claim]:
    """Directions can be tried on any data, but values only on the paper's. Its ρ is that of training."""
    paper, slopes = published(runs, feeling), per_agent(runs, PerFeeling.SLOPE.of(feeling))
    sign, trend = (1, "rises") if PUBLISHED[feeling].rho > 0 else (-1, "falls")
    kind, rho = next(iter(rhos(runs, feeling).items()))
    comparable = paper if kind == PerFeeling.RHO else None
    yield exceeds(
        f"exploration {trend} with the feeling (ρ in {PHASES[kind]}, in that direction)",
        f"{abs(comparable.rho)}" if comparable else trend,
        estimate(sign * rho),
    )
    if comparable:
        yield agrees("ρ in training", comparable.rho, estimate(rho))
    if paper:
        yield agrees("slope, in points", paper.slope, estimate(slopes))
        positive = positive_agents(slopes, PUBLISHED_AGENTS)
        yield agrees(f"agents of {PUBLISHED_AGENTS} with a positive slope", paper.positive_agents, positive)
    if has_episodes(runs[0], feeling):
        gains = np.concatenate([run.history["reward"][-1] - run.history["reward"][0] for run in runs])
        yield exceeds("reward rises from the first episode to the last", "rises", estimate(gains))


EXPLORATION = Reproduction(
    name="exploration",
    grids=[
        ("+experiment=exploration", "affect=surprise,pride", "control=none,constant,yoked,outcome,disconnected"),
        ("+experiment=exploration", "affect=pride_surprise,pride_surprise_mix", "control=none"),
    ],
    quick=("task=digits", "agents=32"),
    claims=claims,
)
