"""Where computation happens, and how much of the machine this process may use."""

import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from agentlab.support.errors import UserError

if TYPE_CHECKING:
    import torch

_MEMBERSHIP, _CGROUPS, _CPU_INFO = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"), Path("/proc/cpuinfo")


def available_cores() -> int:
    """The cores that this process may use, under its affinity, a container's quota and a Slurm allocation."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *_slurm("CPUS_PER_TASK", "CPUS_ON_NODE")[:1], *_cgroup_cores()])


def available_memory() -> int:
    """The bytes that this process may use in all: the machine's, or less in a container or a Slurm allocation."""
    cores = _slurm("CPUS_ON_NODE", "CPUS_PER_TASK")[:1] or [1]
    megabytes = _slurm("MEM_PER_NODE") or [each * cores[0] for each in _slurm("MEM_PER_CPU")]
    return min([*_machine_memory(), *(size * 2**20 for size in megabytes)])


@cache
def cpu_name() -> str:
    """The processor's model, for the record of a run."""
    for line in _text(_CPU_INFO).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def torch_device(name: str) -> "torch.device":
    """The device that the config key `device` names. `auto` is the CPU."""
    import torch

    device = torch.device("cpu" if name == "auto" else name)
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if (device.index or 0) >= present[device.type]:
        raise UserError(f"device={name}: torch finds no such device here. Use device=auto.")
    return device


def _slurm(*names: str) -> list[int]:
    """Those of Slurm's variables that are set. Zero means no limit."""
    values = (os.environ.get(f"SLURM_{name}", "") for name in names)
    return [int(value) for value in values if value.isdecimal() and int(value)]


@cache
def _machine_memory() -> list[int]:
    limits = (_text(group / name) for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return [psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())]


@cache
def _cgroup_cores() -> list[int]:
    cores = []
    for group in _groups("cpu"):
        first_version = [_text(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        quota, period, *_ = *_text(group / "cpu.max").split(), *first_version
        if quota.isdecimal() and period.isdecimal():
            cores.append(math.ceil(int(quota) / int(period)))
    return cores


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups and all above them, whose limits bind it too. joblib reads only the topmost."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, place = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            below = Path(place.lstrip("/"))
            yield from (_CGROUPS / (controllers and controller) / step for step in (below, *below.parents))


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "replace").strip()
    return ""
