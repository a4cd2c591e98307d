"""What every JAX peer needs before it imports JAX."""

import os

from agentlab import available_cores


def use_all_cores():
    """Returns their number. XLA's own code is held to AVX2 whenever ours is."""
    cores = available_cores()
    # One XLA device for each core scales far better than XLA's own threads inside each operation.
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={cores}"
    os.environ["JAX_PLATFORMS"] = "cpu"
    if "+avx512f" not in os.environ.get("NUMBA_CPU_FEATURES", "+avx512f"):
        os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    return cores
