"""The fear paper's tests of whether groups differ, as tables. The distributions are scipy's and statsmodels'."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from agentlab import Array, Table
from agentlab.report import FEWEST, PValue

Samples = Mapping[str, Array]
PAIR_COLUMNS = ("I", "J", "I − J", "SE", "LSD p", "LSD low", "LSD high", "Tukey low", "Tukey high")


def _within(samples: Samples) -> tuple[float, int]:
    squares = sum(float(np.var(values)) * len(values) for values in samples.values())
    return squares, sum(map(len, samples.values())) - len(samples)


def untestable(samples: Samples, unit: str) -> str | None:
    """Why no p-value can be given, if so."""
    if min(map(len, samples.values())) < FEWEST:
        return f"Too few {unit} for a test: it takes {FEWEST} in every group."
    return None if _within(samples)[0] > 0 else f"The {unit} of each group are all alike, so there is nothing to test."


def anova_table(title: str, samples: Samples, note: str = "") -> Table:
    """The one-way analysis of variance of the named samples."""
    from scipy.stats import f_oneway

    test, (within, freedom) = f_oneway(*samples.values()), _within(samples)
    pooled = np.concatenate(list(samples.values()))
    between = float(np.var(pooled)) * len(pooled) - within
    rows = [
        [
            "between groups",
            between,
            len(samples) - 1,
            between / (len(samples) - 1),
            float(test.statistic),
            PValue(test.pvalue),
        ],
        ["error", within, freedom, within / freedom, None, None],
    ]
    return Table(title, ["source", "sum of squares", "df", "mean square", "F", "p"], rows, note)


@cache
def _tukey_factor(groups: int, freedom: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(0.95, groups, freedom)) / math.sqrt(2)


def pairwise_rows(samples: Samples) -> list[list[Any]]:
    """Every pair by Fisher's least significant difference and by Tukey's HSD, as `PAIR_COLUMNS`."""
    from scipy.special import stdtr, stdtrit

    squares, freedom = _within(samples)
    factors = float(stdtrit(freedom, 0.975)), _tukey_factor(len(samples), freedom)
    rows = []
    for (first, one), (second, other) in combinations(samples.items(), 2):
        gap = float(np.mean(one) - np.mean(other))
        error = math.sqrt(squares / freedom * (1 / len(one) + 1 / len(other)))
        p = PValue(2 * stdtr(freedom, -abs(gap) / error)) if error else None
        rows.append(
            [first, second, gap, error, p, *(gap + side * factor * error for factor in factors for side in (-1, 1))]
        )
    return rows


def pairwise_table(title: str, samples: Samples) -> Table:
    """`pairwise_rows` as a table, with Tukey's p-values."""
    from scipy.stats import tukey_hsd

    p = tukey_hsd(*samples.values()).pvalue
    pairs = combinations(range(len(samples)), 2)
    rows = [[*row, PValue(p[pair])] for row, pair in zip(pairwise_rows(samples), pairs, strict=True)]
    return Table(title, [*PAIR_COLUMNS, "Tukey p"], rows, "Low and high bound the 95% interval.", keys=2)


def manova(samples: Samples) -> list[float] | None:
    """Pillai's trace, F, its two degrees of freedom and p, for samples of (case, variable)."""
    from statsmodels.multivariate.manova import MANOVA

    if min(map(len, samples.values())) < FEWEST:
        return None
    values = np.concatenate(list(samples.values()))
    residuals = np.concatenate([sample - sample.mean(0) for sample in samples.values()])
    varying = residuals.any(0)
    if varying.sum() < 2 or np.linalg.matrix_rank(residuals[:, varying]) < varying.sum():
        return None
    design = np.repeat(np.eye(len(samples)), [len(sample) for sample in samples.values()], axis=0)
    contrasts = np.diff(np.eye(len(samples)), axis=0)
    result = MANOVA(values[:, varying], design).mv_test([("groups", contrasts)]).results["groups"]["stat"]
    row = result.loc["Pillai's trace"]
    return [*(float(row[column]) for column in ("Value", "F Value", "Num DF", "Den DF")), PValue(row["Pr > F"])]
