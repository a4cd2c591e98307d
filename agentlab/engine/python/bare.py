"""`tick` for methods marked `as_written`: its attributes are the engine's numbers, with no copies and no lesions."""

from functools import lru_cache
from typing import Any

from agentlab.engine.python.ticks import PythonTick, tick_class
from agentlab.language.program import Kind, Slot


def _property(slot: Slot, general: property) -> property:
    row, span, shape = slot.offset, slot.span, slot.shape

    def write_number(tick: PythonTick, value: Any) -> None:
        tick._lane.spaces["frame"][row] = value

    def write_array(tick: PythonTick, value: Any) -> None:
        tick._lane.spaces["frame"][span].reshape(shape)[...] = value

    def read_array(tick: PythonTick) -> Any:
        return tick._lane.spaces["frame"][span].reshape(shape)

    if slot.space != "frame" or slot.kind == Kind.INT:
        return general
    if shape:
        return property(read_array, write_array if slot.writable else general.fset)
    return property(general.fget, write_number) if slot.writable else general


@lru_cache(256)
def bare_tick_class(title: str, slots: tuple[tuple[str, Slot], ...]) -> type[PythonTick]:
    """As `tick_class`."""
    general = tick_class(title, slots)
    names = {name: _property(slot, vars(general)[name]) for name, slot in slots}
    return type("Tick", (general,), {"__slots__": ()} | names)
