"""Some agents that live their episodes side by side: they act, remember and update in each step."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from agentlab import Array, Arrays, Evaluator, Rollouts
from agentlab.graph import Function, Machine, Routine
from agentlab_ddpg.settings import Settings
from agentlab_ddpg.update import Graphs

# So many steps run with no Python between them. Their transitions wait on a tape, and then enter the replay.
_STRETCH = 32


class Plan:
    """The functions that all groups share. The replay stays on the CPU, so that is where it is sampled."""

    def __init__(self, settings: Settings, lab: Evaluator, graphs: Graphs, machine: Machine) -> None:
        self.settings, self.graphs, self.machine = settings, graphs, machine
        self.capacity = settings.capacity(lab)
        self.stretch = min(_STRETCH, lab.environment.max_steps, settings.replay)

    @cached_property
    def functions(self) -> tuple[Function, Function]:
        """The sampling and the update, which are compiled at first use."""
        return Machine().compile(self.graphs.sampling(self.capacity, self.stretch)), self.machine.compile(
            self.graphs.update()
        )


class Group:
    """`own` has its rows of the training state, which it changes in place, but for the actors' weights."""

    def __init__(self, plan: Plan, lab: Evaluator, agents: Sequence[int], own: Arrays, initial: Array | None) -> None:
        self._plan, self._lab, self._own, explorer = plan, lab, own, plan.graphs.explorer
        self.lanes: Rollouts = lab.rollouts(agents, 1, {0: explorer}, initial)
        count, stretch, batch = len(agents), plan.stretch, plan.settings.batch
        self._networks = {
            name: own[name].reshape(count, -1, 1) for name in own if name.startswith(("actor.", "critic."))
        }
        self._tape = np.zeros((count, stretch, explorer.spans["spare"].start), np.float32)
        self._picks = np.zeros((count, stretch, batch), np.float32)
        self._fill = np.zeros((count, 2, 1), np.float32)
        self._losses = np.zeros((stretch, count, 1, 1), np.float32)

    @cached_property
    def routine(self) -> Routine:
        """A turn is a step and an update of each agent whose trial is running."""
        plan, lanes, by_turn = self._plan, self.lanes, self._tape.swapaxes(0, 1)
        arrays = self._networks | {
            "actor.weights": lanes.weights[..., None],
            "personal": plan.graphs.network.personal(lanes.settings),
            "replay": self._own["replay"],
            "tape": self._tape,
            "turn": np.arange(plan.stretch, dtype=np.float32).reshape(-1, 1, 1, 1),
            "fill": self._fill,
            "picks": self._picks.swapaxes(0, 1)[:, :, None],
            "transitions": np.zeros((len(self._tape), sum(plan.graphs.widths), plan.settings.batch), np.float32),
            "loss": self._losses,
        }
        learning = [function(arrays, by_turn[..., 0]) for function in plan.functions]
        return Routine.in_turns([lanes.taking_in_weights(), lanes.stepping({0: by_turn}, renews=False), *learning])

    def play(self, episode: int) -> Arrays:
        """Returns numbers for each agent."""
        lab, lanes, stretches = self._lab, self.lanes, []
        rngs = [lab.rng("ddpg", agent, episode) for agent in lanes.agents]
        lanes.begin(episode, progress=lab.progress(episode))
        lanes.perceive()
        with self._plan.machine.holding(self._networks):
            while lanes["tick.running"].any():
                stretches.append(self._stretch(rngs))
        tape, losses = (np.concatenate(each) for each in zip(*stretches, strict=True))
        trace = self._plan.graphs.explorer.trace(tape)
        # In order, since NumPy's sum would round differently for a group of one.
        loss = np.where(trace["running"], losses, 0).cumsum(0)[-1] / trace["running"].sum(0)
        statistics = lab.environment.episode_statistics(lab.wiring, trace)
        return {"reward": lanes["tick.shaped"], "critic_loss": loss} | statistics

    def _stretch(self, rngs: Sequence[np.random.Generator]) -> tuple[Array, Array]:
        """Returns the tape and the losses of the steps that any agent took, as (step, agent, ...)."""
        stored, capacity, routine = self._own["stored"], self._plan.capacity, self.routine
        for rng, picks in zip(rngs, self._picks, strict=True):
            rng.random(dtype=np.float32, out=picks)
        self._fill[:, 0, 0], self._fill[:, 1, 0] = np.minimum(stored, capacity), stored % capacity
        self._tape[..., 0] = 0
        at_once = routine.turns if routine.is_machine_code else 1
        for first in range(0, routine.turns, at_once):
            if not first or self.lanes["tick.running"].any():
                routine(first, at_once)
        agent, turn = np.nonzero(self._tape[..., 0])
        rows = self._tape[agent, turn]
        transitions = np.concatenate([rows[:, span] for span in self._plan.graphs.explorer.transition], 1)
        self._own["replay"][agent, (stored[agent] + turn) % capacity] = transitions
        stored += np.bincount(agent, minlength=len(stored))
        steps = turn.max() + 1
        return self._tape.swapaxes(0, 1)[:steps].copy(), self._losses[:steps, :, 0, 0].copy()
