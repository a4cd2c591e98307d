"""The rules that decide whether a published claim replicates. They are the same for every study."""

from agentlab.report.content import Claim, Verdict
from agentlab.support.intervals import FEWEST, Estimate

TOLERANCE = 0.2
RULES = (
    "A claim of direction is replicated if our 95% interval lies wholly on the claimed side of zero, and not "
    "replicated if it lies wholly on the other. A published value is replicated if our interval lies wholly within "
    f"{TOLERANCE:.0%} of it, and not replicated if the interval lies wholly outside that band. "
    f"Anything else, or fewer than {FEWEST} independent populations or agents, is undecided."
)


def _verdict(holds: bool, fails: bool) -> Verdict:
    return "replicated" if holds else "not replicated" if fails else "undecided"


def exceeds(text: str, published: str, margin: Estimate) -> Claim:
    """The claim that `margin` is above zero."""
    return Claim(text, published, margin, _verdict(margin.low > 0, margin.high < 0))


def agrees(text: str, published: float, ours: Estimate) -> Claim:
    """The claim that our value is the `published` one, to within `TOLERANCE` of it."""
    low, high = sorted(published * factor for factor in (1 - TOLERANCE, 1 + TOLERANCE))
    inside, outside = low <= ours.low and ours.high <= high, ours.high < low or ours.low > high
    return Claim(text, f"{published:g}", ours, _verdict(inside, outside))
