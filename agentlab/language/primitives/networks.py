"""Layers, sets of flags and draws, for which the engine has code of its own."""

import numpy as np

from agentlab import ops
from agentlab.language import draws, library, operations
from agentlab.language.context import Context
from agentlab.language.primitives.registry import PRIMITIVES, Instead, primitive
from agentlab.language.program import Allocate, Dense, Draw, Kind, LightUp, Operand, Register, Run
from agentlab.language.ssa.arrays import as_run
from agentlab.language.values import Value, View
from agentlab.support.errors import UserError


def _products(*arrays: Value) -> list[tuple[Run, Run]] | None:
    """None unless the pairs are matrices and vectors that fit, each in one piece."""
    views = [array for array in arrays if isinstance(array, View)]
    runs = [run for view in views if (run := as_run(view)) and run.size]
    if len(runs) < len(arrays) or len(runs) not in (2, 4):
        return None
    if any(len(x.shape) != 1 or matrix.shape[1:] != x.shape for matrix, x in zip(views[::2], views[1::2], strict=True)):
        return None
    return list(zip(runs[::2], runs[1::2], strict=True))


def _product(general: Instead, context: Context) -> View | Instead:
    if not (products := _products(*general.arguments)):
        return general
    ((matrix, vector),) = products
    out = context.arrays.new((matrix.size // vector.size,), Kind.FLOAT)
    context.builder.emit(Dense(Run(out.buffer, 0, out.buffer.size), None, products))
    return out


PRIMITIVES[np.dot] = lambda context, a, b: _product(Instead(library.dot, (a, b)), context)
PRIMITIVES[np.matmul] = lambda context, a, b, /: _product(Instead(library.matmul, (a, b)), context)


@primitive(ops.dense)
def _dense(context: Context, out: Value, bias: Value, weights: Value, inputs: Value, *second: Value) -> Instead | None:
    out, arrays, body = context.variables.writable(out), (weights, inputs, *second), context.builder.body
    target, start, products = as_run(out), as_run(bias), _products(*arrays)
    if target and start and products and isinstance(bias, View) and bias.shape == out.shape == (target.size,):
        fits = all(matrix.size == target.size * vector.size for matrix, vector in products)
        if fits and not any(out.buffer.overlaps(run.buffer) for run in (start, *sum(products, ()))):
            if body and isinstance(last := body[-1], Allocate) and last.buffer is out.buffer:
                last.zeroed &= target.size < out.buffer.size
            context.builder.emit(Dense(target, start, products, single=True))
            return None
    return Instead(library.dense, (out, bias, *arrays))


@primitive(ops.light_up)
def _light_up(context: Context, channel: Value, flags: Value, level: Value) -> None:
    builder, lights, sets = context.builder, as_run(context.variables.writable(channel)), as_run(flags)
    if not (lights and sets) or lights.size % sets.size or lights.size > 32 * sets.size:
        raise UserError(
            f"{builder.place}: light_up needs an array, and sets of flags that share it out evenly, up to 32 each."
        )
    builder.emit(LightUp(lights, sets, builder.cast(level, Kind.FLOAT)))


@primitive(ops.set_bit)
def _set_bit(context: Context, bits: Value, index: Value, condition: Value) -> Operand:
    floats = (context.builder.cast(each, Kind.FLOAT) for each in (bits, index))
    return context.builder.compute("set_bit", Kind.FLOAT, *floats, operations.truth(context, condition))


@primitive(draws.unit)
def _draw(context: Context) -> Register:
    context.builder.emit(Draw(out := context.builder.register(Kind.FLOAT)))
    return out
