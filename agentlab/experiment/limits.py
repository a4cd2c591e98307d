"""Refuses, before any work, an experiment that could not be finished."""

import math

import numpy as np

from agentlab.experiment.composition import Composition
from agentlab.model.channels import Measure
from agentlab.support.devices import available_memory
from agentlab.support.errors import UserError

_BYTES_PER_RESULT = 24  # it is held, checkpointed and written


def refuse_what_cannot_run(experiment: Composition, testing: Composition, training_bytes: int) -> None:
    champions = experiment.agents if experiment.learner.trains_each_agent else 1
    if testing.wiring.weights != experiment.wiring.weights:
        raise UserError("test.environment changes the controller's shape. Keep to keys that do not.")
    if experiment.genes and experiment.learner.trains_each_agent:
        raise UserError(
            f"{experiment.learner.title()} cannot search for {experiment.genes[0].key}. Use learner=cma, or evolve=[]."
        )
    idle = set(experiment.settings.evolve) - {gene.key for gene in experiment.genes}
    if idle and not experiment.has_init:
        raise UserError(f"evolve: {min(idle)} belongs to a seat that its init fixes. Leave out one or the other.")
    has_no_test = np.isnan(experiment.origin).any() and not experiment.has_init
    if has_no_test and any(math.isnan(clamp.value) for clamp in experiment.clamps):
        raise UserError(
            "lesion=[NAME:mean] takes the mean from an intact agent's test, and these are not trained yet. Train them "
            "intact, and then use `agentlab test RUN 'lesion=[NAME:mean]'`."
        )
    lifetime = experiment.lifetime or 1
    if experiment.test_trials * lifetime >= 2**32:
        raise UserError("test.trials times lifetime must stay under 4 billion. Lower one of them.")
    curves = champions if experiment.learner.searches else experiment.agents
    results = (
        (champions * experiment.test_trials + curves * lifetime)
        * (3 + len(experiment.wiring.labels(Measure)))
        * (experiment.players or 1)
    )
    needed, installed = training_bytes + results * _BYTES_PER_RESULT, available_memory()
    if needed > 0.9 * installed:
        raise UserError(
            f"This run would need about {needed / 1e9:,.0f} GB, and it may use {installed / 1e9:,.0f} GB here. "
            "Lower agents, test.trials, the learner's sizes or the controller's."
        )
