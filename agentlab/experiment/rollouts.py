"""A cohort whose steps are routines, so that a gradient learner needs no Python in each of them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.engine.compiled.kernel import Binding
from agentlab.engine.driver import ACT, BEGIN, PERCEIVE, RESPOND, STEP, TO_THE_END, Driver
from agentlab.engine.engine import Engine
from agentlab.engine.options import Companion
from agentlab.engine.work import BEGINS, PROGRESS
from agentlab.experiment.cohort import Cohort
from agentlab.experiment.composition import Composition
from agentlab.graph.routines import Routine, copying
from agentlab.model.ticks import Tick
from agentlab.support.arrays import Array, Arrays

Channels = tuple[tuple[str, int], ...]
_ENDLESS_LIFE = 2**31 - 1


class Recorder(Companion):
    """A `Companion` that notes each step in a row of numbers. Each field has names on its tick, and their sizes.

    The row begins with 1 if the step is taken at all. It goes on with `seen` before the controller acts, `outcome` at
    the end of the step, and `seen` again as the agent finds it next. For a trial that has terminated, that last part
    means nothing. In `tick.exchange`, `spare` numbers follow for the learner's own use.
    """

    seen: Channels
    outcome: Channels
    spare: int = 0

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where `taken`, `seen`, `outcome`, `landed` and `spare` are in the row."""
        seen, outcome = (sum(size for _, size in channels) for channels in (self.seen, self.outcome))
        sizes = {"taken": 1, "seen": seen, "outcome": outcome, "landed": seen, "spare": self.spare}
        return {
            name: slice(end - sizes[name], end) for name, end in zip(sizes, accumulate(sizes.values()), strict=True)
        }

    @property
    def exchange_shape(self) -> tuple[int, ...]:
        return (self.spans["spare"].stop,)

    def before_act(self, tick: Tick) -> None:
        if not tick.rehearsal:
            tick.exchange[0] = not tick.truncated
            self._note(tick, self.seen, self.spans["seen"].start)
            if tick.step > 0:
                self._note(tick, self.seen, self.spans["landed"].start)

    def learn(self, tick: Tick) -> None:
        if not tick.rehearsal:
            tick.exchange[0] = 0
            self._note(tick, self.outcome, self.spans["outcome"].start)

    def land(self, tick: Tick) -> None:
        """Having it makes the engine take a last look after a trial is cut short, which `before_act` notes."""

    def _note(self, tick: Tick, channels: Channels, start: int) -> None:
        for name, size in channels:
            tick.exchange[start : start + size] = np.ravel(getattr(tick, name))
            start += size


class Renewing(Driver):
    """Each lane counts its own trials, and begins the next when it is told to and the last has ended."""

    def advance(self, tick: Tick) -> None:
        orders, count = tick.orders, int(tick.passage) // 2 + 1
        is_due = orders & BEGIN and tick.begins and not tick.running
        for left in range(1 if self.rehearses and orders & BEGIN else 0, -1, -1):
            rehearsal = self.rehearses and left > 0
            if is_due:
                self._begin_trial(tick, count, count % tick.lived_after, rehearsal)
            if is_due or not rehearsal:
                self._take_steps(tick, STEP | TO_THE_END if rehearsal else orders)


class Rollouts(Cohort):
    """A `Cohort` in which each agent has its own row of weights, and the same number of lanes.

    `lab.rollouts(...)` gives one. The environment sees trial numbers that count on from an arbitrary one in each lane.

    Attributes:
        weights: As (agent, weight). A learner changes them in place.
    """

    def __init__(
        self,
        experiment: Composition,
        engine: Engine,
        progress: Callable[[int], float],
        agents: Sequence[int],
        initial: Array | None,
        lanes: int,
    ) -> None:
        self._life = range(experiment.lifetime or _ENDLESS_LIFE)
        super().__init__(
            experiment, engine, progress, np.repeat(agents, lanes).tolist(), initial, len(agents), lanes > 1
        )
        self.weights = self._work.weights
        self["tick.running"] = 0

    @property
    def _episodes(self) -> Array:
        return self["tick.passage"].astype(np.int64) // 2

    @_episodes.setter
    def _episodes(self, episodes: Array) -> None:
        self["tick.passage"] = 2 * episodes

    def _start(
        self, episode: int | Array, birth: bool, progress: float | None, shuffle: bool, which: Array | None
    ) -> None:
        passage, running = 2 * (episode - 1), np.array(0)
        if which is not None:
            passage, running = np.where(which, passage, self["tick.passage"]), np.where(which, 0, self["tick.running"])
            self._work.header[:, BEGINS] = self._packed(which[:, None])[:, 0]
        self["tick.passage"], self["tick.running"] = passage, running
        self.progress = self._progress(int(np.max(episode))) if progress is None else progress
        self._advance(BEGIN | self._new_world)
        self._work.header[:, BEGINS] = 1

    def perceive(self) -> None:
        """As in `Batch`. The recorder takes the last look of a trial that is cut short."""
        self._advance(PERCEIVE)

    def _be_born(self, newborn: Batch) -> None:
        newborn["tick.passage"] = -2
        newborn._drive(BEGIN, self._life)

    def _advance(self, orders: int) -> None:
        self._drive(orders, self._life)

    @property
    def episodes(self) -> Array:
        """The number of each lane's latest trial, or -1 before the first."""
        return self._episodes

    @property
    def uses_python(self) -> bool:
        """Whether Python runs any method of any part."""
        return self._engine.uses_python

    @property
    def progress(self) -> float:
        """What `tick.progress` is in the trials that begin from now on. It can be assigned."""
        return float(self._work.header[0, PROGRESS, 0])

    @progress.setter
    def progress(self, progress: float) -> None:
        self._work.header[:, PROGRESS] = progress

    def _rows(self, player: int, first: str, last: str) -> slice:
        """Those of the exchange that hold some parts of a player's recorder's row."""
        assembly = self._engine.assembly
        recorder, start = assembly.options.companion_of(player), assembly.exchange_of(player).offset
        assert isinstance(recorder, Recorder)
        return slice(start + recorder.spans[first].start, start + recorder.spans[last].stop)

    def spare(self, player: int = 0) -> Array:
        """The spare numbers of a player's recorder, as (lane, number)."""
        return self._by_lane(self._work.exchange)[:, self._rows(player, "spare", "spare")]

    def set_spare(self, values: Array, player: int = 0) -> None:
        """As (lane, number), or as (number,) for all lanes."""
        by_lane = values[:, None] if values.ndim == 1 else self._packed(values)
        self._work.exchange[:, self._rows(player, "spare", "spare")] = by_lane

    def renewing(self) -> Routine:
        """Begins the next trial where one has ended. Then every lane perceives, so none may have done that already."""
        return self._carrying_out(BEGIN | self._new_world | PERCEIVE)

    def stepping(
        self, tapes: Mapping[int, Array], renews: bool, acted: Routine | None = None, answered: Routine | None = None
    ) -> Routine:
        """A turn is one step of each running lane, from its action to what it perceives next.

        Args:
            tapes: For some players, what takes their recorder's rows, as float32 of (turn, lane, number).
            renews: Whether a lane whose trial ends begins its next at once.
            acted: Runs between the action and the world's response.
            answered: Runs after that response.
        """
        exchange, before, after = self._work.exchange, list[Routine](), list[Routine]()
        places = self._by_lane(np.arange(exchange.size).reshape(exchange.shape))
        for player, tape in tapes.items():
            early, late = (
                places[:, self._rows(player, "taken", "seen")],
                places[:, self._rows(player, "outcome", "landed")],
            )
            before.append(copying(exchange, early, tape[..., : early.shape[1]]))
            after.append(copying(exchange, late, tape[..., early.shape[1] :]))
        steps = (
            [self._carrying_out(ACT), acted, self._carrying_out(RESPOND)]
            if acted
            else [self._carrying_out(ACT | RESPOND)]
        )
        steps += [*([answered] if answered else []), self.renewing() if renews else self._carrying_out(PERCEIVE)]
        return Routine.in_turns([*before, *steps, *after])

    def taking_in_weights(self) -> Routine:
        """It must run between a change of `weights` and the next step."""
        rows = self._engine.backend.made_from_weights(self._frames)
        return Routine.in_order([_setting(row, 0) for row in rows])

    def _carrying_out(self, orders: int) -> Routine:
        drive = self._drive
        if self._engine.uses_python or not isinstance(drive, Binding):
            return Routine(1, None, lambda turn: self._advance(orders))
        told = _setting(drive.orders[:3], [orders, self._life.start, self._life.stop])
        kernel = Routine.of(drive.address, drive.arguments[None, None], drive)._replace(raise_for=drive.raise_for)
        return Routine.in_order([told, _setting(drive.cursor.view(float), 0), kernel])

    def state(self) -> Arrays:
        return super().state() | {"exchange": self._by_lane(self._work.exchange)}

    def restore(self, state: Arrays) -> None:
        """Without an exchange, as between episodes or from an earlier version, each lane's trial counts as ended."""
        if "exchange" in state:
            super().restore(state)
            self._work.exchange[:] = self._packed(state["exchange"])
        else:
            super().restore({name: values for name, values in state.items() if name != "rows"})
            self["tick.running"] = 0


def _setting(array: Array, values: Sequence[float] | float) -> Routine:
    source = np.array(np.broadcast_to(values, array.shape), float)
    return copying(source, np.arange(array.size).reshape(array.shape), array[None])
