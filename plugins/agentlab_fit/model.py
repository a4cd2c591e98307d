"""An experiment as a model of some people: its likelihood, and the parameters that can change that."""

from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.linalg import block_diag, helmert

from agentlab import Array, Arrays, Lab, Likelihood, People, Rating, Traces, UserError
from agentlab_fit.estimating.estimation import Estimation, Problem
from agentlab_fit.estimating.links import Parameter
from agentlab_fit.estimating.priors import Priors
from agentlab_fit.estimating.surfaces import heights_of
from agentlab_fit.limits import limits_of
from agentlab_fit.method import Method

if TYPE_CHECKING:
    from agentlab_fit.learner import Fit

_PROBES, _PEOPLE_PROBED = 8, 64
# Ratings are fitted perfectly if their density is that of a noise below this share of all the ratings' range.
_NO_NOISE = 1e-6


class Model:
    """`agents` have the weights and the settings that `init` gave. `people` may be simulated ones.

    Attributes:
        idle: Those of `fit` that make no difference to the likelihood, as a lesioned feeling's settings do not. They
            are held, and are not counted as parameters.
    """

    def __init__(self, lab: Lab, agents: Array | None, people: People | None = None) -> None:
        self.lab, self.learner = lab, cast("Fit", lab.learner)
        self._limits = {key: limits_of(key, lab, self.learner.bounds, self.learner.priors) for key in lab.settings.fit}
        self._whole = whole = Likelihood(lab, agents=agents, people=people)
        self.people, self.agents, self.held = whole.people, whole.agents, whole.settings
        self.traces = Traces(lab, self.people, self.agents)

    def _parameters(self, likelihood: Likelihood) -> list[Parameter]:
        return [Parameter(name, *self._limits[key][:3]) for name, key in likelihood.keys.items()]

    def _priors(self, likelihood: Likelihood) -> Priors:
        return Priors(self._parameters(likelihood), [self._limits[key].prior for key in likelihood.keys.values()])

    @cached_property
    def _probes(self) -> Array:
        """Some plausible settings, as (probe, parameter)."""
        if not self._whole.names:
            return np.zeros((0, 0))
        priors, rng = self._priors(self._whole), np.random.default_rng(0)
        return priors.links(priors.centre + priors.deviation * rng.uniform(-1, 1, (_PROBES, len(priors.centre))))

    @cached_property
    def idle(self) -> list[str]:
        whole, some = self._whole, np.unique(np.linspace(0, len(self.people) - 1, _PEOPLE_PROBED).astype(int))

        def heights(probes: Array) -> Array:
            return heights_of(whole, some, np.broadcast_to(probes, (len(some), *probes.shape)))

        def matters(key: str) -> bool:
            own = np.array([each == key for each in whole.keys.values()])
            return not np.allclose(heights(np.where(own, np.roll(self._probes, 1, 0), self._probes)), usual, 1e-12, 0)

        usual = heights(self._probes) if whole.names else np.zeros(0)
        return [key for key in self._limits if np.isfinite(usual).any() and not matters(key)]

    @cached_property
    def likelihood(self) -> Likelihood:
        keys = [key for key in self._limits if key not in self.idle]
        return Likelihood(self.lab, keys, self.agents, self.people) if self.idle else self._whole

    @cached_property
    def problem(self) -> Problem:
        likelihood, priors = self.likelihood, self._priors(self.likelihood)
        keys = list(likelihood.keys.values())
        rotation = block_diag(*(helmert(keys.count(key), full=True).T for key in dict.fromkeys(keys)))
        spread = priors.deviation if self.learner.spread is None else np.full(len(keys), self.learner.spread)
        # The first coordinate of a setting with several conditions is their sum over the root of their number.
        spread = spread * np.maximum(np.abs(rotation.sum(0)), 1)
        return Problem(
            likelihood,
            likelihood.early(),
            self._parameters(likelihood),
            priors,
            self.people.groups.codes,
            rotation,
            spread,
        )

    def estimation(self, method: Method, *key: int | str) -> Estimation:
        threads = self.lab.threads if self.likelihood.suits_threads else 1
        return Estimation(self.problem, method, threads, lambda *own: self.lab.rng("fit", *key, *own))

    def settings(self, estimates: Array) -> Arrays:
        """Each person's, by name, from estimates as (person, parameter)."""
        return self.held | dict(zip(self.likelihood.names, estimates.T, strict=True))

    def refuse_what_has_no_likelihood(self) -> None:
        """Such as a model that a random draw still reaches."""
        usual = np.array([self._limits[key].typical for key in self._whole.keys.values()])
        probes = [
            self.held
            | {name: np.full(len(self.people), value) for name, value in zip(self._whole.names, row, strict=True)}
            for row in (usual, *self._probes[:2])
        ]
        tallies = self.traces.tallies(probes[0], min(len(self.people), _PEOPLE_PROBED))
        if not any(tallies[f"scored.{label}"].any() for label in self.traces.scored):
            raise UserError(
                "Nothing in this model meets the data. Have the controller draw its choice with tick.choose, or have a "
                "part call tick.report for a Rating that has a column."
            )
        self.traces.refuse_draws(self._whole, probes)
        if self.idle and not self.likelihood.names:
            raise UserError(
                f"No setting in fit changes the likelihood: {', '.join(self.idle)}. Name ones that reach the choices "
                "or the ratings, or give fit=[] to score the model as it is."
            )

    def refuse_perfect_fits(self, estimates: Array) -> None:
        """If a person's ratings never vary, their noise can shrink for ever, and they would outweigh all the others."""
        people = self.people
        for label in (label for label in self.lab.wiring.labels(Rating) if label in people.values):
            rated = ~np.isnan(people.values[label]) & ~people.missed
            given, who = people.values[label][rated], people.person[rated]
            if len(np.unique(who)) == len(np.unique(who[1:][(np.diff(given) != 0) & (np.diff(who) == 0)])):
                continue
            scores = self.traces.tallies(self.settings(estimates))[f"score.{label}"][rated]
            if (perfect := scores > -np.log(_NO_NOISE * (np.ptp(given) or 1))).any():
                name = people.names[int(who[np.argmax(perfect)])]
                raise UserError(
                    f"The ratings of {name} never vary, so their likelihood has no maximum. Leave that person out with "
                    "data.where, or give the noise a least value with 'learner.bounds={KEY:[LOW,null]}'."
                )
