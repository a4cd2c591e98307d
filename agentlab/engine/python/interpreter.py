"""The back end in which Python calls the parts' methods: all of them, or those that a kernel hands back."""

import hashlib
import random
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.backend import Drive, Shared
from agentlab.engine.calls import Call, Turns
from agentlab.engine.frames import Frames
from agentlab.engine.python.bare import bare_tick_class
from agentlab.engine.python.ticks import ChannelError, Lane, Lesions, PythonTick, tick_class
from agentlab.engine.residents import Resident, changeable_attributes
from agentlab.engine.streams import SALT_OF_A_SEAT
from agentlab.engine.variation import Variation
from agentlab.engine.work import BY_BLOCK, Work
from agentlab.language.adapted import adapter, shared_generator
from agentlab.language.draws import GENERATORS, running
from agentlab.language.source import packages_of
from agentlab.model.parts import LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_PACKAGE = __file__.removesuffix("interpreter.py")[: -len("engine/python/")]
# The global generators are keyed anew for each call, so only one thread may be in a part's Python at a time.
_IN_A_PART = threading.RLock()


class _Manner(NamedTuple):
    """How one call is made for one player."""

    tick: type[PythonTick]
    salt: int
    at_birth: bool
    is_adapted: bool
    seeds_libraries: bool


class Interpreter:
    """`calls` are those that it will be asked to make."""

    width = 1
    packed_rows = range(0)

    def __init__(self, assembly: Assembly, shared: Shared, variation: Variation, calls: Sequence[Call]) -> None:
        self.assembly, self._shared, self._variation = assembly, shared, variation
        self._adapters = [adapter(packages_of(type(part))) for part in assembly.parts]
        self._bits = np.random.PCG64(0)
        self._callers: tuple[Any, Any] | None = None  # the caller's generators, once they have been displaced
        self._manners: dict[tuple[Call, int], _Manner] = {}
        own = [call for call in calls if not call.is_chore]
        methods = {call.part: [other.method for other in own if other.part == call.part] for call in own}
        self.changeable = {part: changeable_attributes(assembly.parts[part], names) for part, names in methods.items()}
        for call in own:
            self._refuse_shared_generators(call)

    def _refuse_shared_generators(self, call: Call) -> None:
        part = self.assembly.parts[call.part]
        self._adapters[call.part].resolve(getattr(part, call.method))
        for name, value in (vars(type(part)) | vars(part) | (part.__pydantic_private__ or {})).items():
            if isinstance(value, GENERATORS):
                raise UserError(shared_generator(f"self.{name} of {part.title()}"))

    def prepare(self, orders: int) -> None:
        pass

    def frames(self, count: int) -> Frames:
        return Frames(count, self.assembly.rows, self.assembly.rows, 1)

    def made_from_weights(self, frames: Frames) -> list[Array]:
        return []

    def bind(self, work: Work, frames: Frames, cursor: Array | None = None, only: int = 0) -> Drive:
        def drive(orders: int, lived: range) -> None:
            with self.session():
                for block in range(len(work.owner_of)):
                    lane = self._lane(work, frames, block, 0)
                    lane.spaces["orders"] = np.array([orders, lived.start, lived.stop, *work.flags])
                    self._drive(lane)

        return drive

    def _drive(self, lane: Lane) -> None:
        """The whole loop for one lane."""
        call = self.assembly.driver
        tick = self._manner(call, 0).tick(lane)

        def call_parts(stage: str) -> None:
            tick._put_back()
            for item in self.assembly.stages[stage]:
                for player in item.players if isinstance(item, Turns) else [0]:
                    if not isinstance(item, Turns):
                        self._call(lane, item, player)
                    elif not item.playing or lane.spaces["frame"][item.playing.offset + player]:
                        for each in item.calls:
                            self._call(lane, each, player)
            running.tick = tick

        tick._call_parts, running.tick = call_parts, tick
        self._adapters[call.part].resolve(getattr(self.assembly.parts[call.part], call.method))(tick)
        tick._put_back()

    def answer(self, work: Work, frames: Frames, number: int, block: int, lanes: int, player: int) -> None:
        """Makes a call for a kernel, in each lane whose bit is set."""
        call = self.assembly.calls[number]
        if frames.double.shape[2] == 1:
            with _IN_A_PART:
                self._call(self._lane(work, frames, block, 0), call, player)
            return
        double, single = frames.double[block % len(frames)], frames.single[block % len(frames)]
        with _IN_A_PART, self.session():
            for index in (index for index in range(double.shape[1]) if lanes >> index & 1):
                lane = self._lane(work, frames, block, index)
                if len(single):
                    lane.spaces["frame"] = rows = np.concatenate([double[:, index], single[:, index]])
                    rows = rows[: self.assembly.rows]
                self._call(lane, call, player)
                if len(single):
                    double[:, index], single[: len(rows) - len(double), index] = np.split(rows, [len(double)])

    def glimpse(self, work: Work, frames: Frames, block: int, index: int, part: LoopPart) -> tuple[LoopPart, Any]:
        """The part with one lane's own settings, and a tick on a copy of that lane as it is at the end of a step."""
        lane = self._lane(work, frames, block, index)
        number, view = self.assembly.view_of(part, "draw")
        own, constants = self._variant(lane, number, 0)
        rows = np.concatenate([frames.double[block, :, index], frames.single[block, :, index]])
        lane = Lane(lane.spaces | {"frame": rows, "constants": constants}, lane.keys, None, lane.residents, lane.clock)
        resident = self._resident(lane, number, 0) if number in self.changeable else Resident(own, set())
        return own, tick_class(part.title(), tuple(view.items()))(lane, resident.objects)

    def _lane(self, work: Work, frames: Frames, block: int, index: int) -> Lane:
        """One life's share of the arrays. A batch comes back to each of its lanes in every step."""
        frame = block % len(frames)
        if (known := frames.lanes.get((frame, index))) and known[0] == block:
            return known[1]
        arrays = {name: getattr(work, name) for name in BY_BLOCK}
        spaces = {name: values[block % len(values), :, index] for name, values in arrays.items()}
        spaces |= {"frame": frames.double[frame, :, index], "weights": work.weights[work.owner_of[block]]}
        spaces |= {"constants": self._shared.constants, "clamps": self._shared.clamps}
        residents = frames.residents.setdefault((frame, index), {})
        lane = Lane(spaces, spaces["keys"], self._lesions, residents, self.assembly.clock)
        frames.lanes[frame, index] = block, lane
        return lane

    @cached_property
    def _lesions(self) -> Lesions | None:
        assembly, shadows = self.assembly, np.arange(self.assembly.rows)
        for agent, views, keys in zip(assembly.roster.agents, assembly.views, assembly.areas.lesionable, strict=True):
            for player, key in ((player, key) for player in agent.players for key in keys):
                rows, true = (assembly.of_player(views.slots[name], player) for name in (key, f"true:{key}"))
                shadows[rows.span] = range(true.offset, true.span.stop)
        return Lesions(self._shared.clamps, shadows) if assembly.shadows else None

    def _manner(self, call: Call, player: int) -> _Manner:
        if (call, player) not in self._manners:
            assembly, part = self.assembly, self.assembly.parts[call.part]
            view = tuple((name, assembly.of_player(slot, player)) for name, slot in call.view.items())
            draws = getattr(getattr(part, call.method), "as_written", None)
            is_bare = draws and not (self._lesions or call.ignored)
            self._manners[call, player] = _Manner(
                (bare_tick_class if is_bare else tick_class)(part.title(), view),
                (call.salt + player * SALT_OF_A_SEAT) % 2**32,
                assembly.is_agents_birth(call),
                not draws,
                draws(part) if draws else not part.__module__.startswith("agentlab."),
            )
        return self._manners[call, player]

    def _resident(self, lane: Lane, number: int, player: int) -> Resident:
        """A control serves both the agent's life and the one that it is yoked to, and goes with the first born."""
        assembly, is_other = self.assembly, False
        if assembly.areas.rehearses:
            is_other = lane.spaces["frame"][lane.clock[0]] % 2 == 1 or assembly.parts[number].kind == "control"
        if (resident := lane.residents.get((is_other, player, number))) is None:
            resident = Resident(self._variant(lane, number, player)[0], self.changeable.get(number, set()))
            lane.residents[is_other, player, number] = resident
        return resident

    def _variant(self, lane: Lane, number: int, player: int) -> tuple[LoopPart, Array]:
        origin = self.assembly.origins.get(number)
        if not (origin and self._variation.settings):
            return self.assembly.parts[number], self._shared.constants
        parts, constants = self._variation.variant(lane.spaces["personal"], origin.agent, player)
        return parts[number], constants

    def _call(self, lane: Lane, call: Call, player: int) -> None:
        if call.method == "forget":
            self._forget(lane)
            return
        kind, salt, at_birth, is_adapted, seeds_libraries = self._manners.get((call, player)) or self._manner(
            call, player
        )
        resident, resolve = self._resident(lane, call.part, player), self._adapters[call.part].resolve
        if not self._variation.is_direct:
            lane.spaces["constants"] = self._variant(lane, call.part, player)[1]
        lane.player, lane.lesions = player, self._lesions_for(lane, call, player)
        running.tick = tick = kind(
            lane, resident.objects, salt, at_birth, partial(self._tick_method, resident.part, resolve)
        )
        method = getattr(resident.part, call.method)
        if seeds_libraries:
            self._seed_libraries(tick)
        try:
            (resolve(method) if is_adapted else method)(tick)
        except (IndexError, ChannelError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if not each.filename.startswith(_PACKAGE)] or frames
            raise UserError(f"{own[-1].filename}, line {own[-1].lineno}: {str(error).rstrip('.')}.") from error
        if tick._held:
            tick._put_back()

    def _tick_method(self, part: LoopPart, resolve: Callable[[Any], Any], tick: PythonTick, name: str) -> Any:
        function = self.assembly.tick_methods.get(name)
        return function and MethodType(resolve(MethodType(function, part)).__func__, tick)

    def _lesions_for(self, lane: Lane, call: Call, player: int) -> Lesions | None:
        """Rows whose writes are ignored are held as by a lesion, at the values that they have."""
        lesions = self._lesions if call.obeys_lesions else None
        if not call.ignored:
            return lesions
        rows = self.assembly.rows
        clamps, shadows = (
            (lesions.clamps.copy(), lesions.shadows) if lesions else (np.full(rows, np.nan), np.arange(rows))
        )
        for ignored in call.ignored:
            own = self.assembly.of_player(call.view["feelings"], player).offset - call.view["feelings"].offset
            clamps[ignored.start + own : ignored.stop + own] = lane.spaces["frame"][
                ignored.start + own : ignored.stop + own
            ]
        return Lesions(clamps, shadows)

    def _forget(self, lane: Lane) -> None:
        is_other = self.assembly.areas.rehearses and lane.spaces["frame"][lane.clock[0]] % 2 == 1
        for key in [key for key in lane.residents if key[0] == is_other]:
            lane.residents.pop(key).close()

    def _seed_libraries(self, tick: PythonTick) -> None:
        """Code that is not the part's own draws from the global generators, so those are keyed too."""
        self._callers = self._callers or (np.random.get_bit_generator(), random.getstate())  # type: ignore[attr-defined]
        seed = int.from_bytes(hashlib.blake2b(repr(tick._moment()).encode(), digest_size=16).digest())
        state: Any = {"state": seed, "inc": 1}
        self._bits.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
        np.random.set_bit_generator(self._bits)  # type: ignore[attr-defined]
        random.seed(seed)

    @contextmanager
    def session(self) -> Iterator[None]:
        """Leaves the caller's own random generators as they were."""
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            with _IN_A_PART:
                if self._callers:
                    (bits, state), self._callers = self._callers, None
                    np.random.set_bit_generator(bits)  # type: ignore[attr-defined]
                    random.setstate(state)
