"""The functions of SciPy that models of choice and belief use. They are named as text, as SciPy is slow to import."""

import math

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, special
from agentlab.language.library.axes import Axes
from agentlab.language.library.registry import stands_in_for
from agentlab.ops import logistic


@stands_in_for("scipy.special:expit")
def _expit(x: Numbers, /) -> Numbers:
    return logistic(x)


@stands_in_for("scipy.special:log_expit")
def _log_expit(x: Numbers, /) -> Numbers:
    return np.minimum(x, 0.0) - np.log1p(np.exp(-np.fabs(x)))


@stands_in_for("scipy.special:logit")
def _logit(x: Numbers, /) -> Numbers:
    """Near one half the ratio is near 1, and its logarithm would lose digits."""
    p = np.asarray(x, float)
    return np.where(abs(p - 0.5) < 0.2, 2 * np.arctanh(2 * p - 1), np.log(p / (1 - p)))


@stands_in_for("scipy.special:softmax")
def _softmax(x: Numbers, axis: Axes = None) -> Numbers:
    odds = np.exp(np.subtract(x, np.max(x, axis, keepdims=axis is not None)))
    return odds / np.sum(odds, axis, keepdims=axis is not None)


def _shifted(a: Numbers, axis: Axes) -> tuple[Numbers, Numbers]:
    """What is left when the largest element has been taken off, if it is finite, and that element."""
    largest = np.max(np.asarray(a, float), axis, keepdims=True)
    largest = np.where(np.isfinite(largest), largest, 0.0)
    return np.subtract(a, largest), largest


@stands_in_for("scipy.special:log_softmax")
def _log_softmax(x: Numbers, axis: Axes = None) -> Numbers:
    rest = _shifted(x, axis)[0]
    return rest - np.log(np.sum(np.exp(rest), axis, keepdims=True))


@stands_in_for("scipy.special:logsumexp")
def _logsumexp(a: Numbers, axis: Axes = None, *, keepdims: bool = False) -> Numbers:
    rest, largest = _shifted(np.atleast_1d(a), axis)
    total = np.log(np.sum(np.exp(rest), axis, keepdims=True)) + largest
    return total if keepdims else np.squeeze(total, axis)


@stands_in_for("scipy.special:xlogy")
def _xlogy(x: Numbers, y: Numbers, /) -> Numbers:
    return np.where(np.equal(x, 0) & np.equal(y, y), 0.0, np.multiply(x, np.log(y)))


@stands_in_for("scipy.special:erf")
def _erf(x: Numbers, /) -> Numbers:
    return special("erf", x)


@stands_in_for("scipy.special:gammaln")
def _gammaln(x: Numbers, /) -> Numbers:
    return np.where(np.isinf(x), x, special("lgamma", x))


@stands_in_for("scipy.special:ndtr")
def _ndtr(x: Numbers, /) -> Numbers:
    return special("erfc", np.multiply(x, -math.sqrt(0.5))) / 2


def _standardized(x: Numbers, loc: Numbers, scale: Numbers) -> Numbers:
    return np.where(np.greater(scale, 0), np.subtract(np.asarray(x, float), loc) / np.asarray(scale), np.nan)


@stands_in_for("scipy.stats:norm.cdf")
def _normal_cdf(x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return _ndtr(_standardized(x, loc, scale))


@stands_in_for("scipy.stats:norm.pdf")
def _normal_pdf(x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return np.exp(-(_standardized(x, loc, scale) ** 2) / 2) / math.sqrt(2 * math.pi) / np.asarray(scale)


@stands_in_for("scipy.stats:norm.logpdf")
def _normal_logpdf(x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return -(_standardized(x, loc, scale) ** 2) / 2 - math.log(2 * math.pi) / 2 - np.log(scale)


@stands_in_for("scipy.stats:entropy")
def _entropy(pk: Numbers, qk: Numbers = None, base: float | None = None) -> Numbers:
    if qk is None:
        p = np.divide(pk, np.sum(pk, 0))
        terms = np.where(p < 0, -math.inf, -_xlogy(p, p))
    else:
        if np.shape(pk) != np.shape(qk):
            cannot_compile("it gives scipy.stats.entropy arrays of two shapes")
        p, q = np.divide(pk, np.sum(pk, 0)), np.divide(qk, np.sum(qk, 0))
        terms = np.where((p > 0) & (q > 0), p * np.log(p / q), np.where((p == 0) & (q >= 0), 0.0, math.inf))
        terms = np.where(np.isnan(p + q), math.nan, terms)
    total = np.sum(terms, 0)
    return total if base is None else total / math.log(base)
