"""One agent in training: its lanes, its networks, and a step of rollout and update."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from agentlab import Array, Arrays, Evaluator, Rollouts, UserError, named_under
from agentlab.graph import Routine
from agentlab_ppo.plan import Plan
from agentlab_ppo.retracing import Trail
from agentlab_ppo.update import Update

_TRIALS_AT_THE_START = 4
_EXPLORING_SHARE = 0.7  # of the run, over which the bonus for exploring is lost


class Trainee:
    """A trial goes on from one rollout into the next, and a new one begins as soon as it ends.

    In a world of several players it is the whole group, with an `Update` for each set of weights. `initial` has a row
    for each of the run's agents, or one for all.
    """

    def __init__(self, plans: Sequence[Plan], lab: Evaluator, agent: int, initial: Array | None) -> None:
        self._lab, self._agent, self._settings = lab, agent, plans[0].settings
        explorers = {player: plan.objective.explorer for plan in plans for player in plan.network.players}
        self.lanes: Rollouts = lab.rollouts([agent], self._settings.lanes, explorers, initial)
        self._trail = Trail(self.lanes, lab.players, list(explorers)) if self.lanes.uses_python else None
        self.suits_threads = not (self._trail or plans[0].machine.is_card)
        self.updates = [Update(plan) for plan in plans]
        self.lanes.weights[0] = np.nan_to_num(lab.origin) if initial is None else initial[agent % len(initial)]
        rngs = [lab.rng("ppo", name, agent) for name in ("actor", "critic")]
        for update in self.updates:
            update.begin(None if initial is None else self.lanes.weights[0, update.plan.network.span], *rngs)
        self.returns, self._has_begun = np.full(2, np.nan), False  # shaped, and the task's own

    @cached_property
    def _routines(self) -> tuple[Routine, list[Routine]]:
        """The rollout and the updates. They are made at first use, since a checkpoint may yet change the agent."""
        lanes, trail = self.lanes, self._trail
        noting = [Routine(1, None, each) for each in (trail.note_step, trail.note_beginnings)] if trail else []
        steps = lanes.stepping(
            {player: tape for each in self.updates for player, tape in each.tapes.items()}, True, *noting
        )
        updates = [each.routine(each.plan.network.personal(lanes.settings)[:1]) for each in self.updates]
        return Routine.in_order([lanes.taking_in_weights(), steps]), updates

    def row(self, noisy: bool = False) -> Array:
        """The agent's weights."""
        row = self.lanes.weights[0].copy()
        for update in self.updates:
            row[update.plan.network.span] = update.with_noise() if noisy else update.row
        return row

    def collect(self, index: int) -> None:
        """Fill the tapes for update number `index`."""
        lanes = self.lanes
        lanes.progress = self._lab.progress(index)
        for update in self.updates:
            lanes.weights[0, update.plan.network.span], noise = update.row, update.noise()
            for player in update.plan.network.players:
                lanes.set_spare(noise, player)
        if not self._has_begun:
            if self._trail:
                self._trail.note_beginnings()
            lanes.renewing()()
            self._has_begun = True
        self._routines[0]()
        if self._trail:
            self._trail.forget_ended_trials()

    def improve(self, index: int) -> Array:
        """Do update number `index`. Returns the agent's `returns` and then `Update.numbers`, as means over players."""
        lab, settings = self._lab, self._settings
        self.collect(index)
        rate, rng = (
            settings.rate * (1 - settings.anneal * lab.progress(index)),
            lab.rng("ppo", "order", self._agent, index),
        )
        for update, routine in zip(self.updates, self._routines[1], strict=True):
            if not np.isfinite(update.arrays["tape"]).all():
                raise self._not_finite(update, index)
            update.prepare(rate, settings.exploration * max(1 - lab.progress(index) / _EXPLORING_SHARE, 0), rng)
            with update.plan.machine.holding(update.arrays):
                routine()
        each = [update.numbers() for update in self.updates for _ in update.tapes]
        numbers = sum(each[1:], each[0].astype(float)) / len(each)
        if not np.isnan(numbers[0]):
            self.returns = numbers[:2]
        elif np.isnan(self.returns[0]):
            # Part of a trial's return would pass for a whole one's, so the untrained agent's stands in until one ends.
            outcomes = lab.outcomes(self.lanes.weights, 0, _TRIALS_AT_THE_START)
            self.returns = np.array([outcomes.shaped.mean(), outcomes.fitness.mean()])
        numbers[:2] = self.returns
        return numbers

    def _not_finite(self, update: Update, index: int) -> UserError:
        wrong = update.plan.objective.explorer.first_not_finite(update.arrays["tape"])
        if wrong[0] != "inputs" and "logits" in wrong:
            return UserError(f"In update {index}, an output of agent {self._agent} was not finite. Lower learner.rate.")
        return UserError(
            f"In update {index}, agent {self._agent} met a number in '{wrong[0]}' that was not finite. "
            "`agentlab check` finds the part at fault."
        )

    def state(self) -> Arrays:
        """Everything that `restore` needs."""
        groups = {f"network{number}": update.state() for number, update in enumerate(self.updates)}
        groups["lanes"] = self.lanes.state() | (self._trail.state() if self._trail else {})
        state = {f"{group}.{name}": values for group, arrays in groups.items() for name, values in arrays.items()}
        return state | {"row": self.row(), "returns": self.returns}

    def restore(self, state: Arrays) -> None:
        """Continue from what `state` returned, in the middle of each lane's trial."""
        lanes, self.returns = named_under("lanes.", state), state["returns"].copy()
        self.lanes.restore(lanes)
        self._has_begun = bool(self.lanes["tick.running"].all())
        if self._trail and self._has_begun:
            self._trail.retrace(lanes)
            self.lanes.restore(lanes)
        self.lanes.weights[0] = state["row"]
        for number, update in enumerate(self.updates):
            update.row[:] = state["row"][update.plan.network.span]
            update.restore(named_under(f"network{number}.", state))
