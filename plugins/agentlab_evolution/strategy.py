"""An evolution strategy on real-valued weights, after Salimans et al. (2017), with a sigma for each weight."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from agentlab import Array, Arrays, Evaluator, Training
from agentlab_evolution import leaps
from agentlab_evolution.base import Evolution, Search
from agentlab_evolution.layers import find_fans, second_moments, stretch, whitening

_BETA1, _BETA2, _EPSILON = 0.5, 0.999, 1e-8
# Far beyond any use. They keep a very long or very hot run finite.
_MOST_LOG_SPREAD, _MOST_KNEES = 3.0, 20.0
_GENERATIONS_BETWEEN_LOOKS, _SHARE_OF_A_NEW_LOOK = 40, 0.3
_GENERATIONS_BETWEEN_LEAPS = 25
_PIVOT_RATE = 0.6
_STRETCH_PACE = 5.0  # a gain sums the evidence of all of a layer's units, so it can take longer steps


class EvolutionStrategy(Evolution):
    """Mirrored samples around one set of weights, ranked, and followed uphill with Adam."""

    option = "es"
    earlier_defaults = {"whitening": 0.0, "stretch": 0.0, "leaps": 0.0, "setting_sigma_rate": None}

    generations: int = Field(2000, ge=0, le=100_000_000)
    same_trials: bool = Field(False, description="whether all samples meet the same trials, or only each mirrored pair")
    sigma: float = Field(0.7, gt=0, description="SD of the samples")
    final_sigma_share: float = Field(0.6, gt=0, le=1, description="sigma falls geometrically to this share of itself")
    sigma_rate: float = Field(0.1, ge=0, le=10, description="how fast each weight finds a sigma of its own")
    setting_sigma_rate: float | None = Field(
        1.0, ge=0, le=10, description="how fast a setting in `evolve` narrows its sigma; null treats it as a weight"
    )
    knee: float | None = Field(
        6.0, gt=0, description="a weight past this size moves in proportion to it; null for never"
    )
    whitening: float = Field(
        0.4, ge=0, le=0.5, description="how far a layer's noise is evened out over its inputs; 0.5 for wholly"
    )
    stretch: float = Field(0.045, ge=0, le=1, description="SD of the noise on each input's gain, as a share of sigma")
    learning_rate: float = Field(0.15, gt=0)
    final_rate_share: float = Field(
        0.25, gt=0, le=1, description="the rate falls geometrically to this share of itself"
    )
    weight_decay: float = Field(0.007, ge=0, description="weights shrink by this times the rate each generation")
    worst_share: float = Field(1.0, gt=0, le=1, description="rank samples by this share of their trials, the worst")
    final_worst_share: float = Field(1.0, gt=0, le=1, description="what that share moves to over the run")
    averaging: float = Field(0.08, ge=0, le=1, description="the champion is a running mean over this share of the run")
    leaps: float = Field(0.1, ge=0, le=0.9, description="share of the evaluations that go to trying large changes")
    initial_sd: float = Field(0.5, ge=0, description="SD of the first weights")

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if self.population % 2:
            raise ValueError(f"population={self.population} must be even, because samples come in mirrored pairs")
        return self

    @property
    def spared_pairs(self) -> int:
        """How many pairs each generation does without, to pay for leaps. It is 0 if they would not pay for any."""
        pairs = int(self.leaps * self.population / 2)
        return pairs if 2 * pairs * _GENERATIONS_BETWEEN_LEAPS > leaps.FURTHER_EVALUATIONS else 0

    def to_weights(self, point: Array) -> Array:
        """The weights at a point of the space that is searched."""
        return self.knee * np.sinh((point / self.knee).clip(-_MOST_KNEES, _MOST_KNEES)) if self.knee else point

    def to_point(self, weights: Array) -> Array:
        """Into the space that is searched, where steps of one size suit small and large weights alike."""
        return self.knee * np.arcsinh(weights / self.knee) if self.knee else weights

    def check(self, lab: Evaluator) -> None:
        super().check(lab)
        find_fans(lab.wiring)

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return StrategySearch(self, lab, initial)


def centred_ranks(fitness: Array) -> Array:
    """From -1/2 to 1/2. Ties share a rank, so that a flat landscape gives no push."""
    ordered = np.sort(fitness)
    ranks = (np.searchsorted(ordered, fitness, "left") + np.searchsorted(ordered, fitness, "right") - 1) / 2
    return ranks / (len(fitness) - 1) - 0.5


class StrategySearch(Search[EvolutionStrategy]):
    """`learner=es` at work. Its champion is the running `average` of the `centre`.

    A step has a number for each weight, and then a gain and a shift for each input of a layer. A gain stretches its
    input around a pivot, which moves to where that does least harm. So a threshold can sharpen and stay in place.
    Adam counts its steps from the generation in which the last leap `landed`.
    """

    def __init__(self, settings: EvolutionStrategy, lab: Evaluator, initial: Array | None) -> None:
        super().__init__(settings, lab, initial)
        self._fans = find_fans(lab.wiring) if settings.whitening or settings.stretch else {}
        sizes = [fan.places.shape[1] - 1 for fan in self._fans.values()]
        self._inputs_of = dict(zip(self._fans, np.split(np.arange(sum(sizes)), np.cumsum(sizes)), strict=False))
        self._ends = np.cumsum([lab.wiring.weight_count, sum(sizes), sum(sizes)])
        genes = 0 if settings.setting_sigma_rate is None else self.gene_count
        self._genes = slice(self._ends[0] - genes, self._ends[0])

    def random_start(self) -> Array:
        return self.settings.initial_sd * self.lab.rng("start").standard_normal(
            (1, self.lab.wiring.weight_count), np.float32
        )

    def begin(self, initial: Array) -> Arrays:
        centre = initial[0].astype(np.float32)
        zeros = {name: np.zeros(self._ends[2], np.float32) for name in ("momentum", "variance", "log_spread")}
        pivots = zeros["variance"][self._ends[1] :].copy()
        return {"centre": centre, "average": centre, "pivots": pivots, "landed": np.array(0), **zeros}

    def restore(self, state: Arrays) -> None:
        # A checkpoint of format 1 may hold neither spreads nor an average.
        super().restore(self.begin(state["centre"][None]) | state if "centre" in state else state)

    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        es, progress = self.settings, self.lab.progress(generation)
        centre, sigma = es.to_point(self.arrays["centre"]), es.sigma * es.final_sigma_share**progress
        is_due = generation % _GENERATIONS_BETWEEN_LOOKS == 0
        if any(is_due or f"moments.{bias}" not in self.arrays for bias in self._fans):
            self._look_at_inputs(generation)
        noise = self._noise(es.population // 2 - es.spared_pairs, rng)
        offsets = self._shaped(sigma * noise)
        samples = np.concatenate([self._moved(centre, side) for side in (offsets, -offsets)])
        returns = self.returns(samples, generation, np.tile(np.arange(len(noise)), 2) * (not es.same_trials))
        ahead, behind = np.split(centred_ranks(self._scores(returns, generation)).astype(np.float32), 2)

        rate = es.learning_rate * es.final_rate_share**progress
        direction = self._adam((ahead - behind) @ noise / len(samples), generation + 1 - int(self.arrays["landed"]))
        direction[self._ends[0] :] *= _STRETCH_PACE
        decay = rate * es.weight_decay * centre
        decay[self._genes] = 0  # the middle of a setting's range is no better than the rest
        moved = self._moved(centre - decay, self._shaped(rate * direction))
        self._adapt_noise(noise, (ahead + behind) / len(samples))
        newest_share = self.lab.progress(1) / max(es.averaging, self.lab.progress(1))
        average = es.to_point(self.arrays["average"])
        average = average + newest_share * (es.to_point(moved) - average)
        self.arrays |= {"centre": moved, "average": es.to_weights(average)}
        if es.spared_pairs and (generation + 1) % _GENERATIONS_BETWEEN_LEAPS == 0:
            self._leap(generation)
        return returns.mean(1, np.float64)

    def ranked(self) -> Array:
        return self.arrays["average"][None]

    def _scores(self, returns: Array, generation: int) -> Array:
        """Each row's mean over those of its trials that count."""
        es = self.settings
        share = es.worst_share + (es.final_worst_share - es.worst_share) * self.lab.progress(generation)
        return np.sort(returns)[:, : max(round(es.trials * share), 1)].mean(1, np.float64)

    def _leap(self, generation: int) -> None:
        """Spends the evaluations that were spared on large changes, and goes on from one if it is better."""
        es, centre = self.settings, self.arrays["centre"]

        def score(rows: Array, fellows: Array, residents: int) -> Array:
            return self._scores(self.returns(rows, generation, es.population + fellows, residents), generation)

        count = 2 * es.spared_pairs * _GENERATIONS_BETWEEN_LEAPS - leaps.FURTHER_EVALUATIONS
        proposed = leaps.propose(self.lab, centre, count, generation)
        if (leap := leaps.choose(proposed, centre, self.arrays["average"], score)) is not None:
            noise = {name: self.arrays[name] for name in ("log_spread", "pivots")}
            self.arrays |= self.begin(leap[None]) | noise | {"landed": np.array(generation + 1)}

    def _look_at_inputs(self, generation: int) -> None:
        found = second_moments(self.lab, self._fans, self.arrays["centre"], f"inputs of generation {generation}")
        for bias, moments in found.items():
            known = self.arrays.get(f"moments.{bias}", moments)
            known = self.arrays[f"moments.{bias}"] = known + _SHARE_OF_A_NEW_LOOK * (moments - known)
            self.arrays[f"whitening.{bias}"] = whitening(known, self.settings.whitening)

    def _noise(self, pairs: int, rng: np.random.Generator) -> Array:
        """Normal, but for the part that all of a unit's weights share, in a matrix that is not whitened.

        With inputs of one sign that part only shifts the unit's bias, by an amount that grows with their number.
        """
        noise, wiring = rng.standard_normal((pairs, self._ends[2]), np.float32), self.lab.wiring
        for name, block in wiring.split(noise[:, : self._ends[0]]).items():
            if block.ndim == 3 and not (self.settings.whitening and wiring.weights[name].bias in self._fans):
                block -= (1 - block.shape[2] ** -0.5) * block.mean(2, keepdims=True)
        return noise

    def _shaped(self, steps: Array) -> Array:
        """Whitened, and with each number's own spread. It changes `steps`."""
        for bias, fan in self._fans.items():
            steps[..., fan.places] = steps[..., fan.places] @ self.arrays[f"whitening.{bias}"]
        return steps * np.exp(self.arrays["log_spread"])

    def _moved(self, point: Array, steps: Array) -> Array:
        """The weights that each of `steps` leads to."""
        own, gains, shifts = np.split(steps, self._ends[:2], axis=-1)
        weights, share = self.settings.to_weights(point + own), self.settings.stretch
        gains, shifts = share * gains, share * (shifts - gains * self.arrays["pivots"])
        for bias, inputs in self._inputs_of.items():
            stretch(weights, self._fans[bias], self.arrays[f"moments.{bias}"], gains[..., inputs], shifts[..., inputs])
        return weights

    def _adapt_noise(self, noise: Array, merits: Array) -> None:
        """`merits` say how well each mirrored pair did as a whole, which tells how little its noise did harm."""
        widening, log_spread = merits @ (noise * noise), self.arrays["log_spread"]
        (_, gains, shifts), (_, of_gains, of_shifts) = (np.split(x, self._ends[:2], -1) for x in (noise, log_spread))
        pull = merits @ (gains * shifts) * np.exp(np.minimum(of_shifts - of_gains, 0))
        # Weights only share out their noise. A setting's may shrink on its own, and never spans more of its range.
        of_genes = log_spread[self._genes] + (self.settings.setting_sigma_rate or 0) * widening[self._genes]
        log_spread = log_spread + self.settings.sigma_rate * (widening - widening[: self._ends[0]].mean())
        log_spread[self._genes] = np.minimum(of_genes, 0)
        self.arrays |= {
            "pivots": self.arrays["pivots"] - _PIVOT_RATE * pull,
            "log_spread": log_spread.clip(-_MOST_LOG_SPREAD, _MOST_LOG_SPREAD),
        }

    def _adam(self, gradient: Array, steps: int) -> Array:
        momentum, variance = self.arrays["momentum"], self.arrays["variance"]
        momentum += (1 - _BETA1) * (gradient - momentum)
        variance += (1 - _BETA2) * (gradient * gradient - variance)
        return momentum / (1 - _BETA1**steps) / (np.sqrt(variance / (1 - _BETA2**steps)) + _EPSILON)
