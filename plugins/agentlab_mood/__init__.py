"""Blain and Rutledge (2020): momentary happiness follows surprise about winning, and not the points won."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentlab import Part, hookimpl
from agentlab.report import Reproduction
from agentlab_mood.claims import MOOD
from agentlab_mood.matlab import read_study
from agentlab_mood.parts import ChanceAndPoints, MomentaryHappiness, TwoCars

if TYPE_CHECKING:
    from pandas import DataFrame


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [TwoCars, ChanceAndPoints, MomentaryHappiness]


@hookimpl
def agentlab_read_table(path: Path) -> "DataFrame | None":
    return read_study(path) if path.suffix.lower() == ".mat" else None


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    return [MOOD]
