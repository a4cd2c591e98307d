"""The items of a schedule: calls of the parts' methods and of the engine's chores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentlab.language.program import Slot


@dataclass(frozen=True, eq=False)
class Call:
    """One method of one part, which is given by its place in `Assembly.parts`.

    Attributes:
        view: What its tick has.
        salt: What sets its draws apart from other methods'.
        is_chore: Whether it is the engine's own code.
        obeys_lesions: Whether a lesion holds what it writes.
        ignored: Rows that it may write, but to no effect.
    """

    part: int
    method: str
    view: dict[str, Slot]
    salt: int = 0
    is_chore: bool = False
    obeys_lesions: bool = True
    ignored: tuple[range, ...] = ()


class Turns(NamedTuple):
    """Some calls, made for one player after another. With `playing`, they skip those who have left the trial."""

    players: range
    calls: Sequence[Call]
    playing: Slot | None


Stage = list[Call | Turns]


def calls_in(stage: Stage) -> Iterator[Call]:
    for item in stage:
        yield from item.calls if isinstance(item, Turns) else [item]
