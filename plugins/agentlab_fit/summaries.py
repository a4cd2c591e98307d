"""Each group's typical settings, and how they differ between conditions and between groups."""

from collections.abc import Callable
from itertools import product

import numpy as np

from agentlab import Array, Estimate, difference, estimate
from agentlab_fit.estimating.estimation import Estimation
from agentlab_fit.estimating.posteriors import QUANTILES
from agentlab_fit.model import Model

Row = list[object]


def _samples(model: Model, estimation: Estimation) -> list[Array]:
    """For each group, as (sample, parameter): draws of its median person, or else its people's own estimates."""
    if not estimation.groups:
        codes = model.people.groups.codes
        return [estimation.people["estimate"][codes == group] for group in range(codes.max() + 1)]
    return [
        estimation.hierarchy.settings(group.state["plausible"][:, : group.hierarchy.size])
        for group in estimation.groups
    ]


def _from_draws(draws: Array) -> Estimate:
    median, low, high = np.quantile(draws, QUANTILES).tolist()
    return Estimate(median, low, high, len(draws))


def typical_values(model: Model, estimation: Estimation) -> list[Row]:
    """Rows of the group, the parameter, its typical value and interval, and the least and greatest estimate."""
    summarise: Callable[[Array], Estimate] = _from_draws if estimation.groups else estimate
    rows: list[Row] = []
    for code, (group, sample) in enumerate(zip(model.people.groups.levels, _samples(model, estimation), strict=True)):
        own = estimation.people["estimate"][model.people.groups.codes == code]
        for place, name in enumerate(model.likelihood.names):
            within = np.clip(summarise(sample[:, place])[:3], *model.problem.parameters[place][1:3])
            rows.append([group, name, *within.tolist(), float(own[:, place].min()), float(own[:, place].max())])
    return rows


def contrasts(model: Model, estimation: Estimation) -> list[Row]:
    """Rows of what is compared, where, and the difference with its interval. The first level is the baseline."""
    groups, names, keys = model.people.groups.levels, model.likelihood.names, [*model.likelihood.keys.values()]
    samples, rows = _samples(model, estimation), list[Row]()
    within: Callable[[Array], Estimate] = _from_draws if estimation.groups else estimate

    def between(first: Array, second: Array) -> Estimate:
        return _from_draws(first - second) if estimation.groups else difference(first, second)

    measures = {name: [sample[:, place] for sample in samples] for place, name in enumerate(names)}
    for place, (name, key) in enumerate(zip(names, keys, strict=True)):
        if (first := keys.index(key)) != place:
            change = f"{name} − {names[first].removeprefix(key)}"
            measures[change] = [sample[:, place] - sample[:, first] for sample in samples]
            rows += [[change, group, *within(own)[:3]] for group, own in zip(groups, measures[change], strict=True)]
    for (name, own), group in product(measures.items(), range(1, len(groups))):
        rows.append([name, f"{groups[group]} − {groups[0]}", *between(own[group], own[0])[:3]])
    return rows
