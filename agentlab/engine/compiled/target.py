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

from agentlab.support.errors import UserError
from agentlab.support.files import cache_folder, replacing
from agentlab.support.locks import locked
from agentlab.support.notices import activity

_DIGEST_BYTES = hashlib.sha256().digest_size
_HERE = Path(__file__).parent


class Cpu(NamedTuple):
    """A processor in LLVM's words. `features` is a list such as "+avx2,-avx512f"."""

    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        """Whether code may use an extension of the instruction set, such as "avx2"."""
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        """Whether it is one of Intel's and AMD's family, rather than ARM's, say."""
        return self.triple.startswith("x86")

    @property
    def register(self) -> int:
        """How many float32 fit in one vector register."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") or self.has("avx2") else 4

    @property
    def registers(self) -> int:
        """How many vector registers there are."""
        return 16 if self.is_x86 and not self.has("avx512f") else 32


@cache
def _host() -> Cpu:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every system
        features = llvm.get_host_cpu_features().flatten()
    return Cpu(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def cpu() -> Cpu:
    """The processor that code is compiled for.

    It is this machine's, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES choose another. They are numba's own variables,
    so one switch holds all compiled code to an instruction set.
    """
    host, name = _host(), os.environ.get("NUMBA_CPU_NAME")
    return Cpu(host.triple, name or host.name, os.environ.get("NUMBA_CPU_FEATURES", "" if name else host.features))


def _machine() -> Any:
    """As numba sets it up. With this code model llvmlite writes ELF on Windows, the only format it can link there."""
    chosen = cpu()
    return llvm.Target.from_triple(chosen.triple).create_target_machine(
        chosen.name, chosen.features, 3, "static" if chosen.is_x86 else "default", "jitdefault", jit=True
    )


def _compile(text: str, optimise: bool) -> bytes:
    machine, module = _machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = cpu().triple, str(machine.target_data)
    module.verify()
    if optimise:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.slp_vectorization = False
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


@cache
def _source_digest(package: Path) -> bytes:
    files = {
        *package.glob("*.py"),
        *_HERE.glob("*.py"),
        *(_HERE.parent / name for name in ("streams.py", "divergence.py", "work.py")),
    }
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()


def _read(path: Path) -> bytes | None:
    """None if the file is absent or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(path.name.encode() + content[_DIGEST_BYTES:]).digest() == content[:_DIGEST_BYTES]:
            return content[_DIGEST_BYTES:]
    return None


def load(
    identity: str,
    write: Callable[[], str],
    name: str,
    *,
    package: Path = _HERE,
    what: str = "the kernel, once for this combination of parts",
    optimise: bool = True,
) -> tuple[int, Any]:
    """The address of the function `name`, and an object to keep for as long as the address is used.

    `write` gives the function's module as LLVM text. It is called only if the cache has nothing for `identity`, this
    processor and today's Python files in the folder `package`, and "Compiling `what`" is shown meanwhile. Without
    `optimise`, the text goes straight to the code generator, which is quicker and keeps its loops as they are written.
    """
    evidence = identity, optimise, cpu(), llvmlite.__version__, _source_digest(package)
    path = cache_folder("kernels") / f"{hashlib.sha256(repr(evidence).encode()).hexdigest()[:32]}.kernel"
    if (code := _read(path)) is None:
        with locked(path.with_suffix(".lock"), "Waiting for another job to compile the same code"):
            if (code := _read(path)) is None:
                with activity(f"Compiling {what}"):
                    code = _compile(write(), optimise)
                with suppress(UserError), replacing(path) as file:  # a full disk costs only another compilation
                    file.write(hashlib.sha256(path.name.encode() + code).digest() + code)
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return linker.get_function_address(name), linker
