"""What a gradient learner gets of the controller."""

from collections.abc import Mapping
from typing import Any, Protocol

from agentlab.model.channels import Weights
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays

Tensor = Any  # `agentlab.graph.Tensor`, which is built on the compiler and so cannot be named here
Tensors = Mapping[str, Tensor]


class Network(Protocol):
    """A controller as a graph of tensors, derived from its own methods. `lab.networks()` gives them.

    A step is the controller's `act` and then its `learn`, with its lesions. Channels go by the controller's own names
    for them. Each has a row for each of its numbers and a column for each trial. `weights` are the blocks of `layout`,
    as `Tensor.blocks` gives them.
    """

    players: list[int]
    """The players that share it. In a world of one agent that is player 0."""
    wiring: Wiring
    """Their channels."""
    layout: list[Weights]
    """Its blocks of weights."""
    span: slice
    """Where those lie in a row of weights."""
    reads: dict[str, tuple[int, ...]]
    """The shape of each channel that a step reads besides the inputs, as it is before `act`."""
    outcomes: dict[str, tuple[int, ...]]
    """The same for those that `learn` reads after the world has responded."""
    memory: list[str]
    """Those of `reads` through which the weights affect later steps."""
    readouts: list[str]
    """The matrices that feed the outputs with no further layer in between."""

    def scaled(self, weights: Tensors, inputs: Tensor) -> Tensor:
        """`inputs` after the agent's own scaling, if it has one."""

    def step(
        self, weights: Tensors, inputs: Tensor, channels: Tensors, outcomes: Tensors | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """From scaled inputs, `reads` and `outcomes`, to the outputs and each of `memory` after the step."""

    def at_start(self, weights: Tensors, columns: int) -> dict[str, Tensor]:
        """Those of `memory` that the controller's `reset` makes from the weights."""

    def personal(self, settings: Arrays) -> Array:
        """The array that a function of its graphs needs as "personal", for agents with these varied `settings`."""
