"""The text of plugins' files as it was when they were loaded. A file may be edited while its old code still runs."""

import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_LIBRARIES = {"site-packages", "dist-packages"}
loaded: dict[str, bytes] = {}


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
            file = object.__getattribute__(sys.modules.get(name), "__dict__").get("__file__")
            if isinstance(file, str) and file.endswith(".py") and file not in loaded and not is_installed(file):
                loaded[file] = Path(file).read_bytes()
