"""The one place where plain data becomes parts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from agentlab.config.escaping import unescaped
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


def refuse_code(tree: Any, origin: str) -> None:
    """Refuse callables and interpolations in what was read from the file `origin`.

    Nothing here would call them, but other Hydra tools that open the same file would.
    """
    refuse_callables(tree, origin)
    unescaped(tree, origin)


def refuse_callables(tree: Any, origin: str) -> None:
    """Refuse the keys by which Hydra and logging configs name code to run."""
    if isinstance(tree, dict):
        for key in {"_target_", "()", "class"} & tree.keys():
            raise UserError(f"{origin} names a callable ({key}: {tree[key]}). A run may only name parts; remove it.")
        tree = list(tree.values())
    if isinstance(tree, list):
        for item in tree:
            refuse_callables(item, origin)
