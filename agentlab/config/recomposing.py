"""Applies overrides to the configs of many saved runs."""

from collections.abc import Sequence

from agentlab.config.compose import Composer, Recipe
from agentlab.config.quoting import literal


class Recomposer:
    """Runs that differ only in `seed` and `init` share Hydra's work. `only_tests` is as in `Composer`."""

    def __init__(self, only_tests: bool = False) -> None:
        self._only_tests = only_tests
        self._composers: dict[str, Composer] = {}

    def recipe(self, saved: Recipe, overrides: Sequence[str]) -> Recipe:
        """`saved` under `overrides`, which follow its own in the result."""
        experiment = repr((saved.config | {"seed": None, "init": None}, saved.choices))
        if experiment not in self._composers:
            self._composers[experiment] = Composer(saved=saved, only_tests=self._only_tests)
        seed, init = saved.config["seed"], saved.config["init"]
        own = [f"seed={seed}", f"init={'null' if init is None else literal(init)}"]
        job = self._composers[experiment].job([*own, *overrides])
        return Recipe(job.config, [*saved.overrides, *job.overrides[len(own) :]], job.choices)
