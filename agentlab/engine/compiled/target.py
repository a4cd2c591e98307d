"""The CPU, LLVM, and the cache of machine code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from agentlab.support.files import cache_folder, replacing
from agentlab.support.locks import locked
from agentlab.support.notices import activity

_DIGEST_BYTES = hashlib.sha256().digest_size


class Cpu(NamedTuple):
    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def register(self) -> int:
        """How many float32 fit in one vector register."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") else 4


@cache
def cpu() -> Cpu:
    """numba's two variables choose another CPU, so that one switch holds all compiled code to it."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return Cpu(llvm.get_process_triple(), name, os.environ.get("NUMBA_CPU_FEATURES", ""))
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        features = llvm.get_host_cpu_features().flatten()
    return Cpu(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def _machine() -> Any:
    triple, name, features = cpu()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=3, reloc="default", codemodel="jitdefault", jit=True)


def _compile(text: str) -> bytes:
    machine, module = _machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = cpu().triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


@cache
def _own_source() -> bytes:
    files = [*Path(__file__).parent.glob("*.py"), Path(__file__).parents[1] / "streams.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()


def _read(path: Path) -> bytes | None:
    """None if the file is absent or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(path.name.encode() + content[_DIGEST_BYTES:]).digest() == content[:_DIGEST_BYTES]:
            return content[_DIGEST_BYTES:]
    return None


def load(identity: str, write: Callable[[], str], name: str) -> tuple[int, Any]:
    """The address of the function `name`, and the object that keeps it alive.

    `write` gives its module as LLVM text, and is called only if the cache has nothing for `identity`.
    """
    evidence = identity, cpu(), llvmlite.__version__, _own_source()
    path = cache_folder("kernels") / f"{hashlib.sha256(repr(evidence).encode()).hexdigest()[:32]}.kernel"
    if (code := _read(path)) is None:
        with locked(path.with_suffix(".lock"), "Waiting for another job to compile the kernel"):
            if (code := _read(path)) is None:
                with activity("Compiling the kernel, once for this combination of parts"):
                    code = _compile(write())
                with replacing(path) as file:
                    file.write(hashlib.sha256(path.name.encode() + code).digest() + code)
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return linker.get_function_address(name), linker
