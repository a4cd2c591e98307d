"""A composed experiment, ready to run: what learners, tests and reports work with."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from agentlab.config.schema import Config
from agentlab.config.seats import without_in_seats
from agentlab.engine.batch import Batch
from agentlab.engine.engine import Engine
from agentlab.engine.lesions import Clamp, completed, label_of
from agentlab.engine.streams import seed_sequence
from agentlab.engine.work import Endowment, Lives
from agentlab.experiment import lives
from agentlab.experiment.cohort import Cohort
from agentlab.experiment.composition import Composition
from agentlab.experiment.engines import build_engine, can_keep_traits, describe_way, options_for, ways_of
from agentlab.experiment.inheritance import LOST, traits_in
from agentlab.experiment.limits import refuse_what_cannot_run
from agentlab.experiment.manipulations import means_while_acting, why_empty
from agentlab.experiment.matching import of_learners, outcomes_among_partners
from agentlab.experiment.networks import controllers_of, networks_of
from agentlab.experiment.participants import kept_of
from agentlab.experiment.rollouts import Recorder, Renewing, Rollouts
from agentlab.experiment.running import live
from agentlab.experiment.seating import clamps_of
from agentlab.model.champions import Identities, identities_of
from agentlab.model.networks import Network
from agentlab.model.parts import Environment
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array, Arrays, named_under
from agentlab.support.devices import available_cores

# Before the name of a kept array: it belongs to this very experiment, and passes to no other.
OWN = "own."
_MEAN = OWN + "mean."


class Lab(Composition):
    """An experiment that can be run. `agentlab.compose(...)` and `run.lab` give one.

    Wherever its methods speak of trials, they mean lives if `lifetime` is set. Weights are always rows, as
    (row, weight).
    """

    def __init__(self, config: Config, cores: int | None = None, kept: Arrays | None = None) -> None:
        super().__init__(config, kept)
        self.threads = (cores or available_cores()) if self.settings.threads == "auto" else self.settings.threads
        self.means = {label: float(value) for label, value in named_under(_MEAN, self.kept).items()}
        self.viewer: int | None = None
        self._lesion_engines: dict[object, Engine] = {}
        self._recording_engines: dict[object, Engine] = {}
        self._networks: dict[object, Sequence[Network]] = {}

    def changed(self, **keys: Any) -> "Lab":
        """The same experiment with some top-level keys replaced, as in `lab.changed(lesion=["fear"])`."""
        people = {} if "data" in keys else kept_of(self.people)
        return Lab(self.config | keys, self.threads, passed_on(self.kept) | self._read_from_files() | people)

    def lesioned(self, lesions: Sequence[str]) -> "Lab":
        """With these lesions and no others. `player1.fear` is one seat's. It does not build the parts again."""
        lab = self._copy()
        lab.settings, lab.means = self.settings.model_copy(update={"lesion": [*lesions]}), {}
        lab.config = without_in_seats(self.config, "lesion") | {"lesion": [*lesions]}
        lab.seats = [seat | {"lesion": [*lesions]} for seat in self.seats]
        lab.clamps = clamps_of(lab.seats, self.roster)
        return lab

    def seen_from(self, player: int | None) -> "Lab":
        """The experiment in which `wiring`, and the plain names in a `batch`, are that player's, if one is given."""
        if player is None:
            return self
        lab = copy.copy(self)
        lab.viewer, lab.wiring = player, self.wirings[player].copy()
        lab.wiring.weights = self.wiring.weights
        return lab

    def in_place_of_its_world(self, environment: Environment) -> "Lab":
        """The same agents in an environment that declares the same channels."""
        lab = self._copy()
        seats = [(agent.players, [part.model_copy() for part, _ in agent.members]) for agent in self.roster.agents]
        lab._wire(environment, seats)
        lab.wiring, lab.varying, lab._lesion_engines = self.wiring, self.varying.of_the_agents(), {}
        return lab

    def _copy(self) -> "Lab":
        lab = copy.copy(self)
        lab._recording_engines, lab._networks = {}, {}
        for name in ("testing", "engine", "_engine_of_lineups"):
            vars(lab).pop(name, None)
        return lab

    @cached_property
    def testing(self) -> "Lab":
        """The experiment under the conditions of its test."""
        if not (changes := self.settings.test.environment):
            return self
        testing = self.changed(environment=self.config["environment"] | changes)
        testing.means, vars(testing)["testing"] = self.means, testing
        return testing

    def check(self) -> None:
        """Raise `UserError` for what would otherwise fail after work has begun."""
        self.learner.check(self)
        refuse_what_cannot_run(self, self.testing, self.learner.memory(self))

    @cached_property
    def engine(self) -> Engine:
        """What runs the parts. It is the core's own, and may change between releases."""
        return self.engine_with()

    @cached_property
    def _engine_of_lineups(self) -> Engine:
        return self.engine_with(lineups=True)

    @property
    def held(self) -> Sequence[Clamp]:
        """The lesions, each with its value. One at a mean that has not been found yet has 0."""
        unknown = {label_of(clamp, self.roster): 0.0 for clamp in self.clamps}
        return completed(self.clamps, self.roster, unknown | self.means)

    def engine_with(self, **changes: Any) -> Engine:
        """An engine with some of its `Options` changed, such as one with a learner's `companion` in the loop."""
        clamps = self.held
        options = replace(options_for(self, clamps), **changes)
        if changes:
            return build_engine(self, options, clamps, self.threads)
        if options not in self._lesion_engines:  # which lesioned copies share, so that a scan builds one
            self._lesion_engines[options] = build_engine(self, options, clamps, self.threads)
        return self._lesion_engines[options].lesioned(clamps)

    def prepare(self) -> None:
        """Load data and compile now, rather than at first use."""
        self.learner.prepare(self)
        self.engine.prepare()

    def find_means(self, champions: Array | None) -> None:
        """Find in these champions' intact test where `lesion=[NAME:mean]` holds its channels, unless that is known."""
        wanted = {label_of(clamp, self.roster): clamp for clamp in self.clamps if math.isnan(clamp.value)}
        if not wanted.keys() - self.means.keys():
            return
        champions = self.origin[None] if champions is None else champions
        champions = champions if identities_of(champions) else champions[:1]
        intact = self.testing.lesioned([])

        def batch_of(rows: slice, columns: slice) -> Batch:
            return intact.batch(champions[rows], columns.stop - columns.start, first=columns.start)

        shape = len(champions), self._lives_each(champions, self.test_trials)
        self.means.update(means_while_acting(batch_of, shape, self.lifetime or 1, wanted))
        for lab in (self, self.testing):
            vars(lab).pop("engine", None)

    def keep(self) -> Arrays:
        """What the run folder stores, so that the experiment can be built again as it is."""
        kept = {name: values for part in self.parts for name, values in part.keep(self.device).items()}
        kept |= kept_of(self.people) | self._read_from_files()
        return kept | {_MEAN + label: np.array(value) for label, value in self.means.items()}

    def _read_from_files(self) -> Arrays:
        guests = {name: values for guest in self.guests.values() for name, values in guest.keep().items()}
        return self.varying.keep() | guests

    @property
    def ways(self) -> list[dict[str, str]]:
        """For each `part`: the `way` in which it runs, and the `reason` if it forced a slower one."""
        return ways_of(self.engine)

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

    def outcomes(
        self,
        population: Array,
        generation: int,
        trials: int,
        same_trials: bool | Array = True,
        relatedness: float = 1,
        residents: int = 0,
    ) -> Outcomes:
        """Runs each row of `population` on `trials` training trials, which are new in every `generation`.

        With `same_trials`, all rows meet the same ones, so that their differences are not luck. If it is a whole number
        for each row, from 0 up, rows with equal numbers do. With several players, each partner is the row's own clone
        with the chance `relatedness`, and otherwise any of the rows, or of the first `residents` if that is not 0.
        Below 1, a row takes each seat in turn, and its results are its own. Seats that do not learn are left out.
        """
        population = np.asarray(population)
        self.find_means(population)
        back = np.arange(len(population))
        owners = np.asarray(same_trials) if np.ndim(same_trials) else back * (not same_trials)
        if len(self.learning_players) > 1 and relatedness < 1:
            draws = self.rng("partners", generation)
            task = population, generation, trials, owners, self.progress(generation), relatedness, residents
            return outcomes_among_partners(self, self._engine_of_lineups, self.threads, *task, draws)
        if not owners.any():
            first_seen: dict[bytes, int] = {}
            twins = [first_seen.setdefault(row.tobytes(), index) for index, row in enumerate(population)]
            distinct, back = np.unique(twins, return_inverse=True)
            population = population[distinct]

        def describe(rows: slice, columns: slice) -> tuple[Lives, Endowment]:
            numbers = np.arange(columns.start, columns.stop)
            crowd = lives.training_lives(self, generation, owners[rows], numbers, trials, self.progress(generation))
            return crowd.lives, lives.endow(self, self.engine.assembly, population[rows], crowd)

        return of_learners(self, live(self.engine, self.threads, (len(population), trials), describe).of_rows(back))

    def test(self, champions: Array, trials: int, stream: str = "test", *, each_life: bool = False) -> Outcomes:
        """Runs each champion on `trials` trials that training never sees.

        They depend only on the seed and on `stream`, so a changed or lesioned agent meets the same ones. Agents that
        live on under `learner=none` have one life each, whatever `trials` is. With `each_life`, every life is a row of
        the outcomes, and so has its own course in `by_age`.
        """
        self.find_means(champions)
        shape = len(champions), self._lives_each(champions, trials)
        return live(self.engine, self.threads, shape, partial(self.test_lives, champions, stream), each_life)

    def _lives_each(self, champions: Array, trials: int) -> int:
        return 1 if identities_of(champions) and not self.learner.searches else trials

    def live(self, champions: Array, first: int, count: int, stream: str = "test") -> Outcomes:
        """One test life for each of `count` agents from number `first` on, as outcomes of (agent, 1).

        `champions` has a row for every agent, or one for all.
        """
        self.find_means(champions)
        is_shared, own = len(champions) == 1 and not identities_of(champions), slice(first, first + count)
        shape, size = (1, count) if is_shared else (count, 1), self.engine.assembly.storage.sizes["endings"]
        endings = np.empty((*shape, size)) if can_keep_traits(self.engine, self.agents) else None

        def describe(rows: slice, columns: slice) -> tuple[Lives, Endowment]:
            moved = slice(first + (columns if is_shared else rows).start, first + (columns if is_shared else rows).stop)
            return self.test_lives(champions, stream, *((rows, moved) if is_shared else (moved, columns)))

        outcomes = live(self.engine, self.threads, shape, describe, each_life=True, endings=endings)
        before = identities_of(champions)
        agents = before[own] if before else Identities(self.seed, np.arange(own.start, own.stop), np.zeros(count, int))
        learnt = (
            {LOST: np.zeros((count, 0))}
            if endings is None
            else traits_in(self.engine.assembly, endings.reshape(count, size))
        )
        settings = agents.settings | self.settings_of(champions, own)
        return outcomes._replace(agents=agents.older(self.lifetime or 1, learnt, settings))

    def settings_of(self, champions: Array, which: slice | None = None) -> Arrays:
        """Each of `varied`, for the agents of the test: as (agent,), or as (1, life) for a champion of evolution."""
        if not self.varied:
            return {}
        has_rows = bool(identities_of(champions)) or len(champions) > 1
        which = which or slice(0, len(champions) if has_rows else self.test_trials)
        crowd = lives.test_lives(self, champions, "test", *((which, slice(0, 1)) if has_rows else (slice(0, 1), which)))
        shape = (1, -1) if self.learner.searches and not has_rows else (-1,)
        return {
            key: values.reshape(shape)
            for key, values in zip(self.varied, lives.varied_values(self, crowd), strict=True)
        }

    def why_empty(self, outcomes: Outcomes) -> str | None:
        """A sentence if the lesion or the control reached nothing in a test that had these outcomes."""
        return why_empty(self, self.engine, outcomes.tampered)

    def batch(self, champions: Array, trials: int, stream: str = "test", age: int = 0, first: int = 0) -> Batch:
        """The trials of `test` from number `first` on, to be stepped by hand. Each is the trial of that `age`."""
        self.find_means(champions)
        described = self.test_lives(champions, stream, slice(0, len(champions)), slice(first, first + trials))
        batch = Batch(self.engine, *described, self.viewer)
        batch.start(age)
        return batch

    def record(
        self, champions: Array, trials: int, names: Sequence[str], stream: str = "test", age: int = 0, first: int = 0
    ) -> Arrays:
        """The channels `names` at the end of each step of the trials of `batch`, as (step, trial, ...).

        `running` is added, and says which steps were taken: a trial that has ended keeps its last values.
        """
        batch = self.batch(champions, self._lives_each(champions, trials), stream, age, first)
        steps: dict[str, list[Array]] = {name: [] for name in (*names, "running")}
        while (running := batch["running"] > 0).any():
            batch.step()
            for name, values in steps.items():
                values.append(running if name == "running" else batch[name])
        return {name: np.stack(values) for name, values in steps.items()}

    def cohort(self, agents: Sequence[int], initial: Array | None = None) -> Cohort:
        """The agents with these numbers, for a learner to step. `initial` are champions whose lives they continue."""
        self.find_means(initial)
        return Cohort(self, self.engine, self.progress, agents, initial)

    def rollouts(
        self, agents: Sequence[int], lanes: int, recorders: Mapping[int, Recorder], initial: Array | None = None
    ) -> Rollouts:
        """As `cohort`, with so many lanes for each agent. `recorders` note the steps of some players, by number."""
        self.find_means(initial)
        by_seat = tuple(recorders.get(player) for player in range(self.players or 1))
        if (key := (by_seat, lanes)) not in self._recording_engines:
            engine = self._recording_engines[key] = self.engine_with(companion=by_seat, driver=Renewing)
            engine.side_by_side = lanes
        return Rollouts(self, self._recording_engines[key], self.progress, agents, initial, lanes)

    def networks(self, initial: Array | None = None) -> Sequence[Network]:
        """The controller as a graph for each set of weights. Raises `UserError` if no gradient can train one."""
        if initial is not None:
            self.find_means(initial)
        if (key := tuple(self.means.items())) not in self._networks:
            self._networks[key] = networks_of(self, controllers_of(self, self.held))
        return self._networks[key]

    def test_lives(self, champions: Array, stream: str, rows: slice, columns: slice) -> tuple[Lives, Endowment]:
        """A rectangle of the test's grid of (champion, life), as the engine takes it."""
        champions = np.asanyarray(champions)
        crowd = lives.test_lives(self, champions, stream, rows, columns)
        return crowd.lives, lives.endow(self, self.engine.assembly, np.asarray(champions)[rows], crowd)


def passed_on(kept: Arrays) -> Arrays:
    """Those of a run's kept arrays that hold for another run too."""
    return {name: values for name, values in kept.items() if not name.startswith(OWN)}
