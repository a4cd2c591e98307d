"""The CPU that code is compiled for, and the cache that keeps the code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding

from agentlab import activity, cache_folder, locked


class Machine(NamedTuple):
    """A CPU, in LLVM's words."""

    triple: str
    cpu: str
    features: str

    @property
    def lanes(self) -> int:
        """How many floats a vector register holds."""
        features = self.features.split(",")
        return 16 if "+avx512f" in features else 8 if {"+avx", "+avx2"} & set(features) else 4

    @property
    def registers(self) -> int:
        """How many vector registers there are."""
        return 16 if self.triple.startswith("x86") and self.lanes < 16 else 32

    def target(self) -> Any:
        """LLVM's code generator for this CPU."""
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        relocation = "static" if self.triple.startswith("x86") else "default"
        target = binding.Target.from_triple(self.triple)
        return target.create_target_machine(self.cpu, self.features, opt=3, reloc=relocation, jit=True)


def this_machine() -> Machine:
    """The variables that hold numba, and so the engine, to an instruction set do the same here."""
    cpu = os.environ.get("NUMBA_CPU_NAME", "")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if cpu == "generic" else None)
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return Machine(binding.get_process_triple(), cpu or binding.get_host_cpu_name(), features)


@cache
def _sources() -> list[bytes]:
    return [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]


def machine_code(machine: Machine, description: object, write: Callable[[], str]) -> bytes:
    """Compiles the LLVM text that `write` gives, unless the cache holds intact code for the same `description`."""
    key = hashlib.sha256(repr((machine, description, llvmlite.__version__, _sources())).encode()).digest()
    path = cache_folder("ddpg") / f"{key.hex()[:24]}.code"

    def intact() -> bytes | None:
        with suppress(OSError):
            checksum, code = (saved := path.read_bytes())[: len(key)], saved[len(key) :]
            if checksum == hashlib.sha256(key + code).digest():
                return code
        return None

    if code := intact():
        return code
    with locked(path.with_suffix(".lock"), waiting="Waiting for another job to compile DDPG"):
        if code := intact():
            return code
        with activity("Compiling DDPG, once for these networks"):
            code = machine.target().emit_object(binding.parse_assembly(write()))
        with suppress(OSError):  # a full disk costs only another compilation
            path.write_bytes(hashlib.sha256(key + code).digest() + code)
        return code


def load(machine: Machine, code: bytes) -> Any:
    """An LLVM engine, whose `get_function_address` holds for as long as the engine is kept."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine.target())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
