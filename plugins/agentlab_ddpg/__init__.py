"""Deep deterministic policy gradient (Lillicrap et al. 2015) for a cohort of independent agents."""

from agentlab import Part, hookimpl
from agentlab_ddpg.learner import Ddpg


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    """The learner `ddpg`."""
    return [Ddpg]
