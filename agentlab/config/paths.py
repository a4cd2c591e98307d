"""The paths in a config."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from agentlab.config.schema import Config, is_path
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.model.parts import Settings


def as_path(typed: str | Path) -> Path:
    """A path in which `~` is the home folder. A name that only begins with `~` stays a name."""
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib raises for such a name)
    first = Path(typed).parts[0] if str(typed).startswith("~") else "~"
    if first != "~" and not os.path.isdir(os.path.expanduser(first)):  # noqa: PTH111, PTH112
        path = Path(typed)  # Windows makes up a home folder for any name
    return path.absolute() if str(path).startswith("~") else path


def anchor_paths(config: Config) -> None:
    """Make every path in `config` absolute, so that a run can be resumed from any folder."""
    nodes: list[tuple[Config, type[Settings] | None]] = [(config, RunSettings)]
    nodes += [(node, registry().parts["affect"].get(key)) for key, node in config["affect"].items()]
    for kind, options in registry().parts.items():
        if kind != "affect" and isinstance(config.get(kind), dict):
            nodes.append((config[kind], options.get(config[kind].get("name"))))
            test = config.get("test")
            if kind == "environment" and isinstance(test, dict) and isinstance(test.get("environment"), dict):
                nodes.append((test["environment"], nodes[-1][1]))
    for node, settings in nodes:
        for name in _path_fields(settings) if settings else ():
            if (value := node.get(name)) is not None and not isinstance(value, dict):
                node[name] = list(map(_absolute, value)) if isinstance(value, list) else _absolute(value)


@cache
def _path_fields(settings: type[Settings]) -> list[str]:
    return [name for name, field in settings.model_fields.items() if is_path(field.annotation)]


def _absolute(path: Any) -> str:
    return str(as_path(str(path)).resolve())
