"""Calls the parts' methods in Python: all of them, or those that the compiled kernel hands back."""

import hashlib
import random
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from agentlab.engine.assembly import Assembly, Call
from agentlab.engine.python.ticks import ChannelError, Lane, PythonTick, tick_class
from agentlab.engine.work import Work
from agentlab.language.adapted import adapter, shared_generator
from agentlab.language.draws import GENERATORS, running
from agentlab.language.source import packages_of
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class Interpreter:
    def __init__(self, assembly: Assembly, clamps: Array | None) -> None:
        self.assembly, self.clamps = assembly, clamps
        self._clock = tuple(assembly.slots[name].offset for name in ("passage", "step", "acted"))
        self._adapters = [adapter(packages_of(type(part))) for part in assembly.parts]
        self._bits = np.random.PCG64(0)

    @cached_property
    def _ticks(self) -> list[type[PythonTick]]:
        pairs = zip(self.assembly.parts, self.assembly.views, strict=True)
        return [tick_class(part.title(), tuple(view.items())) for part, view in pairs]

    def vet(self, parts: list[int]) -> None:
        """Refuses, before any work, a generator that these parts' trials would share."""
        for call in (call for call in self.assembly.calls if call.part in parts):
            part = self.assembly.parts[call.part]
            self._adapters[call.part].resolve(getattr(part, call.method))
            for name, value in (vars(type(part)) | vars(part) | (part.__pydantic_private__ or {})).items():
                if isinstance(value, GENERATORS):
                    raise UserError(shared_generator(f"self.{name} of {part.title()}"))

    def lane(self, work: Work, frames: Array, block: int, lane: int = 0) -> Lane:
        owner, place = work.owner_of[block], block % len(frames)
        spaces = {
            "frame": frames[place, :, lane],
            "header": work.headers[block, :, lane],
            "results": work.results[block % len(work.results), ..., lane].reshape(-1),
            "weights": work.owners.weights[owner % len(work.owners.weights)],
            "inherited": work.owners.inherited[owner % len(work.owners.inherited)],
            "constants": work.owners.constants[owner % len(work.owners.constants)],
        }
        keys, objects = work.keys[block, :, lane].tolist(), work.objects.setdefault(place, {})
        return Lane(spaces, keys, self.clamps, objects, self._clock)  # type: ignore[arg-type]

    def tick(self, lane: Lane, part: int) -> PythonTick:
        return self._ticks[part](lane, part)

    def drive(self, lane: Lane, parts: Any, orders: Array) -> None:
        """The whole loop for one lane."""
        lane.spaces["orders"] = orders
        tick = self.tick(lane, len(parts) - 1)

        def call_parts(stage: str) -> None:
            tick._put_back()
            for call in self.assembly.stages[stage]:
                self.call(lane, parts, call)
            running.tick = tick

        tick._call_parts, running.tick = call_parts, tick
        self._adapters[-1].resolve(parts[-1].advance)(tick)
        tick._put_back()

    def call(self, lane: Lane, parts: Any, call: Call) -> None:
        running.tick = tick = self._ticks[call.part](lane, call.part, call.salt, call.method == "birth")
        part = parts[call.part]
        if not part.__module__.startswith("agentlab."):
            self._seed_libraries(tick)
        try:
            self._adapters[call.part].resolve(getattr(part, call.method))(tick)
        except (IndexError, ChannelError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if not each.filename.startswith(_PACKAGE)] or frames
            raise UserError(f"{own[-1].filename}, line {own[-1].lineno}: {str(error).rstrip('.')}.") from error
        tick._put_back()

    def _seed_libraries(self, tick: PythonTick) -> None:
        """Code that is not the part's own draws from the global generators, so those are keyed too."""
        seed = int.from_bytes(hashlib.blake2b(repr(tick._moment()).encode(), digest_size=16).digest())
        self._bits.state = {
            "bit_generator": "PCG64",
            "state": {"state": seed, "inc": 1},
            "has_uint32": 0,
            "uinteger": 0,
        }
        np.random.set_bit_generator(self._bits)  # type: ignore[attr-defined]
        random.seed(seed)

    @contextmanager
    def session(self) -> Iterator[None]:
        """Leaves the caller's own random generators as they were."""
        bits, state = np.random.get_bit_generator(), random.getstate()  # type: ignore[attr-defined]
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            np.random.set_bit_generator(bits)  # type: ignore[attr-defined]
            random.setstate(state)


_PACKAGE = __file__.removesuffix("interpreter.py")[: -len("engine/python/")]
