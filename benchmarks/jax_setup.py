"""What every JAX peer needs before it imports JAX."""

import ctypes
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

from agentlab import available_cores

_DETECTION, _FLAGS = "_ZN3ynn24get_supported_arch_flagsEv", "_ZZN3ynn24get_supported_arch_flagsEvE5flags"
_UP_TO_AVX2 = 0x7F  # SSE2, SSSE3, SSE4.1, AVX, F16C, AVX2 and FMA


def use_all_cores():
    """Returns their number. JAX is held to AVX2 whenever ours is."""
    cores = available_cores()
    # One XLA device for each core scales far better than XLA's own threads inside each operation.
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={cores}"
    os.environ["JAX_PLATFORMS"] = "cpu"
    if "+avx512f" not in os.environ.get("NUMBA_CPU_FEATURES", "+avx512f"):
        os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        _hold_matrix_products_to_avx2()
    return cores


def _hold_matrix_products_to_avx2():
    """XLA leaves them to YNNPACK, which has no switch. This clears AVX-512 from what it has found the CPU to have."""
    library = Path(find_spec("jaxlib").origin).with_name("libjax_common.so")
    symbols = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout.splitlines()
    offsets = {line.split()[-1]: line.split()[0] for line in symbols if "get_supported_arch_flags" in line}
    start = ctypes.c_size_t.from_address(ctypes.CDLL(library)._handle).value  # the first field of its link map
    detect, flags = (start + int(offsets[name], 16) for name in (_DETECTION, _FLAGS))
    ctypes.c_uint64.from_address(flags).value = ctypes.CFUNCTYPE(ctypes.c_uint64)(detect)() & _UP_TO_AVX2
