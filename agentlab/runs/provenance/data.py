"""The data files that a config names, and hashes of their content."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from agentlab.config.schema import Config, flatten
from agentlab.config.seats import split_seat
from agentlab.config.settings import INCIDENTAL
from agentlab.runs.provenance.record import digest

# Keys whose text is no data file, whatever is on the disk. What `init` gives has a hash of its own, and a fit
# keeps the columns that it used, since people's own files must never be copied.
_NOT_DATA = ("init", "lesion", "evolve", "fit", "data", "tracker", *INCIDENTAL)


def as_list(value: Any) -> list[Any]:
    """A setting's values, whether it has one or several."""
    return value if isinstance(value, list) else [value]


def path_settings(config: Config) -> dict[str, list[Path]]:
    """The settings whose text could name files or folders, by key. A part may take a path as a plain string."""
    settings = flatten({key: value for key, value in config.items() if key not in _NOT_DATA})
    found = {key: [Path(name) for name in as_list(value) if _is_like_a_path(name)] for key, value in settings}
    return {key: paths for key, paths in found.items() if paths and split_seat(key)[1] not in _NOT_DATA}


def _is_like_a_path(value: Any) -> bool:
    return isinstance(value, str) and "\n" not in value and ("." in value or os.path.isabs(value))  # noqa: PTH117


def named_files(config: Config) -> dict[str, list[Path]]:
    """The files that settings name, by key."""
    found = {key: list(filter(os.path.isfile, paths)) for key, paths in path_settings(config).items()}
    return {key: paths for key, paths in found.items() if paths}


def hash_files(paths: Iterable[Path]) -> str | None:
    """None if none of them can be read."""
    contents = [content for path in paths if (content := _content(path))]
    return digest(contents) if contents else None


def _content(path: Path) -> str | None:
    try:
        status = path.stat()
        return _hash_file(path.absolute(), status.st_size, status.st_mtime_ns) if path.is_file() else None
    except (OSError, ValueError):
        return None


@cache
def _hash_file(path: Path, size: int, modified: int) -> str:
    """The same text saved with other line endings or a byte order mark is the same file."""
    if size < 10_000_000 and b"\0" not in (content := path.read_bytes()):
        return digest(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
