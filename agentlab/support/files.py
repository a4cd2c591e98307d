"""Files that are either whole or absent, and the cache that holds the expensive ones."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from platformdirs import user_cache_path

from agentlab.support.errors import UserError


def cache_folder(*names: str) -> Path:
    folder = Path(os.environ.get("AGENTLAB_CACHE") or user_cache_path("agentlab"), *names).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, then take its place in one step. One writer at a time."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror}. What was saved before is intact; make room and go on.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path | str, arrays: Mapping[str, Any]) -> None:
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path | str) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged or not an .npz file of plain arrays ({error}).") from error
