"""Steps one agent's lanes in the engine, with noise on its outputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agentlab import Array, Arrays, Batch, Lab, Motor, Wiring
from agentlab_ppo.retracing import Trail

# An output is read as a logit only this far from 0 and 1, where float32 still tells logits apart.
EDGE = 1e-6


class Rollout(NamedTuple):
    """What happened in each lane. Arrays are (step, lane, ...); `inputs` and `before` have one step more."""

    inputs: Array  # not yet scaled
    before: Arrays  # each other channel that the controller reads, as it read it
    after: Arrays  # its memory, as it left it
    logits: Array  # of the controller's outputs
    drawn: Array  # the same with noise
    taken: Array  # what the body got: the logistic of that
    rewards: Array
    ended: Array
    truncated: Array
    last_inputs: Array  # what the agent would have seen next, for each of `truncated` in order
    last_channels: Arrays


def choice_spans(wiring: Wiring) -> list[slice]:
    """The places among the outputs of each group of motors that stands for one choice."""
    motors = list(wiring.of(Motor))
    ends = np.cumsum([motor.rows for motor in motors]).tolist()
    return [slice(end - motor.rows, end) for motor, end in zip(motors, ends, strict=True) if motor.choice]


def continuous_places(wiring: Wiring) -> Array:
    """The places of the other outputs."""
    return np.flatnonzero([not motor.choice for motor in wiring.of(Motor) for _ in motor.labels])


class Collector:
    """The lanes of one agent. A trial goes on from one rollout into the next, and a new one begins as soon as it ends.

    `returns` has, for each lane, the shaped return and the task's own of its latest trials, or NaN before the first.
    """

    def __init__(self, lab: Lab, agent: int, lanes: int, initial: Array | None) -> None:
        self.cohort = lab.cohort([agent] * lanes, initial)
        self.returns = np.full((2, lanes), np.nan)
        self._episodes = np.full(lanes, -1)
        self._trail = Trail(self.cohort) if any(way["way"] == "python" for way in lab.ways) else None

    def collect(
        self, row: Array, noise: Array, reads: Mapping[str, tuple[int, ...]], memory: Sequence[str], progress: float
    ) -> Rollout:
        """Take a step for each of `noise`, which is (step, lane, output) and is added to the logits.

        `row` is the agent's weights. `reads` and `memory` are as in `Differentiable`.
        """
        cohort, (steps, lanes, _) = self.cohort, noise.shape
        cohort.use(row)
        if self._episodes[0] < 0:
            self._begin(np.ones(lanes, bool), progress)
            cohort.perceive()
        seen = {"tick.inputs": cohort["tick.inputs"].shape[1:], **reads}
        before = {name: np.empty((steps + 1, lanes, *shape), np.float32) for name, shape in seen.items()}
        after = {name: np.empty((steps, lanes, *reads[name]), np.float32) for name in memory}
        last = {name: [values[0, :0]] for name, values in before.items()}
        logits, taken, rewards = np.empty_like(noise), np.empty(noise.shape, np.float32), np.empty((steps, lanes))
        ended, truncated = np.zeros((2, steps, lanes), bool)
        totals = np.zeros((2, lanes))

        for step in range(steps + 1):
            for name, values in before.items():
                values[step] = cohort[name]
            if step == steps:
                break
            cohort.act()
            for name, values in after.items():
                values[step] = cohort[name]
            outputs = np.minimum(np.maximum(cohort["tick.outputs"], EDGE, dtype=float), 1 - EDGE)
            np.log(outputs / (1 - outputs), out=logits[step])
            taken[step] = 0.5 + 0.5 * np.tanh(0.5 * (logits[step] + noise[step]))
            cohort["tick.outputs"] = taken[step]
            if self._trail:
                self._trail.note_step()
            cohort.respond()
            rewards[step] = cohort["tick.reward"]
            if np.count_nonzero(running := cohort["tick.running"]) == lanes:
                cohort.perceive()
                continue
            ended[step] = over = running == 0
            truncated[step] = over & (cohort["tick.terminated"] == 0)
            totals += np.where(over, [cohort["tick.shaped"], cohort["tick.fitness"]], 0)
            self._turn_over(over, truncated[step], last, progress)

        counts = ended.sum(0)
        np.divide(totals, counts, out=self.returns, where=counts > 0)
        if self._trail:
            self._trail.forget_ended_trials()
        lasts = {name: np.concatenate(values).astype(np.float32) for name, values in last.items()}
        inputs, last_inputs = before.pop("tick.inputs"), lasts.pop("tick.inputs")
        return Rollout(
            inputs, before, after, logits, logits + noise, taken, rewards, ended, truncated, last_inputs, lasts
        )

    def _turn_over(self, over: Array, truncated: Array, last: dict[str, list[Array]], progress: float) -> None:
        """Begin new trials where they are `over`, and have every lane perceive once."""
        cohort = self.cohort
        if not truncated.any():
            self._begin(over, progress)
            cohort.perceive()
            return
        cohort.perceive()
        for name, values in last.items():
            values.append(cohort[name][truncated])
        self._begin(over, progress)
        cohort["tick.running"] = over
        Batch.perceive(cohort)  # which leaves the paused lanes alone
        cohort["tick.running"] = 1

    def _begin(self, which: Array, progress: float) -> None:
        self._episodes += which
        if self._trail:
            self._trail.note_beginning(which, progress)
        # In step, all lanes would meet the same condition of a task that takes it from the trial's number.
        self.cohort.begin(self._episodes, progress=progress, shuffle=True, which=which)

    def state(self) -> Arrays:
        """Everything that `restore` needs."""
        own = {"returns": self.returns.copy(), "episodes": self._episodes.copy()}
        return self.cohort.state() | own | (self._trail.state() if self._trail else {})

    def restore(self, state: Arrays) -> None:
        """Continue from what `state` returned, in the middle of each lane's trial."""
        self.returns, self._episodes = state["returns"].copy(), state["episodes"].copy()
        self.cohort.restore(state)
        if self._trail and self._episodes[0] >= 0:
            self._trail.retrace(state, self._episodes)
            self.cohort.restore(state)
