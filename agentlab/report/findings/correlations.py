"""How each result goes with each setting in which a condition's agents differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.report.findings.evidence import Finding, Outcome, tested_results
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import counted, name_of
from agentlab.runs.comparing.samples import Unit, phases_of, singled_out, subject, values_of
from agentlab.runs.exporting.agents import settings_in
from agentlab.support.arrays import Array, Arrays
from agentlab.support.effects import mean_correlation, rank_correlation
from agentlab.support.intervals import FEWEST


@dataclass(kw_only=True)
class Correlation(Finding):
    """Each outcome's change is Spearman's ρ. `settings` and `results` have a value for each agent of the group."""

    group: Group
    key: str
    settings: Array
    results: Arrays

    @property
    def over(self) -> str:
        if self.unit == "trial":
            return f"{counted(self.n, 'agent')} with the weights of {counted(self.seeds, 'champion')}"
        return counted(self.n, self.unit)


def correlations(groups: Sequence[Group]) -> list[Correlation]:
    """Agents that share a champion give one ρ for each champion, or else speak of those champions alone."""
    found = []
    for group in groups:
        runs = list({subject(run): run for run in reversed(group.runs)}.values())[::-1]
        settings = [settings_in(run.test_arrays) for run in runs]
        if not settings[0]:
            continue
        phases = phases_of(runs[0])
        results = [values_of(run, "agent", phases) for run in runs]
        count = len(results[0]["fitness"])
        tested = tested_results(runs, phases, list(results[0]), singled_out(runs[:1]))
        names = [name for name in tested if len(results[0][name]) == count]
        unit: Unit = "agent" if group.unit == "agent" else "seed" if len(runs) >= FEWEST else "trial"
        for key in settings[0]:
            values = np.concatenate([own[key] for own in settings])
            pooled = {name: np.concatenate([own[name] for own in results]) for name in names}
            if unit == "seed":
                each = {
                    name: [
                        rank_correlation(x[key], y[name]).change.mean for x, y in zip(settings, results, strict=True)
                    ]
                    for name in names
                }
                outcomes = {name: Outcome(mean_correlation(own)) for name, own in each.items()}
            else:
                outcomes = {name: Outcome(rank_correlation(values, own)) for name, own in pooled.items()}
            found.append(
                Correlation(
                    cause=name_of(key, settings[0]),
                    unit=unit,
                    seeds=len(runs),
                    outcomes=outcomes,
                    group=group,
                    key=key,
                    settings=values,
                    results=pooled,
                )
            )
    return found
