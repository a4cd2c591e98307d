"""The things that plugins hand to the core for showing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from agentlab.runs.comparing.groups import Group
from agentlab.support.arrays import Arrays
from agentlab.support.intervals import Estimate
from agentlab.support.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

Verdict = Literal["replicated", "not replicated", "undecided"]


class Chart(NamedTuple):
    """A matplotlib figure for a report, with a `note` below it. It is saved as SVG, PDF and PNG."""

    title: str
    figure: "Figure"
    note: str = ""


@dataclass
class Section:
    """A part of a report under one heading. Strings are paragraphs of plain text. An empty one is left out."""

    title: str
    items: list[Chart | Table | str] = field(default_factory=list)


class Claim(NamedTuple):
    """What a paper says and the value that it gives, beside ours. `agrees` and `exceeds` make one."""

    text: str
    published: str
    ours: Estimate
    verdict: Verdict


@dataclass
class Reproduction:
    """A paper's design, as grids of overrides, and the claims that it tests."""

    name: str
    grids: Sequence[Sequence[str]]
    quick: Sequence[str]
    """Overrides that reduce it to a few minutes."""
    claims: Callable[[Sequence[Group]], Sequence[Claim]]


class Painter(Protocol):
    """Draws the frames of a replay from recorded channels."""

    channels: Sequence[str]

    def choose(self, record: Arrays) -> Sequence[int]:
        """Which of the recorded trials to show."""

    def paint(self, record: Arrays, step: int) -> "Image":
        """One frame. `record` holds the chosen trials as (step, trial, ...)."""
