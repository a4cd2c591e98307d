"""The text of plugins' files as it was when they were loaded. A file may be edited while its old code still runs."""

import linecache
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_LIBRARIES = {"site-packages", "dist-packages"}
loaded: dict[str, bytes] = {}
_specs: dict[str, object] = {}  # a reload gives a module a new one


@cache
def is_installed(file: str) -> bool:
    """Whether a file belongs to Python or to a package that was copied into place, and so is not there to be edited."""
    path = Path(file)
    return not _LIBRARIES.isdisjoint(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib"))


def remember(modules: Iterable[str]) -> None:
    """Keep the text of those of the named modules that could be edited, unless it is kept already."""
    for name in modules:
        # Not through getattr, which would set off a module that loads itself lazily.
        with suppress(AttributeError, OSError):
            names = object.__getattribute__(sys.modules.get(name), "__dict__")
            file, spec = names.get("__file__"), names.get("__spec__")
            is_editable = isinstance(file, str) and file.endswith(".py") and not is_installed(file)
            if is_editable and _specs.get(file, ...) is not spec:
                read(file, spec)


def read(file: str, spec: object) -> bytes:
    """Keep and return the text of a file that is being loaded as the module `spec`."""
    loaded[file], _specs[file] = Path(file).read_bytes(), spec
    linecache.checkcache(file)
    linecache.getlines(file)  # where the source of a function is looked up
    return loaded[file]


def text_of(file: str) -> bytes:
    """A source file as it was loaded, or else as it would be loaded now."""
    return loaded[file] if file in loaded else Path(file).read_bytes()
