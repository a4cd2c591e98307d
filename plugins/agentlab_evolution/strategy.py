"""An evolution strategy on real-valued weights, after Salimans et al. (2017), with a sigma for each weight."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from agentlab import Array, Arrays, Evaluator, Training
from agentlab_evolution.base import Evolution, Search

_BETA1, _BETA2, _EPSILON = 0.5, 0.999, 1e-8
# Far beyond any use. They keep a very long or very hot run finite.
_MOST_LOG_SPREAD, _MOST_KNEES = 3.0, 20.0


class EvolutionStrategy(Evolution):
    """Mirrored samples around one set of weights, ranked, and followed uphill with Adam."""

    option = "es"

    generations: int = Field(2000, ge=0, le=100_000_000)
    same_trials: bool = Field(False, description="whether all samples meet the same trials, or only each mirrored pair")
    sigma: float = Field(0.8, gt=0, description="SD of the samples")
    final_sigma_share: float = Field(0.25, gt=0, le=1, description="sigma falls geometrically to this share of itself")
    sigma_rate: float = Field(0.2, ge=0, le=10, description="how fast each weight finds a sigma of its own")
    knee: float | None = Field(
        6.0, gt=0, description="a weight past this size moves in proportion to it; null for never"
    )
    learning_rate: float = Field(0.3, gt=0)
    final_rate_share: float = Field(
        0.08, gt=0, le=1, description="the rate falls geometrically to this share of itself"
    )
    weight_decay: float = Field(0.004, ge=0, description="weights shrink by this times the rate each generation")
    worst_share: float = Field(1.0, gt=0, le=1, description="rank samples by this share of their trials, the worst")
    final_worst_share: float = Field(1.0, gt=0, le=1, description="what that share moves to over the run")
    averaging: float = Field(0.04, ge=0, le=1, description="the champion is a running mean over this share of the run")
    initial_sd: float = Field(0.5, ge=0, description="SD of the first weights")

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if self.population % 2:
            raise ValueError(f"population={self.population} must be even, because samples come in mirrored pairs")
        return self

    def to_weights(self, point: Array) -> Array:
        """The weights at a point of the space that is searched."""
        return self.knee * np.sinh((point / self.knee).clip(-_MOST_KNEES, _MOST_KNEES)) if self.knee else point

    def to_point(self, weights: Array) -> Array:
        """Into the space that is searched, where steps of one size suit small and large weights alike."""
        return self.knee * np.arcsinh(weights / self.knee) if self.knee else weights

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return StrategySearch(self, lab, initial)


def centred_ranks(fitness: Array) -> Array:
    """From -1/2 to 1/2. Ties share a rank, so that a flat landscape gives no push."""
    ordered = np.sort(fitness)
    ranks = (np.searchsorted(ordered, fitness, "left") + np.searchsorted(ordered, fitness, "right") - 1) / 2
    return ranks / (len(fitness) - 1) - 0.5


class StrategySearch(Search[EvolutionStrategy]):
    """`learner=es` at work. Its champion is the running `average` of the `centre`."""

    def random_start(self) -> Array:
        return self.settings.initial_sd * self.lab.rng("start").standard_normal(
            (1, self.lab.wiring.weight_count), np.float32
        )

    def begin(self, initial: Array) -> Arrays:
        centre = initial[0].astype(np.float32)
        zeros = {name: np.zeros_like(centre) for name in ("momentum", "variance", "log_spread")}
        return {"centre": centre, "average": centre, **zeros}

    def restore(self, state: Arrays) -> None:
        # A checkpoint of format 1 may hold neither spreads nor an average.
        super().restore(self.begin(state["centre"][None]) | state if "centre" in state else state)

    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        es, progress = self.settings, self.lab.progress(generation)
        centre, spread = es.to_point(self.arrays["centre"]), np.exp(self.arrays["log_spread"])
        noise = self._noise(rng)
        offsets = es.sigma * es.final_sigma_share**progress * spread * noise
        sides = [es.to_weights(centre + offsets), es.to_weights(centre - offsets)]
        returns = np.concatenate([self.returns(side, generation) for side in sides])
        counted = max(round(es.trials * (es.worst_share + (es.final_worst_share - es.worst_share) * progress)), 1)
        scores = np.sort(returns)[:, :counted].mean(1, np.float64)
        ahead, behind = np.split(centred_ranks(scores).astype(np.float32), 2)

        # Not matrix products, whose rounding can depend on the BLAS thread count.
        direction = self._adam(np.einsum("p,pw->w", ahead - behind, noise) / es.population, generation + 1)
        widening = np.einsum("p,pw->w", ahead + behind, noise * noise) / es.population
        log_spread = self.arrays["log_spread"] + es.sigma_rate * (widening - widening.mean())
        centre = centre + es.learning_rate * es.final_rate_share**progress * (
            spread * direction - es.weight_decay * centre
        )
        newest_share = self.lab.progress(1) / max(es.averaging, self.lab.progress(1))
        average = es.to_point(self.arrays["average"])
        self.arrays |= {
            "centre": es.to_weights(centre),
            "average": es.to_weights(average + newest_share * (centre - average)),
            "log_spread": log_spread.clip(-_MOST_LOG_SPREAD, _MOST_LOG_SPREAD),
        }
        return returns.mean(1, np.float64)

    def ranked(self) -> Array:
        return self.arrays["average"][None]

    def _noise(self, rng: np.random.Generator) -> Array:
        """Normal, but for the part that all of a unit's weights share.

        With inputs of one sign that part only shifts the unit's bias, by an amount that grows with their number.
        """
        noise = rng.standard_normal((self.settings.population // 2, self.lab.wiring.weight_count), np.float32)
        for block in self.lab.wiring.split(noise).values():
            if block.ndim == 3:
                block -= (1 - block.shape[2] ** -0.5) * block.mean(2, keepdims=True)
        return noise

    def _adam(self, gradient: Array, steps: int) -> Array:
        momentum, variance = self.arrays["momentum"], self.arrays["variance"]
        momentum += (1 - _BETA1) * (gradient - momentum)
        variance += (1 - _BETA2) * (gradient * gradient - variance)
        return momentum / (1 - _BETA1**steps) / (np.sqrt(variance / (1 - _BETA2**steps)) + _EPSILON)
