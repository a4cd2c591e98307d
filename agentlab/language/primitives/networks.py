"""Layers, on/off senses and draws, for which the engine has code of its own."""

from typing import Any

import numpy as np

from agentlab import ops
from agentlab.language import draws, library
from agentlab.language.arrays import as_run
from agentlab.language.primitives.registry import primitive
from agentlab.language.program import Allocate, Dense, Draw, Kind, LightUp, Operand, Register, Run
from agentlab.language.statements import Statements
from agentlab.support.errors import UserError


def _products(*arrays: Any) -> list[tuple[Run, Run]] | None:
    """None unless the pairs are matrices and vectors that fit, each in one piece."""
    runs = [run for array in arrays if (run := as_run(array))]
    pairs = list(zip(arrays[::2], arrays[1::2], strict=True))
    if len(runs) < len(arrays) or any(len(x.shape) != 1 or matrix.shape[1:] != x.shape for matrix, x in pairs):
        return None
    return list(zip(runs[::2], runs[1::2], strict=True))


@primitive(np.dot, np.matmul)
def _dot(reader: Statements, a: Any, b: Any, /) -> Any:
    if not (products := _products(a, b)):
        return reader.call(library.dot, a, b)
    out = reader.new(a.shape[:1], Kind.FLOAT)
    reader.emit(Dense(Run(out.buffer, 0, out.most), None, products))
    return out


@primitive(ops.dense)
def _dense(reader: Statements, out: Any, bias: Any, weights: Any, inputs: Any, *second: Any) -> None:
    arrays = (weights, inputs, *second)
    target, start, products = as_run(reader.about_to_write(out)), as_run(bias), _products(*arrays)
    if target and start and products:
        fits = all(array.shape[:1] == out.shape for array in (bias, *arrays[::2]))
        if fits and not any(out.buffer.overlaps(array.buffer) for array in (bias, *arrays)):
            last = reader.body[-1] if reader.body else None
            if isinstance(last, Allocate) and last.buffer is out.buffer and target.size == out.buffer.size:
                last.zeroed = False
            reader.emit(Dense(target, start, products, single=True))
            return
    reader.call(library.dense, out, bias, *arrays)


@primitive(ops.light_up)
def _light_up(reader: Statements, channel: Any, flags: Any, level: Any) -> None:
    lights, sets = as_run(reader.about_to_write(channel)), as_run(flags)
    if not (lights and sets) or lights.size % sets.size or lights.size > 32 * sets.size:
        raise UserError(
            f"{reader.place}: light_up needs an array, and sets of flags that share it out evenly, up to 32 each."
        )
    reader.emit(LightUp(lights, sets, reader.cast(level, Kind.FLOAT)))


@primitive(ops.set_bit)
def _set_bit(reader: Statements, bits: Any, index: Any, condition: Any) -> Operand:
    operands = reader.cast(bits, Kind.FLOAT), reader.cast(index, Kind.FLOAT), reader.truth(condition)
    return reader.compute("set_bit", Kind.FLOAT, *operands)


@primitive(draws.unit)
def _draw(reader: Statements) -> Register:
    reader.emit(Draw(out := reader.register(Kind.FLOAT)))
    return out
