"""Clocks for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

# Linux counts a parent's memory towards its child's peak, so a small process stands between them.
_WEIGH = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def fastest(*functions, repeats=7, clock=time.perf_counter):
    """Each function's best time. They take turns, so that a busy moment cannot favour one."""
    times = np.empty((repeats + 1, len(functions)))
    for repeat in range(repeats + 1):
        for index, function in enumerate(functions):
            began = clock()
            function()
            times[repeat, index] = clock() - began
    return times[1:].min(0).tolist()


def peak_nanoseconds():
    """For one float32 multiply-add on one core, in a large matrix product."""
    matrix = np.ones((1024, 1024), np.float32)
    with threadpool_limits(1):
        return fastest(partial(np.matmul, matrix, matrix))[0] / 1024**3 * 1e9


def blas_note():
    """OPENBLAS_CORETYPE can hold OpenBLAS to slower kernels than the CPU has."""
    kernels = {library.get("architecture", library["internal_api"]) for library in threadpool_info()} - {"openmp"}
    return f"BLAS kernels: {', '.join(sorted(kernels))}."


def command(*arguments, until=None, env=None):
    """Seconds and peak megabytes of an agentlab command, or the seconds until it prints `until`."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-S", "-c", _WEIGH, sys.executable, "-m", "agentlab", *map(str, arguments)],
            cwd=folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        lines = [(line, time.perf_counter() - began) for line in process.stdout]
        status = process.wait()
    if until:
        return next(seconds for line, seconds in lines if until in line), None
    if status:
        raise RuntimeError("".join(line for line, _ in lines))
    return time.perf_counter() - began, int(lines[-1][0]) / (1e6 if sys.platform == "darwin" else 1e3)
