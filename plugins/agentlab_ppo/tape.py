"""What a rollout does and notes in each step."""

import math

import numpy as np

from agentlab import Array, Declaration, Motor, Network, Recorder, State, Tick, Wiring, with_noise
from agentlab.graph import Tensor

Tensors = dict[str, Tensor]
_OWN = "controller_"


class Explorer(Recorder):
    """Adds noise to the controller's outputs. Its spare numbers are the size of the noise on each.

    A row of its tape has the inputs, not yet scaled, and whatever else the controller reads.
    """

    option = "ppo"

    is_choice: tuple[bool, ...]

    @classmethod
    def suiting(cls, network: Network) -> "Explorer":
        """The one for a controller."""
        wiring = network.wiring
        reads, outcomes = (
            [(_OWN + name, math.prod(shape)) for name, shape in each.items()]
            for each in (network.reads, network.outcomes)
        )
        outputs = len(wiring.outputs)
        results = ((name, 1) for name in ("reward", "terminated", "truncated", "shaped", "fitness"))
        return cls(
            seen=(("inputs", len(wiring.inputs)), *reads),
            outcome=(*outcomes, ("step", 1), ("drawn", outputs), ("logits", outputs), *results),
            spare=outputs,
            is_choice=tuple(motor.choice for motor in wiring.of(Motor) for _ in motor.labels),
        )

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [State("logits", size=self.spare), State("drawn", size=self.spare)]

    def after_act(self, tick: Tick) -> None:
        for index in range(self.spare):
            noise = tick.exchange[self.spans["spare"].start + index]
            tick.logits[index], tick.drawn[index], tick.outputs[index] = with_noise(
                tick.outputs[index], noise, self.is_choice[index]
            )

    def read(self, tape: Tensor, part: str, steps: Tensor | None = None) -> Tensors:
        """The channels of one of `spans` by name, with a column for each step or for some `steps`."""
        channels, columns = self._channels(part), tape.T[self.spans[part]]
        found = columns if steps is None else columns.T[steps].T
        return dict(zip(channels, found.in_rows().split(*channels.values()), strict=True))

    def _channels(self, part: str) -> dict[str, int]:
        return {"taken": 1} if part == "taken" else dict(self.outcome if part == "outcome" else self.seen)

    def first_not_finite(self, tape: Array) -> list[str]:
        """The names of the channels that hold NaN or an infinity, in the first step in which any does."""
        channels = (each for part in list(self.spans)[:-1] for each in self._channels(part).items())
        names = [name.removeprefix(_OWN) for name, size in channels for _ in range(size)]
        is_finite = np.isfinite(tape)
        return [name for name, holds in zip(names, is_finite[is_finite.all(1).argmin()], strict=True) if not holds]


def of_the_controller(channels: Tensors) -> Tensors:
    """Those that the controller reads, by its own names."""
    return {name.removeprefix(_OWN): values for name, values in channels.items() if name.startswith(_OWN)}
