"""CMA-ES, through the `cmaes` library."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from agentlab import Array, Arrays, Evaluator, Training
from agentlab_evolution.base import Evolution, Search

# Beyond this, decomposing the full matrix costs more than a generation's trials.
_MOST_WEIGHTS_FOR_FULL = 300
# Samples that are closer than this hardly differ in float32, and their ties would wreck the covariance.
_SMALLEST_SD = 1e-5
# Far beyond any use. It keeps a run finite where nothing is selected.
_LARGEST_SD = 100.0
# Where the best reply depends on the others, the mean would leap to and fro for ever unless its steps were cut.
_FINAL_SHARE_AMONG_STRANGERS = 0.1
_MOST_REDRAWS = 30


class Cma(Evolution):
    """CMA-ES, with a full or a diagonal covariance."""

    option = "cma"
    earlier_defaults = {"redraw": False}

    generations: int = Field(2000, ge=0, le=100_000_000)
    population: int = Field(100, ge=4)
    sigma: float = Field(0.5, gt=0, description="first SD of the samples")
    covariance: Literal["auto", "full", "diagonal"] = Field("auto", description="auto is full up to 300 weights")
    redraw: bool = Field(True, description="draw a sample again if it is beyond a bound of a setting in `evolve`")

    def is_full(self, lab: Evaluator) -> bool:
        """Whether the covariance is a full matrix. The library has no diagonal one for a single weight."""
        most = _MOST_WEIGHTS_FOR_FULL if self.covariance == "auto" else 1
        return self.covariance == "full" or lab.wiring.weight_count <= most

    def memory(self, lab: Evaluator) -> int:
        return super().memory(lab) + self.is_full(lab) * 8 * (self.population + 8) * lab.wiring.weight_count**2

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return CmaSearch(self, lab, initial)


class CmaSearch(Search[Cma]):
    """The library saves itself only by pickling, so its numbers are copied in and out instead."""

    def random_start(self) -> Array:
        return np.zeros((1, self.lab.wiring.weight_count), np.float32)

    def begin(self, initial: Array) -> Arrays:
        return _numbers(self._optimiser(initial[0].astype(np.float64)))

    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        optimiser = self._optimiser(self.arrays["_mean"])
        for name in _numbers(optimiser):
            setattr(optimiser, name, np.copy(self.arrays[name])[()])
        optimiser.reseed_rng(int(rng.integers(2**32)))
        cooled = self.settings.sigma * _FINAL_SHARE_AMONG_STRANGERS ** self.lab.progress(generation)
        _condition(optimiser, cooled if self.settings.meets_strangers(self.lab) else _LARGEST_SD)
        samples = self._samples(optimiser)
        fitness = self.evaluate(samples.astype(np.float32), generation)
        optimiser.tell(list(zip(samples, -fitness, strict=True)))
        self.arrays = _numbers(optimiser)
        return fitness

    def _samples(self, optimiser: Any) -> Array:
        """A setting turns back at its bounds, so good samples on both sides of one would average to the bound itself.

        They are drawn again and not moved inside, since a point that it could not have drawn makes the search diverge.
        """
        samples = np.array([optimiser.ask() for _ in range(self.settings.population)])
        for _ in range(_MOST_REDRAWS * self.settings.redraw):
            is_inside = np.isclose(self.lab.within_bounds(samples), samples, rtol=0).all(axis=1)
            if is_inside.all():
                break
            samples[~is_inside] = [optimiser.ask() for _ in samples[~is_inside]]
        return samples

    def ranked(self) -> Array:
        return self.arrays["_mean"][None].astype(np.float32)

    def _optimiser(self, mean: Array) -> Any:
        from cmaes import CMA, SepCMA

        kind = CMA if self.settings.is_full(self.lab) else SepCMA
        return kind(mean, self.settings.sigma, population_size=self.settings.population)


def _condition(optimiser: Any, largest_sd: float) -> None:
    """Keeps the samples' SD in every direction within the limits."""
    is_full, covariance = optimiser._C.ndim == 2, optimiser._sigma**2 * optimiser._C
    found, axes = np.linalg.eigh(covariance) if is_full else (covariance, None)
    variances = found.clip(_SMALLEST_SD**2, max(largest_sd, _SMALLEST_SD) ** 2)
    if (variances != found).any():
        # Sigma takes up the size, or else it and the covariance would drift apart until one overflowed.
        sigma, shape = np.sqrt(variances.max()), variances / variances.max()
        optimiser._sigma, optimiser._C = sigma, shape if axes is None else axes * shape @ axes.T
        optimiser._pc = np.zeros_like(optimiser._pc)


def _numbers(optimiser: Any) -> Arrays:
    return {
        name: np.asarray(value)
        for name, value in vars(optimiser).items()
        if isinstance(value, np.ndarray | np.generic | int | float)
    }
