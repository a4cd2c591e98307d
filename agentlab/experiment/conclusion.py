"""The test that ends a run."""

import math
from typing import Any

import numpy as np

from agentlab.experiment.lab import Lab
from agentlab.model.learning import Training
from agentlab.support.arrays import Array, Arrays
from agentlab.support.intervals import mean_defined


def conclude(lab: Lab, training: Training, champions: Array) -> tuple[dict[str, Any], Arrays]:
    """Test the champions. Returns the entries for result.json, and the arrays for test.npz."""
    testing, lived = lab.testing, training.outcomes()
    outcomes = lived or testing.test(champions, lab.test_trials)
    arrays: Arrays = {"fitness": outcomes.fitness, "shaped": outcomes.shaped, **outcomes.measures}
    numbers = {name: float(mean_defined(values, None)) for name, values in arrays.items()}
    more_numbers, more_arrays = testing.environment.assess(testing, champions, training.history())
    # On trials of its own, so that a sweeper which tunes the score never sees the test.
    validation = lived or testing.test(champions, lab.test_trials, "validation")
    results = {
        "score": float(validation.fitness.mean()),
        "test": {name: None if math.isnan(value) else value for name, value in (numbers | more_numbers).items()},
    }
    by_age = {f"life.{name}": values.astype(np.float32) for name, values in outcomes.by_age.items()}
    evolved = {"evolved": lab.evolved(champions[0])} if lab.genes else {}
    return results | evolved, arrays | {"length": outcomes.length} | by_age | more_arrays
