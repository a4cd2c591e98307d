"""The functions of an update, and how a rollout's steps are shared out among them."""

import math

import numpy as np

from agentlab import Network
from agentlab.graph import Machine
from agentlab_ppo.objective import Objective
from agentlab_ppo.settings import Settings

# So many steps at once keep the networks' activity in the CPU's cache. A card takes a whole minibatch.
_STEPS_AT_ONCE, _RUNS_AT_ONCE = 64, 32


def _divided(total: int, most: float) -> tuple[int, int]:
    """The count and the size of equal pieces, which together hold at least `total`."""
    count = max(math.ceil(total / most), 1)
    return count, -(-total // count)


class Plan:
    """What all agents share of one network's update.

    A run is what is shuffled as one: a single step, or if the controller remembers, `unroll` steps of a lane. Where the
    runs do not divide evenly, a few of them count twice.
    """

    def __init__(self, settings: Settings, network: Network, machine: Machine) -> None:
        self.settings, self.network, self.machine = settings, network, machine
        self.objective = objective = Objective(settings, network)
        horizon, lanes = objective.shape
        length = min(settings.unroll, horizon) if network.memory else 1
        starts = np.add.outer(np.arange(0, horizon, length).clip(max=horizon - length) * lanes, np.arange(lanes))
        self.minibatches = min(settings.minibatches, starts.size)
        at_once, runs_at_once = (math.inf,) * 2 if machine.is_card else (_STEPS_AT_ONCE, _RUNS_AT_ONCE)
        self.pieces, runs = _divided(-(-starts.size // self.minibatches), runs_at_once if length > 1 else at_once)
        self.starts = np.resize(starts, (1, self.minibatches * self.pieces * runs)).repeat(settings.epochs, 0)
        self.offsets, self.piece = lanes * np.arange(length)[:, None], (length, runs)
        self.critics_piece = runs * max(
            k for k in range(1, length + 1) if length % k == 0 and k * runs <= max(at_once, runs)
        )
        self.appraised = _divided(lanes * horizon, at_once)
        size = self.pieces * math.prod(self.piece)
        graphs = {
            "scaling": objective.scaling(),
            "appraisal": objective.appraisal(self.appraised[1]),
            "targets": objective.targets(),
            "standard": objective.standard(size),
            "actor": objective.actor_gradient(*self.piece),
            "critic": objective.critic_gradient(self.critics_piece),
            "descent": objective.descent(),
        }
        self.functions = {name: machine.compile(outputs) for name, outputs in graphs.items()}
