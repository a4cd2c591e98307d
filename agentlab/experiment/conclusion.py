"""The test that ends a run."""

import math
from typing import Any

from agentlab.experiment.lab import Lab
from agentlab.model.learning import Training
from agentlab.support.arrays import Array, Arrays
from agentlab.support.intervals import mean_defined


def conclude(lab: Lab, training: Training, champions: Array) -> tuple[dict[str, Any], Arrays]:
    """Test the champions. Returns the entries for result.json, and the arrays for test.npz."""
    testing, trials = lab.testing, lab.settings.test.trials
    outcomes = testing.test(champions, trials)
    arrays: Arrays = {"fitness": outcomes.fitness, "shaped": outcomes.shaped, **outcomes.measures}
    numbers = {name: float(mean_defined(values, None)) for name, values in arrays.items()}
    more_numbers, more_arrays = testing.environment.assess(testing, champions, training.history())
    results = {
        # On trials of its own, so that a sweeper which tunes the score never sees the test.
        "score": float(mean_defined(testing.test(champions, trials, "validation").fitness, None)),
        "test": {name: None if math.isnan(value) else value for name, value in (numbers | more_numbers).items()},
    }
    return results, arrays | {"length": outcomes.length} | more_arrays
