"""A grid world whose maps are text."""

from agentlab import Part, hookimpl
from agentlab_grid.world import Grid


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Grid]
