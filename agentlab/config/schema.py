"""The keys and types that parts declare, and the one place where plain data becomes parts."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from agentlab.config.plain_values import escaped
from agentlab.config.seats import split_seat
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.model.parts import Part, Settings
from agentlab.support.errors import UserError, choices

Config = dict[str, Any]
S = TypeVar("S", bound=Settings)


def validate(settings: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Build `settings` from `values`, or explain the first key at fault, whose name begins with `prefix`."""
    try:
        return settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[-1]
        path = [str(step) for step in problem["loc"]]
        if problem["type"] != "extra_forbidden":  # pydantic names the members of a union too
            path = [step for step in path if re.fullmatch(r"\w+", step)]
        key = ".".join(filter(None, [prefix, *path]))
        if problem["type"] == "extra_forbidden":
            raise UserError(f"There is no key {key}. {choices(path[-1], settings.model_fields)}") from None
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise UserError(f"{key}={problem['input']}: {reason}." if path else f"{key}: {reason}.") from None


def helpers(part: type[Part]) -> dict[str, str]:
    """Fields that are themselves parts, with the config group that fills each."""
    types = {name: field.annotation for name, field in part.model_fields.items()}
    return {name: kind.kind for name, kind in types.items() if isinstance(kind, type) and issubclass(kind, Part)}


def defaults(part: type[Part]) -> Config:
    """A part's config node, with Hydra's `???` for each key that has no default."""
    own = {name: field for name, field in part.model_fields.items() if name not in helpers(part)}
    values = {
        name: "???" if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in own.items()
    }
    return {"name": part.option} | values


def non_default(kind: str, node: Config) -> Config:
    """A part's node, or that of all the affects, with only the names and the keys that are not at their defaults."""

    def own(values: Config) -> Config:
        usual = escaped(defaults(registry().find(kind, values["name"])))
        return {key: value for key, value in values.items() if key == "name" or value != usual.get(key)}

    return {key: own(each) for key, each in node.items() if "name" in each} if kind == "affect" else own(node)


def build_part(kind: str, node: Any, config: Config, prefix: str | None = None) -> Any:
    """The part of that `kind` which `node` names and sets. Its helpers come from their groups in `config`."""
    if not isinstance(node, dict) or not isinstance(node.get("name"), str):
        raise UserError(f"No {kind} is chosen. Add {kind}=NAME; `agentlab plugins` lists the names.")
    part = registry().find(kind, node["name"])
    values = {key: value for key, value in node.items() if key != "name"}
    values |= {name: build_part(group, config.get(group), config) for name, group in helpers(part).items()}
    return validate(part, values, prefix or kind)


def as_validated(part: Part) -> Config:
    """Config entries for a part and its helpers' groups, with each value in its declared type."""
    groups = helpers(type(part))
    own = {"name": part.option} | part.model_dump(mode="json", exclude=set(groups))
    return {part.kind: own} | {group: as_validated(getattr(part, name))[group] for name, group in groups.items()}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a nested config, with its dotted key."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def with_values(tree: Config, values: Mapping[str, Any], prefix: str = "") -> Config:
    """A copy of a nested config in which the dotted keys in `values` take those values."""
    return {
        key: with_values(value, values, f"{prefix}{key}.")
        if isinstance(value, dict)
        else values.get(f"{prefix}{key}", value)
        for key, value in tree.items()
    }


def _alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions, literals and `Annotated` taken apart."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [kind for item in inner for kind in _alternatives(item)]
    if origin is Literal:
        return [type(item) for item in inner]
    return _alternatives(inner[0]) if origin is Annotated else [annotation]


def is_path(annotation: Any) -> bool:
    """Whether the annotation allows a path, or a list of paths."""
    return any(
        any(map(is_path, get_args(kind))) if get_origin(kind) in (list, tuple) else _is_a(kind, PurePath)
        for kind in _alternatives(annotation)
    )


def types_of(key: str) -> set[type]:
    """The types that `key` may take, in any part that has it. Every kind of path is given as `PurePath`."""
    if key.startswith("test.environment."):
        key = key.removeprefix("test.")
    kinds = (get_origin(kind) or kind for kind, rest in _fields(key) if not rest)
    return {PurePath if _is_a(kind, PurePath) else kind for kind in kinds}


def is_in_mapping(key: str) -> bool:
    """Whether `key` is a field that takes a dict, whose keys are the user's own, or an entry of one."""
    return any((get_origin(kind) or kind) is dict for kind, _ in _fields(key))


def _fields(key: str) -> Iterator[tuple[Any, list[str]]]:
    """Each type that is declared for `key` or for the field that holds it, with what is left of the key."""
    group, *rest = steps = split_seat(key)[1].split(".")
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
        for kind in _alternatives(field.annotation):
            if _is_a(kind, BaseModel) and steps[1:]:
                yield from _walk(kind, steps[1:])
            else:
                yield kind, steps[1:]


def _is_a(kind: Any, base: type) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, base)
