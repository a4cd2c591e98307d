"""Distributions as a config names them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agentlab.support.errors import UserError, choices


def distribution(spec: Mapping[str, Sequence[float]], key: str, low: float, high: float, asker: str) -> Any:
    """The frozen distribution of `scipy.stats` that `spec` names, as in `{"norm": [0, 1]}`.

    It is refused unless it reaches between the bounds of the setting `key`. `asker` begins the message.
    """
    from scipy import stats

    if len(spec) != 1:
        raise UserError(f"{asker}: give {key} one distribution of scipy.stats, as in {{norm:[0.5,0.1]}}.")
    ((name, arguments),), kinds = spec.items(), (stats.rv_continuous, stats.rv_discrete)
    if not isinstance(family := getattr(stats, name, None), kinds):
        names = [each for each, value in vars(stats).items() if isinstance(value, kinds)]
        raise UserError(f"{asker}: scipy.stats has no distribution '{name}'. {choices(name, names)}")
    usage = ", ".join(filter(None, [family.shapes, "loc", "scale" * isinstance(family, stats.rv_continuous)]))
    try:
        first, last = family.cdf([np.nextafter(low, -np.inf), high], *arguments)
    except TypeError:
        first = last = np.nan
    if np.isnan(first + last):
        raise UserError(f"{asker}: {list(arguments)} does not fit {name} for {key}. Its numbers are {usage}.")
    if last - first < 1e-6:
        raise UserError(
            f"{asker}: {name}{list(arguments)} lies outside the bounds of {key}, {low:g} to {high:g}. Move it."
        )
    return family(*arguments)
