"""The study's four models, and the LOOICs that its authors give."""

from collections.abc import Sequence
from itertools import pairwise

from agentlab import Array, Estimate, estimate
from agentlab.report import Claim, Group, Reproduction, agrees, exceeds

LOOICS = {"plain": 8201.5, "bias": 7960.0, "fixed_fear": 7947.8, "flexible_fear": 7863.8}


def _total(by_person: Array) -> Estimate:
    mean = estimate(by_person)
    return Estimate(mean.n * mean.mean, mean.n * mean.low, mean.n * mean.high, mean.n)


def claims(groups: Sequence[Group]) -> list[Claim]:
    """Each model should beat the one before it. That is judged by each person's probability given the others."""
    fits = {group.runs[0].choices["variant"]: group.runs[0].test_arrays for group in groups if not group.retested}
    found = []
    for simpler, richer in (pair for pair in pairwise(LOOICS) if fits.keys() >= set(pair)):
        gain = _total(2 * (fits[richer]["about.held_out"] - fits[simpler]["about.held_out"]))
        text = f"{richer} predicts a new person better than {simpler} (twice the log-probability)".replace("_", " ")
        found.append(exceeds(text, f"{LOOICS[simpler] - LOOICS[richer]:+.1f} in LOOIC", gain))
    for name in (name for name in LOOICS if "about.looic" in fits.get(name, ())):
        found.append(agrees(f"LOOIC of {name}".replace("_", " "), LOOICS[name], _total(fits[name]["about.looic"])))
    return found


WITHDRAWAL = Reproduction(
    name="withdrawal",
    grids=[("+experiment=withdrawal", f"variant={','.join(LOOICS)}", "learner.method=mcmc")],
    quick=("learner.method=em",),
    claims=claims,
)
