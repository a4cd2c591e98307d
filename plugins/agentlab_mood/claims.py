"""The study's design, and what its authors stored."""

from collections.abc import Sequence

from agentlab import Estimate, estimate
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds

_PEOPLE, _LOG_LIKELIHOOD, _EXPLAINED = 75, -4494.027, 0.619
_FIT = ("+experiment=mood", "learner.method=mle")
_CHOICES = "fit=[controller.rate,controller.sharpness,controller.reliance]"


def claims(groups: Sequence[Group]) -> list[Claim]:
    """The ratings are fitted together with the choices, where the authors held each person's learning rate."""
    found, explained = list[Claim](), {}
    for group in (group for group in groups if not group.retested):
        arrays = group.runs[0].test_arrays
        if "about.r2.happiness" in arrays:
            explained[group.config["affect"]["momentary_happiness"]["about"]] = arrays["about.r2.happiness"]
        else:
            ours = estimate(arrays["about.log_likelihood"])
            found.append(agrees("mean log-likelihood of a person's choices", round(_LOG_LIKELIHOOD / _PEOPLE, 2), ours))
    if "winning" in explained:
        found.append(agrees("mean R² of happiness in trials 1 to 80", _EXPLAINED, estimate(explained["winning"])))
    if len(explained) == 2:
        gap: Estimate = estimate(explained["winning"] - explained["points"])
        found.append(exceeds("winning explains happiness better than points do (gap in R²)", "above 0", gap))
    return found


MOOD = Reproduction(
    name="mood",
    grids=[
        (*_FIT, "affect=none", _CHOICES),
        (*_FIT, "data.where={trial:'<=80'}", "affect.momentary_happiness.about=winning,points"),
    ],
    quick=(),
    claims=claims,
)
