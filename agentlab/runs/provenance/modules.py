"""Whose code a module is, and what its file imports. Nothing is run to find out."""

import ast
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder

from agentlab.discovery import sources
from agentlab.discovery.registry import registry

LOCAL = ""  # the owner of code that is in no package: a --plugin file, its helpers, a notebook


def owner_of(module: str, file: str | None = None) -> str | None:
    """The distribution of a plugin's module, `LOCAL` for the user's loose code, and None for a library or the core."""
    top = module.partition(".")[0]
    if top in registry().packages:
        return registry().packages[top]
    file = file or getattr(sys.modules.get(top), "__file__", None) or location(top)
    return (
        None if top == "agentlab" or (sources.is_installed(file) if file else top in sys.stdlib_module_names) else LOCAL
    )


def location(module: str) -> str:
    """The file or folder of a top-level module. Empty if it has none."""
    spec = _find(module)
    if spec and spec.has_location:
        return spec.origin or ""
    return next(iter(spec.submodule_search_locations or []), "") if spec else ""


def _find(name: str) -> ModuleSpec | None:
    parent = name.rpartition(".")[0]
    with suppress(ImportError, ValueError, KeyError):
        if not parent:
            return importlib.util.find_spec(name)
        if (above := _find(parent)) and above.submodule_search_locations:
            return PathFinder.find_spec(name, list(above.submodule_search_locations))
    return None


def syntax_of(file: str | None) -> ast.Module:
    """The syntax tree of a source file as it was loaded. Empty if there is none."""
    with suppress(OSError, SyntaxError, ValueError):
        return _parse(sources.text_of(file) if file else b"")
    return _parse(b"")


@lru_cache(256)
def _parse(text: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


@lru_cache(4096)
def imports_in(node: ast.AST, package: str | None) -> list[str]:
    """The modules that a function or a file of that `package` may import."""
    return list(dict.fromkeys(_imports(node, package)))


def _imports(node: ast.AST, package: str | None) -> Iterator[str]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Import):
            yield from (alias.name for alias in inner.names)
        elif isinstance(inner, ast.ImportFrom):
            with suppress(ImportError):
                module = importlib.util.resolve_name("." * inner.level + (inner.module or ""), package)
                yield from (module, *(f"{module}.{alias.name}" for alias in inner.names))


def files_behind(modules: Iterable[str]) -> tuple[dict[str, str], set[str]]:
    """The files of these modules and of all that they import, by module, and the libraries at which that stops."""
    files: dict[str, str] = {}
    libraries: set[str] = set()
    for name in (pending := list(dict.fromkeys(modules))):
        if (top := name.partition(".")[0]) in libraries or owner_of(top) is None:
            libraries.add(top)
        elif (spec := _find(name)) and spec.origin and spec.origin.endswith(".py"):
            sources.remember([name])
            files[name] = spec.origin
            pending += [each for each in imports_in(syntax_of(spec.origin), spec.parent) if each not in pending]
    return files, libraries
