"""Refuses, before any work, an experiment that could not be finished."""

from agentlab.experiment.composition import Cast
from agentlab.model.channels import Measure
from agentlab.support.devices import available_memory
from agentlab.support.errors import UserError

_BYTES_PER_RESULT = 24  # it is held, checkpointed and written


def refuse_what_cannot_run(cast: Cast, testing: Cast, training_bytes: int) -> None:
    champions = cast.agents if cast.learner.trains_each_agent else 1
    if testing.wiring.weights != cast.wiring.weights:
        raise UserError("test.environment changes the controller's shape. Keep to keys that do not.")
    if cast.genes and cast.learner.trains_each_agent:
        raise UserError(f"{cast.learner.title()} cannot search for {cast.genes[0].key}. Use learner=cma, or evolve=[].")
    lifetime = cast.lifetime or 1
    if cast.test_trials * lifetime >= 2**32:
        raise UserError("test.trials times lifetime must stay under 4 billion. Lower one of them.")
    curves = champions if cast.learner.searches else cast.agents
    results = (champions * cast.test_trials + curves * lifetime) * (3 + len(cast.wiring.labels(Measure)))
    needed, installed = training_bytes + results * _BYTES_PER_RESULT, available_memory()
    if needed > 0.9 * installed:
        raise UserError(
            f"This run would need about {needed / 1e9:,.0f} GB, and it may use {installed / 1e9:,.0f} GB here. "
            "Lower agents, test.trials, the learner's sizes or the controller's."
        )
