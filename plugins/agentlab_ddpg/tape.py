"""What an episode does and notes in each step."""

import math

import numpy as np

from agentlab import Array, Arrays, Declaration, Feeling, Network, Recorder, State, Tick, Wiring
from agentlab_ddpg.settings import Settings

OWN = "controller_"


class Explorer(Recorder):
    """Adds Ornstein-Uhlenbeck noise to the controller's outputs, and keeps that noise in its spare numbers."""

    option = "ddpg"

    persistence: float
    kick: float

    @classmethod
    def suiting(cls, settings: Settings, network: Network) -> "Explorer":
        """The one for a controller. A state is its inputs, and whatever else it reads."""
        outputs, feelings = len(network.wiring.outputs), len(network.wiring.labels(Feeling))
        reads = ((OWN + name, math.prod(shape)) for name, shape in network.reads.items())
        return cls(
            seen=(("inputs", len(network.wiring.inputs)), *reads),
            outcome=(
                ("feelings_before", feelings),
                ("feelings", feelings),
                ("outputs", outputs),
                ("reward", 1),
                ("goes_on", 1),
            ),
            spare=outputs,
            persistence=1 - settings.noise_theta * settings.noise_dt,
            kick=settings.noise_sigma * settings.noise_dt**0.5,
        )

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [State("goes_on")]

    def after_act(self, tick: Tick) -> None:
        if not tick.rehearsal:
            for index in range(self.spare):
                place = self.spans["spare"].start + index
                tick.exchange[place] = self.persistence * tick.exchange[place] + self.kick * np.random.normal()
                tick.outputs[index] = np.clip(tick.outputs[index] + tick.exchange[place], 0, 1)

    def learn(self, tick: Tick) -> None:
        # A truncated trial would have gone on, so its last step still looks ahead.
        tick.goes_on = not tick.terminated
        super().learn(tick)

    @property
    def transition(self) -> tuple[slice, slice]:
        """The two runs of a tape's row that make up a row of the replay: state, action, reward, goes_on, next state."""
        return self.spans["seen"], slice(self.spans["outcome"].stop - self.spare - 2, self.spans["landed"].stop)

    def trace(self, tape: Array) -> Arrays:
        """What `Environment.episode_statistics` gets."""
        found, start = {"running": tape[..., 0] > 0}, self.spans["outcome"].start
        for name, size in self.outcome[:-1]:
            found[name], start = tape[..., start : start + size], start + size
        return found | {"reward": found["reward"][..., 0]}
