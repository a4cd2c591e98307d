"""Fuses an assembly into one numba function, and caches it under a hash of all that it is made of."""

import hashlib
import re
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target

from agentlab import ops
from agentlab.engine.assembly import HEADER, Assembly, Call, Stage
from agentlab.engine.blocks import Blocks, Engine
from agentlab.engine.compiled import dense, entry, tick_ops  # noqa: F401 (two of them only register operations)
from agentlab.engine.compiled.lookup import PERMUTES, table_rows
from agentlab.engine.compiled.settings import SettingsView
from agentlab.engine.compiled.translate import Translator
from agentlab.engine.compiled.views import Geometry, TickView
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.files import cache_folder, write_text
from agentlab.support.notices import activity

_SIGNATURE = "void(f4[:,:,::1], f4[:,:,:,::1], i8[:,::1], f4[:,::1], f4[::1], f4[::1], f4[:,:,::1], i8[::1], i8, i8)"
_SOURCE = """\
def kernel(frames, headers, owners, weights, constants, settings, results, cursor, stages, ticks):
    while True:
        block = claim(cursor)
        if block >= len(owners):
            break
        frame = frames[block % len(frames)]
        tick = bind(frame, weights[owners[block, 0]], constants, settings)
        for run in range(headers.shape[1]):
            if stages & {Stage.BIRTH} or stages & {Stage.RESET}:
                for row in range({header_rows}):
                    for lane in range({width}):
                        frame[row, lane] = headers[block, run, row, lane]
            if stages & {Stage.BIRTH} and run == 0:
                {BIRTH}
            if stages & {Stage.RESET}:
                if {has_level}:
                    frame[{level_row}] = 0
                {RESET}
            for _ in range(ticks):
                if stages & {Stage.PERCEIVE}:
                    {PERCEIVE}
                if stages & {Stage.ACT}:
                    {ACT}
                if stages & {Stage.RESPOND}:
                    {RESPOND}
                if not any_of(tick.running > 0):
                    break
        spell_out(tick)
        for row in range(results.shape[1]):
            for lane in range({width}):
                results[block, row, lane] = frame[{results} + row, lane]
"""


def _cpu() -> tuple[str, ...]:
    return tuple(cpu_target.target_context.codegen().magic_tuple())


def _has(feature: str) -> bool:
    return feature in _cpu()[2].split(",")


def lane_count(trials: int) -> int:
    """One AVX-512 register or two of AVX2, but half that where few trials would leave most lanes idle."""
    return 16 if trials > 8 else 8


class Compiled(Engine):
    def __init__(self, assembly: Assembly, width: int) -> None:
        super().__init__(assembly, assembly.rows)
        self.width = width
        self._geometry = self._measure()
        self.derived_rows = range(self._geometry.inputs.offset, self.rows)[: self._geometry.on_off_inputs]
        self._translator = Translator()
        self._settings = list(assembly.clamp_table())
        self._methods: list[tuple[Call, Any, SettingsView, TickView]] = []
        self._kernel = self._load(self._write_source())
        self.settings = np.array(self._settings, np.float32)

    def lanes(self, owners: int, trials: int) -> Array:
        # A block runs one genome. Its spare lanes repeat a trial, so they never outlast the others.
        padded = np.minimum(np.arange(-(-trials // self.width) * self.width), trials - 1)
        return (np.arange(owners)[:, None] * trials + padded).reshape(-1, self.width)

    def advance(self, blocks: Blocks, frames: Array, stages: Stage, ticks: int, cursor: Array | None = None) -> None:
        cursor = np.zeros(1, np.int64) if cursor is None else cursor
        arrays = frames, blocks.headers, blocks.owners, blocks.weights, self.assembly.constants, self.settings
        self._kernel(*arrays, blocks.results, cursor, int(stages), ticks)

    def _measure(self) -> Geometry:
        assembly, slots = self.assembly, self.assembly.slots
        lesionable = range(slots["senses"].offset, slots["motors"].span.stop) if assembly.clamps else range(0)
        rows = (slots[name].offset for name in ("step", "acted", "draws"))
        register = min(self.width, 16 if _has("+avx512f") else 8)
        geometry = Geometry(self.width, register, lesionable, next(rows), next(rows), next(rows), slots["inputs"])
        on_off = assembly.on_off_inputs
        if not (on_off and _has(PERMUTES[register][0])):
            return geometry
        geometry, starts = replace(geometry, on_off_inputs=on_off, level_row=self.rows), {}
        self.rows += 1 + geometry.pattern_groups
        for matrix in assembly.weights.values():
            if matrix.shape[1:] == slots["inputs"].shape:
                starts[matrix.offset] = self.rows
                self.rows += table_rows(geometry, matrix.shape[0])
        return replace(geometry, lookup_rows=starts)

    def _write_source(self) -> str:
        bodies = {
            str(stage.name): "; ".join(map(self._call_text, calls)) for stage, calls in self.assembly.stages.items()
        }
        results = self.assembly.slots["results"].offset
        sizes = {"header_rows": len(HEADER), "width": self.width, "results": results}
        level = {"level_row": self._geometry.level_row, "has_level": bool(self._geometry.on_off_inputs)}
        return _SOURCE.format(Stage=Stage, **sizes, **level, **bodies)

    def _call_text(self, call: Call) -> str:
        part = call.part
        method, mentioned = self._translator.function(getattr(type(part), call.method))
        floats, fixed = {}, {}
        for name in sorted(mentioned & {*dir(type(part)), *type(part).model_fields}):
            value = getattr(part, name)
            if isinstance(value, float | np.floating):
                floats[name] = len(self._settings)
                self._settings.append(value)
            elif isinstance(value, int | str | None):
                fixed[name] = value
        settings = SettingsView(self._geometry, floats, fixed)
        tick = TickView(self._geometry, part.title(), call.view, call.salt, call.key_row)
        index = len(self._methods)
        self._methods.append((call, method, settings, tick))
        self._translator.evidence += [settings.name, tick.name]
        return f"method{index}(self{index}(tick), tick{index}(tick))"

    def _load(self, source: str) -> Any:
        engine_sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
        evidence = source, self._translator.evidence, engine_sources, sys.version, numba.__version__, _cpu()
        digest = hashlib.sha256(repr(evidence).encode()).hexdigest()[:24]
        path = cache_folder("kernels", digest) / "kernel.py"

        # numba names machine code after the module, and looks it up again when it reads its cache.
        module = sys.modules.setdefault(f"agentlab_kernel_{digest}", ModuleType(f"agentlab_kernel_{digest}"))
        with FileLock(path.with_suffix(".lock")):
            if not hasattr(module, "compiled"):
                if not path.exists():
                    write_text(path, source)
                vars(module).update(self._scope())
                exec(compile(source, path, "exec"), vars(module))
                kernel = numba.njit(module.kernel, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
                if path.with_suffix(".done").exists():
                    kernel.compile(_SIGNATURE)
                else:
                    with activity("Compiling the kernel, once for this combination of parts"):
                        self._compile_methods()
                        kernel.compile(_SIGNATURE)
                    path.with_suffix(".done").touch()
                kernel.disable_compile()
                vars(module)["compiled"] = kernel
        return module.compiled

    def _scope(self) -> dict[str, Any]:
        scope = {"claim": entry.claim, "spell_out": entry.spell_out, "any_of": ops.any_of}
        scope["bind"] = entry.binder(self._methods[0][3])
        for index, (_, method, settings, tick) in enumerate(self._methods):
            scope[f"method{index}"] = method
            scope[f"self{index}"], scope[f"tick{index}"] = entry.viewer(settings), entry.viewer(tick)
        return scope

    def _compile_methods(self) -> None:
        """One at a time, so that a failure can name its part."""
        for call, method, settings, tick in self._methods:
            try:
                method.compile((settings, tick))
            except (NumbaError, UnsupportedBytecodeError) as error:
                raise UserError(_explain(call, method.py_func, error)) from error


def _explain(call: Call, function: Any, error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    code = function.__code__
    # numba shortens paths, and lists the innermost place first.
    place = re.search(r'File "(.+?)", line (\d+)', text) or re.search(r"During: lowering .* at (.+) \((\d+)\)", text)
    file, line = (Path(place[1]).resolve(), place[2]) if place else (code.co_filename, code.co_firstlineno)
    reason = next(row for row in text.splitlines() if row.strip() and not row.startswith("Failed in"))
    if "condition_per_trial" in text and "bool" in text:
        reason = "`if`, `and`, `or` and `not` cannot test a channel; use where(condition, a, b), &, | and ~"
    return (
        f"{call.part.title()} cannot be compiled: {file}, line {line}: {reason.strip().rstrip(':.')}.\n"
        "Use arithmetic and agentlab.ops, or add engine=python to run it uncompiled."
    )
