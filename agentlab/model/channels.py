"""What a part can declare: named, bounded values that parts exchange through the tick."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Channel:
    """A named value of one trial, which starts the trial at 0.

    Args:
        name: The part reads and writes it as `tick.NAME`.
        low: The least value that it takes. `agentlab check` holds the part to it.
        high: The greatest value that it takes.
        size: None for one number, a whole number for an array of that length, or a shape of up to four axes, such
            as (rows, columns), for a table.
        names: A name for each element, so that tables and figures say `strength.tone` in place of `strength.0`.
        hidden: True for bookkeeping, which figures, replays and the usual tables leave out.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    size: int | tuple[int, ...] | None = None
    names: Sequence[str] = field(default=(), kw_only=True, hash=False)
    hidden: bool = field(default=False, kw_only=True)

    @property
    def shape(self) -> tuple[int, ...]:
        """As NumPy gives it: empty for one number."""
        return () if self.size is None else tuple(self.size) if isinstance(self.size, Iterable) else (self.size,)

    @property
    def rows(self) -> int:
        """How many numbers it holds."""
        return math.prod(self.shape)

    @property
    def labels(self) -> list[str]:
        """A name for each number, such as `hidden.7`. A table counts row by row."""
        elements = self.names if len(self.names) else range(self.rows)
        return [self.name] if self.size is None else [f"{self.name}.{element}" for element in elements]

    def renamed(self, name: str) -> Self:
        """The same channel under another name."""
        other = copy.copy(self)
        vars(other)["name"] = name
        return other

    def place_of(self, element: str) -> int | None:
        """The place of the element that has this name or number, or None if there is none."""
        if element in self.names:
            return list(self.names).index(element)
        return int(element) if self.shape and element.isdecimal() and int(element) < self.rows else None


@dataclass(frozen=True)
class Signal(Channel):
    """World state that the environment shows to other parts and to the analysis, but not to the controller.

    In a world of several players all read the same values, unless `per_player=True` gives each its own.
    """

    per_player: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Observation(Channel):
    """What the environment shows to the agent. `body=direct` passes it to the controller.

    A table needs to count the states. `levels=N` says that each number takes only N evenly spaced values from `low` to
    `high`.
    """

    levels: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Measure(Channel):
    """A result, which any part but a control may declare. Its value at the end of each test trial is reported.

    NaN means that it does not apply to that trial. A life's result is the mean over its trials, or with `total=True`
    their sum. An environment of several players has one value for the group, or with `per_player=True` one for each.
    """

    total: bool = False
    per_player: bool = field(default=False, kw_only=True)


class Action(Channel):
    """What the agent does, from `low` to `high`. The environment declares and reads it, and the body writes it."""


@dataclass(frozen=True, init=False)
class Choice(Action):
    """An action that is one of `options` things. The environment reads it as a whole number from 0 to `options - 1`.

    `body=direct` gives it a motor for each option, and takes the largest. Another body writes the number itself, and
    the engine rounds it to the nearest option.
    """

    options: int = 2

    def __init__(self, name: str, options: int) -> None:
        vars(self).update(name=name, low=0, high=options - 1, size=None, names=(), options=options)


@dataclass(frozen=True)
class Sense(Channel):
    """An input of the controller, which the body writes.

    `levels` is as in `Observation`, and `one_hot` as in `Composite`. A sense that is just an observation times some
    `gains` names it in `observation`, and a lesion of the sense then holds that observation too.
    """

    levels: int = field(default=0, kw_only=True)
    one_hot: tuple[int, ...] = field(default=(), kw_only=True)
    observation: str | None = field(default=None, kw_only=True)
    gains: tuple[float, ...] = field(default=(), kw_only=True, repr=False)


@dataclass(frozen=True)
class Motor(Channel):
    """An output of the controller, from 0 to 1, which the body reads.

    `rest` is the value at which it does nothing, and at which a lesion holds it. With `choice=True` its elements stand
    for options of which the largest is taken, so a learner that explores picks one of them.
    """

    low: float = 0.0
    high: float = 1.0
    rest: float = 0.0
    choice: bool = False


class Feeling(Channel):
    """What an affect appraises. It can reach the controller and the reward."""


class Rating(Channel):
    """What the agent says when it is asked, such as how happy it is. `tick.report` fills it.

    It is NaN in a step without a report. In a fit, it holds the person's own answer.
    """


class Unit(Channel):
    """Activity inside the controller, such as a hidden layer. Other parts can read it."""


class State(Channel):
    """A part's own memory within a trial. Other parts cannot read it, but it can be recorded and lesioned."""


class Trait(State):
    """A part's own memory over a life. It is 0 at birth, and keeps its value from one trial to the next.

    Other parts can read it, if no other channel has its name.
    """


@dataclass(frozen=True)
class Weights:
    """Numbers that the learner searches for, and that the part reads as the array `tick.NAME`.

    `shape` is (length,) or, for a matrix, (to, from). The matrix of a network's layer may also name the channel that
    it `reads`, such as "inputs" or "hidden", and the weights that are the layer's `bias`. `learner=es` then searches
    it faster.
    """

    name: str
    shape: tuple[int] | tuple[int, int]
    reads: str | None = None
    bias: str | None = None


@dataclass(frozen=True, eq=False)
class Constant:
    """A read-only array of the part's own, which it reads as `tick.NAME`.

    If `values` are slow to make, give a function of the `device` setting instead.
    """

    name: str
    values: Any


Declaration = Channel | Weights | Constant


def count_weights(layout: Iterable[Weights]) -> int:
    """How many numbers these blocks hold together."""
    return sum(math.prod(block.shape) for block in layout)


def split_weights(layout: Iterable[Weights], vectors: Any) -> dict[str, Any]:
    """Cuts the last axis of an array or tensor into the blocks of `layout`. Returns a view of each, by name."""
    blocks, start = {}, 0
    for block in layout:
        end = start + math.prod(block.shape)
        blocks[block.name], start = vectors[..., start:end].reshape(*vectors.shape[:-1], *block.shape), end
    return blocks
