"""Files and folders that are either whole or absent, and the cache that holds the expensive ones."""

import math
import os
import secrets
import shutil
import time
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from platformdirs import user_cache_path

from agentlab.support.devices import available_memory
from agentlab.support.errors import UserError

# NumPy writes only these two. The others can unpack without bound in a single read.
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MOST_DEFLATION = 1040
_IN_USE = (5, 32, 33)  # Windows' errors for a file that another program has open
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0)
_UNREADABLE = (
    *(OSError, ValueError, EOFError, RuntimeError, TypeError, OverflowError, SyntaxError, LookupError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def cache_folder(*names: str) -> Path:
    """A folder in the user's cache, or under `AGENTLAB_CACHE`, for what can be made again. It is created if need be."""
    folder = Path(os.environ.get("AGENTLAB_CACHE") or user_cache_path("agentlab"), *names).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _partial_name(path: Path) -> Path:
    """A hidden name beside `path` that no other writer has, on any machine."""
    return path.with_name(f".{path.name}.{secrets.token_hex(6)}.partial")


def remove_partials(folder: Path, *names: str) -> None:
    """Delete what killed writers of the named files left behind. Call it only while no one else writes them."""
    for path in folder.glob(".*.partial"):
        if path.name.startswith(tuple(f".{name}." for name in names)):
            _remove(path)


def flush(path: Path) -> None:
    """Wait until the file is on the disk, so that it would outlast a power cut."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move(old: Path, new: Path) -> None:
    """Rename a file or folder, over any file at `new`.

    Windows refuses while another program has either open, as a sweep's display or a virus scanner does for a moment.
    """
    for pause in _PAUSES:
        try:
            old.replace(new)
        except OSError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            time.sleep(pause)
        else:
            return
    old.replace(new)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Give a file to write, which takes the place of `path` in one step when the block ends without an error."""
    partial = _partial_name(path)
    try:
        with partial.open("xb") as file:
            yield file
        if path.exists():  # only then could a power cut lose something
            flush(partial)
        move(partial, path)
    except BaseException as error:
        _remove(partial)
        if isinstance(error, OSError):
            raise cannot_write(path, error) from error
        raise


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Give an empty folder to fill, which takes the place of `path` when the block ends without an error.

    `path` never mixes old files with new. A process killed between the two renames leaves the old folder as
    `.NAME.previous`, and the next call puts it back.
    """
    partial, previous = _partial_name(path), path.with_name(f".{path.name}.previous")

    def settle() -> None:
        if previous.exists() and not path.exists():
            move(previous, path)
        _remove(previous)

    try:
        settle()
        partial.mkdir(parents=True)
        yield partial
        if path.exists():
            for file in filter(Path.is_file, partial.rglob("*")):
                flush(file)
            move(path, previous)
        move(partial, path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        _remove(partial)
        with suppress(OSError):
            settle()


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def cannot_write(path: Path, error: OSError) -> UserError:
    """The error to raise when writing `path` has failed."""
    denied = isinstance(error, PermissionError)
    remedy = "close any program that has it open, or check its permissions," if denied else "make room"
    return UserError(f"Cannot write {path}: {error.strerror}. What was saved before is intact; {remedy} and go on.")


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step with `text`, as UTF-8."""
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_arrays(path: Path | str, arrays: Mapping[str, Any]) -> None:
    """Replace `path` in one step with an .npz file of named arrays. Python objects are refused, never pickled."""
    with replacing(Path(path)) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path | str) -> dict[str, Any]:
    """The named arrays of an .npz file. Raises `UserError` if it is damaged, holds pickles or cannot fit in memory."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    try:
        if not path.is_file():
            raise ValueError("it is not a file")
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > _MOST_DEFLATION * path.stat().st_size:
                raise ValueError("it claims more data than it can hold")
            if size > available_memory() / 2:
                raise MemoryError
            return {member.filename.removesuffix(".npy"): _read_member(archive, member) for member in members}
    except MemoryError:
        raise UserError(f"{path} unpacks to more than fits in memory here. Use less data, or more memory.") from None
    except _UNREADABLE as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(f"{path} is damaged or not an .npz file of plain arrays ({reason}).") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    """NumPy sets aside whatever a header claims, so the claim is checked first."""
    if member.compress_type not in _COMPRESSIONS:
        raise ValueError(f"{member.filename} is not compressed as NumPy does it")
    npy = np.lib.format
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise ValueError(f"{member.filename} holds pickled objects")
        count = math.prod(shape)
        if count * dtype.itemsize != member.file_size - file.tell() or count > member.file_size:
            raise ValueError(f"{member.filename} is not the size that its header gives")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
