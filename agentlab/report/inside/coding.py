"""What a network's units say about a class: one unit at a time, all together, and in principal components.

Trials are compared only at the same step, and only while they run. Otherwise a unit that keeps time would seem to
code whatever makes trials last.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agentlab.report.inside.activity import Activity
from agentlab.report.inside.ranks import rank_sum_test
from agentlab.report.inside.split import NO_CLASS
from agentlab.support.arrays import Array

FEWEST_IN_CLASS, FOLDS, SHUFFLES = 10, 5, 199


class Selectivity(NamedTuple):
    """An entry for each unit, measured on other trials than those that chose its class and step."""

    preferred: Array  # the class in which it is more active
    step: Array
    strength: Array  # 2 AUC - 1: 0 for no preference, 1 if its activity tells the class without fail
    difference: Array  # in mean activity
    p: Array  # with Holm's correction for the number of units


class Decoding(NamedTuple):
    """An entry for each sampled step; NaN where a class has too few trials."""

    accuracy: Array  # the mean over classes of the share of held-out trials that were told right
    shuffled: Array  # (time, shuffle)
    p: Array  # corrected for the number of steps
    trials: Array


class Components(NamedTuple):
    """The first principal components of the units' activity, over all running trials and sampled steps."""

    scores: Array  # (time, trial, component), NaN once a trial has ended
    shares: Array  # of the variance


def _comparable(activity: Activity) -> Iterator[tuple[int, Array, Array]]:
    """Each time at which two classes or more have enough trials, with those classes and their trials."""
    for time, classes in enumerate(activity.classes):
        kinds, counts = np.unique(classes[classes != NO_CLASS], return_counts=True)
        if len(kinds := kinds[counts >= FEWEST_IN_CLASS]) > 1:
            yield time, kinds, np.flatnonzero(np.isin(classes, kinds))


def can_compare(activity: Activity) -> bool:
    """Whether there is any step at which classes can be compared."""
    return any(True for _ in _comparable(activity))


def _preference(ranks: Array, inside: Array) -> Array:
    """2 AUC - 1 of each unit for the trials `inside`, from ranks of (trial, unit)."""
    return 2 * (ranks[inside].mean(0) - ranks[~inside].mean(0)) / len(ranks)


def preference_map(activity: Activity, class_count: int) -> Array:
    """2 AUC - 1 for each class against the others, as (time, class, unit)."""
    from scipy.stats import rankdata

    found = np.full((len(activity.steps), class_count, len(activity.units)), np.nan)
    for time, kinds, trials in _comparable(activity):
        ranks = rankdata(activity.values[time, trials], axis=0)
        for kind in kinds:
            found[time, kind] = _preference(ranks, activity.classes[time, trials] == kind)
    return found


def selectivity(activity: Activity, rng: np.random.Generator) -> Selectivity:
    """Half of the trials find each unit's best step and class, and the other half measure it there.

    Measured on the same trials, the best of many steps would make pure noise look selective.
    """
    from scipy.stats import rankdata
    from statsmodels.stats.multitest import multipletests

    count = len(activity.units)
    chooses = rng.permutation(activity.classes.shape[1]) % 2 == 0
    best, found = np.full(count, -np.inf), np.full((5, count), np.nan)
    measured: dict[int, tuple[Array, Array]] = {}
    for time, kinds, trials in _comparable(activity):
        values, classes, first = activity.values[time, trials], activity.classes[time, trials], chooses[trials]
        ranks = rankdata(values[first], axis=0)
        for kind in kinds:
            inside = classes == kind
            own, others = values[~first & inside], values[~first & ~inside]
            sizes = (first & inside).sum(), (first & ~inside).sum()
            if not all((*sizes, len(own), len(others))):
                continue
            evidence = _preference(ranks, inside[first]) * np.sqrt(sizes[0] * sizes[1] / sum(sizes))
            if not (better := evidence > best).any():
                continue
            own, others, best = own[:, better], others[:, better], np.fmax(best, evidence)
            found[:2, better] = [[kind], [activity.steps[time]]]
            found[3, better] = own.mean(0, np.float64) - others.mean(0, np.float64)
            measured |= dict(zip(np.flatnonzero(better), zip(own.T, others.T, strict=True), strict=True))
    for unit, sides in measured.items():
        found[[2, 4], unit] = rank_sum_test(*sides)
    found[4] = multipletests(np.nan_to_num(found[4], nan=1.0), method="holm")[1]
    return Selectivity(*found)


def decode(activity: Activity, rng: np.random.Generator) -> Decoding:
    """Cross-validate a linear decoder at each step, on the true classes and on shuffled ones."""
    from threadpoolctl import threadpool_limits

    times, trial_count = activity.classes.shape
    # Neither depends on the classes, so that under chance the true ones are just one more shuffle.
    order, keys = rng.permutation(trial_count), rng.random((SHUFFLES, trial_count))
    scores, counts = np.full((times, 1 + SHUFFLES), np.nan), np.zeros(times, int)
    with threadpool_limits(1):
        for time, kinds, trials in _comparable(activity):
            true = np.searchsorted(kinds, activity.classes[time, trials])
            answers = np.column_stack([true, true[keys[:, trials].argsort(1)].T])
            folds = order[trials].argsort().argsort() % FOLDS
            scores[time] = _cross_validate(activity.values[time, trials], answers, folds)
            counts[time] = len(trials)
    # Westfall and Young's correction: a step must beat the best step of a shuffle.
    spread = scores.std(1, keepdims=True)
    standard = (scores - scores.mean(1, keepdims=True)) / np.where(spread > 1e-9, spread, np.inf)
    p = (np.fmax.reduce(standard, axis=0) >= standard[:, :1]).mean(1)
    return Decoding(scores[:, 0], scores[:, 1:], np.where(counts > 0, p, np.nan), counts)


def _cross_validate(values: Array, answers: Array, folds: Array) -> Array:
    """The balanced accuracy for each column of `answers`."""
    is_class, guesses = answers[..., None] == np.arange(answers.max() + 1), np.empty_like(answers)
    for fold in range(FOLDS):
        held = folds == fold
        guesses[held] = _guess(values[~held].astype(float), is_class[~held], values[held].astype(float))
    return ((is_class & (guesses == answers)[..., None]).sum(0) / is_class.sum(0)).mean(1)


def _guess(taught: Array, is_class: Array, asked: Array) -> Array:
    """Ridge regression on the classes, and then the nearest class mean, so that a rare class counts like any other.

    `is_class` is (taught trial, labelling, class). Returns (asked trial, labelling).
    """
    from sklearn.linear_model import ridge_regression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(taught)
    taught, asked = scaler.transform(taught), scaler.transform(asked)
    targets = (is_class - is_class.mean(0)).reshape(len(taught), -1)
    # The weights are linear in the targets, so one fit serves every labelling.
    each_trials_share = ridge_regression(taught, np.eye(len(taught)), max(1, taught.shape[1] / 10), solver="cholesky")
    weights, leverage = each_trials_share.T @ targets, (each_trials_share * taught).sum(1, keepdims=True)
    fitted = taught @ weights
    means, left_out = (
        np.einsum("tlc,tls->lcs", is_class, scores.reshape(is_class.shape)) / np.maximum(is_class.sum(0), 1)[..., None]
        for scores in (fitted, (fitted - leverage * targets) / (1 - leverage))
    )
    # New trials lie closer together than fitted ones. Leave-one-out scores say by how much.
    shrinkage = (means * left_out).sum((1, 2)) / np.maximum((means**2).sum((1, 2)), 1e-30)
    means *= shrinkage.clip(0.01, 1)[:, None, None]
    found = (asked @ weights).reshape(len(asked), *is_class.shape[1:])
    return ((means**2).sum(2) - 2 * np.einsum("tls,lcs->tlc", found, means)).round(12).argmin(2)


def components(activity: Activity) -> Components | None:
    """Up to three components, or None if the units never vary."""
    from sklearn.decomposition import PCA

    counted = activity.classes != NO_CLASS
    values = activity.values[counted]
    if not np.ptp(values, axis=0).any():
        return None
    model = PCA(min(3, *values.shape), copy=False, svd_solver="randomized", random_state=0)
    scores = np.full((*counted.shape, model.n_components), np.nan)
    scores[counted] = model.fit_transform(values)
    return Components(scores, model.explained_variance_ratio_)
