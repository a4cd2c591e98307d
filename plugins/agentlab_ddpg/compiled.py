"""Runs a plan on the CPU: all of it for one agent, whose matrices then stay in cache, before the next."""

import hashlib
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.extending import intrinsic, register_jitable

from agentlab import Array, Arrays, activity, cache_folder
from agentlab_ddpg.formulas import adam, adam_factors, through_activation, value_error
from agentlab_ddpg.plan import SPACES, STATE, Activation, Op, Plan

_SIGNATURE = f"void(i8[:,::1], i8[:,:,::1], f4[:,::1], UniTuple(f4[:,::1], {len(SPACES)}), i8[::1])"
_MOST_MATRICES = 6
_ZERO, _ONE = np.float32(0), np.float32(1)
# Sums may be taken in vector lanes, and x ** 0.5 as a square root. NaN still spreads.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "ninf", "nsz", "afn"}}


@register_jitable(**_OPTIONS)
def _forward(activation: int, out: Array, weights: Array, bias: Array, inputs: Array) -> None:
    np.dot(weights, inputs, out)
    for row in range(out.shape[0]):
        shift = bias[row, 0]
        for column in range(out.shape[1]):
            drive = out[row, column] + shift
            out[row, column] = _ZERO if activation == Activation.RELU and drive < 0 else drive
    if activation == Activation.LOGISTIC:
        for index in range(out.size):
            out.flat[index] = _ONE / (_ONE + np.exp(-out.flat[index]))
    elif activation == Activation.TANH:
        np.tanh(out, out)


@register_jitable(**_OPTIONS)
def _weight_gradient(for_weights: Array, for_bias: Array, gradient: Array, inputs: Array) -> None:
    np.dot(gradient, inputs.T, for_weights)
    for row in range(gradient.shape[0]):
        total = _ZERO
        for column in range(gradient.shape[1]):
            total += gradient[row, column]
        for_bias[row, 0] = total


@register_jitable(**_OPTIONS)
def _descend(fields: tuple[Array, ...], steps: Array, gradient: Array, rate: float, tau: float) -> None:
    weights, target, momentum, variance = fields
    steps[0] += 1
    first, second = adam_factors(steps[0], rate)
    factors = np.float32(first), np.float32(second)
    for at in range(len(weights)):
        before = weights[at], target[at], momentum[at], variance[at]
        weights[at], target[at], momentum[at], variance[at] = adam(before, gradient[at], factors, tau)


@intrinsic
def _floats_at(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.float32)(address), emit


@register_jitable(forceinline=True)
def _flat(starts: Array, matrix: Array) -> Array:
    return numba.carray(_floats_at(starts[matrix[0]] + 4 * matrix[1]), matrix[2] * matrix[3])


@register_jitable(forceinline=True)
def _shaped(starts: Array, matrix: Array) -> Array:
    return numba.carray(_floats_at(starts[matrix[0]] + 4 * matrix[1]), (matrix[2], matrix[3]))


def _run(codes: Array, matrices: Array, numbers: Array, spaces: tuple[Array, ...], agents: Array) -> None:
    # By address, because counting references to slices would take a tenth of the time.
    starts = np.empty(len(spaces), np.int64)
    for agent in agents:
        for index, space in enumerate(spaces):
            starts[index] = space[agent % len(space)].ctypes.data
        for step in range(len(codes)):
            op, activation, where = codes[step, 0], codes[step, 1], matrices[step]
            if op in (Op.FORWARD, Op.WEIGHT_GRADIENT, Op.INPUT_GRADIENT):
                a, b = _shaped(starts, where[0]), _shaped(starts, where[1])
                c, d = _shaped(starts, where[2]), _shaped(starts, where[3])
                if op == Op.FORWARD:
                    _forward(activation, a, b, c, d)
                elif op == Op.WEIGHT_GRADIENT:
                    _weight_gradient(a, b, c, d)
                else:
                    np.dot(b.T, c, a)
                continue
            out, first = _flat(starts, where[0]), _flat(starts, where[1])
            if op == Op.SLOPE:
                for at in range(len(out)):
                    out[at] = through_activation(activation, out[at], first[at])
            elif op in (Op.FILL, Op.COPY):
                for at in range(len(out)):
                    out[at] = first[at] if op == Op.COPY else numbers[step, 0]
            else:
                second, third = _flat(starts, where[2]), _flat(starts, where[3])
                fourth, fifth = _flat(starts, where[4]), _flat(starts, where[5])
                if op == Op.DESCEND:
                    _descend((out, first, second, third), fourth, fifth, numbers[step, 0], numbers[step, 1])
                else:
                    for at in range(len(out)):
                        error = value_error(first[at], second[at], third[at], fourth[at], numbers[step, 0])
                        out[at] = error * numbers[step, 1]


@cache
def _kernel() -> Any:
    # numba's cache misses a change in another file, so the folder is named after them all.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = cache_folder("ddpg", hashlib.sha256(sources).hexdigest()[:24])
    config = vars(numba.config)
    usual, config["CACHE_DIR"] = config["CACHE_DIR"], str(folder)
    try:
        kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)(_run)
    finally:
        config["CACHE_DIR"] = usual
    with FileLock(folder / "lock"), nullcontext() if any(folder.rglob("*.nbc")) else activity("Compiling DDPG, once"):
        kernel.compile(_SIGNATURE)
    kernel.disable_compile()
    return kernel


class Compiled:
    def __init__(self, plan: Plan) -> None:
        self._sizes, self._kernel = plan.sizes, _kernel()
        matrices = np.zeros((len(plan.steps), _MOST_MATRICES, 4), np.int64)
        for row, step in zip(matrices, plan.steps, strict=True):
            row[: len(step.matrices)] = [(SPACES.index(space), *place) for space, *place in step.matrices]
        codes = np.array([(step.op, step.activation) for step in plan.steps], np.int64)
        self._plan = codes, matrices, np.array([step.numbers for step in plan.steps], np.float32)

    def __call__(self, state: Arrays, given: Array, agents: Array) -> Array:
        result = np.zeros((len(given), self._sizes["result"]), np.float32)
        scratch = np.empty(self._sizes["scratch"] + 16, np.float32)
        scratch = scratch[None, -scratch.ctypes.data % 64 // 4 :]  # rows that start a cache line load faster
        spaces = (given, result, scratch, *(state[name] for name in STATE))
        self._kernel(*self._plan, tuple(space.reshape(len(space), -1) for space in spaces), agents)
        return result
