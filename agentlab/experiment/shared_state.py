"""Refuses Python code that changes something which all lives share, such as a global variable."""

import zlib
from collections import deque
from collections.abc import Callable
from functools import cached_property
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.engine.engine import Engine
from agentlab.engine.uses import uses_of
from agentlab.support.errors import UserError

_CODE = (type, ModuleType, FunctionType, BuiltinFunctionType, property, cached_property, staticmethod, classmethod)
_STEPS_WATCHED, _STEPS_TO_THE_END, _DEEPEST = 3, 200, 4


def refuse_shared_state(engine: Engine, new_life: Callable[[], Batch]) -> None:
    """Lives run side by side, in turns and in several processes, so such a change would make each depend on the rest.

    It watches a second life, since the first may fill a cache that then stays as it is.
    """
    parts = engine.assembly.parts
    methods = {(call.part, call.method): parts[call.part] for call in engine.in_python if not call.is_chore}
    watched = [
        (part, uses_of(part, name))
        for (_, name), part in methods.items()
        if not hasattr(getattr(part, name), "as_written")
    ]

    def imprints() -> dict[tuple[str, str, int], Any]:
        return {
            (part.title(), name, place): _imprint(value, _DEEPEST)
            for part, uses in watched
            for place, (name, value) in enumerate(uses.changeable_values())
            if not isinstance(value, _CODE) and value is not part
        }

    if not imprints():
        return
    first = new_life()
    _step(first, _STEPS_TO_THE_END)
    before, second = imprints(), new_life()
    for steps in (0, *[1] * _STEPS_WATCHED, _STEPS_TO_THE_END):
        _step(second, steps)
        for title, name, _ in (key for key, imprint in imprints().items() if imprint != before.get(key)):
            raise UserError(
                f"{title} changes '{name}', which all lives share, so that each would depend on the others. Keep it in "
                "a State or a Trait, in tick.objects, or in an attribute of the part that begins with an underscore."
            )
    first.close()
    second.close()


def _step(batch: Batch, most: int) -> None:
    for _ in range(most):
        if batch["tick.running"].any():
            batch.step()


def _imprint(value: Any, depth: int) -> Any:
    """Equal later if the value has not changed, as far as can be seen without running its code."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, zlib.crc32(value.tobytes())
    if isinstance(value, int | float | str | bytes | np.generic):
        return repr(value)
    if depth and isinstance(value, dict | list | tuple | set | deque):
        return [_imprint(item, depth - 1) for item in (list(value.items()) if isinstance(value, dict) else value)]
    if depth and not isinstance(value, _CODE) and hasattr(value, "__dict__"):
        return [_imprint(item, depth - 1) for item in vars(value).values()]
    return type(value)
