"""A composed experiment, ready to run: what learners, tests and reports work with."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from agentlab.config.schema import Config
from agentlab.engine.assembly import Assembly, Options
from agentlab.engine.batch import Batch
from agentlab.engine.engine import Engine
from agentlab.engine.lesions import parse_lesions
from agentlab.engine.streams import seed_sequence
from agentlab.engine.work import Lives, Owners, describe_lives
from agentlab.experiment import genes
from agentlab.experiment.agents import owners_of
from agentlab.experiment.cohort import Cohort
from agentlab.experiment.composition import Cast
from agentlab.experiment.limits import refuse_what_cannot_run
from agentlab.experiment.running import live
from agentlab.model.champions import identities_of
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array, Arrays
from agentlab.support.devices import available_cores

_WAYS = {"lanes": "compiled, many trials at once", "scalar": "compiled, one trial at a time", "python": "in Python"}


class Lab(Cast):
    """An experiment that can be run. `agentlab.compose(...)` and `run.lab` give one.

    Wherever its methods speak of trials, they mean lives if `lifetime` is set. Weights are always rows, as
    (row, weight).
    """

    def __init__(self, config: Config, cores: int | None = None, kept: Arrays | None = None) -> None:
        super().__init__(config, kept)
        self.threads = (cores or available_cores()) if self.settings.threads == "auto" else self.settings.threads

    def changed(self, **keys: Any) -> "Lab":
        """The same experiment with some top-level keys replaced, as in `lab.changed(lesion=["fear"])`."""
        return Lab(self.config | keys, self.threads, self.kept)

    def lesioned(self, lesions: Sequence[str]) -> "Lab":
        """`changed(lesion=lesions)`, but without building the parts again."""
        lab = copy.copy(self)
        vars(lab).pop("testing", None)
        lab.settings, lab.config = (
            self.settings.model_copy(update={"lesion": [*lesions]}),
            self.config | {"lesion": [*lesions]},
        )
        lab.clamps = parse_lesions(lesions, self.wiring)
        lab.engine = self.engine.lesioned(lab.clamps)
        return lab

    @cached_property
    def testing(self) -> "Lab":
        """The experiment under the conditions of its test."""
        changes = self.settings.test.environment
        return self.changed(environment=self.config["environment"] | changes) if changes else self

    def check(self) -> None:
        """Raise `UserError` for what would otherwise fail after work has begun."""
        self.learner.check(self)
        refuse_what_cannot_run(self, self.testing, self.learner.memory(self))

    @cached_property
    def engine(self) -> Engine:
        """What runs the parts. It is the core's own, and may change between releases."""
        varies = (
            genes.tables_that_vary(self.parts, self.declared, self.genes, self.wiring.max_steps)
            if self.genes
            else False
        )
        options = Options(self.lifetime or 1, self.scales_inputs, varies)
        assembly = Assembly(self.parts, self.wiring, self.declared, options, self.device)
        engine = Engine(assembly, self.settings.engine, self.learner.side_by_side, self.clamps)
        if not self.learner.searches and engine.dtype == np.float64:  # where the width changes no result
            engine.side_by_side = -(-self.agents // self.threads)
        for gene in self.genes if engine.plan else ():
            for value in genes.probes(gene):
                if engine.plan and not engine.plan.facts.hold(genes.expressed(assembly.parts, [gene], [value])):
                    raise genes.fixes_a_shape(gene)
        return engine

    def prepare(self) -> None:
        """Load data and compile now, rather than at first use."""
        self.engine.prepare()

    @property
    def ways(self) -> list[dict[str, str]]:
        """For each `part`: the `way` in which it runs, and the `reason` if it forced a slower one."""
        reasons = self.engine.plan.reasons if self.engine.plan else [""] * len(self.parts)
        rows = zip(self.parts, self.engine.ways, reasons, strict=False)
        return [{"part": part.title(), "way": way, "reason": reason} for part, way, reason in rows]

    @property
    def slower_ways(self) -> list[str]:
        """A line for each part that cannot run in the fastest way."""
        return [describe_way(way) for way in self.ways if way["reason"]]

    @property
    def iterations(self) -> int:
        """How many steps the training has."""
        return self.learner.length(self)

    def progress(self, iteration: int) -> float:
        """How far along its schedules the run is, from 0 to 1."""
        return min(iteration / (self.settings.schedule_length or self.iterations or 1), 1.0)

    def rng(self, *key: int | str) -> np.random.Generator:
        """A generator that depends only on the seed and `key`."""
        return np.random.default_rng(seed_sequence(self.seed, *key))

    def evaluate(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array:
        """What a learner maximises: each row's mean of `returns`."""
        return self.returns(population, generation, trials, same_trials).mean(axis=1)

    def returns(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array:
        """The shaped return of each row of `population` in each of its training trials, as (row, trial)."""
        return self.outcomes(population, generation, trials, same_trials).shaped

    def outcomes(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Outcomes:
        """Runs each row of `population` on `trials` training trials, which are new in every `generation`.

        With `same_trials`, all rows meet the same ones, so that their differences are not luck.
        """
        population = np.asarray(population)
        back = owner = np.arange(len(population))
        if same_trials:
            first_seen: dict[bytes, int] = {}
            twins = [first_seen.setdefault(row.tobytes(), index) for index, row in enumerate(population)]
            distinct, back = np.unique(twins, return_inverse=True)
            population, owner = population[distinct], np.zeros_like(distinct)

        def describe(rows: slice, columns: slice) -> tuple[Lives, Owners]:
            life = np.arange(trials)[columns]
            agent = (generation * trials + life) % self.agents
            lives = self._lives(
                ("train", generation), owner[rows, None], agent, life, progress=self.progress(generation)
            )
            return lives, owners_of(self, self.engine, population[rows])

        found = live(self.engine, self.threads, (len(population), trials), describe)
        measures, by_age = (
            {name: values[back] for name, values in each.items()} for each in (found.measures, found.by_age)
        )
        return Outcomes(found.fitness[back], found.length[back], measures, found.shaped[back], by_age)

    def test(self, champions: Array, trials: int, stream: str = "test") -> Outcomes:
        """Runs each champion on `trials` trials that training never sees.

        They depend only on the seed and on `stream`, so a changed or lesioned agent meets the same ones.
        """
        return live(
            self.engine, self.threads, (len(champions), trials), lambda *piece: self._test(champions, stream, *piece)
        )

    def live(self, champions: Array, first: int, count: int) -> Outcomes:
        """One test life for each of `count` agents from number `first` on, as outcomes of (agent, 1).

        `champions` has a row for every agent, or one for all.
        """
        shared = len(champions) == 1

        def describe(rows: slice, columns: slice) -> tuple[Lives, Owners]:
            moved = columns if shared else rows
            moved = slice(first + moved.start, first + moved.stop)
            return self._test(champions, "test", *((rows, moved) if shared else (moved, columns)))

        return live(self.engine, self.threads, (1, count) if shared else (count, 1), describe, each_life=True)

    def batch(self, champions: Array, trials: int, stream: str = "test", age: int = 0, first: int = 0) -> Batch:
        """The trials of `test` from number `first` on, to be stepped by hand. Each is the trial of that `age`."""
        batch = Batch(
            self.engine, *self._test(champions, stream, slice(0, len(champions)), slice(first, first + trials))
        )
        batch.start(age)
        return batch

    def record(
        self, champions: Array, trials: int, names: Sequence[str], stream: str = "test", age: int = 0, first: int = 0
    ) -> Arrays:
        """The channels `names` at the end of each step of the trials of `batch`, as (step, trial, ...).

        `running` is added, and says which steps were taken: a trial that has ended keeps its last values.
        """
        batch = self.batch(champions, trials, stream, age, first)
        steps: dict[str, list[Array]] = {name: [] for name in (*names, "running")}
        while (running := batch["running"] > 0).any():
            batch.step()
            for name, values in steps.items():
                values.append(running if name == "running" else batch[name])
        return {name: np.stack(values) for name, values in steps.items()}

    def cohort(self, agents: Sequence[int], initial: Array | None = None) -> Cohort:
        """The agents with these numbers, for a learner to step. `initial` are champions whose lives they continue."""
        return Cohort(self, self.engine, self.progress, agents, initial)

    def _lives(self, stream: tuple[int | str, ...], owner: Array, agent: Array, life: Array, **more: Any) -> Lives:
        lifetime = self.lifetime or 1
        ids = {"owner": owner, "agent": agent if lifetime == 1 else None, "first": life[None] * lifetime}
        return describe_lives(self.seed, stream, **ids, rehearse=self.control.rehearses, **more)  # type: ignore[arg-type]

    def _test(self, champions: Array, stream: str, rows: slice, columns: slice) -> tuple[Lives, Owners]:
        life, chosen, more = np.arange(columns.start, columns.stop), np.asanyarray(champions)[rows], {}
        if who := identities_of(chosen):
            owner = agent = who.numbers[:, None]
            more = {"age": who.ages[:, None], "birth_seed": who.seed}
        else:
            owner = np.arange(rows.start, rows.stop)[:, None]
            agent = owner if len(champions) > 1 else life % self.agents
        return self._lives((stream,), owner, agent, life, progress=1.0, **more), owners_of(self, self.engine, chosen)


def describe_way(way: dict[str, str]) -> str:
    """One line about an entry of `Lab.ways`."""
    return f"{way['part']} runs {_WAYS[way['way']]}" + (f": {way['reason']}." if way["reason"] else ".")
