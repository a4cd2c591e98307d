"""A fitted setting's bounds and prior, from its field and the learner's keys."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from agentlab import Lab, UserError, distribution

if TYPE_CHECKING:
    from agentlab_fit.estimating.priors import Distribution


class Limits(NamedTuple):
    """`typical` is the setting's value in the config, or else one that lies within the bounds."""

    low: float
    high: float
    typical: float
    prior: "Distribution | None"


def limits_of(
    key: str,
    lab: Lab,
    bounds: Mapping[str, tuple[float | None, float | None]],
    priors: Mapping[str, dict[str, list[float]]],
) -> Limits:
    """A prior that rules some values out narrows the bounds too."""
    field = lab.float_setting(key)
    (low, high), prior = field.bounds.closed, None
    least, most = bounds.get(key, (None, None))
    low, high = max(low, low if least is None else least), min(high, high if most is None else most)
    if not low < high:
        raise UserError(
            f"learner.bounds leaves no room for {key}, whose own are {field.bounds.low:g} and {field.bounds.high:g}. "
            "Give [LOW,HIGH] between those, or hold the setting and leave it out of fit."
        )
    if key in priors:
        prior = distribution(priors[key], key, low, high, "learner.priors")
        if not hasattr(prior, "logpdf"):
            raise UserError(f"learner.priors: {key} needs a continuous distribution, such as norm or beta.")
        low, high = max(low, float(prior.support()[0])), min(high, float(prior.support()[1]))
    return Limits(low, high, min(max(field.value or 0.0, low), high), prior)
