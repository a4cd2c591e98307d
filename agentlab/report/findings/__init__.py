"""Every test that a report makes of its runs, corrected together."""

from collections.abc import Sequence
from typing import NamedTuple

from agentlab.report.findings.comparisons import Comparison, contrasts, interventions
from agentlab.report.findings.correlations import Correlation, correlations
from agentlab.report.findings.evidence import Finding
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


def analyse(groups: Sequence[Group], against: Sequence[str] = ()) -> Findings:
    """What finished groups show. `against` names baselines, as KEY=VALUE."""
    factors = find_factors(groups, against)
    comparisons, alone = interventions(groups)
    comparisons += contrasts(groups, factors, comparisons)
    found = [*interactions(comparisons, factors), *trends(groups, factors)]
    findings = Findings(factors, comparisons, found, correlations(groups), alone)
    if outcomes := [outcome for finding in findings.all for outcome in finding.outcomes.values()]:
        for outcome, p in zip(outcomes, corrected([outcome.effect for outcome in outcomes]), strict=True):
            outcome.p = p
    return findings
