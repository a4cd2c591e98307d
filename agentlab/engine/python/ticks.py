"""`tick` as a Python object, whose attributes are the numbers of one lane."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.residents import Resident
from agentlab.engine.streams import draw_words, fraction, trial_key
from agentlab.language.attributes import complain_of_name
from agentlab.language.program import Kind, Slot
from agentlab.support.arrays import Array, Arrays


class ChannelError(AttributeError):
    """A part named a channel that it cannot read or write."""


class Lesions(NamedTuple):
    """For each row of the frame, the value at which it is held or NaN, and the row that keeps its true value."""

    clamps: Array
    shadows: Array


@dataclass(slots=True)
class Lane:
    """One life's share of the engine's arrays."""

    spaces: Arrays
    keys: Array
    lesions: Lesions | None
    residents: dict[tuple[bool, int, int], Resident]
    clock: tuple[int, int, int]  # the rows of the passage, the step and `acted`
    player: int = 0  # whose turn it is


class PythonTick:
    """An array that a method may write is a copy until the method ends, as if it were an attribute of the tick.

    So a variable that holds it keeps the old numbers when the channel is assigned anew, as Python would have it.
    """

    __slots__ = ("_at_birth", "_call_parts", "_draws", "_held", "_key", "_lane", "_method", "_objects", "_salt")
    _slots: dict[str, Slot]
    _title: str

    def __init__(
        self,
        lane: Lane,
        objects: dict[Any, Any] | None = None,
        salt: int = 0,
        at_birth: bool = False,
        method: Callable[["PythonTick", str], Any] | None = None,
    ) -> None:
        self._lane, self._objects, self._salt, self._at_birth, self._method = lane, objects, salt, at_birth, method
        self._draws = 0
        self._key: tuple[int, int, int, int, int] | None = None
        self._held: dict[Slot, Array] = {}
        self._call_parts: Callable[[str], None]

    def __getattr__(self, name: str) -> Any:
        if name == "objects":
            return self._objects
        if found := self._method and self._method(self, name):
            return found
        raise ChannelError(complain_of_name(self._title, self._slots, name))

    def __dir__(self) -> list[str]:
        return list(self._slots)

    def _moment(self) -> tuple[int, int, int, int, int]:
        """What keys the method's draws."""
        if self._key is None:
            passage, step, acted = (int(self._lane.spaces["frame"].item(row)) for row in self._lane.clock)
            key = trial_key(self._lane.keys.tolist(), passage, self._at_birth, lambda which, a, b: a if which else b)
            self._key = (*key, self._salt, step, acted)
        return self._key

    def _draw(self) -> float:
        self._draws += 1
        moment = self._moment()
        return float(fraction(draw_words(moment, *moment[2:], self._draws - 1)))

    def _settle(self) -> None:
        """Applies the lesions to the arrays in hand."""
        if lesions := self._lane.lesions:
            for slot, values in self._held.items():
                held = lesions.clamps[slot.span].reshape(slot.shape)
                if (differs := (held == held) & (held != values)).any():
                    shadows = lesions.shadows[slot.span].reshape(slot.shape)
                    differs_in_a_shadow = differs & (shadows != slot.offset + np.arange(slot.size).reshape(slot.shape))
                    self._lane.spaces["frame"][shadows[differs_in_a_shadow]] = values[differs_in_a_shadow]
                    np.copyto(values, held, where=differs)

    def _put_back(self) -> None:
        """Writes the arrays in hand to the frame, and lets go of them."""
        if self._held:
            self._reconcile()
            self._held.clear()

    def _take_again(self, near: Slot) -> None:
        for slot, values in self._held.items():
            if _overlap(slot, near):
                values[...] = self._lane.spaces["frame"][slot.span].reshape(slot.shape)

    def _array(self, slot: Slot) -> Array:
        if slot in self._held and len(self._held) == 1:
            return self._held[slot]
        if slot.space == "frame" and self._held:
            self._hand_over(slot)
        values = self._lane.spaces[slot.space][slot.span]
        values = values.reshape(slot.shape) if len(slot.shape) > 1 else values
        if slot.space == "frame" and slot.writable:
            return self._held[slot] if slot in self._held else self._held.setdefault(slot, values.astype(float))
        if not slot.writable:
            values = values.astype(int if slot.kind == Kind.INT else float, copy=False)
            values.flags.writeable = False
        return values

    def _hand_over(self, slot: Slot) -> None:
        """Call it before using `slot`, whose rows may be in hand under another name, as a sense is in `senses`."""
        if any(other != slot and _overlap(other, slot) for other in self._held):
            self._reconcile()

    def _reconcile(self) -> None:
        """Whatever was changed in an array in hand goes to the frame, and from there to the others."""
        self._settle()
        frame = self._lane.spaces["frame"]
        if len(self._held) == 1:
            ((slot, values),) = self._held.items()
            frame[slot.span] = values.ravel()
            return
        pairs = [(frame[slot.span], values.ravel()) for slot, values in self._held.items()]
        for old, new, changed in [(old, new, (old != new) & ((old == old) | (new == new))) for old, new in pairs]:
            np.copyto(old, new, where=changed)
        for slot, values in self._held.items():
            values[...] = frame[slot.span].reshape(slot.shape)


def _overlap(first: Slot, second: Slot) -> bool:
    return first.offset < second.offset + second.size and second.offset < first.offset + first.size


def _property(name: str, slot: Slot) -> property:
    space, row, convert = slot.space, slot.offset, int if slot.kind == Kind.INT else float

    def read_number(tick: PythonTick) -> float:
        if tick._held and space == "frame":
            tick._hand_over(slot)
        return convert(tick._lane.spaces[space].item(row))

    def write_number(tick: PythonTick, value: Any) -> None:
        if tick._held:
            tick._hand_over(slot)
        lane = tick._lane
        value = value.item() if isinstance(value, np.ndarray) else float(value)
        if lane.lesions and (held := lane.lesions.clamps.item(row)) == held:
            lane.spaces[space][lane.lesions.shadows[row]], value = value, held
        lane.spaces[space][row] = value
        if tick._held:
            tick._take_again(slot)

    def write_array(tick: PythonTick, value: Any) -> None:
        if value is not tick._held.get(slot, tick):
            new = np.empty(slot.shape)
            new[...] = value
            tick._hand_over(slot)
            tick._held[slot] = new
            tick._settle()
            tick._hand_over(slot)

    def refuse(tick: PythonTick, value: Any) -> None:
        raise ChannelError(complain_of_name(tick._title, tick._slots, name))

    if space == "player":
        return property(lambda tick: tick._lane.player)
    if slot.shape:
        return property(lambda tick: tick._array(slot), write_array if slot.writable else refuse)
    return property(read_number, write_number if slot.writable else refuse)


@lru_cache(4096)
def tick_class(title: str, slots: tuple[tuple[str, Slot], ...]) -> type[PythonTick]:
    """The class of the ticks of one part, with a property for each name that the part can reach."""
    names = {name: _property(name, slot) for name, slot in slots}
    return type("Tick", (PythonTick,), {"__slots__": (), "_title": title, "_slots": dict(slots)} | names)
