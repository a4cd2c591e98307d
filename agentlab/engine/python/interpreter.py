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
from agentlab.engine.python.bare import bare_tick_class
from agentlab.engine.python.ticks import ChannelError, Lane, PythonTick, tick_class
from agentlab.engine.work import Work
from agentlab.language.adapted import adapter, shared_generator
from agentlab.language.draws import GENERATORS, running
from agentlab.language.source import packages_of
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError


class Interpreter:
    """`clamps` has, for each row of the frame, the value at which a lesion holds it. It is None without lesions."""

    def __init__(self, assembly: Assembly, clamps: Array | None) -> None:
        self.assembly, self.clamps = assembly, clamps
        self._clock = tuple(assembly.slots[name].offset for name in ("passage", "step", "acted"))
        self._adapters = [adapter(packages_of(type(part))) for part in assembly.parts]
        self._bits = np.random.PCG64(0)
        self._callers: tuple[Any, Any] | None = None  # the caller's generators, once they have been displaced
        self._stepped: tuple[Work | None, Array | None, dict[tuple[int, int], Arrays]] = None, None, {}

    @cached_property
    def _ticks(self) -> list[type[PythonTick]]:
        pairs = zip(self.assembly.parts, self.assembly.views, strict=True)
        return [tick_class(part.title(), tuple(view.items())) for part, view in pairs]

    @cached_property
    def _manners(self) -> list[dict[str, tuple[type[PythonTick], bool, bool]]]:
        """By part and method: its class of tick, whether it is adapted, and whether libraries are seeded for it."""
        manners: list[dict[str, Any]] = [{} for _ in self.assembly.parts]
        for call in self.assembly.calls:
            part, tick = self.assembly.parts[call.part], self._ticks[call.part]
            if draws := getattr(getattr(part, call.method), "as_written", None):
                if self.clamps is None:
                    tick = bare_tick_class(part.title(), tuple(self.assembly.views[call.part].items()))
                manners[call.part][call.method] = tick, False, draws(part)
            else:
                manners[call.part][call.method] = tick, True, not part.__module__.startswith("agentlab.")
        return manners

    def vet(self, parts: list[int]) -> None:
        """Refuses, before any work, a generator that these parts' trials would share."""
        for call in (call for call in self.assembly.calls if call.part in parts):
            part = self.assembly.parts[call.part]
            self._adapters[call.part].resolve(getattr(part, call.method))
            for name, value in (vars(type(part)) | vars(part) | (part.__pydantic_private__ or {})).items():
                if isinstance(value, GENERATORS):
                    raise UserError(shared_generator(f"self.{name} of {part.title()}"))

    def lane(self, work: Work, frames: Array, block: int, lane: int = 0) -> Lane:
        """One life's share of the arrays. `frames` has a frame for each block, or one for all."""
        last_work, last_frames, known = self._stepped
        if last_work is not work or last_frames is not frames:
            self._stepped = work, frames, (known := {})
        if (spaces := known.get((block, lane))) is None:
            spaces = self._spaces(work, frames, block, lane)
            if len(frames) == len(work.owner_of):  # a batch, which comes back to each block in every step
                known[block, lane] = spaces
        keys, objects = work.keys[block, :, lane].tolist(), work.objects.setdefault(block % len(frames), {})
        return Lane(spaces.copy(), keys, self.clamps, objects, self._clock)  # type: ignore[arg-type]

    @staticmethod
    def _spaces(work: Work, frames: Array, block: int, lane: int) -> Arrays:
        owner = work.owner_of[block]
        return {
            "frame": frames[block % len(frames), :, lane],
            "header": work.headers[block, :, lane],
            "results": work.results[block % len(work.results), ..., lane].reshape(-1),
            "weights": work.owners.weights[owner % len(work.owners.weights)],
            "inherited": work.owners.inherited[owner % len(work.owners.inherited)],
            "constants": work.owners.constants[owner % len(work.owners.constants)],
        }

    def tick(self, lane: Lane, part: int) -> PythonTick:
        """The lane as the part of that number sees it."""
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
        """One method of one part, for one lane."""
        kind, is_adapted, draws = self._manners[call.part][call.method]
        running.tick = tick = kind(lane, call.part, call.salt, call.method == "birth")
        method = getattr(parts[call.part], call.method)
        if draws:
            self._seed_libraries(tick)
        try:
            (self._adapters[call.part].resolve(method) if is_adapted else method)(tick)
        except (IndexError, ChannelError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if not each.filename.startswith(_PACKAGE)] or frames
            raise UserError(f"{own[-1].filename}, line {own[-1].lineno}: {str(error).rstrip('.')}.") from error
        if tick._held:
            tick._put_back()

    def _seed_libraries(self, tick: PythonTick) -> None:
        """Code that is not the part's own draws from the global generators, so those are keyed too."""
        self._callers = self._callers or (np.random.get_bit_generator(), random.getstate())  # type: ignore[attr-defined]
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
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            if self._callers:
                (bits, state), self._callers = self._callers, None
                np.random.set_bit_generator(bits)  # type: ignore[attr-defined]
                random.setstate(state)


_PACKAGE = __file__.removesuffix("interpreter.py")[: -len("engine/python/")]
