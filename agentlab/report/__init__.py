"""What a plugin needs to add to reports, replays and reproductions."""

from agentlab.model.canvas import Canvas
from agentlab.report.camera import Camera
from agentlab.report.content import Chart, Claim, Painter, Reproduction, Section
from agentlab.report.drawing import COLOURS, line_style, panels, plot_band, shared_legend, wrap
from agentlab.report.verdicts import agrees, exceeds
from agentlab.runs.comparing.groups import Group, facets, group_runs
from agentlab.runs.exporting.stepping import steps
from agentlab.support.digits import PValue
from agentlab.support.intervals import FEWEST

__all__ = [
    "COLOURS",
    "FEWEST",
    "Camera",
    "Canvas",
    "Chart",
    "Claim",
    "Group",
    "PValue",
    "Painter",
    "Reproduction",
    "Section",
    "agrees",
    "exceeds",
    "facets",
    "group_runs",
    "line_style",
    "panels",
    "plot_band",
    "shared_legend",
    "steps",
    "wrap",
]
