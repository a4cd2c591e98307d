"""Every test that a report makes of its runs, corrected for their number."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agentlab.report.findings.comparisons import Comparison, contrasts, interventions
from agentlab.report.findings.correlations import Correlation, correlations
from agentlab.report.findings.evidence import Finding, Outcome
from agentlab.report.findings.trends import Trend, interactions, trends
from agentlab.runs.comparing.factors import Factor, find_factors
from agentlab.runs.comparing.groups import Group
from agentlab.support.effects import corrected

__all__ = ["Comparison", "Correlation", "Finding", "Findings", "Trend", "analyse"]


class Findings(NamedTuple):
    """`alone` are the groups with a lesion or control that have nothing to be compared with."""

    factors: list[Factor]
    comparisons: list[Comparison]
    trends: list[Trend]
    correlations: list[Correlation]
    alone: list[Group]

    @property
    def all(self) -> list[Finding]:
        """The findings of every kind."""
        return [*self.comparisons, *self.trends, *self.correlations]

    @property
    def families(self) -> list[list[Outcome]]:
        """The tests of lesions and controls, and all others. They share the error rate, so neither drowns the other."""
        found = defaultdict(list)
        for one in self.all:
            for outcome in one.outcomes.values():
                if not math.isnan(outcome.effect.p):
                    found[isinstance(one, Comparison) and not one.factor].append(outcome)
        return list(found.values())


def analyse(groups: Sequence[Group], against: Sequence[str] = ()) -> Findings:
    """What finished groups show. `against` names baselines, as KEY=VALUE."""
    factors = find_factors(groups, against)
    comparisons, alone = interventions(groups)
    comparisons += contrasts(groups, factors, comparisons)
    found = [*interactions(comparisons, factors), *trends(groups, factors)]
    findings = Findings(factors, comparisons, found, correlations(groups), alone)
    for outcomes in (families := findings.families):
        for outcome, p in zip(outcomes, corrected([outcome.effect for outcome in outcomes]), strict=True):
            outcome.p = min(len(families) * p, 1.0)
    return findings
