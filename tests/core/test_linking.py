"""Compiled code finds the C library's functions, which each system keeps somewhere else."""

import ctypes
import math

import pytest
from llvmlite import ir

from agentlab.engine.compiled import arithmetic, target
from agentlab.engine.compiled.vectors import DOUBLE, INDEX
from agentlab.language.program import Kind

OF_ONE = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor gamma lgamma log"
CALLS = [(name, 1) for name in f"{OF_ONE} log10 log1p log2 sin sinh sqrt tan tanh trunc".split()]
CALLS += [(name, 2) for name in ("atan2", "copysign", "fmod", "pow")]


def write():
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer()] * 2), "calls")
    builder, (given, results) = ir.IRBuilder(function.append_basic_block()), function.args
    small, large = (builder.load(builder.gep(given, [INDEX(place)])) for place in range(2))
    operands = [(name, [large] if name == "acosh" else [small, large][:count]) for name, count in CALLS]
    # LLVM turns these powers, and a sine with its cosine, into calls of other functions.
    operands += [("pow", [DOUBLE(base), large]) for base in (2, 10)]
    for place, (name, values) in enumerate(operands):
        builder.store(arithmetic.compute(builder, name, Kind.FLOAT, values), builder.gep(results, [INDEX(place)]))
    builder.ret_void()
    return str(module)


@pytest.mark.parametrize("cpu", ["", "generic"])
def test_every_function_is_found_and_agrees_with_python(cpu, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", cpu)
    address, _linker = target.load(write(), write, "calls")
    given, results = (ctypes.c_double * 2)(0.3, 1.7), (ctypes.c_double * (len(CALLS) + 2))()
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)(given, results)
    expected = [getattr(math, name)(*([1.7] if name == "acosh" else given[:count])) for name, count in CALLS]
    assert list(results) == pytest.approx([*expected, 2**1.7, 10**1.7], rel=1e-13)
