"""What a reader must know before trusting a fit, as sentences."""

from collections.abc import Mapping, Sequence

import numpy as np

from agentlab import Array, Rating
from agentlab_fit.estimating.estimation import Estimation
from agentlab_fit.model import Model

_MOST_NAMED = 4
_HIGHEST_R_HAT, _FEWEST_EFFECTIVE = 1.05, 100
_UNSETTLED = 1.0  # in log-posterior that EM has left to gain


def _who(names: Sequence[str], which: Array) -> str:
    own = [names[place] for place in np.flatnonzero(which).tolist()]
    return f"{len(own):,} of {len(names):,} people ({', '.join(own[:_MOST_NAMED])}{', ...' * (len(own) > _MOST_NAMED)})"


def about_the_model(model: Model, scored: Mapping[str, Array]) -> list[str]:
    people, said = model.people, []
    if model.idle:
        said.append(
            f"The likelihood does not depend on {', '.join(model.idle)}. That is held, and not counted as fitted."
        )
    for label in model.lab.wiring.labels(Rating):
        if label not in people.values and label not in model.lab.settings.data.columns:
            said.append(
                f"The rating {label} has no column, and is not scored. Name one with 'data.columns={{{label}:COLUMN}}'."
            )
    for label in (label for label in model.traces.scored if label in people.values):
        if count := (~np.isnan(people.values[label]) & ~people.missed & ~scored.get(label, np.False_)).sum():
            said.append(f"{count:,} values of {label} are in trials where the model gives none, and are not scored.")
    if model.lab.settings.data.by:
        said.append("The simulated test, scans and replays give each person their mean over the conditions of data.by.")
    if model.likelihood.failure:
        said.append(f"Some settings were taken as impossible, since a part failed: {model.likelihood.failure[0]}")
    return said


def about_the_estimates(model: Model, estimation: Estimation, sampling: Mapping[str, float]) -> list[str]:
    found, names, said = estimation.people, model.people.names, []
    hint = "" if estimation.method.method == "mle" else " There the prior or the group decides."
    flags = {"at_bound": "The maximum likelihood is at a bound", "unidentified": "A setting cannot be identified"}
    for flag, words in flags.items():
        which = found[f"maximum.{flag}"]
        counts = zip(model.likelihood.names, which.sum(0), strict=True)
        if own := ", ".join(f"{name} ({count:,})" for name, count in counts if count):
            said.append(f"{words} for {_who(names, which.max(1))}, in {own}." + hint * (flag == "unidentified"))
    if (lonely := found["maximum.agreeing_starts"] < min(2, estimation.method.starts)).any():
        said.append(
            f"The starts disagree for {_who(names, lonely)}: no two reached the best maximum, so a higher may exist. "
            "Raise learner.starts."
        )
    if any(group.state["gain"] > _UNSETTLED for group in estimation.groups):
        said.append("EM had not settled by its last round. Raise learner.rounds, or learner.samples.")
    if sampling.get("r_hat", 1) > _HIGHEST_R_HAT or sampling.get("effective_size", np.inf) < _FEWEST_EFFECTIVE:
        said.append(
            f"The chains have not mixed: R-hat reaches {sampling['r_hat']:.2f}, and the least effective size is "
            f"{sampling['effective_size']:.0f}. Raise learner.draws."
        )
    if divergences := sampling.get("divergences"):
        said.append(
            f"{divergences:.0f} of the sampler's draws diverged. If that is more than a few, raise learner.accept."
        )
    return said


def about_chance(model: Model, at_chance: Array) -> list[str]:
    names, is_intact = model.people.names, model.lab.control.intact and not model.lab.clamps
    hint = " Check the coding of the columns." * bool(is_intact and at_chance.mean() > 0.5)
    return [f"The fit is no better than chance for {_who(names, at_chance)}.{hint}"] * bool(at_chance.any())
