"""What all the evolutionary learners share."""

from abc import abstractmethod
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from agentlab import Array, Arrays, Evaluator, Learner, Measure, Training, UserError

# How far the share of clones among an individual's partners may be from `relatedness`, in most generations.
_KINSHIP_TOLERANCE = 0.02


class Evolution(Learner):
    """A learner that evaluates a `population` of rows of weights in each generation, each on some `trials`."""

    generations: int = Field(5000, ge=0, le=100_000_000)
    population: int = Field(100, ge=2)
    trials: int = Field(30, ge=1, le=1_000_000, description="trials in one evaluation")
    same_trials: bool = Field(True, description="whether the individuals of a generation meet the same trials")
    objective: dict[str, float] = Field(
        {}, description="maximise this weighted sum of results, as in {pain: -1, steps: -0.01}; empty for the return"
    )
    relatedness: float = Field(
        0.0, ge=0, le=1, description="chance that another player is one's clone, and not anyone of the generation"
    )

    @property
    def side_by_side(self) -> int:
        return self.trials

    def meets_strangers(self, lab: Evaluator) -> bool:
        """If so, a fitness depends on the rest of the population, and cannot be compared with one from another."""
        return (lab.players or 1) > 1 and self.relatedness < 1

    def check(self, lab: Evaluator) -> None:
        if self.generations and not lab.wiring.weight_count:
            raise UserError(
                f"{self.title()} has nothing to search for: no part has weights. Name settings in evolve=[...], or "
                "use learner=none."
            )
        results = ["fitness", "shaped", "length", *lab.wiring.labels(Measure)]
        for name in self.objective.keys() - results:
            raise UserError(f"learner.objective: there is no result '{name}'. Choose from {', '.join(results)}.")
        if self.relatedness and not lab.players:
            raise UserError(
                f"learner.relatedness is about other players, and {lab.environment.title()} has none. Leave it out."
            )
        clones = round(self.relatedness * self.trials)
        if self.meets_strangers(lab) and abs(clones / self.trials - self.relatedness) > _KINSHIP_TOLERANCE:
            raise UserError(
                f"learner.relatedness={self.relatedness} would act as {clones / self.trials:.2g}, since a partner is a "
                f"clone in {clones} of learner.trials={self.trials}. Use {0.5 / _KINSHIP_TOLERANCE:.0f} trials or more."
            )

    def memory(self, lab: Evaluator) -> int:
        return self.population * (48 * lab.wiring.weight_count + 400 * self.trials)


E = TypeVar("E", bound=Evolution)


class Search(Training, Generic[E]):
    """Keeps its whole state in `arrays`, which holds only the initial weights until the first generation."""

    def __init__(self, settings: E, lab: Evaluator, initial: Array | None) -> None:
        self.settings, self.lab = settings, lab
        self.gene_count = len(lab.evolved(lab.origin))  # the settings in `evolve`, which end each row
        self._blas = ThreadpoolController()
        if initial is None:
            initial = self.random_start()
            if len(initial) == 1:  # a search from one point starts at the settings in the config
                initial = np.where(np.isnan(lab.origin), initial, lab.origin)
        self.arrays: Arrays = {"initial": initial}

    @abstractmethod
    def random_start(self) -> Array:
        """The rows of weights to begin with when `init` gives none."""

    @abstractmethod
    def begin(self, initial: Array) -> Arrays:
        """The state before the first generation."""

    @abstractmethod
    def advance(self, generation: int, rng: np.random.Generator) -> Array:
        """Do one generation, and return the fitnesses to log."""

    @abstractmethod
    def ranked(self) -> Array:
        """The current weights, best first."""

    def returns(self, weights: Array, generation: int, fellows: Array | None = None, residents: int = 0) -> Array:
        """What is maximised, as (row of weights, trial). `fellows`, if given, says which rows share their trials."""
        settings = self.settings
        sharing = settings.same_trials if fellows is None else fellows
        outcomes = self.lab.outcomes(weights, generation, settings.trials, sharing, settings.relatedness, residents)
        results = {"fitness": outcomes.fitness, "shaped": outcomes.shaped, "length": outcomes.length}
        results |= outcomes.measures
        for name in settings.objective:
            if np.isnan(results[name]).any():
                raise UserError(f"learner.objective: {name} is undefined in some trials. Choose another result.")
        if not settings.objective:
            return outcomes.shaped
        return np.sum([weight * results[name] for name, weight in settings.objective.items()], axis=0)

    def evaluate(self, weights: Array, generation: int) -> Array:
        """Each row's mean of `returns`."""
        return self.returns(weights, generation).mean(axis=1)

    def step(self, index: int) -> dict[str, float]:
        if "initial" in self.arrays:
            self.arrays = self.begin(self.arrays["initial"])
        with self._blas.limit(limits=1, user_api="blas"):  # so that rounding does not depend on the core count
            fitness = self.advance(index, self.lab.rng("evolution", index))
        evolved = self.lab.evolved(self.ranked()[0]) if self.gene_count else {}
        metrics = {"best": fitness.max(), "mean": fitness.mean(), "sd": fitness.std()}
        return metrics | {f"evolved.{key}": value for key, value in evolved.items()}

    def state(self) -> Arrays:
        return self.arrays

    def restore(self, state: Arrays) -> None:
        self.arrays = dict(state)

    def population(self) -> Array:
        if "initial" not in self.arrays:
            return self.ranked()
        initial = self.arrays["initial"]
        return initial[best_first(self.evaluate(initial, 0))] if len(initial) > 1 else initial

    def champions(self) -> Array:
        return self.population()[:1]


def best_first(fitness: Array) -> Array:
    """The order of the individuals from best to worst. Ties keep their order."""
    return np.argsort(-fitness, kind="stable")
