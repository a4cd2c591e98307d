"""What a part that runs in Python keeps for one life: `tick.objects`, and its own copy of its private attributes."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from agentlab.engine.uses import is_fixed, uses_of
from agentlab.model.parts import LoopPart
from agentlab.support.errors import UserError

_LARGEST_COPIED = 2**16


def changeable_attributes(part: LoopPart, methods: Iterable[str]) -> set[str]:
    """The part's private attributes that these of its methods may assign, or change in place."""
    private, found = part.__pydantic_private__ or {}, set[str]()
    for uses in (uses_of(part, method) for method in methods):
        found |= {name for name in uses.assigns if name.startswith("_")}
        found |= {name for name, value in private.items() if uses.may_read(name) and not is_fixed(value)}
    return found


class Resident:
    """One part in one life. `changeable` names the attributes of which it needs copies."""

    __slots__ = ("objects", "part")

    def __init__(self, part: LoopPart, changeable: set[str]) -> None:
        self.objects: dict[Any, Any] = {}
        self.part = part.model_copy() if changeable else part
        private, memo = self.part.__pydantic_private__ or {}, dict[int, Any]()
        for name in changeable & private.keys():
            try:
                private[name] = _for_one_life(private[name], memo)
            except Exception as error:
                raise UserError(
                    f"{part.title()} keeps self.{name}, which cannot be copied for each life ({error}). Make it in "
                    "`birth`, and keep it in tick.objects."
                ) from error

    def close(self) -> None:
        for kept in self.objects.values():
            if callable(getattr(kept, "close", None)):
                kept.close()


def _for_one_life(value: Any, memo: dict[int, Any]) -> Any:
    """A large array is taken for data. It is shared, and made read-only so that a write cannot pass unnoticed."""
    if isinstance(value, np.ndarray) and value.size > _LARGEST_COPIED:
        value = value.view()
        value.flags.writeable = False
        return value
    return copy.deepcopy(value, memo)
