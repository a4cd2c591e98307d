"""Where computation happens."""

import os
from typing import TYPE_CHECKING

from agentlab.support.errors import UserError

if TYPE_CHECKING:
    import torch


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def torch_device(name: str) -> "torch.device":
    """`auto` is a CUDA card if there is one, and otherwise the CPU."""
    import torch

    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if (device.index or 0) >= present[device.type]:
        raise UserError(f"device={name}: torch finds no such device here. Use device=auto.")
    return device
