"""Priors, as densities on the scale of each setting's link."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from agentlab import Array
from agentlab_fit.estimating.links import IDENTITY, LOG, Links, Parameter, compiled

_KNOTS, _TAIL = 401, 1e-7
# Without a stated prior: the deviation of a one-sided setting's logarithm, and of a free one over its typical size.
_LOG_DEVIATION, _FREE_DEVIATION = 1.5, 2.5


class Distribution(Protocol):
    """A frozen distribution of `scipy.stats`."""

    def logpdf(self, x: Array) -> Array: ...

    def cdf(self, x: Array) -> Array: ...

    def ppf(self, q: Array) -> Array: ...


class Priors:
    """Each parameter's prior, with its `centre` and `deviation` on the link's scale.

    A stated distribution is cut to the setting's bounds. Without one, the prior is normal on the link's scale: uniform
    between two bounds, and otherwise wide around the setting's value in the config.

    A density is a table of its slope, which is straight between knots. That is exact for a normal, and lets compiled
    code use any distribution of SciPy's.
    """

    def __init__(self, parameters: Sequence[Parameter], stated: Sequence[Distribution | None]) -> None:
        self.links = Links.unbounded(parameters)
        rows = [_default(each) if prior is None else _stated(each, prior) for each, prior in zip(parameters, stated)]  # noqa: B905
        self.centre, self.deviation, knots, linked, natural = map(np.array, zip(*rows, strict=True))
        self.table = _tabulate(knots, linked)
        # Its mode is that of the setting itself, where a prior was stated for that.
        self.natural_table = _tabulate(knots, natural)

    def __call__(self, z: Array, natural: bool = False) -> tuple[Array, Array]:
        """The log-density of each row, and its gradient."""
        return look_up(self.natural_table if natural else self.table, np.ascontiguousarray(z))


def _default(parameter: Parameter) -> tuple[float, float, Array, Array, Array]:
    link = Links.unbounded([parameter])
    centre, deviation = 0.0, 1.0
    if link.kind[0] == LOG:
        centre, deviation = math.log(abs(parameter.typical - link.offset[0]) or 1.0), _LOG_DEVIATION
    elif link.kind[0] == IDENTITY:
        centre, deviation = parameter.typical, _FREE_DEVIATION * max(1.0, abs(parameter.typical))
    standard = np.linspace(-5, 5, _KNOTS)
    density = -(standard**2) / 2 - math.log(deviation * math.sqrt(2 * math.pi))
    return centre, deviation, centre + deviation * standard, density, density


def _stated(parameter: Parameter, prior: Distribution) -> tuple[float, float, Array, Array, Array]:
    link = Links.unbounded([parameter])
    below, above = prior.cdf(np.array([parameter.low, parameter.high]))
    quantiles = prior.ppf(below + (above - below) * np.array([_TAIL, ndtr(-1), 0.5, ndtr(1), 1 - _TAIL]))
    z = np.sort(link.inverse(np.clip(quantiles, parameter.low, parameter.high)[:, None])[:, 0])
    limit = math.inf if link.kind[0] == IDENTITY else 30.0 if link.kind[0] == LOG else 6.0
    first, lower, centre, upper, last = np.clip(z, -limit, limit)
    deviation = (upper - lower) / 2
    start, stop = np.arcsinh((np.array([first, last]) - centre) / deviation)
    knots = centre + deviation * np.sinh(np.linspace(start, stop, _KNOTS))
    values, slopes = link.with_slopes(knots[:, None])
    natural = prior.logpdf(values[:, 0]) - math.log(above - below)
    return centre, deviation, knots, natural + np.log(np.abs(slopes[:, 0])), natural


def _tabulate(knots: Array, densities: Array) -> Array:
    """The knots, log-densities and slopes, as (parameter, 3, knot)."""
    slopes = np.array([np.gradient(row, at, edge_order=2) for row, at in zip(densities, knots, strict=True)])
    rises = np.c_[np.zeros(len(knots)), np.cumsum(np.diff(knots) * (slopes[:, 1:] + slopes[:, :-1]) / 2, axis=1)]
    middle = _KNOTS // 2
    return np.stack([knots, rises + (densities - rises)[:, middle, None], slopes], axis=1)


@compiled
def look_up(table: Array, z: Array) -> tuple[Array, Array]:
    densities, gradients = np.zeros(len(z)), np.empty(z.shape)
    for row in range(z.shape[0]):
        for k in range(z.shape[1]):
            at = 0
            for bit in range(9, -1, -1):
                if at + (1 << bit) < _KNOTS - 1 and table[k, 0, at + (1 << bit)] <= z[row, k]:
                    at += 1 << bit
            bend = (table[k, 2, at + 1] - table[k, 2, at]) / (table[k, 0, at + 1] - table[k, 0, at])
            if not table[k, 0, 0] <= z[row, k] <= table[k, 0, -1]:  # A tail must not turn upwards.
                at, bend = 0 if at == 0 else at + 1, min(bend, 0.0)
            along = z[row, k] - table[k, 0, at]
            densities[row] += table[k, 1, at] + along * (table[k, 2, at] + bend * along / 2)
            gradients[row, k] = table[k, 2, at] + bend * along
    return densities, gradients
