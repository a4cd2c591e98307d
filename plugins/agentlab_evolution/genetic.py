"""Genetic algorithms on bitstrings: the one that the fear paper describes, and the one it released."""

from typing import Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from agentlab import Array, Arrays, Evaluator, Training, UserError
from agentlab_evolution.base import Evolution, Search, best_first


class Bitstring(Evolution):
    """A genetic algorithm whose genes are whole numbers of `gene_bits` bits, one for each weight."""

    gene_bits: int = Field(8, ge=1, le=16)
    weight_limit: float = Field(5.0, gt=0, description="gene g is the weight limit - 2 limit (g + 1) / 2**bits")

    @property
    def resolution(self) -> float:
        """The step between neighbouring weights."""
        return 2 * self.weight_limit / 2**self.gene_bits

    def check(self, lab: Evaluator) -> None:
        super().check(lab)
        beyond = np.full(lab.wiring.weight_count, self.weight_limit + self.resolution)
        if lab.evolved(beyond) and np.allclose(lab.within_bounds(beyond), beyond):
            raise UserError("A setting in evolve cannot reach its bounds under this learner.weight_limit. Raise it.")

    def decode(self, genes: Array) -> Array:
        """The weights that the genes stand for, in the same shape."""
        weights = np.multiply(genes, -self.resolution, dtype=np.float32)
        weights += self.weight_limit - self.resolution
        return weights

    def encode(self, weights: Array) -> Array:
        """The genes that come nearest to the weights."""
        if (largest := np.abs(weights).max()) > self.weight_limit:
            raise UserError(
                f"init has a weight of size {largest:.3g}, more than a gene holds. Raise learner.weight_limit."
            )
        genes = np.rint((self.weight_limit - weights) / self.resolution - 1)
        return genes.clip(0, 2**self.gene_bits - 1).astype(np.uint16)

    def mutate(self, genes: Array, rate: float, rng: np.random.Generator) -> Array:
        """A copy in which each bit has flipped with probability `rate`."""
        bits = genes.size * self.gene_bits
        gene, bit = np.divmod(rng.choice(bits, rng.binomial(bits, rate), replace=False, shuffle=False), self.gene_bits)
        children = genes.copy()
        np.bitwise_xor.at(children.reshape(-1), gene, (1 << bit).astype(np.uint16))
        return children


B = TypeVar("B", bound=Bitstring)


class BitstringSearch(Search[B]):
    """Keeps a population as `genes`, with the `fitness` of each row."""

    def random_start(self) -> Array:
        shape = self.settings.population, self.lab.wiring.weight_count
        return self.settings.decode(self.lab.rng("genes").integers(2**self.settings.gene_bits, size=shape))

    def begin(self, initial: Array) -> Arrays:
        size = self.settings.population
        genes = self.settings.encode(initial[np.arange(size) % len(initial)])
        return {"genes": genes, "fitness": np.zeros(size), "evaluations": np.zeros(size, np.int64)}

    def ranked(self) -> Array:
        return self.settings.decode(self.arrays["genes"][best_first(self.arrays["fitness"])])


class GenerationalGa(Bitstring):
    """The paper's GA: the best individuals' mutated children replace everyone."""

    option = "ga"

    parents: int | None = Field(None, ge=1, description="how many have children; null for a fifth of the population")
    mutation: float = Field(0.0001, ge=0, le=1, description="chance that a bit flips")
    setting_mutation: float = Field(0.03, ge=0, le=1, description="a further chance for the few bits of `evolve`")

    @model_validator(mode="after")
    def _enough_individuals(self) -> Self:
        if (self.parents or 0) > self.population:
            raise ValueError(f"parents={self.parents} is more than population={self.population}; lower it")
        return self

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return GenerationalSearch(self, lab, initial)


class GenerationalSearch(BitstringSearch[GenerationalGa]):
    """`learner=ga` at work."""

    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        ga, genes = self.settings, self.arrays["genes"]
        if generation:
            parents = best_first(self.arrays["fitness"])[: ga.parents or max(ga.population // 5, 1)]
            genes = ga.mutate(genes[np.sort(np.resize(parents, ga.population))], ga.mutation, rng)
            if settings := self.gene_count:
                genes[:, -settings:] = ga.mutate(genes[:, -settings:], ga.setting_mutation, rng)
        self.arrays = {"genes": genes, "fitness": self.evaluate(ga.decode(genes), generation)}
        return self.arrays["fitness"]


class SteadyGa(Bitstring):
    """The released GA: each individual has one child, which replaces the worst if it is as good."""

    option = "steady_ga"

    population: int = Field(20, ge=2)
    same_trials: bool = Field(False, description="whether the individuals of a generation meet the same trials")
    mutation_start: float = Field(100.0, ge=0, description="p at first; a bit flips with probability p / scale")
    mutation_scale: float = Field(200.0, gt=0)
    mutation_fast_fall: float = Field(2.0, gt=0, description="p falls by this each generation while above the knee")
    mutation_knee: float = Field(25.0, ge=0)
    mutation_slow_fall: float = Field(1.0, ge=0, description="and by this afterwards")
    mutation_floor: float = Field(2.0, ge=0, description="down to this")

    def mutation_rate(self, generation: int) -> float:
        """The chance that a bit flips in this generation."""
        fast = min(generation, max(np.ceil((self.mutation_start - self.mutation_knee) / self.mutation_fast_fall), 0))
        level = self.mutation_start - fast * self.mutation_fast_fall - (generation - fast) * self.mutation_slow_fall
        return float(min(max(level, self.mutation_floor) / self.mutation_scale, 1))

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return SteadySearch(self, lab, initial)


class SteadySearch(BitstringSearch[SteadyGa]):
    """`learner=steady_ga` at work. An individual's fitness is the mean of all its evaluations.

    Among strangers it is only the latest, since the earlier ones were earned in a population that has gone.
    """

    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        ga = self.settings
        genes, fitness, evaluations = (self.arrays[name] for name in ("genes", "fitness", "evaluations"))
        children = ga.mutate(genes, ga.mutation_rate(generation), rng)
        scores, child_scores = np.split(self.evaluate(ga.decode(np.concatenate([genes, children])), generation), 2)
        evaluations[:] = 1 if ga.meets_strangers(self.lab) else evaluations + 1
        fitness += (scores - fitness) / evaluations
        for child, score in zip(children, child_scores, strict=True):
            worst = fitness.argmin()
            if score >= fitness[worst]:
                genes[worst], fitness[worst], evaluations[worst] = child, score, 1
        return fitness
