"""Chooses whose trials a report looks inside, so that its cost stays small however many runs there are."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.runs.comparing.groups import Group
from agentlab.runs.exporting.stepping import lifetime, step_seconds, tested, usual_length
from agentlab.runs.store.folder import Run

_SECONDS_TO_OPEN = 0.15


@dataclass(eq=False)
class Sample:
    """The first `trials` test trials (or lives) of each of a run's first `agents` agents."""

    run: Run
    agents: int
    trials: int

    @classmethod
    def of(cls, run: Run, most: int) -> "Sample":
        """At most `most` in all, spread over as many agents as possible."""
        agents, trials = tested(run)
        agents = min(agents, most)
        return cls(run, agents, min(trials, most // agents))

    @property
    def lab(self) -> Lab:
        """The experiment under the conditions of its test."""
        return self.run.lab.testing

    @property
    def size(self) -> int:
        """How many trials run side by side."""
        return self.agents * self.trials

    @property
    def independent(self) -> bool:
        """False where several trials share each of several agents, so that an interval over trials is too narrow."""
        return self.agents == 1 or self.trials == 1

    def batch(self, age: int = 0) -> Batch:
        """The trials of that age, at their start."""
        return self.lab.batch(self.run.champions[: self.agents], self.trials, age=age)


def choose(groups: Sequence[Group], trials: int, seconds: float) -> list[tuple[Group, list[Sample]]]:
    """As many of the groups, and then of their seeds in order, as fit the time. There is always one."""
    costs: list[float] = []
    for group in groups:
        run = group.runs[0]
        sample = Sample.of(run, trials)
        cost = _SECONDS_TO_OPEN + step_seconds(sample.lab, sample.size) * usual_length(run) * lifetime(sample.lab)
        if costs and sum(costs) + cost > 2 * seconds:
            break
        costs.append(cost)
    seeds = max(int(seconds / sum(costs)), 1)
    return [(group, [Sample.of(run, trials) for run in group.runs[:seeds]]) for group in groups[: len(costs)]]
