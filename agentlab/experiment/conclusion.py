"""The test that ends a run."""

import math
from typing import Any

import numpy as np

from agentlab.engine.declarations import NOISE
from agentlab.experiment.lab import Lab
from agentlab.experiment.matching import of_learners
from agentlab.model.champions import identities_of
from agentlab.model.learning import Training
from agentlab.support.arrays import Array, Arrays
from agentlab.support.intervals import mean_defined

# Agents that only live are validated on further lives, of so many of them or of a tenth.
_FEWEST_VALIDATED = 200


def _forms(lab: Lab, champions: Array) -> dict[str, int]:
    """How many champions have kept the noise on their outputs and how many have not, if they could."""
    if not lab.noisy_outputs:
        return {}
    blocks = lab.wiring.split(np.asarray(champions)).items()
    noisy = int((np.hstack([block for name, block in blocks if lab.wiring.owners[name] == NOISE]) > 0).any(1).sum())
    return {"noisy": noisy, "plain": len(champions) - noisy}


def conclude(lab: Lab, training: Training, champions: Array) -> tuple[dict[str, Any], Arrays]:
    """Test the champions. Returns the entries for result.json, and the arrays for test.npz."""
    testing, lived = lab.testing, training.outcomes()
    outcomes = lived or testing.test(champions, lab.test_trials)
    arrays: Arrays = {"fitness": outcomes.fitness, "shaped": outcomes.shaped, **outcomes.measures}
    hidden = {label for each in lab.recordable.values() if each.hidden for label in each.labels}
    numbers = {name: float(mean_defined(values, None)) for name, values in arrays.items() if name not in hidden}
    more_numbers, more_arrays = testing.environment.assess(testing, champions, training.history())
    # On trials of its own, so that a sweeper which tunes the score never sees the test.
    if lived:
        count = min(lab.agents, max(_FEWEST_VALIDATED, lab.agents // 10))
        validation = testing.live(champions, 0, count, "validation")
    else:
        validation = of_learners(testing, testing.test(champions, lab.test_trials, "validation"))
    results: dict[str, Any] = {
        "score": float(validation.fitness.mean()),
        "test": {name: None if math.isnan(value) else value for name, value in (numbers | more_numbers).items()},
    }
    by_age = {f"life.{name}": values.astype(np.float32) for name, values in outcomes.by_age.items()}
    notes = {
        "evolved": lab.evolved(champions[0]),
        "empty_manipulation": testing.why_empty(outcomes),
        "held_at": testing.means,
        "phases": [list(phase) for phase in testing.environment.phases_of_life],
        "champion_forms": _forms(lab, champions),
        "drawn_world": testing.draws_when_built,
    }
    own = {f"setting.{key}": values for key, values in testing.settings_of(champions).items()}
    if (agents := identities_of(champions)) and agents.ages.any():
        own["first_age"] = agents.ages
    if agents and agents.names is not None:
        own["subject"] = agents.names
    found, more = training.findings()
    results |= (
        {name: note for name, note in notes.items() if note} | found | {"test": results["test"] | found.get("test", {})}
    )
    own |= more
    return results, arrays | {"length": outcomes.length} | by_age | own | more_arrays
