"""Proximal policy optimisation (Schulman et al. 2017) for independent agents, with or without memory."""

from agentlab import Part, hookimpl
from agentlab_ppo.learner import Ppo


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    """The learner `ppo`."""
    return [Ppo]
