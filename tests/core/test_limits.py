import os
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agentlab.support import devices

GB = 2**30


@pytest.fixture
def machine(monkeypatch):
    """64 cores and 256 GB, with the given files in its control groups."""

    def limits(membership, files, **slurm):
        for name, text in {
            "membership": membership,
            **{f"groups/{name}": text for name, text in files.items()},
        }.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(f"{text}\n")
        monkeypatch.setattr(os, "environ", {f"SLURM_{name}": value for name, value in slurm.items()})
        return devices.available_cores(), devices.available_memory() / GB

    monkeypatch.setattr(devices, "_MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(devices, "_CGROUPS", Path("groups"))
    for name in ("_machine_memory", "_cgroup_cores"):
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=256 * GB))
    return limits


def test_no_limit(machine):
    assert machine("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, MEM_PER_NODE="0") == (64, 256)


def test_the_tightest_of_nested_groups(machine):
    files = {
        "job/cpu.max": "250000 100000",
        "job/memory.max": 8 * GB,
        "job/step/memory.max": "max",
        "memory.max": 9 * GB,
    }
    assert machine("0::/job/step", files) == (3, 8)


def test_a_container_under_the_first_version_of_control_groups(machine):
    files = {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 4 * GB}
    assert machine("4:memory:/docker/a\n2:cpu,cpuacct:/docker/a", files) == (2, 4)


def test_a_slurm_allocation(machine):
    assert machine("", {}, CPUS_PER_TASK="4", CPUS_ON_NODE="8", MEM_PER_CPU="2048") == (4, 16)
    assert machine("", {}, CPUS_ON_NODE="8", MEM_PER_NODE="5120") == (8, 5)
