"""Draws of floats. Each checks its parameters as its original does, and lets a NaN through where that does."""

import math
import random

import numpy as np

from agentlab.language.draws.stream import Size, keys, sample, unit
from agentlab.language.intrinsics import Numbers, require
from agentlab.ops import logistic


def _open_unit() -> float:
    """In (0, 1), so that its logarithm and that of its complement are finite."""
    return max(unit(), 2.0**-54)


def _scale(value: float) -> float:
    require(not value < 0, "a scale or a standard deviation of {} is below 0", value)
    return value


@keys(np.random.random, np.random.random_sample)
def _random(size: Size = None) -> Numbers:
    return sample(unit, size)


@keys(random.random)
def _one_random() -> float:
    return unit()


@keys(np.random.rand)
def _rand(*shape: int) -> Numbers:
    return sample(unit, shape or None)


@keys(random.uniform)
def _between(a: float, b: float) -> float:
    return a + (b - a) * unit()


def _in_range(low: float, high: float) -> float:
    require(abs(high - low) < math.inf, "the range of a uniform draw is {}", high - low)
    return _between(low, high)


@keys(np.random.uniform)
def _uniform(low: Numbers = 0.0, high: Numbers = 1.0, size: Size = None) -> Numbers:
    return sample(_in_range, size, low, high)


def standard_normal() -> float:
    """Box and Muller's (1958)."""
    return np.sqrt(-2 * np.log(1 - unit())) * np.cos(2 * math.pi * unit())


@keys(random.gauss, random.normalvariate)
def _gauss(mu: float = 0.0, sigma: float = 1.0) -> float:
    return mu + sigma * standard_normal()


@keys(np.random.normal)
def _normal(loc: Numbers = 0.0, scale: Numbers = 1.0, size: Size = None) -> Numbers:
    return sample(lambda mean, deviation: _gauss(mean, _scale(deviation)), size, loc, scale)


@keys(np.random.standard_normal)
def _standard_normals(size: Size = None) -> Numbers:
    return sample(standard_normal, size)


@keys(np.random.randn)
def _randn(*shape: int) -> Numbers:
    return sample(standard_normal, shape or None)


@keys(np.random.lognormal)
def _lognormal(mean: Numbers = 0.0, sigma: Numbers = 1.0, size: Size = None) -> Numbers:
    return np.exp(_normal(mean, sigma, size))


@keys(random.lognormvariate)
def _lognormvariate(mu: float, sigma: float) -> float:
    return math.exp(_gauss(mu, sigma))


@keys(np.random.multivariate_normal)
def _multivariate_normal(mean: Numbers, cov: Numbers, size: Size = None) -> Numbers:
    """By Cholesky's factor. A direction without variance leaves a column of zeros in it."""
    count, rest = len(mean), np.array(cov, float)
    require(np.ndim(mean) == 1 and np.shape(cov) == (count, count), "a covariance matrix must fit its mean")
    factor, tiny = np.zeros((count, count)), 1e-12 * np.diagonal(rest)
    for column in range(count):
        if rest[column, column] > tiny[column]:
            factor[:, column] = rest[column] / np.sqrt(rest[column, column])
            rest -= np.outer(factor[:, column], factor[:, column])
    is_covariance = np.max(np.abs(rest)) <= 1e-6 * np.max(np.abs(cov))
    require(is_covariance, "a covariance matrix must be finite, symmetric and positive semi-definite")
    return sample(lambda: np.asarray(mean) + factor @ _randn(count), size)


def standard_exponential() -> float:
    return -np.log(1 - unit())


@keys(np.random.exponential)
def _exponential(scale: Numbers = 1.0, size: Size = None) -> Numbers:
    return sample(lambda own: _scale(own) * standard_exponential(), size, scale)


@keys(random.expovariate)
def _expovariate(lambd: float = 1.0) -> float:
    require(lambd != 0, "the rate of an exponential draw is 0")
    return 1 / lambd * standard_exponential()


@keys(np.random.logistic)
def _logistic(loc: Numbers = 0.0, scale: Numbers = 1.0, size: Size = None) -> Numbers:
    def one(middle: float, width: float) -> float:
        share = _open_unit()
        return middle + _scale(width) * np.log(share / (1 - share))

    return sample(one, size, loc, scale)


@keys(np.random.gumbel)
def _gumbel(loc: Numbers = 0.0, scale: Numbers = 1.0, size: Size = None) -> Numbers:
    return sample(lambda mode, width: mode - _scale(width) * np.log(-np.log(_open_unit())), size, loc, scale)


@keys(np.random.laplace)
def _laplace(loc: Numbers = 0.0, scale: Numbers = 1.0, size: Size = None) -> Numbers:
    def one(middle: float, width: float) -> float:
        share = _open_unit()
        return middle + _scale(width) * np.copysign(np.log(2 * min(share, 1 - share)), share - 0.5)

    return sample(one, size, loc, scale)


@keys(np.random.triangular)
def _triangular(left: Numbers, mode: Numbers, right: Numbers, size: Size = None) -> Numbers:
    def one(low: float, peak: float, high: float) -> float:
        require(not (low > peak or peak > high or low == high), "a triangle needs left <= mode <= right, and a width")
        share = unit()
        if share * (high - low) <= peak - low:
            return low + np.sqrt(share * (peak - low) * (high - low))
        return high - np.sqrt((1 - share) * (high - peak) * (high - low))

    return sample(one, size, left, mode, right)


def log_gamma(shape: float) -> float:
    """The logarithm of a gamma draw, by Marsaglia and Tsang's (2000) rejection. A small shape's draw would underflow.

    The tests are so written that a NaN passes them, and cannot keep the loop going.
    """
    is_small = shape < 1
    d = shape + is_small - 1 / 3
    while True:
        x = standard_normal()
        root = 1 + x / np.sqrt(9 * d)
        log_v = 3 * np.log(abs(root))
        if not ((root <= 0) | (np.log(unit()) >= x * x / 2 + d * (1 - root**3 + log_v))):
            break
    return np.log(d) + log_v + (np.log(_open_unit()) / shape if is_small else 0.0)


@keys(np.random.gamma)
def _gamma(shape: Numbers, scale: Numbers = 1.0, size: Size = None) -> Numbers:
    def one(own: float, width: float) -> float:
        require(not own < 0, "the shape of a gamma draw is {}, which is below 0", own)
        return _scale(width) * np.exp(log_gamma(abs(own)))

    return sample(one, size, shape, scale)


@keys(random.gammavariate)
def _gammavariate(alpha: float, beta: float) -> float:
    return _positive(beta) * np.exp(log_gamma(_positive(alpha)))


def _positive(value: float) -> float:
    require(not value <= 0, "a parameter of a draw is {}, but must be above 0", value)
    return value


@keys(random.betavariate)
def one_beta(alpha: float, beta: float) -> float:
    return logistic(log_gamma(_positive(alpha)) - log_gamma(_positive(beta)))


@keys(np.random.beta)
def _beta(a: Numbers, b: Numbers, size: Size = None) -> Numbers:
    return sample(one_beta, size, a, b)


@keys(np.random.dirichlet)
def _dirichlet(alpha: Numbers, size: Size = None) -> Numbers:
    def one() -> Numbers:
        logs = sample(lambda own: log_gamma(_positive(own)), None, alpha)
        shares = np.exp(logs - np.max(logs))
        return shares / np.sum(shares)

    require(np.ndim(alpha) == 1, "np.random.dirichlet takes one row of parameters")
    return sample(one, size)


@keys(np.random.standard_t)
def _standard_t(df: Numbers, size: Size = None) -> Numbers:
    return sample(
        lambda own: standard_normal() * np.sqrt(own / 2) * np.exp(-log_gamma(_positive(own) / 2) / 2), size, df
    )
