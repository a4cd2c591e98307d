"""MCMC's draws as ArviZ holds them, and what it makes of them."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from agentlab_fit.estimating.estimation import Estimation
from agentlab_fit.estimating.mcmc import STATISTICS, libraries
from agentlab_fit.model import Model

_PEOPLE_DIAGNOSED = 100


def _inference_data(model: Model, estimation: Estimation) -> Any:
    """`median` and `deviation` are a group's: the first on the setting's own scale, and the second on its link's."""
    chains, hierarchy, people = estimation.chains, estimation.hierarchy, model.people
    means, log_deviations = np.split(chains["groups"], 2, axis=-1)
    posterior = {"median": hierarchy.settings(means), "deviation": hierarchy.deviations(log_deviations)}
    statistics = {name: chains[name].sum(2, dtype=chains[name].dtype) for name in STATISTICS}
    groups = [level or "all" for level in people.groups.levels]
    axes = {"median": ["group", "setting"], "deviation": ["group", "setting"]}
    axes |= {"value": ["subject", "setting"], "trials": ["subject"]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of more chains than draws, which it takes for a mistake
        return libraries()[1].from_dict(
            posterior=posterior | {"value": chains["settings"]},
            log_likelihood={"trials": chains["log_likelihood"]},
            sample_stats=statistics,
            coords={"subject": list(people.names), "setting": model.likelihood.names, "group": groups},
            dims=axes,
        )


def write_posterior(model: Model, estimation: Estimation, path: Path) -> None:
    _inference_data(model, estimation).to_netcdf(str(path), compress=False)


def diagnose(model: Model, estimation: Estimation) -> tuple[dict[str, float], Any]:
    """The worst R-hat and effective sizes, over the groups and the first people, and each person's share of LOOIC."""
    arviz, data = libraries()[1], _inference_data(model, estimation)
    draws = data.posterior.isel(subject=slice(_PEOPLE_DIAGNOSED))

    def each(statistic: Any) -> Any:
        return np.concatenate([values.to_numpy().ravel() for values in statistic.values()])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pareto's k is high wherever a whole person is left out.
        loo = arviz.loo(data, pointwise=True, reff=1.0)
    numbers = {
        "r_hat": each(arviz.rhat(draws)).max(),
        "effective_size": each(arviz.ess(draws)).min(),
        "tail_effective_size": each(arviz.ess(draws, method="tail")).min(),
        "divergences": data.sample_stats["diverging"].sum(),
    }
    return {name: float(value) for name, value in numbers.items()}, -2 * loo.loo_i.to_numpy()
