"""A whole fit by any method, in steps between which a run can stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from agentlab import Array, Arrays, in_threads
from agentlab_fit.estimating.groups import GroupFit
from agentlab_fit.estimating.hierarchy import Hierarchy
from agentlab_fit.estimating.laplace import Laplace
from agentlab_fit.estimating.links import Parameter
from agentlab_fit.estimating.maximum import Maximiser
from agentlab_fit.estimating.mcmc import Posterior
from agentlab_fit.estimating.posteriors import QUANTILES
from agentlab_fit.estimating.priors import Priors
from agentlab_fit.estimating.surfaces import Likelihood, heights_of
from agentlab_fit.method import BATCH, Method

_PEOPLE_AT_ONCE = 512


@dataclass(frozen=True)
class Problem:
    """A model and its people, as the estimators see them.

    Attributes:
        early: The likelihood of each person's earlier trials. The rest are held out.
        groups: Each person's group, counted from 0. Groups are fitted apart.
        rotation: See `Hierarchy`, also for `spread`.
    """

    likelihood: Likelihood
    early: Likelihood
    parameters: Sequence[Parameter]
    priors: Priors
    groups: Array
    rotation: Array
    spread: Array


class Estimation:
    """Its results depend on `rng` alone, and not on the number of threads or on where it was resumed.

    `people` has arrays with a row for each person. Those of maximum likelihood begin with `maximum.`.
    """

    def __init__(self, problem: Problem, method: Method, threads: int, rng: Callable[..., np.random.Generator]) -> None:
        self.problem, self.method, self.threads, self.rng = problem, method, threads, rng
        self.stages, self.libraries = method.stages(len(problem.groups)), ThreadpoolController()
        self.hierarchy = Hierarchy(problem.likelihood, problem.priors, problem.rotation, problem.spread)
        self.groups = [
            GroupFit(
                self.hierarchy, np.flatnonzero(problem.groups == at), method.samples, self._share, partial(rng, at)
            )
            for at in range(problem.groups.max() + 1 if method.hierarchical else 0)
        ]
        self.people: Arrays = {}
        self.chains: Arrays = {}  # as (chain, draw, ...), with the groups or their people side by side
        self.chains_ahead: dict[int, Arrays] = {}

    def step(self, index: int) -> None:
        stage, number = self.stages[index]
        with self.libraries.limit(limits=1), np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if stage == "alone":
                batch = np.arange(len(self.problem.groups))[number * BATCH :][:BATCH]
                most = min(-(-len(batch) // self.threads), _PEOPLE_AT_ONCE)
                self._keep(batch, self._share(lambda some: self._fit_alone(batch[some]), len(batch), most))
            elif stage == "chain":
                self._add_chain(number)
            for group in self.groups:
                self._advance(group, stage, number)

    def log_likelihoods(self, index: int) -> Array:
        """After that step, each person's so far: the maximum, EM's marginal, or at last that of the estimates."""
        stage, number = self.stages[index]
        if stage == "alone":
            return self.people["maximum.log_likelihood"][: (number + 1) * BATCH]
        if stage in ("summarise", "gather"):
            return self.people["log_likelihood"]
        marginals = np.empty(len(self.problem.groups))
        for group in self.groups:
            marginals[group.people] = group.expected["marginal"]
        return marginals

    def state(self) -> Arrays:
        return {f"{prefix}.{name}": each for prefix, arrays in self._stores().items() for name, each in arrays.items()}

    def restore(self, state: Arrays) -> None:
        for key, values in state.items():
            prefix, _, name = key.partition(".")
            self._stores()[prefix][name] = values.copy()

    def _stores(self) -> dict[str, Arrays]:
        groups = {f"group{at}": group.state for at, group in enumerate(self.groups)}
        return {"people": self.people, "chains": self.chains} | groups

    def _fit_alone(self, people: Array) -> Arrays:
        problem, method = self.problem, self.method
        maximiser = Maximiser(problem.likelihood, problem.parameters, method.starts, self.rng("starts"))
        maximum = maximiser.fit(people)
        found = {f"maximum.{name}": values for name, values in maximum.items()}
        if method.method == "mle":
            found |= {name: maximum[name] for name in ("estimate", "low", "high", "log_likelihood")}
            early = maximiser.refit(problem.early, people, maximum["optima"])[:, None]
        elif method.method == "map":
            laplace = Laplace(problem.likelihood, problem.priors, method.starts, self.rng("prior"))
            found |= laplace.fit(people, maximum["optima"])
            early = laplace.refit(problem.early, people, found["estimate"])[:, None]
        else:
            return found
        late = heights_of(problem.likelihood, people, early) - heights_of(problem.early, people, early)
        return found | {"held_out": late[:, 0]}

    def _advance(self, group: GroupFit, stage: str, number: int) -> None:
        if stage == "round":
            if number == 0:
                group.begin(self.people["maximum.optima"][group.people])
            group.improve()
        elif stage == "integrate":
            group.integrate()
            # The evidence is less than the people's predictions of one another, by the cost of learning the group.
            held_out = group.state["held_out"]
            cost = (held_out.sum() - group.state["evidence"]) / len(held_out)
            self._keep(group.people, {"held_out": held_out, "evidence": held_out - cost})
        elif stage in ("summarise", "gather"):
            found = group.results() if stage == "summarise" else self._from_chains(group)
            found["log_likelihood"] = heights_of(self.problem.likelihood, group.people, found["estimate"][:, None])[
                :, 0
            ]
            self._keep(group.people, found)

    def _from_chains(self, group: GroupFit) -> Arrays:
        group.state["plausible"] = np.concatenate(self.chains["groups"][:, :, self.groups.index(group)])
        values = self.chains["settings"][:, :, group.people]
        return dict(zip(("estimate", "low", "high"), np.quantile(values, QUANTILES, axis=(0, 1)), strict=True))

    def _add_chain(self, number: int) -> None:
        """A step is one chain on any machine. With several threads, the next ones are run beside it."""
        if number not in self.chains_ahead:
            numbers = range(number, min(number + self.threads, self.method.chains))
            self.chains_ahead = dict(zip(numbers, in_threads(self._run_chain, numbers, self.threads), strict=True))
        for name, draws in self.chains_ahead.pop(number).items():
            self.chains[name] = np.concatenate([self.chains[name], draws[None]]) if number else draws[None]

    def _run_chain(self, number: int) -> Arrays:
        method, everyone, chains = self.method, np.arange(len(self.problem.groups)), []
        settings = np.empty((method.draws, len(everyone), self.hierarchy.size))
        for at, group in enumerate(self.groups):
            state, seed = group.state, int(self.rng("chain", number, at).integers(2**62))
            posterior = Posterior(self.hierarchy, group.people, state["group"], state["plausible"], group.expected)
            chains.append(posterior.run_chain(method.warmup, method.draws, method.accept, seed))
            settings[:, group.people] = self.hierarchy.settings(chains[-1].pop("people"))
        heights = heights_of(self.problem.likelihood, everyone, settings.swapaxes(0, 1)).T
        stacked = {name: np.stack([chain[name] for chain in chains], axis=1) for name in chains[0]}
        return stacked | {"settings": settings, "log_likelihood": heights}

    def _keep(self, people: Array, found: Arrays) -> None:
        for name, values in found.items():
            shape = (len(self.problem.groups), *values.shape[1:])
            self.people.setdefault(name, np.zeros(shape, values.dtype))[people] = values

    def _share(self, work: Callable[[slice], Arrays], count: int, most: int) -> Arrays:
        def quietly(start: int) -> Arrays:
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                return work(slice(start, start + most))

        pieces = in_threads(quietly, range(0, count, most), self.threads)
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
