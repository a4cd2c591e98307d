"""Finds the plugins, and knows the parts that they offer: the only things a config can name."""

import importlib.util
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import Distribution, entry_points
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from agentlab.discovery import hookspecs, opened_files, sources
from agentlab.model.parts import Control, Part
from agentlab.support.errors import UserError, choices
from agentlab.support.randomness import seeded

# An environment variable, so that the workers of a sweep load the same files.
LOCAL_PLUGINS = "AGENTLAB_PLUGINS"
DISTRIBUTION = "agentlab-affect"
THIS_PROCESS = "this process"
P = TypeVar("P", bound=type[Part])


class NoSuchPart(UserError):
    """A config names a part that no loaded plugin offers."""

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(f"{problem} {hint} If it is yours, install it or give --plugin FILE." if hint else problem)
        self.problem = problem


class Registry:
    """The loaded plugins: their `parts` by kind and option, their hooks, and those that are `broken`."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("agentlab")
        self._manager.add_hookspecs(hookspecs)
        self.hook = self._manager.hook
        self.parts: dict[str, dict[str, type[Part]]] = defaultdict(dict)
        self.sources: dict[type[Part], str] = {}
        self.broken: dict[str, str] = {}
        self.versions: dict[str, str] = {}  # by distribution
        self.packages: dict[str, str] = {}  # the distribution that each plugin's top-level module belongs to
        self.files: list[str] = []  # those given with --plugin
        self.current_source = THIS_PROCESS  # of a part that calls `register` now

    def load(self, source: str, importer: Callable[[], Any]) -> None:
        """Take the parts and hooks of the module that `importer` gives. `source` names it in messages."""
        before, self.current_source = set(sys.modules), source
        try:
            plugin = importer()
            parts = plugin.agentlab_parts() if hasattr(plugin, "agentlab_parts") else _defined_in(plugin)
            self._manager.register(plugin, source)
        except Exception as error:  # whatever a stranger's import does, the other plugins must work
            self.broken[source] = f"{type(error).__name__}: {error}"
            return
        finally:
            self.current_source = THIS_PROCESS
        sources.remember((sys.modules.keys() - before) | {part.__module__ for part in parts})
        for part in parts:
            self.add(part, source)

    def add(self, part: type[Part], source: str) -> None:
        """Offer one part. Refuses one that is incomplete, or whose name another source has taken."""
        if not isinstance(getattr(part, "option", None), str) or not part.option.isidentifier():
            raise UserError(f"{part.__name__} in {source} needs a name for configs, such as option = 'my_part'.")
        if inspect.isabstract(part):
            raise UserError(f"{part.title()} in {source} must define {', '.join(sorted(part.__abstractmethods__))}.")
        rival = self.parts[part.kind].get(part.option)
        if rival is not None and self.sources[rival] != source:
            raise UserError(
                f"{self.sources[rival]} and {source} both offer {part.title()}. Rename one option, or uninstall one."
            )
        self.parts[part.kind][part.option] = part
        self.sources[part] = source

    def offered(self) -> list[type[Part]]:
        """Every part that a user may choose, by title."""
        parts = (part for options in self.parts.values() for part in options.values())
        return sorted((part for part in parts if not part.option.startswith("_")), key=lambda part: part.title())

    def intact_control(self) -> str:
        """The option of the control that cuts nothing."""
        return next(name for name, part in self.parts["control"].items() if issubclass(part, Control) and part.intact)

    def find(self, kind: str, option: str) -> type[Part]:
        """The part `kind=option`. Raises `UserError` if no plugin offers it."""
        if option not in self.parts[kind]:
            raise NoSuchPart(f"No plugin offers {kind}={option}.", choices(option, self.parts[kind]))
        return self.parts[kind][option]


def _defined_in(module: Any) -> Sequence[type[Part]]:
    classes = (item for item in vars(module).values() if isinstance(item, type) and issubclass(item, Part))
    return [part for part in classes if part.__module__ == module.__name__ and "option" in vars(part)]


def _import_users(name: str, importer: Callable[[], Any]) -> Any:
    """What a plugin draws as it is imported is the same in every process."""
    with seeded("import", name):
        return importer()


def _import_file(path: Path) -> Any:
    is_package = path.name == "__init__.py"
    if str(folder := path.parents[is_package]) not in sys.path:  # for the helpers beside it
        sys.path.append(str(folder))  # last, so that they hide no package
    if is_package:
        return _import_users(path.parent.name, partial(importlib.import_module, path.parent.name))
    spec = importlib.util.spec_from_loader(f"agentlab_local_{path.stem}", loader=None)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    # Not through the import system, whose bytecode cache misses an edit made within the same second.
    code = compile(sources.read(str(path), spec), path, "exec")
    _import_users(path.stem, partial(exec, code, vars(module)))
    return module


@cache
def _named(distribution: Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


_registry: Registry | None = None


def registry() -> Registry:
    """The one registry of this process: installed plugins, then the files that `AGENTLAB_PLUGINS` lists."""
    global _registry
    if _registry is None:
        _registry = Registry()  # first, because a plugin may ask for it while it loads
        try:
            _load_plugins(_registry)
        except BaseException:
            _registry = None
            raise
    return _registry


def _load_plugins(found: Registry) -> None:
    for point in sorted(entry_points(group="agentlab"), key=lambda point: point.name):
        assert point.dist is not None
        name, found.versions[name] = _named(point.dist)
        found.packages[package := point.module.partition(".")[0]] = name
        if name == DISTRIBUTION:
            opened_files.shipped_packages.add(package)
        importer = point.load if name == DISTRIBUTION else partial(_import_users, package, point.load)
        found.load(f"{point.name} ({name})", importer)
    found.files = list(dict.fromkeys(filter(None, os.environ.get(LOCAL_PLUGINS, "").split(os.pathsep))))
    for file in found.files:
        found.load(file, partial(_import_file, Path(file)))


def register(part: P) -> P:
    """Offer a part's class in this process, as from a notebook: write `@agentlab.register` above it.

    Overrides can then name it, as in `affect=OPTION`. Defining it again replaces it.
    """
    registry().add(part, registry().current_source)
    opened_files.end_of_script_import()
    sources.remember(list(sys.modules))
    return part
