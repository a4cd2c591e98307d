"""A grid world whose maps are text."""

from agentlab import Lab, Part, hookimpl
from agentlab_grid.painter import GridPainter
from agentlab_grid.world import Grid


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Grid]


@hookimpl
def agentlab_painter(lab: Lab) -> GridPainter | None:
    return GridPainter(lab.environment, lab) if isinstance(lab.environment, Grid) else None
