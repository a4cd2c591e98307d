"""The hierarchical fit of one group, in steps between which a run can stop."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from agentlab import Array, Arrays
from agentlab_fit.estimating.em import Maximisation, expect, first_guess
from agentlab_fit.estimating.hierarchy import Hierarchy
from agentlab_fit.estimating.posteriors import Sample, Sampler, left_out, summarise, weigh

# Works on slices of `range(count)` that hold at most so many, side by side, and joins the results.
Share = Callable[[Callable[[slice], Arrays], int, int], Arrays]
# EM has settled when the group's log-posterior has less than this to gain.
SETTLED = 0.02
_PLAUSIBLE_GROUPS = 1024
_DRAWS_AT_ONCE = 2**14
# Errors cancel over many people, so past this many each needs fewer draws.
_MANY_PEOPLE = 256


class GroupFit:
    """All that it has worked out is in `state`, as plain arrays."""

    def __init__(
        self, hierarchy: Hierarchy, people: Array, draws: int, share: Share, rng: Callable[[str], np.random.Generator]
    ) -> None:
        self.hierarchy, self.people, self.share, self.rng = hierarchy, people, share, rng
        self.thrift = min(max(1, len(people) // _MANY_PEOPLE), 4)
        self.draws = draws
        self.state: Arrays = {}

    def begin(self, optima: Array) -> None:
        group, known = first_guess(self.hierarchy, optima)
        self.state |= {f"people.{name}": values for name, values in known.items()}
        self.state |= {"group": group, "step": 0 * group, "gain": np.array(np.inf), "setbacks": np.array(0)}

    @property
    def expected(self) -> Arrays:
        return {name.removeprefix("people."): each for name, each in self.state.items() if name.startswith("people.")}

    def improve(self) -> None:
        """One round of EM, unless it has settled."""
        state = self.state
        if state["gain"] < SETTLED:
            return
        group = state["group"] = state["group"] + state["step"]
        expected = self._with_samples(group, self.draws, lambda sample: expect(sample, group))
        step, gain = Maximisation(self.hierarchy, group, expected).step()
        # Near the top, the noise of sampling would keep it circling. Shorter steps average that out.
        state["setbacks"] = state["setbacks"] + (state["gain"] < gain < 1)
        state["step"], state["gain"] = step / (1 + state["setbacks"]), np.array(gain)
        state |= {f"people.{name}": values for name, values in expected.items()}

    def integrate(self) -> None:
        """Weighs groups around EM's, for the `evidence`, each person's `held_out` score, and `plausible` groups."""
        near = Maximisation(self.hierarchy, self.state["group"], self.expected)
        groups, densities = near.propose(_PLAUSIBLE_GROUPS // 2 // self.thrift**2, self.rng("groups"))
        around = self._covering(groups)

        def work(sample: Sample) -> Arrays:
            return {"marginals": np.array([each for _, each in weigh(sample, around, groups)])}

        marginals = self._with_samples(around, 2 * self.draws, work)["marginals"]
        log_weights = marginals.sum(0) + self.hierarchy.group_prior(groups)[0] - densities
        total, evenly = logsumexp(log_weights), (np.arange(_PLAUSIBLE_GROUPS) + 0.5) / _PLAUSIBLE_GROUPS
        chosen = np.searchsorted(np.exp(log_weights - total).cumsum(), evenly)
        self.state["plausible"] = self.rng("order").permutation(groups[chosen])
        self.state["evidence"] = np.array(total - np.log(len(groups)))
        self.state["held_out"] = left_out(marginals, log_weights)

    def results(self) -> Arrays:
        """Each person's median and 95% interval."""
        around, some = self._covering(self.state["plausible"]), self.state["plausible"][: 128 // self.thrift**2]
        return self._with_samples(
            around, 4 * self.draws, lambda sample: summarise(self.hierarchy, sample, around, some)
        )

    def _covering(self, groups: Array) -> Array:
        """One group wide enough to hold the people of all of them."""
        means, log_deviations = np.hsplit(groups, 2)
        return np.r_[means.mean(0), np.log(means.var(0) + np.exp(2 * log_deviations.mean(0))) / 2]

    def _with_samples(self, group: Array, draws: int, use: Callable[[Sample], Arrays]) -> Arrays:
        sampler, known = Sampler(self.hierarchy, draws // self.thrift, self.rng("draws")), self.expected

        def work(some: slice) -> Arrays:
            return use(sampler.sample(self.people[some], group, {name: each[some] for name, each in known.items()}))

        return self.share(work, len(self.people), max(1, _DRAWS_AT_ONCE * self.thrift // draws))
