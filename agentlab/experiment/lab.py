"""A composed experiment, ready to run: what learners, tests and reports work with."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import psutil

from agentlab.config.schema import Config, as_validated, build_part, validate
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.engine.assembly import Assembly, Stage
from agentlab.engine.batch import Batch
from agentlab.engine.blocks import Engine, trial_headers, unpack
from agentlab.engine.interpreted import Interpreted
from agentlab.engine.lesions import parse_lesions
from agentlab.engine.streams import seed_sequence
from agentlab.engine.wiring import wire
from agentlab.model.learning import Learner
from agentlab.model.parts import Affect, Body, Control, Controller, Environment, LoopPart
from agentlab.support.arrays import Array, Arrays
from agentlab.support.devices import available_cores
from agentlab.support.errors import UserError

_BYTES_PER_TRIAL = 200


class Outcomes(NamedTuple):
    """Arrays of (row of weights, trial)."""

    fitness: Array
    length: Array
    measures: Arrays
    shaped: Array


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "agentlab")


class Lab:
    def __init__(self, config: Config, cores: int | None = None, kept: Arrays | None = None) -> None:
        self.settings = validate(RunSettings, {key: config[key] for key in config if key not in registry().parts})
        self.environment: Environment = build_part("environment", config.get("environment"), config)
        self.body: Body = build_part("body", config.get("body"), config)
        affects = (build_part("affect", node, config, f"affect.{key}") for key, node in config["affect"].items())
        # By name, so that the controller's inputs do not depend on the order typed; those that need others last.
        self.affects: list[Affect] = sorted(affects, key=lambda affect: (affect.derived, affect.option))
        self.controller: Controller = build_part("controller", config.get("controller"), config)
        self.control: Control = build_part("control", config.get("control"), config)
        self.learner: Learner = build_part("learner", config.get("learner"), config)
        self.parts: list[LoopPart] = [self.environment, self.body, *self.affects, self.controller, self.control]
        self.kept = kept or {}
        for loop_part in self.parts:
            loop_part.recall(self.kept)
        self.wiring = wire(self.parts, self.environment.max_steps)[0]
        parse_lesions(self.settings.lesion, self.wiring)

        # So that `shock=20` and `shock=20.0` are recorded, and pooled, as one experiment.
        self.config = config | self.settings.model_dump(mode="json")
        for part in (self.environment, self.body, self.controller, self.control, self.learner):
            self.config |= as_validated(part)
        self.config["affect"] = {affect.option: as_validated(affect)["affect"] for affect in self.affects}
        self.seed, self.agents = self.settings.seed, self.settings.agents
        self.threads = (cores or available_cores()) if self.settings.threads == "auto" else self.settings.threads
        self._objects: dict[Any, Any] = {}

    def changed(self, **keys: Any) -> "Lab":
        """The same experiment with some top-level keys replaced."""
        return Lab(self.config | keys, self.threads, self.kept)

    @cached_property
    def testing(self) -> "Lab":
        """The experiment under the conditions of its test."""
        changes = self.settings.test.environment
        return self.changed(environment=self.config["environment"] | changes) if changes else self

    def check(self) -> None:
        """Refuse what would otherwise fail after work has begun."""
        self.learner.check(self)
        if self.testing.wiring.weights != self.wiring.weights:
            raise UserError("test.environment changes the controller's shape. Keep to keys that do not.")
        test = self.settings.test.trials * _BYTES_PER_TRIAL * (self.agents if self.learner.unit == "episode" else 1)
        needed, installed = self.learner.memory(self) + test, psutil.virtual_memory().total
        if needed > 0.9 * installed:
            raise UserError(
                f"This run would need about {needed / 1e9:,.0f} GB, and this machine has {installed / 1e9:,.0f} GB. "
                "Lower agents, test.trials, the learner's sizes or the controller's."
            )

    @cached_property
    def assembly(self) -> Assembly:
        parts = self.environment, self.body, self.affects, self.controller, self.control
        return Assembly(*parts, self.settings.lesion, self.settings.device)

    @property
    def compiled(self) -> bool:
        return self.settings.engine == "auto" and all(part.compiles for part in self.parts)

    @cached_property
    def engine(self) -> Engine:
        if not self.compiled:
            return Interpreted(self.assembly, scalar=self.settings.engine == "python")
        from agentlab.engine.compiled.kernel import Compiled, lane_count

        return Compiled(self.assembly, lane_count(getattr(self.learner, "trials", self.settings.test.trials)))

    @property
    def iterations(self) -> int:
        """How many steps the training has."""
        return self.learner.iterations

    def keep(self) -> Arrays:
        """What the parts want stored in the run folder."""
        return {name: values for part in self.parts for name, values in part.keep(self.settings.device).items()}

    def prepare(self) -> None:
        """Load data and compile now, rather than at first use."""
        _ = self.engine

    def rng(self, *key: int | str) -> np.random.Generator:
        """A generator that depends only on the seed and `key`."""
        return np.random.default_rng(seed_sequence(self.seed, *key))

    def evaluate(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array:
        """Each row's mean of `returns`."""
        return self.returns(population, generation, trials, same_trials).mean(axis=1, dtype=np.float64)

    def returns(self, population: Array, generation: int, trials: int, same_trials: bool = True) -> Array:
        """As (row, trial), on training trials that are new in every generation."""
        if same_trials:
            first_seen: dict[bytes, int] = {}
            twins = [first_seen.setdefault(row.tobytes(), index) for index, row in enumerate(population)]
            distinct, back = np.unique(twins, return_inverse=True)
            population, owner = population[distinct], np.zeros_like(distinct)[:, None]
        else:
            back = np.arange(len(population))
            owner = back[:, None]
        trial = np.arange(trials)
        agent = (generation * trials + trial) % self.agents
        headers = self._headers(("train", generation), owner, agent, trial, self.progress(generation))
        return self._fused(population, headers).shaped[back]

    def test(self, champions: Array, trials: int, stream: str = "test") -> Outcomes:
        """Trials that training never sees. They depend on the seed and `stream`, not on the agent."""
        return self._fused(champions, self._test_headers(len(champions), trials, stream))

    def record(self, champions: Array, trials: int, names: Sequence[str], stream: str = "test") -> Arrays:
        """The trials of `test`, tick by tick: arrays of (step, trial, ...), and `running` for which count."""
        batch = self.batch(champions, trials, stream)
        steps: dict[str, list[Array]] = {name: [] for name in (*names, "running")}
        while (running := batch["running"] > 0).any():
            batch.perceive()
            batch.act()
            batch.respond()
            for name, values in steps.items():
                values.append(running if name == "running" else batch[name])
        return {name: np.stack(values) for name, values in steps.items()}

    def batch(self, champions: Array, trials: int, stream: str = "test") -> Batch:
        """The trials of `test`, at their start, to be stepped by hand."""
        batch = Batch(self.engine, champions, trials)
        batch.start(self._test_headers(len(champions), trials, stream), birth=True)
        return batch

    def cohort(self, agents: Sequence[int]) -> "Cohort":
        """Agents whose outputs a learner supplies, tick by tick."""
        return Cohort(self, agents)

    def progress(self, iteration: int) -> float:
        """How far along its schedules the run is, from 0 to 1."""
        return min(iteration / (self.settings.schedule_length or self.learner.iterations or 1), 1.0)

    def _headers(
        self, stream: tuple[int | str, ...], owner: Array, agent: Array, trial: Array, progress: float
    ) -> Array:
        ids = {"owner": owner, "agent": agent, "trial": trial}
        return trial_headers(self.seed, stream, **ids, progress=progress, rehearse=self.control.rehearses)

    def _test_headers(self, champions: int, trials: int, stream: str) -> Array:
        owner, trial = np.arange(champions)[:, None], np.arange(trials)
        return self._headers((stream,), owner, owner if champions > 1 else trial % self.agents, trial, 1.0)

    def _fused(self, weights: Array, headers: Array) -> Outcomes:
        engine = self.engine
        blocks, places = engine.pack(headers, weights)
        blocks.objects, cursor = self._objects, np.zeros(1, np.int64)

        def work() -> None:
            frames = engine.frames(1, blocks.owners.shape[1])
            engine.advance(blocks, frames, Stage.BIRTH | Stage.TRIAL, self.environment.max_steps, cursor)

        helpers = min(self.threads, len(blocks.owners)) - 1 if self.compiled else 0
        futures = [_pool(self.threads - 1, os.getpid()).submit(work) for _ in range(helpers)]
        work()
        for future in futures:
            future.result()
        fitness, shaped, length, *measures = np.moveaxis(unpack(blocks.results, places), -1, 0)
        if not np.isfinite(shaped).all():
            raise UserError(
                "A trial's return is not finite: a weight, feeling, output or reward became NaN or infinite. "
                "`agentlab check` looks for the part at fault."
            )
        return Outcomes(fitness, length, dict(zip(self.assembly.measures, measures, strict=True)), shaped)


class Cohort(Batch):
    """One lane for each agent, episode after episode. Its `lifetime_rows` are the agents' traits."""

    def __init__(self, lab: Lab, agents: Sequence[int]) -> None:
        super().__init__(lab.engine, np.zeros((1, lab.wiring.weight_count)), len(agents))
        self._lab, self.agents = lab, agents
        self.begin(0, birth=True)

    def begin(self, episode: int, birth: bool = False, progress: float | None = None, shuffle: bool = False) -> None:
        """With `shuffle`, the episode's number says nothing about its conditions."""
        lab, agents = self._lab, np.array([self.agents])
        headers = trial_headers(
            lab.seed,
            ("episode",),
            owner=agents,
            agent=agents,
            trial=np.array(episode),
            progress=lab.progress(episode) if progress is None else progress,
            shuffle=shuffle or lab.control.rehearses,
        )
        self.start(headers, birth)
