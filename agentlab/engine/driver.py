"""The loop itself, written in the language of parts, so that every engine runs these same lines."""

import math

import numpy as np

from agentlab.model.parts import LoopPart
from agentlab.model.ticks import Tick

# What one call of the driver does, as flags that add up.
BEGIN, REHEARSE, PERCEIVE, ACT, RESPOND, TO_THE_END, KEEP_RESULTS = (1 << bit for bit in range(7))
STEP = PERCEIVE | ACT | RESPOND
LIVE = BEGIN | REHEARSE | STEP | TO_THE_END | KEEP_RESULTS
# What each lane is told before a call.
HEADER = ("begins", "is_born", "first_trial", "first_rehearsal", "first_age", "run_progress")
LARGEST_SCALED_INPUT = 10.0
# Staggered lives wait up to this many steps for their next trial, so that several of them can begin one together.
_STINT = 16


def call_parts(tick: Tick, stage: str) -> None:
    """Runs the parts' methods of one stage, in order."""
    tick._call_parts(stage)


class Driver(LoopPart):
    """Its settings say which of its lines an experiment needs."""

    kind = "engine"
    option = "driver"

    max_steps: float
    rehearses: bool
    staggers: bool  # whether a life may go on to its next trial while those beside it are still in this one
    scales_inputs: bool
    rewards_change: bool
    rewards_level: bool
    choices: tuple[tuple[int, int], ...]  # each one's place among the actions, and its options

    def advance(self, tick: Tick) -> None:
        orders = tick.orders
        lived, is_due = int(tick.lived_before), True
        while lived < tick.lived_after:
            rehearsals = 1 if self.rehearses and orders & REHEARSE else 0
            for left in range(rehearsals, -1, -1):
                rehearsal = self.rehearses and left > 0
                if is_due and orders & BEGIN and tick.begins:
                    if tick.is_born and lived == 0 and left == rehearsals:
                        self._be_born(tick)
                    self._begin_trial(tick, lived, rehearsal)
                self._take_steps(tick, STEP | TO_THE_END if rehearsal else orders)
                if rehearsal:
                    tick.learnt_rows = tick.before_rehearsal
            if self.staggers and orders & TO_THE_END:
                is_due = not tick.running
                if not is_due:
                    continue
            if orders & KEEP_RESULTS:
                kept = tick.results[lived]
                kept[0], kept[1], kept[2] = tick.fitness, tick.shaped, tick.step
                kept[3:] = tick.measures
            lived += 1

    def _be_born(self, tick: Tick) -> None:
        tick.lifetime_rows[:] = 0
        call_parts(tick, "birth")
        for index in range(len(tick.learnt_rows)):
            if not math.isnan(tick.inherited[index]):
                tick.learnt_rows[index] = tick.inherited[index]

    def _begin_trial(self, tick: Tick, lived: int, rehearsal: bool) -> None:
        if rehearsal:
            tick.before_rehearsal = tick.learnt_rows
        tick.trial_rows[:] = 0
        tick.passage, tick.rehearsal = 2 * lived + rehearsal, rehearsal
        tick.trial = (tick.first_rehearsal if rehearsal else tick.first_trial) + lived
        tick.age, tick.progress = tick.first_age + lived, tick.run_progress
        tick.running = tick.confidence = 1
        call_parts(tick, "reset")

    def _take_steps(self, tick: Tick, orders: int) -> None:
        taken = 0
        while tick.running:
            if orders & PERCEIVE:
                tick.acted = tick.correct = tick.wrong = tick.reward = 0
                call_parts(tick, "perceive")
                if self.scales_inputs:
                    for index in range(len(tick.inputs)):
                        scaled = (tick.inputs[index] - tick.input_shift[index]) * np.exp(-tick.input_log_scale[index])
                        tick.scaled_inputs[index] = np.clip(scaled, -LARGEST_SCALED_INPUT, LARGEST_SCALED_INPUT)
            if orders & ACT:
                call_parts(tick, "act")
            if orders & RESPOND:
                self._respond(tick)
            taken += 1
            if not orders & TO_THE_END or (self.staggers and taken == _STINT):
                break

    def _respond(self, tick: Tick) -> None:
        call_parts(tick, "actuate")
        for place, options in self.choices:
            tick.actions[place] = min(max(0.0, np.rint(tick.actions[place])), options - 1)
        tick.acted, tick.correct, tick.wrong = 1, 0, 0
        tick.feelings_before = tick.feelings
        call_parts(tick, "respond")

        tick.task_reward = reward = tick.reward
        for index in range(len(tick.feelings)):
            if self.rewards_change:
                reward += tick.change_weights[index] * (tick.feelings[index] - tick.feelings_before[index])
            if self.rewards_level:
                reward += tick.level_weights[index] * tick.feelings[index]
        # Comparisons would swallow a NaN output; this carries it into the return.
        for output in tick.outputs:
            reward += 0 * output
        tick.reward = reward
        tick.fitness += tick.task_reward
        tick.shaped += reward
        if tick.step + 1 >= self.max_steps and not tick.terminated:
            tick.truncated = 1
        call_parts(tick, "learn")
        tick.step += 1
        tick.running = not (tick.terminated or tick.truncated)
