"""The cohort's networks, on whichever device computes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from agentlab import Array, Arrays, Evaluator
from agentlab_ddpg.compiled import Compiled
from agentlab_ddpg.plan import Runner
from agentlab_ddpg.settings import Ddpg
from agentlab_ddpg.update import plan_action, plan_update

if TYPE_CHECKING:
    import torch

    from agentlab_ddpg.batched import Batched


class Agents(NamedTuple):
    """A group of agents. `act` turns states of (agent, input) into outputs. Only those in the mask `live` count."""

    act: Runner
    learn: Runner

    def update(self, transitions: Array, live: Array) -> Array:
        """Learn from (agent, sample, column). Returns each critic's loss."""
        return self.learn(transitions, live)[:, 0] * (transitions.shape[1] / 4)


class Networks:
    """The actor's and the critic's arithmetic: in torch on a `device`, or without one as compiled code."""

    def __init__(self, settings: Ddpg, lab: Evaluator, device: "torch.device | None") -> None:
        plans = plan_action(lab), plan_update(settings, lab)
        self._plans: Compiled | Batched
        if device is None:
            self._plans = Compiled(plans)
        else:
            from agentlab_ddpg import batched

            self._plans = batched.Batched(plans, device)

    @contextmanager
    def of(self, own: Arrays) -> Iterator[Agents]:
        """The agents of some rows of the training state, which have changed by the end."""
        with self._plans.on(own) as runners:
            yield Agents(*runners)
