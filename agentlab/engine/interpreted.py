"""Runs the parts as ordinary Python: on NumPy arrays, or on plain numbers one trial at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agentlab.engine.assembly import HEADER, Assembly, Call, Slot, Stage, complain_of_name
from agentlab.engine.blocks import Blocks, Engine
from agentlab.engine.streams import draw_bits
from agentlab.support.arrays import Array

_WIDEST = 1024


class Rows:
    """A channel with a size. Reads copy, as in the kernel, so a later write cannot change them."""

    def __init__(self, values: Array, clamps: Array | None = None, writable: bool = True) -> None:
        self._values, self._clamps, self._writable = values, clamps, writable

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Array]:
        return iter(self._values.copy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self._values.copy()

    def __getitem__(self, index: int | slice) -> Array:
        return self._values[index].copy()

    def __setitem__(self, index: int | slice, value: Array) -> None:
        if not self._writable:
            raise TypeError("This channel belongs to another part, and cannot be written.")
        self.fill(value, index)

    def fill(self, value: Array, index: int | slice = slice(None)) -> None:
        self._values[index] = value
        if self._clamps is not None:
            held = ~np.isnan(self._clamps)
            self._values[held] = self._clamps[held].reshape(-1, *[1] * (self._values.ndim - 1))


class ArrayTick:
    """The `tick` of one call. `objects` keeps Python objects for as long as the lanes last."""

    def __init__(self, call: Call, spaces: dict[str, Array], engine: "Interpreted", objects: dict[Any, Any]) -> None:
        vars(self).update(_call=call, _spaces=spaces, _engine=engine, _draws=[0], objects=objects)

    def __getattr__(self, name: str) -> Any:
        if name not in self._call.view:
            raise AttributeError(complain_of_name(self._call.part.title(), self._call.view, name))
        slot = self._call.view[name]
        if slot.space != "frame":
            values = self._spaces[slot.space][slot.span]
            return values.reshape(slot.shape + values.shape[1:])
        return self._rows(slot) if slot.shape else self._spaces["frame"][slot.offset].copy()

    def __setattr__(self, name: str, value: Array) -> None:
        slot = self._call.view.get(name)
        if slot is None or not slot.writable:
            raise AttributeError(complain_of_name(self._call.part.title(), self._call.view, name))
        if slot.shape:
            raise AttributeError(f"'{name}' has a size: write its elements, as in tick.{name}[0] = ...")
        self._rows(slot)[0] = value

    def _rows(self, slot: Slot) -> Rows:
        clamps = self._engine.clamps
        return Rows(self._spaces["frame"][slot.span], None if clamps is None else clamps[slot.span], slot.writable)

    def _scratch(self, size: int) -> Rows:
        return Rows(np.zeros((size, *self._spaces["frame"].shape[1:]), np.float32))

    def _draw(self) -> Array:
        frame, row, slots = self._spaces["frame"], self._call.key_row, self._engine.assembly.slots
        key0, key1 = frame[row : row + 2].view(np.uint32).reshape(2, -1)
        step, acted = (np.ravel(frame[slots[name].offset]).astype(np.uint32) for name in ("step", "acted"))
        if self._call.method == "birth":
            step = acted = np.zeros_like(step)
        bits = draw_bits(key0, key1, self._call.salt, step, acted, self._draws[0])
        self._draws[0] += 1
        return (bits.astype(np.float32) / 2**24).reshape(frame.shape[1:])[()]


class Interpreted(Engine):
    def __init__(self, assembly: Assembly, scalar: bool) -> None:
        super().__init__(assembly, assembly.rows)
        self.scalar = scalar
        self.clamps = assembly.clamp_table() if assembly.clamps else None

    def lanes(self, owners: int, trials: int) -> Array:
        total = owners * trials
        blocks = total if self.scalar else -(-total // _WIDEST)
        width = -(-total // blocks)
        return np.minimum(np.arange(blocks * width), total - 1).reshape(blocks, width)

    def advance(self, blocks: Blocks, frames: Array, stages: Stage, ticks: int, cursor: Array | None = None) -> None:
        assembly, lane = self.assembly, 0 if self.scalar else slice(None)
        for block, headers in enumerate(blocks.headers):
            frame = frames[block % len(frames)]
            weights = blocks.weights[blocks.owners[block, lane]].T
            spaces = {"frame": frame[:, lane], "weights": weights, "constants": assembly.constants}
            objects = blocks.objects.setdefault(block % len(frames), {})
            for index, header in enumerate(headers):
                if stages & (Stage.BIRTH | Stage.RESET):
                    frame[: len(HEADER)] = header
                self._run(stages & (Stage.RESET if index else Stage.BIRTH | Stage.RESET), spaces, objects)
                for _ in range(ticks):
                    self._run(stages & ~(Stage.BIRTH | Stage.RESET), spaces, objects)
                    if not frame[assembly.slots["running"].offset].any():
                        break
            blocks.results[block] = frame[assembly.slots["results"].span]

    def _run(self, stages: Stage, spaces: dict[str, Array], objects: dict[Any, Any]) -> None:
        # Both sides of a `where` are computed, and the side not taken may divide by zero.
        with np.errstate(all="ignore"):
            for stage in stages:
                for call in self.assembly.stages[stage]:
                    getattr(call.part, call.method)(ArrayTick(call, spaces, self, objects))
