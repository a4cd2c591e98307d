"""Draws of whole numbers, choices and orders."""

import math
import operator
import random

import numpy as np

from agentlab.language.draws.continuous import one_beta, standard_exponential
from agentlab.language.draws.stream import Size, keys, pythons_randrange, pythons_sample, sample, unit
from agentlab.language.intrinsics import Numbers, require, stacked, whole_below

# Up to this many events are drawn one by one. More take a method whose time does not grow with their number.
_MOST_ONE_BY_ONE = 1000
# NumPy's own is 1e-8 for float64. This one lets the chances of a part that computes in float32 through.
_TOLERANCE = 1e-5
_LIKELY_CAUSE = "Most likely an exp has overflowed (take the largest value off before a softmax), or 0 was divided by 0"
_NAN_CHANCE, _NOT_FINITE = f"a chance is NaN. {_LIKELY_CAUSE}", f"the chances add up to {{}}. {_LIKELY_CAUSE}"


def _below(count: int) -> int:
    """Exactly uniform from 0 to `count - 1`.

    The 2**53 draws are dealt into `count` runs of one length, and the few that are left over are drawn again. Neither
    division can round up to a whole number, as both divide whole numbers of at most 53 bits, times a power of two.
    """
    require(count > 0, "a random whole number was asked for from an empty range")
    if count > 2**53:
        return pythons_randrange(count)
    width = np.floor(2.0**53 / count) * 2.0**-53
    while True:
        value = np.floor(unit() / width)
        if value < count:
            return whole_below(value, count)


@keys(np.random.randint)
def _randint(low: Numbers, high: Numbers = None, size: Size = None, dtype: type = int) -> Numbers:
    def one(start: float, stop: float) -> int:
        if dtype is not int:
            least, most = (0, 1) if np.dtype(dtype) == bool else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            require(
                least <= int(start) and int(stop) - 1 <= most, "the range of np.random.randint does not fit its dtype"
            )
        return int(start) + _below(int(stop) - int(start))

    drawn = sample(one, size, 0, low) if high is None else sample(one, size, low, high)
    return drawn if dtype is int else np.dtype(dtype).type(drawn) if np.ndim(drawn) == 0 else drawn.astype(dtype)


@keys(random.randint)
def _randint_inclusive(a: int, b: int) -> int:
    return _randrange(a, b + 1)


@keys(random.randrange)
def _randrange(start: int, stop: int | None = None, step: int = 1) -> int:
    if stop is None:
        require(step == 1, "random.randrange needs a stop if it has a step")
        start, stop = 0, start
    require(
        start % 1 == stop % 1 == step % 1 == 0 and step != 0, "a range needs whole numbers, and a step other than 0"
    )
    return int(start) + int(step) * _below(-((int(start) - int(stop)) // int(step)))


def _chance(p: float) -> float:
    require(p == p, _NAN_CHANCE)
    require(0 <= p <= 1, "a chance of {} is not between 0 and 1", p)
    return p


def _thinned(trials: float, p: float) -> tuple[int, int, float]:
    """The successes among most of many trials, how many are left, and their chance (Devroye 1986, X.4.3).

    The middle one of n uniform numbers has a beta distribution. Which side of `p` it falls on settles half of them.
    """
    successes, n, p = 0, int(trials), float(_chance(p))
    require(n >= 0, "a binomial draw cannot have {} trials", n)
    if n > _MOST_ONE_BY_ONE:
        while n > _MOST_ONE_BY_ONE:
            half = (n + 1) // 2
            middle = one_beta(half, n + 1 - half)
            if middle <= p:
                successes, n, p = successes + half, n - half, (p - middle) / (1 - middle)
            else:
                n, p = half - 1, p / middle
    return successes, min(n, _MOST_ONE_BY_ONE), p


def _one_binomial(trials: float, chance: float) -> int:
    successes, n, p = _thinned(trials, chance)
    for _ in range(n):
        successes += unit() < p
    return successes


@keys(np.random.binomial)
def _binomial(n: Numbers, p: Numbers, size: Size = None) -> Numbers:
    if size is None and np.ndim(n) == np.ndim(p) == 0:
        return _one_binomial(n, p)
    # All elements have their first trial, then all their second, and so on.
    table = sample(lambda trials, chance: np.array(_thinned(trials, chance)), size, n, p)
    successes, left, chances = table[..., 0].astype(int), table[..., 1], table[..., 2]
    for trial in range(min(int(np.max(left)), _MOST_ONE_BY_ONE)):
        successes += (sample(unit, np.shape(chances)) < chances) & (trial < left)
    return successes


@keys(np.random.multinomial)
def _multinomial(n: int, pvals: Numbers, size: Size = None) -> Numbers:
    """The last outcome gets whatever chance the others leave."""

    def one() -> Numbers:
        counts, left, rest = np.zeros(len(pvals), int), int(n), 1.0
        for index in range(len(pvals) - 1):
            counts[index] = _one_binomial(left, pvals[index] / rest if pvals[index] < rest else 1.0)
            left, rest = left - counts[index], rest - pvals[index]
        counts[-1] = left
        return counts

    require(np.ndim(pvals) == 1 and n >= 0, "np.random.multinomial takes a count of at least 0, and one row of chances")
    pvals = np.asarray(pvals)
    for p in pvals:
        _chance(p)
    require(
        np.sum(pvals) - pvals[-1] <= 1 + _TOLERANCE, "the chances add up to {}, which is more than 1", np.sum(pvals)
    )
    return sample(one, size)


def _one_poisson(mean: float) -> int:
    require(0 <= mean < 2.0**52, "a Poisson draw cannot have the mean {}", mean)
    if mean > _MOST_ONE_BY_ONE:
        return _large_poisson(mean)
    count, time = 0, standard_exponential()
    while time < mean:  # the arrivals of a process with exponential gaps
        count, time = count + 1, time + standard_exponential()
    return count


def _large_poisson(mean: float) -> int:
    """Hörmann's (1993) transformed rejection."""
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, height = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4)
    while True:
        u = unit() - 0.5
        margin = 0.5 - abs(u)
        count = np.floor((2 * a / margin + b) * u + mean + 0.43)
        hat = np.log(unit() * height / (a / margin**2 + b))
        if 0 <= count < 2.0**53 and hat <= count * np.log(mean) - mean - math.lgamma(count + 1):
            return int(count)


@keys(np.random.poisson)
def _poisson(lam: Numbers = 1.0, size: Size = None) -> Numbers:
    return sample(_one_poisson, size, lam)


@keys(np.random.geometric)
def _geometric(p: Numbers, size: Size = None) -> Numbers:
    def one(chance: float) -> int:
        require(_chance(chance) > 0, "a geometric draw needs a chance above 0")
        return int(standard_exponential() / -np.log1p(-float(chance))) + 1

    return sample(one, size, p)


def total_of(weights: Numbers) -> float:
    """Their sum. It stops the run unless they can serve as chances."""
    total = np.sum(weights)
    require(total < math.inf, _NOT_FINITE, total)
    require(np.all(np.greater_equal(weights, 0)) & (total > 0), "a chance is below 0, or all are 0")
    return total


def weighted_index(weights: Numbers, total: float) -> int:
    point, below, chosen = unit() * total, 0.0, 0
    for index in range(len(weights) - 1):
        below += weights[index]
        chosen += below <= point
    return chosen


@keys(np.random.choice)
def _choice(a: Numbers, size: Size = None, replace: bool = True, p: Numbers = None) -> Numbers:
    require(np.ndim(a) <= 1, "np.random.choice chooses from one row; draw an index instead")
    require(np.ndim(a) or a % 1 == 0, "np.random.choice chooses from a row, or below a whole number")
    count = len(a) if np.ndim(a) else int(a)
    if p is None and (replace or size is None):
        indices = sample(lambda: _below(count), size)
    else:
        weights = np.ones(count) if p is None else np.asarray(p, float)
        require(np.shape(weights) == (count,), "np.random.choice needs one chance for each of its {} items", count)
        total = total_of(weights)
        require(
            p is None or abs(total - 1) <= _TOLERANCE, "the chances add up to {}, not 1; divide by their sum", total
        )
        indices = (
            sample(lambda: weighted_index(weights, total), size) if replace else _without_replacement(weights, size)
        )
    if np.ndim(a) == 0:
        return indices
    return a[indices] if size is None else np.asarray(a)[indices]


def _without_replacement(weights: Numbers, size: Size) -> Numbers:
    def one() -> int:
        require(np.sum(left) > 0, "more items are drawn without replacement than have a chance")
        index = weighted_index(left, np.sum(left))
        left[index] = 0
        return index

    left = np.array(weights)
    return sample(one, size)


@keys(random.choice)
def _choice_of(seq: Numbers) -> Numbers:
    return seq[_below(len(seq))]


@keys(random.choices)
def _choices(population: Numbers, weights: Numbers = None, *, cum_weights: Numbers = None, k: int = 1) -> Numbers:
    if cum_weights is not None:
        require(weights is None, "random.choices takes weights or cum_weights, not both")
        weights = np.diff(np.append(0, cum_weights))
    if weights is None:
        return [_choice_of(population) for _ in range(k)]
    weights = np.asarray(weights if isinstance(weights, np.ndarray) else list(weights))
    require(
        len(weights) == len(population), "random.choices needs one weight for each of its {} items", len(population)
    )
    total = total_of(weights)
    return [population[weighted_index(weights, total)] for _ in range(k)]


@keys(random.sample)
def _sample(population: Numbers, k: int, *, counts: Numbers = None) -> Numbers:
    """Each draw is a rank among the items that are left, so the time does not grow with the population."""
    if counts is not None or isinstance(population, np.ndarray):
        return pythons_sample(population, k, counts=counts)
    require(0 <= operator.index(k) <= len(population), "a sample of {} is larger than its population, or below 0", k)
    picks = stacked(_below(len(population) - taken) for taken in range(k))
    for taken in range(k - 2, -1, -1):
        for later in range(taken + 1, k):
            picks[later] += picks[later] >= picks[taken]
    return [population[index] for index in picks]


@keys(np.random.shuffle, random.shuffle)
def _shuffle(x: Numbers) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = _below(last + 1)
        if isinstance(x, np.ndarray):
            x[last], x[other] = np.copy(x[other]), np.copy(x[last])
        else:
            x[last], x[other] = x[other], x[last]


@keys(np.random.permutation)
def _permutation(x: Numbers) -> Numbers:
    values = np.arange(operator.index(x)) if np.ndim(x) == 0 else np.array(x)
    _shuffle(values)
    return values
