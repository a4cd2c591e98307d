"""The engine's own share of each tick, written like any other part."""

from agentlab.model.parts import LoopPart, Tick
from agentlab.ops import any_of, where


class Bookkeeper(LoopPart):
    kind = "engine"
    option = "bookkeeper"

    max_steps: float
    shaped: bool

    def birth(self, tick: Tick) -> None:
        for index in range(len(tick.lifetime_rows)):
            tick.lifetime_rows[index] = 0

    def reset(self, tick: Tick) -> None:
        for index in range(len(tick.trial_rows)):
            tick.trial_rows[index] = 0
        tick.running = 1
        tick.confidence = 1

    def begin_tick(self, tick: Tick) -> None:
        tick.acted = 0
        tick.correct = 0
        tick.wrong = 0
        tick.reward = 0

    def begin_response(self, tick: Tick) -> None:
        tick.acted = 1
        tick.correct = 0
        tick.wrong = 0
        for index in range(len(tick.feelings)):
            tick.feelings_before[index] = tick.feelings[index]

    def end_tick(self, tick: Tick) -> None:
        reward = tick.reward
        tick.fitness += where(tick.running > 0, reward, 0)
        if self.shaped:
            for index in range(len(tick.feelings)):
                change = tick.feelings[index] - tick.feelings_before[index]
                reward = reward + tick.reward_weights[index] * change
        # Comparisons would swallow a NaN output; this carries it into the fitness.
        for index in range(len(tick.outputs)):
            reward = reward + 0 * tick.outputs[index]
        tick.reward = reward

        running = tick.running > 0
        tick.shaped += where(running, reward, 0)
        tick.step += 1
        out_of_time = (tick.step >= self.max_steps) & (tick.terminated == 0)
        tick.truncated = where(out_of_time, 1, tick.truncated)
        ending = running & (tick.terminated + tick.truncated > 0)
        if any_of(ending):
            tick.running = where(ending, 0, tick.running)
            tick.length = where(ending, tick.step, tick.length)
            for index in range(len(tick.measures)):
                tick.final[index] = where(ending, tick.measures[index], tick.final[index])
