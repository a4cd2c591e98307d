"""Agents that a learner steps itself, trial after trial."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.engine.driver import BEGIN, PERCEIVE
from agentlab.engine.engine import Engine
from agentlab.engine.work import Lives, describe_lives
from agentlab.experiment.agents import inheritance, owners_of
from agentlab.experiment.composition import Cast
from agentlab.model.champions import Champions, Identities, identities_of
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

_MOST_AGENTS = 2**20


class Cohort(Batch):
    """A `Batch` with one lane for each entry of `agents`, whose trials a learner begins as it likes.

    An agent may be named several times, and then has several lanes, each with trials of its own. Unless `lifetime` is
    set, all of a lane's episodes are one life. `cohort["lifetime_rows"]` are the lanes' traits.
    """

    def __init__(
        self, cast: Cast, engine: Engine, progress: Callable[[int], float], agents: Sequence[int], initial: Array | None
    ) -> None:
        self.agents, self._cast, self._progress = agents, cast, progress
        self._numbers, counters = np.array(agents), defaultdict[int, Iterator[int]](itertools.count)
        copies = [next(counters[agent]) for agent in agents]
        self._streams = self._numbers + _MOST_AGENTS * np.array(copies)
        before = identities_of(initial) if cast.lifetime is None else None
        before = before and before[self._numbers]
        self._birth_seed = before.seed if before else cast.seed
        self._born_as = before.numbers if before else self._numbers
        self._first_age = before.ages if before else np.zeros(len(agents), np.int64)
        self._episodes, self._glanced = np.full(len(agents), -1), np.zeros(len(agents), bool)

        super().__init__(
            engine,
            self._describe(np.zeros(len(agents), int), 0.0, False),
            owners_of(cast, engine, np.nan_to_num(cast.origin)[None]),
        )
        self._start(0, True, None, False, None)
        if before and before.learnt:
            learnt = inheritance(engine, before)
            self["tick.learnt_rows"] = np.where(np.isnan(learnt), self["tick.learnt_rows"], learnt)
            self._start(0, False, None, False, None)
        self._episodes[:] = -1

    def _describe(self, episodes: Array, progress: float, shuffle: bool) -> Lives:
        cast = self._cast
        age = self._first_age + episodes if cast.lifetime is None else episodes % cast.lifetime
        return describe_lives(
            cast.seed,
            ("episode",),
            owner=self._streams[None],
            agent=self._born_as[None] if (cast.lifetime or 1) == 1 else None,
            first=episodes[None],
            age=age[None],
            progress=progress,
            birth_seed=self._birth_seed,
            shuffle=shuffle or cast.control.rehearses,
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
        lanes, work, lifetime = self._lanes, self._work, self._cast.lifetime
        episodes = np.full(self._numbers.shape, episode)
        chosen = np.ones(len(episodes), bool) if which is None else np.asarray(which, bool)
        lives = self._describe(episodes, self._progress(int(episodes.max())) if progress is None else progress, shuffle)
        lives.headers[0], lives.headers[1] = chosen, birth or (lifetime is not None and episodes % lifetime == 0)
        work.headers[:] = lanes.pack(lives.headers)
        np.copyto(work.keys, lanes.pack(lives.keys), where=work.headers[:, :1] > 0)
        self._episodes[chosen], self._glanced[chosen] = episodes[chosen], False
        self._advance(BEGIN)

    def use(self, weights: Array) -> None:
        """Set the one row of weights that `act` computes with, in all lanes."""
        self._work.owners.weights[0] = weights
        if self._engine.kernel:
            self._engine.kernel.forget_weights(self._frames)

    def perceive(self) -> None:
        """As in `Batch`. A trial that has just ended also shows the inputs that it would have had next.

        That last look changes no trait, so a life is the same under every learner.
        """
        super().perceive()
        going = self["tick.running"]
        if np.count_nonzero(going) == len(going) or not (ended := (going == 0) & ~self._glanced).any():
            return
        running = self._frames[:, self._engine.assembly.slots["running"].offset]
        traits = self._frames[:, self._engine.assembly.slots["lifetime_rows"].span]
        were_running, had = running.copy(), traits.copy()
        self["tick.running"], self._glanced = ended, self._glanced | ended
        with suppress(UserError):  # a part need not expect a step past the last
            self._advance(PERCEIVE)
        running[:], traits[:] = were_running, had

    def champions(self, weights: Array) -> Array:
        """`weights`, a row for each agent in the order of its first lane, with what that lane's agent has learnt."""
        firsts = np.sort(np.unique(self._numbers, return_index=True)[1])
        ages, learnt = np.zeros(len(firsts), np.int64), {}
        if self._cast.lifetime is None:
            ages = (self._first_age + self._episodes + 1)[firsts]
            lives = self._describe(np.zeros(len(self._numbers), int), 0.0, False)
            newborn = Batch(self._engine, lives, self._work.owners) if self._engine.assembly.traits else None
            if newborn:
                newborn._advance(BEGIN)
                for name, slot in self._engine.assembly.traits.items():
                    now, then = (self._lanes.unpack(each._frames[:, slot.span])[0, firsts] for each in (self, newborn))
                    if (changed := (now != then).any(1, keepdims=True) & (ages > 0)[:, None]).any():
                        learnt[name] = np.where(changed, now, np.nan)
        return Champions.of(weights, Identities(self._birth_seed, self._born_as[firsts], ages, learnt))

    def state(self) -> Arrays:
        """Everything that `restore` needs, but for the Python objects in `tick.objects`."""
        keys = self._lanes.unpack(self._work.keys)[0]
        rows = self._lanes.unpack(self._frames)[0]
        return {"rows": rows.copy(), "keys": keys.copy(), "glanced": self._glanced.copy()} | self.lives()

    def lives(self) -> Arrays:
        """What `restore` needs between two episodes, each array with a row for each lane."""
        who = np.column_stack(
            [np.full(len(self._numbers), self._birth_seed), self._born_as, self._first_age, self._episodes]
        )
        return {"traits": self["tick.lifetime_rows"], "who": who.astype(np.int64)}

    def restore(self, state: Arrays) -> None:
        """Continue from what `state` or `lives` returned."""
        self._birth_seed, (self._born_as, self._first_age, self._episodes) = (
            int(state["who"][0, 0]),
            state["who"].T[1:].copy(),
        )
        if "rows" in state:
            if state["rows"].shape[1] != self._frames.shape[1] or state["rows"].dtype != self._frames.dtype:
                raise UserError("This checkpoint was saved in mid-trial by another engine. Resume it with that engine.")
            self._frames[:], self._glanced = self._lanes.pack(state["rows"].T[:, None]), state["glanced"].copy()
            self._work.keys[:] = self._lanes.pack(state["keys"].T[:, None])
        self["tick.lifetime_rows"] = state["traits"]
