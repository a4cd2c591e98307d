"""Notes which files the user's own code opens, so that a run can record the data that no setting names."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from agentlab.discovery.sources import is_installed

# A source file with a line of a function in it, or with None for all that the file does as it is imported.
Reader = tuple[str, int | None]
shipped_packages = {"agentlab"}  # whose code is not the user's, wherever it is installed
_MOST_FILES = 10_000  # for one reader, so that notes never fill the memory
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")


@dataclass
class _Notes:
    read: dict[Reader, set[Path]] = field(default_factory=dict)
    written: dict[Reader, set[Path]] = field(default_factory=dict)
    began: float = field(default_factory=time.time)
    script_is_loading: bool = True


_ever = _Notes()
_lately: ContextVar[_Notes | None] = ContextVar("lately", default=None)


def end_of_script_import() -> None:
    """What a script reads up to here it reads for its parts. Later it may read anything, such as its own results."""
    _ever.script_is_loading = False


@contextmanager
def one_experiment() -> Iterator[None]:
    """Within the block, `read_by` leaves out what a reader opened only for other experiments."""
    end_of_script_import()
    token = _lately.set(_lately.get() or _Notes())
    try:
        yield
    finally:
        _lately.reset(token)


def read_by(readers: set[Reader], named: set[Path]) -> set[Path]:
    """The files that some code has read and not written, apart from those that the experiment's settings have `named`.

    A reader that has opened nothing for this experiment may be answering from a cache, so all that it ever read counts.
    """
    lately = (_lately.get() or _Notes()).read
    ever = {reader: set(_ever.read[reader]) for reader in readers.intersection(list(_ever.read))}
    found = (lately.get(reader) or paths & named or paths for reader, paths in ever.items())
    written = (_ever.written[reader] for reader in readers.intersection(list(_ever.written)))
    return set[Path]().union(*found).difference(named, *written)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    with suppress(OSError, ValueError):  # the call to `open` says what is wrong
        for frame in _users_frames(sys._getframe().f_back):
            code, path, lately = frame.f_code, Path(os.fsdecode(arguments[0])).resolve(), _lately.get()
            reader = code.co_filename, None if code.co_name == "<module>" else frame.f_lineno
            # A file that changes during the experiment is its output, as that of a simulator is.
            if arguments[2] & (os.O_WRONLY | os.O_RDWR) or (
                lately and lately.began < path.stat().st_mtime < time.time()
            ):
                _ever.written.setdefault(reader, set()).add(path)
            elif _is_data(path, Path(code.co_filename).parent):
                for notes in filter(None, (_ever, lately)):
                    if len(paths := notes.read.setdefault(reader, set())) < _MOST_FILES:
                        paths.add(path)


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """What agentlab opens, or a library as it is imported, is not opened by the code that called on them."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        is_script = (module, frame.f_code.co_name) == ("__main__", "<module>")
        if module.partition(".")[0] in shipped_packages:
            if module != "agentlab.support.files":
                return
        elif not (file.startswith("<frozen") or is_installed(file) or (is_script and not _ever.script_is_loading)):
            yield frame
        frame = frame.f_back


def _is_data(path: Path, beside: Path) -> bool:
    """Not code, nor what libraries read of the system and of their own caches."""
    if path.suffix == ".py" or is_installed(str(path)):
        return False
    inside = path.is_relative_to(beside)
    steps = path.relative_to(beside).parts if inside else path.parts
    return not any(step.startswith(".") for step in steps) and (inside or not str(path).startswith(_SYSTEM))


# From the import of agentlab on, since a module of parts may read its tables before anything is registered.
sys.addaudithook(_note)
