"""The cohort's networks, on whichever device computes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from agentlab import Array, Arrays, Lab
from agentlab_ddpg.batched import Batched
from agentlab_ddpg.compiled import Compiled
from agentlab_ddpg.plan import STATE
from agentlab_ddpg.settings import Ddpg
from agentlab_ddpg.update import plan_action, plan_update


class Agents(NamedTuple):
    """A group of agents. Only those listed as `live` act or learn."""

    networks: "Networks"
    state: dict[str, Any]

    def act(self, states: Array, live: Array) -> Array:
        return self.networks.action(self.state, states.copy(order="C"), live)

    def update(self, transitions: Array, live: Array) -> Array:
        """Learn from (agent, sample, column). Returns each critic's loss."""
        gradient = self.networks.update(self.state, transitions.mT.copy(order="C"), live)
        return ((gradient * (gradient.shape[1] / 2)) ** 2).mean(1)


class Networks:
    def __init__(self, settings: Ddpg, lab: Lab, device: torch.device | None) -> None:
        """Without a torch device, the compiled kernel does the work."""
        self._device, runner = device, Batched if device else Compiled
        self.action, self.update = runner(plan_action(lab)), runner(plan_update(settings, lab))

    @contextmanager
    def of(self, own: Arrays) -> Iterator[Agents]:
        """The agents of some rows of the training state, which have changed by the end."""
        if not self._device:
            yield Agents(self, own)
            return
        tensors = {name: torch.tensor(own[name], device=self._device) for name in STATE}
        yield Agents(self, tensors)
        for name, tensor in tensors.items():
            own[name][:] = tensor.cpu().numpy()
