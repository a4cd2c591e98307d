"""Computations on matrices, for a learner's update: written once, differentiated, and run as machine code or in torch.

A learner builds a graph of `Tensor`, in which the controller takes part through `lab.networks()`. A `Machine`
compiles the graph, and the result is bound to arrays as a `Routine`.
"""

from agentlab.graph.gradients import Adam, gradient
from agentlab.graph.machines import Function, Machine
from agentlab.graph.routines import Routine, aligned
from agentlab.graph.tensors import Tensor
from agentlab.support.devices import torch_device

__all__ = ["Adam", "Function", "Machine", "Routine", "Tensor", "aligned", "gradient", "machine_for"]


def machine_for(device: str) -> Machine:
    """The machine for a value of the config key `device`. Only a graphics card needs torch, and `auto` is the CPU."""
    if device in ("auto", "cpu"):
        return Machine()
    from agentlab.graph.in_torch import TorchMachine

    return TorchMachine(torch_device(device))
