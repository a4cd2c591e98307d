"""What the parts' declarations say about a key, which decides how a value typed for it is read."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry

_HYDRA_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir", "hydra.launcher.submitit_folder")


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions, literals and `Annotated` taken apart."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [kind for item in inner for kind in alternatives(item)]
    if origin is Literal:
        return [type(item) for item in inner]
    return alternatives(inner[0]) if origin is Annotated else [annotation]


def as_path(typed: str | Path) -> Path:
    """A path in which `~` is the home folder. A name that only begins with `~` stays a name."""
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib raises for such a name)
    first = Path(typed).parts[0] if str(typed).startswith("~") else "~"
    if first != "~" and not os.path.isdir(os.path.expanduser(first)):  # noqa: PTH111, PTH112
        path = Path(typed)  # Windows makes up a home folder for any name
    return path.absolute() if str(path).startswith("~") else path


def is_path(annotation: Any) -> bool:
    """Whether the annotation allows a path, or a list of paths."""
    return any(
        any(map(is_path, get_args(kind))) if get_origin(kind) in (list, tuple) else _is_a(kind, PurePath)
        for kind in alternatives(annotation)
    )


def types_of(key: str) -> set[type]:
    """The types that `key` may take, in any part that has it. Every kind of path is given as `PurePath`."""
    if key in _HYDRA_FOLDERS:
        return {PurePath}
    if key.startswith("test.environment."):
        key = key.removeprefix("test.")
    kinds = (get_origin(kind) or kind for kind, rest in _fields(key) if not rest)
    return {PurePath if _is_a(kind, PurePath) else kind for kind in kinds}


def is_in_mapping(key: str) -> bool:
    """Whether `key` is a field that takes a dict, whose keys are the user's own, or an entry of one."""
    return any((get_origin(kind) or kind) is dict for kind, _ in _fields(key))


def _fields(key: str) -> Iterator[tuple[Any, list[str]]]:
    """Each type that is declared for `key` or for the field that holds it, with what is left of the key."""
    group, *rest = steps = key.split(".")
    options = registry().parts.get(group)
    if options is None:
        yield from _walk(RunSettings, steps)
    elif group != "affect":
        for part in options.values():
            yield from _walk(part, rest)
    elif rest and rest[0] in options:
        yield from _walk(options[rest[0]], rest[1:])


def _walk(settings: type[BaseModel], steps: list[str]) -> Iterator[tuple[Any, list[str]]]:
    if steps and (field := settings.model_fields.get(steps[0])):
        for kind in alternatives(field.annotation):
            if _is_a(kind, BaseModel) and steps[1:]:
                yield from _walk(kind, steps[1:])
            else:
                yield kind, steps[1:]


def _is_a(kind: Any, base: type) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, base)
