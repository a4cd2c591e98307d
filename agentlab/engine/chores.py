"""The engine's own small steps between the parts' methods, in the language of parts.

Each works on the few rows that the schedule gives it, which are mostly called `target` and `source`.
"""

import math

import numpy as np

from agentlab.engine.noise import with_noise
from agentlab.model.parts import Affect, LoopPart
from agentlab.model.ticks import Tick

LARGEST_SCALED_INPUT = 10.0


class Chores(LoopPart):
    kind = "engine"
    option = "chores"

    def forget(self, tick: Tick) -> None:
        """Where Python keeps anything for a life, it is called in place of this, and lets go of the last life's."""

    def clear(self, tick: Tick) -> None:
        tick.target[:] = 0

    def copy_rows(self, tick: Tick) -> None:
        tick.target[:] = tick.source

    def set_to_one(self, tick: Tick) -> None:
        tick.target[:] = 1

    def set_undefined(self, tick: Tick) -> None:
        tick.target[:] = math.nan

    def swap(self, tick: Tick) -> None:
        for index in range(len(tick.target)):
            tick.target[index], tick.source[index] = tick.source[index], tick.target[index]

    def receive(self, tick: Tick) -> None:
        tick.target[:] = tick.source[tick.player]

    def deliver(self, tick: Tick) -> None:
        """A player that has left does nothing and shows nothing."""
        for index in range(len(tick.source)):
            tick.target[tick.player, index] = tick.source[index] if tick.playing[tick.player] else 0.0

    def receive_ending(self, tick: Tick) -> None:
        tick.own_terminated = tick.source[tick.player]
        tick.own_truncated = tick.truncated != 0 and tick.own_terminated == 0

    def inherit(self, tick: Tick) -> None:
        if tick.inherits:
            for index in range(len(tick.target)):
                value = tick.other_source[index] if tick.rehearsal else tick.source[index]
                if not math.isnan(value):
                    tick.target[index] = value

    def load_weights(self, tick: Tick) -> None:
        start = int(tick.lineup[tick.player] + tick.starts[tick.player])
        for index in range(len(tick.target)):
            tick.target[index] = tick.source[start + index]

    def keep_results(self, tick: Tick) -> None:
        tick.target[tick.lived] = tick.source

    def scale_inputs(self, tick: Tick) -> None:
        for index in range(len(tick.source)):
            scaled = (tick.source[index] - tick.shift[index]) * np.exp(-tick.log_scale[index])
            tick.target[index] = np.clip(scaled, -LARGEST_SCALED_INPUT, LARGEST_SCALED_INPUT)

    def add_noise(self, tick: Tick) -> None:
        for index in range(len(tick.target)):
            if tick.noise[index] > 0:
                tick.target[index] = with_noise(tick.target[index], tick.noise[index], tick.is_choice[index] != 0)[2]

    def settle(self, tick: Tick) -> None:
        # Comparisons would swallow a NaN output; this carries it into the return.
        reward = tick.reward
        for output in tick.outputs:
            reward += 0 * output
        tick.fitness += tick.task_reward
        tick.shaped += reward
        tick.length += 1

    def hold(self, tick: Tick) -> None:
        """Applies the lesions to rows that no part has written. `true` keeps what they would have been."""
        for index in range(len(tick.target)):
            if not math.isnan(held := tick.held[index]):
                if tick.target[index] != held:
                    tick.true[index] = tick.target[index]
                tick.target[index] = held

    def audit_lesion(self, tick: Tick) -> None:
        if not tick.tampered:
            for index in range(len(tick.true)):
                if not math.isnan(held := tick.held[index]) and tick.true[index] != held:
                    tick.tampered = 1

    def audit_control(self, tick: Tick) -> None:
        if not tick.tampered:
            for index in range(len(tick.true)):
                if tick.given[index] != tick.true[index]:
                    tick.tampered = 1

    def add_up_shown(self, tick: Tick) -> None:
        for player in range(len(tick.source)):
            tick.target[player] += tick.source[player].sum()

    def mean_of_all_others(self, tick: Tick) -> None:
        """Those before a player and those after it are added up apart, since a difference would leak its own."""
        players, others = len(tick.source), max(tick.playing.sum() - 1, 1.0)
        for element in range(tick.source.shape[1]):
            before = after = 0.0
            for player in range(players):
                tick.target[player, element] = before
                before += tick.source[player, element]
            for player in range(players - 1, -1, -1):
                tick.target[player, element] = (tick.target[player, element] + after) / others
                after += tick.source[player, element]

    def mean_of_those_seen(self, tick: Tick) -> None:
        for player in range(len(tick.source)):
            tick.target[player] = total = 0.0
            for other in range(len(tick.source)):
                weight = tick.sees[player, other] * tick.playing[other] if other != player else 0.0
                tick.target[player] += weight * tick.source[other]
                total += weight
            tick.target[player] /= total if total else 1.0


class Rounding(LoopPart):
    """Makes the body's number for a `Choice` the nearest of its options."""

    kind = "engine"
    option = "rounding"

    options: int

    def round_choice(self, tick: Tick) -> None:
        tick.target = min(max(0.0, np.rint(tick.target)), self.options - 1)


class AffectChores(LoopPart):
    """What follows from the settings that every affect has. They are read from the affect, so that they can vary."""

    kind = "engine"
    option = "affect_chores"

    affect: Affect

    @staticmethod
    def of(affect: LoopPart) -> "AffectChores":
        assert isinstance(affect, Affect)
        return AffectChores.model_construct(affect=affect)

    def reward_evenly(self, tick: Tick) -> None:
        tick.reward += self.affect.reward_weight * self._worth(tick)  # type: ignore[operator]

    def reward_by_name(self, tick: Tick) -> None:
        tick.reward += self._worth(tick)

    def _worth(self, tick: Tick) -> float:
        worth = 0.0
        for index in range(len(tick.source)):
            level = tick.source[index]
            worth += tick.shares[index] * (level if self.affect.reward_on == "level" else level - tick.before[index])
        return worth

    def express(self, tick: Tick) -> None:
        tick.target[:] = self.affect.expression_gain * tick.source
