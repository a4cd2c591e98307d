"""The intrinsics that the kernel's outer loop is made of."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from agentlab.engine.compiled.vectors import INDEX, Builder, Vector
from agentlab.engine.compiled.views import POINTERS, Memory, TickView, View


def _data(context: Any, builder: Builder, kind: Any, array: Vector) -> Vector:
    return context.make_array(kind)(context, builder, array).data


@intrinsic
def claim(typing: Any, cursor: Any) -> Any:
    """Take the next block that no thread has taken."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
        return builder.atomic_rmw("add", _data(context, builder, cursor, values[0]), INDEX(1), "monotonic")

    return types.int64(cursor), emit


@intrinsic
def spell_out(typing: Any, tick: Any) -> Any:
    """Write the on/off inputs to their rows, for whoever reads the frame."""

    def emit(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
        memory = Memory(builder, tick, values[0])
        with cgutils.for_range(builder, INDEX(tick.geometry.on_off_inputs)) as loop:
            memory.store(memory.on_off_input(loop.index), tick.geometry.inputs.offset, loop.index)
        return context.get_dummy_value()

    return types.none(tick), emit


def binder(view: View) -> Any:
    """A function from the four arrays to `view`."""

    @intrinsic
    def bind(typing: Any, frame: Any, weights: Any, constants: Any, settings: Any) -> Any:
        def emit(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
            pointers = POINTERS(ir.Undefined)
            for index, (kind, array) in enumerate(zip(signature.args, values, strict=True)):
                pointers = builder.insert_value(pointers, _data(context, builder, kind, array), index)
            return pointers

        return view(frame, weights, constants, settings), emit

    return bind


def viewer(view: View) -> Any:
    """A function from any view to `view`. A new tick counts its draws from zero."""

    @intrinsic
    def look(typing: Any, other: Any) -> Any:
        def emit(context: Any, builder: Builder, signature: Any, values: list[Vector]) -> Vector:
            if isinstance(view, TickView):
                memory = Memory(builder, view, values[0])
                memory.store(memory.vector(None), view.geometry.draws)
            return values[0]

        return view(other), emit

    return look
