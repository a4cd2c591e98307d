"""Agents that a learner steps itself, trial after trial."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.engine.driver import BEGIN, NEW_WORLD, PERCEIVE
from agentlab.engine.engine import Engine
from agentlab.engine.work import BEGINS, IS_BORN, Endowment, Lives, agent_keys, describe_lives
from agentlab.experiment.composition import Composition
from agentlab.experiment.inheritance import OTHER
from agentlab.experiment.lives import Crowd, endow, varied_values
from agentlab.model.champions import Champions, Identities, identities_of
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

_MOST_AGENTS = 2**20


class Cohort(Batch):
    """A `Batch` with one lane for each entry of `agents`, whose trials a learner begins as it likes.

    An agent may be named several times, and then has several lanes, each with trials of its own. Unless `lifetime` is
    set, all of a lane's episodes are one life of the agent. Its world is born anew for each, unless it changes its own
    traits. `cohort["lifetime_rows"]` are the lanes' traits.
    """

    def __init__(
        self,
        experiment: Composition,
        engine: Engine,
        progress: Callable[[int], float],
        agents: Sequence[int],
        initial: Array | None,
        rows: int = 1,
        shuffle: bool = False,
    ) -> None:
        """The lanes are shared out evenly among so many `rows` of weights."""
        self._grid, self._shuffle = (rows, len(agents) // rows), shuffle
        self.agents, self._experiment, self._progress = agents, experiment, progress
        self._numbers, counters = np.array(agents), defaultdict[int, Iterator[int]](itertools.count)
        self._streams = self._numbers + _MOST_AGENTS * np.array([next(counters[agent]) for agent in agents])
        self._who = Identities(experiment.seed, self._numbers, np.zeros(len(agents), np.int64))
        if before := identities_of(initial):
            self._who = before[self._numbers]
            if experiment.lifetime is not None:
                self._who = replace(self._who, ages=0 * self._who.ages, learnt={})
        self._glanced = np.zeros(len(agents), bool)
        self._rehearses = engine.assembly.areas.rehearses
        self._new_world = NEW_WORLD * (experiment.lifetime is None and not engine.world_learns)
        super().__init__(engine, *self._newborn(engine))
        self._work.weights[:] = self._work.weights[0]
        self._episodes = np.full(len(agents), -1)
        self._start(0, True, None, False, None)
        self._episodes = np.full(len(agents), -1)

    def _newborn(self, engine: Engine) -> tuple[Lives, Endowment]:
        """The lanes as a grid of lives. Each is endowed as a row of its own, so that is then rearranged."""
        experiment, lives = self._experiment, self._describe(np.zeros(len(self._numbers), int), 0.0, self._shuffle)
        rows = np.broadcast_to(np.nan_to_num(experiment.origin), (len(self._numbers), len(experiment.origin)))
        given = endow(experiment, engine.assembly, rows, self._crowd(lives))
        settings, inherited = (None if each is None else each.reshape(-1, *self._grid) for each in given[1:3])
        # Equal rows would share their blocks of lanes, so they differ until they are seated.
        weights = given.weights[: self._grid[0]] + np.arange(self._grid[0])[:, None]
        return lives, Endowment(weights, settings, inherited)

    def _crowd(self, lives: Lives) -> Crowd:
        numbers = self._who.numbers[:, None]
        return Crowd(lives, numbers, agent_keys(self._who.seed, numbers), self._who)

    def _describe(self, episodes: Array, progress: float, shuffle: bool) -> Lives:
        lifetime, who = self._experiment.lifetime, self._who
        lived = episodes if lifetime is None else episodes % lifetime
        return describe_lives(
            self._experiment.seed,
            ("episode",),
            owner=self._streams.reshape(self._grid),
            first=episodes.reshape(self._grid),
            age=(who.ages + lived).reshape(self._grid),
            lived=lived.reshape(self._grid),
            progress=progress,
            births=agent_keys(who.seed, who.numbers.reshape(self._grid)) if lifetime is None else None,
            rehearse=self._rehearses,
            shuffle=shuffle,
        )

    def begin(
        self,
        episode: int | Array,
        birth: bool = False,
        progress: float | None = None,
        shuffle: bool = False,
        *,
        which: Array | None = None,
    ) -> None:
        """Begin a trial in every lane, or in those where `which` is true. The others go on undisturbed.

        Args:
            episode: The trial's number, for all lanes or for each. It keys the trial's draws. If `lifetime` is set, the
                agent is born again whenever the number is a multiple of it.
            birth: Have the agents born again in any case.
            progress: The share of the training that is done; by default that of `episode`.
            shuffle: Show the environment an arbitrary trial number, which says nothing about the trial's conditions.
        """
        self._start(episode, birth, progress, shuffle, which)

    def _start(
        self, episode: int | Array, birth: bool, progress: float | None, shuffle: bool, which: Array | None
    ) -> None:
        lanes, work, lifetime = self._lanes, self._work, self._experiment.lifetime
        episodes = np.full(self._numbers.shape, episode)
        chosen = np.ones(len(episodes), bool) if which is None else np.asarray(which, bool)
        lives = self._describe(episodes, self._progress(int(episodes.max())) if progress is None else progress, shuffle)
        is_born = episodes % lifetime == 0 if lifetime else self._episodes < 0
        lives.headers[BEGINS], lives.headers[IS_BORN] = chosen, birth or is_born
        work.header[:] = lanes.pack(lives.headers)
        np.copyto(work.keys, lanes.pack(lives.keys), where=work.header[:, :1] > 0)
        self._episodes[chosen], self._glanced[chosen] = episodes[chosen], False
        self._advance(BEGIN | self._new_world)

    def use(self, weights: Array) -> None:
        """Set the one row of weights that `act` computes with, in all lanes."""
        self._work.weights[0] = weights
        for values in self._engine.backend.made_from_weights(self._frames):
            values[:] = 0

    def perceive(self) -> None:
        """As in `Batch`. A trial that has just ended also shows the inputs that it would have had next.

        That last look changes no trait, so a life is the same under every learner.
        """
        super().perceive()
        going = self["tick.running"]
        if np.count_nonzero(going) == len(going) or not (ended := (going == 0) & ~self._glanced).any():
            return
        traits, self._glanced = self["tick.lifetime_rows"], self._glanced | ended
        self["tick.running"] = ended
        with suppress(UserError):  # a part need not expect a step past the last
            self._advance(PERCEIVE)
        self["tick.running"], self["tick.lifetime_rows"] = going, traits

    @property
    def settings(self) -> Arrays:
        """Each lane's value of each varied setting."""
        crowd = self._crowd(self._describe(np.zeros(len(self._numbers), int), 0.0, False))
        values = zip(self._experiment.varied, varied_values(self._experiment, crowd), strict=True)
        return {key: own.ravel() for key, own in values}

    def champions(self, weights: Array) -> Array:
        """`weights`, a row for each agent in the order of its first lane, with what that lane's agent has learnt."""
        firsts = np.sort(np.unique(self._numbers, return_index=True)[1])
        lives, given = self._newborn(self._engine)
        who = replace(self._who, learnt={}, settings=self.settings)
        if self._experiment.lifetime is None:
            who = replace(who, ages=who.ages + self._episodes + 1)
            if self._engine.assembly.storage.traits:
                who = replace(
                    who, learnt=self._learnt(Batch(self._engine, lives, given._replace(inherited=None)), who.ages)
                )
        return Champions.of(weights, who[firsts])

    def _learnt(self, newborn: Batch, ages: Array) -> Arrays:
        """The traits that are not what birth made them, and all of a world's that goes on from trial to trial."""
        self._be_born(newborn)
        now, then = (batch._by_lane(batch._frames.double) for batch in (self, newborn))
        learnt = {}
        for name, (slot, _, of_the_world, to_other) in self._engine.assembly.storage.traits.items():
            for prefix, shift in [("", 0), (OTHER, to_other)][: 1 + self._rehearses]:
                own = slice(slot.offset + shift, slot.span.stop + shift)
                changed = (now[:, own] != then[:, own]).any(1) | of_the_world
                if (changed := changed & (ages > 0) & (not (of_the_world and self._new_world))).any():
                    learnt[prefix + name] = np.where(changed[:, None], now[:, own], np.nan)
        return learnt

    def _be_born(self, newborn: Batch) -> None:
        newborn._advance(BEGIN)

    def state(self) -> Arrays:
        """Everything that `restore` needs, but for the Python objects in `tick.objects`."""
        keys, rows = (self._by_lane(each) for each in (self._work.keys, self._frames.whole()))
        return {"rows": rows, "keys": keys.copy(), "glanced": self._glanced.copy()} | self.lives()

    def lives(self) -> Arrays:
        """What `restore` needs between two episodes, each array with a row for each lane."""
        who = self._who
        numbers = np.column_stack([np.full(len(who.ages), who.seed), who.numbers, who.ages, self._episodes])
        given = {name: self._by_lane(getattr(self._work, name)) for name in ("personal", "inherited")}
        return {"traits": self["tick.lifetime_rows"], "who": numbers.astype(np.int64)} | given

    def restore(self, state: Arrays) -> None:
        """Continue from what `state` or `lives` returned."""
        numbers, ages, self._episodes = state["who"].T[1:].copy()
        personal, variation = state.get("personal", np.zeros((len(ages), 0))), self._engine.variation
        settings = {each.key: personal[:, variation.row_of(each)] for each in variation.settings}
        self._who = Identities(int(state["who"][0, 0]), numbers, ages, self._who.learnt, settings)
        lives, work = self._describe(np.zeros(len(ages), int), 0.0, self._shuffle), self._work
        work.personal[:], work.header[:], work.keys[:] = self._packed(personal), *map(self._lanes.pack, lives)
        if (self._episodes < 0).any() and (inherited := state.get("inherited", np.zeros(0))).size:  # for their birth
            work.inherited = self._packed(inherited)
            self._drive = self._engine.backend.bind(work, self._frames)
        if "rows" in state:
            if state["rows"].shape[1] != self._frames.whole().shape[1]:
                raise UserError("This checkpoint was saved in mid-trial by another engine. Resume it with that engine.")
            self._frames.fill(self._packed(state["rows"]))
            work.keys[:], self._glanced = self._packed(state["keys"]), state["glanced"].copy()
        traits, learnt = state["traits"], self["tick.learnt_rows"]
        if traits.shape == self["tick.lifetime_rows"].shape:
            self["tick.lifetime_rows"] = traits
        else:  # an earlier version kept other rows for a control, after the same ones for the parts
            self["tick.learnt_rows"] = traits[:, : learnt.shape[1]]
