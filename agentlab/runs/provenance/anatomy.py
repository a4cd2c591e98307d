"""What an author wrote in a class or behind a decorator, as opposed to what Python and libraries put around it."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property, partial, partialmethod
from types import FunctionType, MethodType
from typing import Any

from pydantic import BaseModel

from agentlab.model.parts import Part

# What a part's class says without any effect on a run's numbers.
_NO_EFFECT = {"example", "earlier_defaults", "draw"}
_BOOKKEEPING = re.compile(
    r"_\w+_|_abc_impl|_is_(runtime_)?protocol|_asdict|_make|_replace|model_(config|post_init|\w*fields)"
)


def wrapped(value: Any) -> list[Any]:
    """What a decorator, a descriptor or a partial call stands for."""
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial | partialmethod):
        return [value.func, value.args, value.keywords]
    held = getattr(value, "__dict__", {}) if callable(value) else {}
    return [held[name] for name in ("__wrapped__", "py_func", "pyfunc") if name in held][:1]


def members(kind: type) -> Iterator[tuple[str, Any]]:
    """What the body of a class says, without what Python, dataclasses or pydantic add to it."""
    for name, value in list(vars(kind).items()):
        added = _BOOKKEEPING.fullmatch(name) and not _is_written(kind, value)
        if not added and not (issubclass(kind, Part) and name in _NO_EFFECT):
            yield name, value
    if issubclass(kind, Enum):
        yield from ((name, (member.name, member.value)) for name, member in kind.__members__.items())
    fields: dict[str, Any] = {}
    if dataclasses.is_dataclass(kind):
        fields = {field.name: field for field in dataclasses.fields(kind)}
        yield "fields", list(fields)
    elif issubclass(kind, BaseModel):
        # The defaults of a part's settings do not count, because the config holds the values in force.
        fields = kind.__private_attributes__ | ({} if issubclass(kind, Part) else kind.model_fields)
    for name, field in fields.items():
        yield name, field.default_factory if callable(field.default_factory) else field.default


def _is_written(kind: type, value: Any) -> bool:
    """Whether a special attribute is a method from the body of the class."""
    function = value.__func__ if isinstance(value, staticmethod | classmethod) else value
    code = getattr(inspect.unwrap(function), "__code__", None) if isinstance(function, FunctionType) else None
    return code is not None and f".{kind.__name__}." in f".{code.co_qualname}"
