"""What carries a graph out. On the CPU that is machine code, compiled for the graph's own sizes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from agentlab.engine.compiled import target
from agentlab.graph.kernels import write_module
from agentlab.graph.routines import Routine, addresses, aligned, words
from agentlab.graph.schedule import CONSTANTS, SCRATCH, schedule
from agentlab.graph.tensors import Shape, Tensor, in_order
from agentlab.support.arrays import Array, Arrays


class Function(Protocol):
    """A graph that is ready to run."""

    def __call__(self, arrays: Arrays, when: Array | None = None) -> Routine:
        """A routine that reads the given tensors from `arrays`, and writes the outputs there, each by its name.

        An array is float32, and its last two axes are the tensor's, without gaps. Before them it may have an axis of
        agents, which share no output, and before that one of turns. An axis that is missing or has the size 1 serves
        for all. An agent sits out each turn in which `when`, as (turn, agent), is then 0.
        """


class Machine:
    """Runs graphs on the CPU. `machine_for` gives the one for a `device`."""

    is_card = False
    """Whether it does best with few operations on large tensors."""

    def compile(self, outputs: Mapping[str, Tensor]) -> Function:
        """An output with the name of a given tensor replaces it."""
        return _Compiled(outputs)

    @contextmanager
    def holding(self, arrays: Arrays) -> Iterator[None]:
        """Meanwhile only this machine's routines use the arrays, so a graphics card need not copy them to and fro."""
        yield


def shapes_of(outputs: Mapping[str, Tensor]) -> dict[str, Shape]:
    """Of each array that a function needs."""
    given = [(each.name, each.shape) for each in in_order(outputs.values()) if each.operation == "given"]
    shapes: dict[str, Shape] = {}
    for name, shape in [*given, *((name, tensor.shape) for name, tensor in outputs.items())]:
        if shapes.setdefault(name, shape) != shape:
            raise ValueError(f"'{name}' has two shapes, {shapes[name]} and {shape}.")
    return shapes


def fitted(arrays: Arrays, shapes: Mapping[str, Shape]) -> Arrays:
    """Each as (turn, agent, row, column). Machine code would read past the end of one that does not fit."""
    for name, shape in shapes.items():
        array = arrays[name]
        matrix = array[(0,) * (array.ndim - 2)]
        if array.dtype != np.float32 or array.ndim > 4 or matrix.shape != shape or not matrix.flags.c_contiguous:
            raise ValueError(f"'{name}' must be float32 of {shape} without gaps, not {array.dtype} of {array.shape}.")
    return {name: arrays[name][(None,) * (4 - arrays[name].ndim)] for name in shapes}


class _Compiled:
    def __init__(self, outputs: Mapping[str, Tensor]) -> None:
        plan, self._shapes = schedule(outputs), shapes_of(outputs)
        kernels = {kernel: number for number, kernel in enumerate(dict.fromkeys(kernel for kernel, _ in plan.steps))}
        spaces = {name: place for place, name in enumerate((SCRATCH, "", CONSTANTS, *self._shapes))}
        steps = [
            [kernels[kernel], *(number for space, offset in places for number in (spaces[space], offset))]
            for kernel, places in plan.steps
        ]
        self._steps, self._scratch = np.concatenate([*steps, [-1]], dtype=np.int64), plan.scratch
        self._constants = aligned(plan.constants.shape)
        self._constants[:] = plan.constants
        self._address, self._linker = target.load(
            repr(list(kernels)),
            lambda: write_module(list(kernels)),
            "steps",
            package=Path(__file__).parent,
            what="the learner's update, once for these networks",
            optimise=False,
        )

    def __call__(self, arrays: Arrays, when: Array | None = None) -> Routine:
        arrays, flags = fitted(arrays, self._shapes), 0 if when is None else addresses(when, 0)
        starts = [addresses(array, 2) for array in arrays.values()]
        arguments = words(0, self._steps.ctypes.data, self._constants.ctypes.data, *starts, flags)[..., :-1]
        return Routine.of(self._address, arguments, (self, arrays, when), self._scratch, flags)
