"""The paths in a config: absolute in memory, and relative to the run's folder on disk."""

import os
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from agentlab.config.plain_values import each_text
from agentlab.config.schema import Config, is_path
from agentlab.config.seats import as_seated, part_nodes, seats_in
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.model.parts import Settings
from agentlab.people.settings import DataSettings

_RUN, _HOME = "<run>", "<home>"
_ANCHOR = re.compile(rf"{_RUN}((?:/\.\.(?![\w.]))*)|{_HOME}")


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
    nodes += [(config["data"], DataSettings)] if isinstance(config.get("data"), dict) else []
    nodes += [(node, registry().parts["affect"].get(key)) for key, node in config["affect"].items()]
    for kind, options in registry().parts.items():
        if kind != "affect" and isinstance(config.get(kind), dict):
            nodes.append((config[kind], options.get(config[kind].get("name"))))
            test = config.get("test")
            if kind == "environment" and isinstance(test, dict) and isinstance(test.get("environment"), dict):
                nodes.append((test["environment"], nodes[-1][1]))
    for seat, own in seats_in(config).items():
        seated = dict(part_nodes(as_seated(config, seat)))
        nodes.append((own, RunSettings))
        nodes += [(node, registry().parts[key.split(".")[0]].get(seated[key]["name"])) for key, node in part_nodes(own)]
    for node, settings in nodes:
        for name in _path_fields(settings) if settings else ():
            if (value := node.get(name)) is not None and not isinstance(value, dict):
                node[name] = list(map(_absolute, value)) if isinstance(value, list) else _absolute(value)


@cache
def _path_fields(settings: type[Settings]) -> list[str]:
    return [name for name, field in settings.model_fields.items() if is_path(field.annotation)]


def _absolute(path: Any) -> str:
    return str(as_path(str(path)).resolve())


def portable(tree: Any, folder: Path) -> Any:
    """Plain values as `folder` stores them, so that they move with it and give away no home folder.

    A path begins with `<run>` if it has more than the root in common with the folder, and otherwise with `<home>` if it
    is in the user's home.
    """
    parents, anchors = _anchors(folder.resolve().parent, os.path.expanduser("~"))  # noqa: PTH111
    own = str(folder.resolve())

    def anchored(text: str) -> str:
        if os.sep not in text:
            return text
        inside = text == own or text.startswith(own + os.sep)
        stored = _RUN + text.removeprefix(own) if inside else parents.sub(lambda found: anchors[found[0]], text)
        return stored.replace(os.sep, "/") if _ANCHOR.match(stored) else stored

    return each_text(tree, anchored)


@lru_cache(16)
def _anchors(parent: Path, home: str) -> tuple[re.Pattern[str], dict[str, str]]:
    homes = {str(path): _HOME for path in (Path(home), Path(home).resolve()) if path.name}
    above = {str(path): _RUN + "/.." * steps for steps, path in enumerate((parent, *parent.parents), 1) if path.name}
    anchors = homes | above
    longest_first = "|".join(map(re.escape, sorted(anchors, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w./\\])(?:{longest_first})(?=[/\\'\",\]]|$)"), anchors


def anchored_at(tree: Any, folder: Path) -> Any:
    """The reverse of `portable`, for the folder where it is now."""

    def absolute(found: re.Match[str]) -> str:
        return os.path.normpath(os.path.expanduser("~") if found[1] is None else f"{folder.resolve()}{found[1]}")  # noqa: PTH111

    def expanded(text: str) -> str:
        whole = _ANCHOR.sub(absolute, text) if "<" in text else text
        return whole.replace("/", os.sep) if _ANCHOR.match(text) else whole

    return each_text(tree, expanded) if "<" in repr(tree) else tree
