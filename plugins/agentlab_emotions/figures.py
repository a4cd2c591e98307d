"""The shapes of pride and surprise, for the report."""

from collections.abc import Sequence

import numpy as np

from agentlab.report import Chart, Group, Section, line_style, panels, shared_legend
from agentlab_emotions.achievement import pride_curve, surprise_surface

_GRID = np.linspace(0, 1, 61)


def sections(groups: Sequence[Group]) -> list[Section]:
    """Pride's curves and surprise's surface, if any of the groups has that affect."""
    affects = {name: settings for group in reversed(groups) for name, settings in group.config["affect"].items()}
    section = Section("The feelings")
    if pride := affects.get("pride"):
        figure, (axis,) = panels(1)
        for index, c1 in enumerate(np.geomspace(pride["c1_low"], pride["c1_high"], 3)):
            axis.plot(_GRID, pride_curve(_GRID, c1), label=f"C1 = {c1:.3g}", **line_style(index))
        axis.set(xlabel="accuracy", ylabel="pride")
        shared_legend(figure)
        section.items.append(Chart("Pride curves", figure, "Across the range of personalities, before noise."))
    if surprise := affects.get("surprise"):
        figure, axes = panels(3, size=(3.0, 2.6))
        for axis, degrees in zip(axes, np.array([-1, 0, 1]) * surprise["c2_degrees"], strict=True):
            surface = surprise_surface(_GRID[None], _GRID[:, None], np.radians(degrees)).clip(0, 1)
            image = axis.contourf(_GRID, _GRID, surface, np.linspace(0, 1, 11), cmap="cividis")
            axis.set(title=f"C2 = {degrees:g}°", xlabel="accuracy", ylabel="confidence", aspect="equal")
        figure.colorbar(image, ax=axes, label="surprise")
        section.items.append(Chart("Surprise surface", figure, "Across the range of personalities, before noise."))
    return [section] if section.items else []
