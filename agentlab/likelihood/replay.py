"""An engine that lives through people's rows, and the trace of any channel along them."""

from dataclasses import replace

import numpy as np

from agentlab.engine.driver import HEADER
from agentlab.engine.engine import Engine
from agentlab.engine.lesions import completed
from agentlab.engine.planning import Plan
from agentlab.engine.work import Work, describe_lives
from agentlab.experiment.engines import options_for
from agentlab.experiment.lab import Lab
from agentlab.language.program import Buffer
from agentlab.language.ssa.builder import Builder
from agentlab.likelihood.assembly import ReplayAssembly
from agentlab.likelihood.holding import HoldingInterpreter, with_conditions, with_held_rows
from agentlab.people.people import People
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

_NUMBERS_AT_ONCE = 2**19
_FIRST_NUMBER = 2 * 10**7  # past the registers of the reader and of the engine's passes


def new_builder(stage: int) -> Builder:
    builder = Builder()
    builder.count = _FIRST_NUMBER * stage
    return builder


def names_of(key: str, lab: Lab, people: People) -> list[str]:
    """What a setting is called in each of its conditions, or just its key."""
    column = lab.settings.data.by.get(key)
    return [f"{key}[{column}={level}]" for level in people.conditions[column].levels] if column else [key]


class Replay:
    """With `simulates`, the agents choose and the task draws. Only the design comes from the data: how many trials
    there are, which were missed, and the sessions and conditions.

    Attributes:
        rows: For each name of a setting that differs between people, its row among a life's personal numbers.
    """

    def __init__(self, lab: Lab, people: People, weights: Array, simulates: bool = False, traces: bool = False) -> None:
        self.lab, self.people, data = lab, people, lab.settings.data
        design = {name.casefold() for name in (*data.by.values(), data.session, data.group) if name}
        filled = [label for label in people.values if not simulates or people.headers[label].casefold() in design]
        clamps = completed(lab.clamps, lab.roster, lab.means)
        choices, conditions = None if simulates else people.choices, [*people.conditions]
        assembly = ReplayAssembly(lab.roster, options_for(lab, clamps), lab.device, filled, choices, conditions, traces)
        wanted = "python" if lab.settings.engine == "python" else "scalar"
        self.assembly, self.engine = assembly, Engine(assembly, wanted, 1, clamps, lab.varying.settings, lab.kept)
        engine, shared = self.engine, self.engine.shared
        held = {row: source for row, source in assembly.held.items() if np.isnan(shared.clamps[row])}
        constants, self.table = assembly.columns.table(people, shared.constants, not simulates)
        engine.shared = shared._replace(constants=constants)
        engine.interpreter = HoldingInterpreter(assembly, engine.shared, engine.variation, engine.in_python)
        engine.interpreter.held = held
        levels = self._lay_out_settings()
        engine.plan = engine.plan and _rewritten(engine.plan, assembly, held, levels)
        # A block finds its entry of the directory in its row of weights, which only its own lanes share.
        twice = np.arange(2 * len(people))
        self.weights = np.c_[np.asarray(weights)[twice % len(people) % len(weights)], twice + 1].astype(np.float32)

    def _lay_out_settings(self) -> dict[int, tuple[int, int, int]]:
        """For the row of each setting with conditions: where its values are, how many, and the level's row."""
        engine, variation, levels = self.engine, self.engine.variation, {}
        self.rows, self.size = dict[str, int](), variation.size
        for setting in variation.settings:
            if not (column := self.lab.settings.data.by.get(setting.key)):
                self.rows[setting.key] = variation.row_of(setting)
                continue
            origins = {self.assembly.origins.get(call.part) for call in engine.in_python}
            if not variation.is_direct or setting.target.origin in origins:
                raise UserError(
                    f"data.by: {setting.key} cannot change within a life, since its part runs in Python or works "
                    "something out from a fitted setting when it is built. Give the part a setting for each condition."
                )
            names, level = names_of(setting.key, self.lab, self.people), self.assembly.columns.conditions[column]
            levels[variation.row_of(setting)] = self.size, len(names), self.assembly.given(level).offset
            self.rows |= {name: self.size + place for place, name in enumerate(names)}
            self.size += len(names)
        return levels

    def personal(self, settings: Arrays, count: int) -> Array:
        """The personal numbers of `count` lives, as (row, life), from the value of each name in `rows`."""
        variation, rows = self.engine.variation, np.empty((self.size, count))
        firsts = [settings[names_of(each.key, self.lab, self.people)[0]] for each in variation.settings]
        if firsts:
            rows[: variation.size] = variation.rows(np.reshape(firsts, (-1, count)))
        for name, row in self.rows.items():
            rows[row] = settings[name]
        return rows

    def work(self, blocks: int, width: int, results: int = 0, exchange: int = 1) -> Work:
        """Room for so many blocks. Its `owner_of` and `personal` are still to be filled."""

        def room(rows: int, count: int = blocks) -> Array:
            return np.zeros((count, rows, width))

        keys = np.repeat(self._keys(np.zeros(1, int), "fit"), width, axis=2)
        fixed = room(len(HEADER), 1), keys, room(self.size), room(0), room(results), room(0), room(exchange)
        return Work(*fixed, np.zeros(blocks, np.int64), self.weights)

    def _keys(self, people: Array, stream: int | str) -> Array:
        lives = describe_lives(
            self.lab.seed, ("replay", stream), owner=people[None], first=0 * people, progress=1.0, rehearse=True
        )
        return np.ascontiguousarray(lives.keys.transpose(2, 0, 1))

    def trace(
        self, settings: Arrays, sensed: Arrays, later: Arrays, stream: int = 0, count: int | None = None
    ) -> Arrays:
        """Some rows of the frame in each of the first `count` people's rows, which is NaN in a missed one.

        Args:
            settings: Each person's.
            sensed: The frame's row of each name to note when the agent has sensed. `later` is for the end of the step.
            stream: What keys any draws.
        """
        noted, count = sensed | later, count or len(self.people)
        lengths = np.bincount(self.people.person)[:count]
        at_once = max(_NUMBERS_AT_ONCE // (int(lengths.max()) * len(noted)), 1)
        found, starts = {name: np.empty(lengths.sum()) for name in noted}, np.cumsum(lengths) - lengths
        order = np.array([len(noted), len(sensed), *map(int, noted.values())], np.float32)
        for some in np.split(np.arange(count), range(at_once, count, at_once)):
            work = self.work(len(some), 1, results=int(lengths[some].max()) * len(noted))
            work.results[:], work.owner_of[:], work.keys = np.nan, np.arange(len(some)), self._keys(some, stream)
            work.personal[..., 0] = self.personal({name: each[some] for name, each in settings.items()}, len(some)).T
            work.weights = np.c_[self.weights[some], np.tile(order, (len(some), 1))]
            frames = self.engine.backend.frames(1)
            try:
                self.engine.backend.bind(work, frames)(0, range(1))
            finally:
                frames.close()
            steps = work.results.reshape(len(some), -1, len(noted))
            for name, values in zip(noted, steps[np.arange(steps.shape[1]) < lengths[some, None]].T, strict=True):
                found[name][starts[some[0]] :][: len(values)] = values
        return found


def _rewritten(
    plan: Plan, assembly: ReplayAssembly, held: dict[int, int], levels: dict[int, tuple[int, int, int]]
) -> Plan:
    if (key := ("replay", *held.items(), *levels.items())) not in plan.derived:
        builder, worlds = new_builder(1), [number for number, call in enumerate(assembly.calls) if call.part == 0]
        runs = {row: (Buffer("personal", start, count), level) for row, (start, count, level) in levels.items()}
        program = with_conditions(with_held_rows(plan.program, held, worlds, builder), runs, builder)
        plan.derived[key] = replace(plan, program=program, derived={})
    return plan.derived[key]
