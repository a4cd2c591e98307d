"""The copies of the user's code and data that travel with a run, and finding data that has moved.

They are in `sources/`, which the jobs of a sweep share. Each folder in it is named by a hash of its content.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlab.discovery import sources
from agentlab.discovery.registry import registry
from agentlab.people.files import find_files
from agentlab.runs.provenance.data import as_list, hash_files
from agentlab.runs.provenance.record import KeptCode, Provenance, digest
from agentlab.runs.provenance.survey import Survey
from agentlab.runs.store.layout import CONFIG, OVERRIDES, SOURCES
from agentlab.support.errors import UserError
from agentlab.support.files import replacing

MOST_DATA_BYTES = 20_000_000
# Of files that no setting names, only these are copied. Another kind could hold a password.
_TABLES_AND_PICTURES = {".csv", ".tsv", ".npy", ".npz", ".xlsx", ".parquet", ".mat", ".png", ".jpg"}


def store_of(folder: Path) -> Path:
    """The `sources/` that a run adds to: its own if it has one, or else that of its sweep."""
    sweeps = (above for above in folder.resolve().parents if (above / OVERRIDES).exists())
    sweep = next((above for above in sweeps if not (above / CONFIG).exists()), folder)
    return (folder if (folder / SOURCES).exists() else sweep) / SOURCES


def keep(store: Path, survey: Survey, record: Provenance) -> None:
    """Copy what `store` lacks of a run's code and data, and note in `record` which code that is."""
    room, private = MOST_DATA_BYTES, set[Path]()
    with suppress(
        UserError
    ):  # People's files may be gone by now, and must not be copied even if a task reads them too.
        private = {path.resolve() for path in find_files(as_list(survey.lab.settings.data.file or []))}

    def may_copy(paths: list[Path]) -> bool:
        nonlocal room
        size = sum(path.stat().st_size for path in paths)
        is_hidden = any(path.name.startswith(".") for path in paths)
        if size > room or is_hidden or any(path.resolve() in private for path in paths):
            return False
        room -= size
        return True

    for key, paths in survey.named.items():
        if key in record.files and may_copy(paths):
            for path, copy in zip(paths, _places(store / record.files[key], paths), strict=True):
                _write(store, copy, path)
    if survey.plugins:
        code = {name: sources.text_of(file) for name, file in survey.own_files.items()}
        data = {name: path for name, path in _beside_the_code(survey, record) if may_copy([path])}
        version = digest([sorted(code.items()), sorted((name, hash_files([path])) for name, path in data.items())])
        for name, content in (code | data).items():
            _write(store, store / version / name, content)
        record.code = KeptCode(version=version, plugins=sorted(survey.plugins))


def _beside_the_code(survey: Survey, record: Provenance) -> Iterator[tuple[str, Path]]:
    """The opened files that lie with the user's code or in the working folder, by their paths from there."""
    roots = [Path(file).resolve().parents[name.count("/")] for name, file in survey.own_files.items()]
    for path in (Path(name) for names in record.opened.values() for name in names):
        root = next((root for root in (*roots, Path.cwd()) if path.is_relative_to(root)), None)
        if root and path.suffix.lower() in _TABLES_AND_PICTURES and path.is_file():
            yield path.relative_to(root).as_posix(), path


def _places(folder: Path, paths: list[Path]) -> list[Path]:
    return [folder / (str(index) if len(paths) > 1 else "") / path.name for index, path in enumerate(paths)]


def _write(store: Path, path: Path, content: bytes | Path) -> None:
    if not path.exists() and path.resolve().is_relative_to(store.parent.resolve()):  # never out through a link
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content.read_bytes() if isinstance(content, Path) else content)


def how_to_load(folder: Path, code: KeptCode | None) -> str:
    """The sentence that tells how to use the code that a run keeps. Empty if it keeps none, or that is loaded."""
    if code is None or {Path(name).name for name in code.plugins} <= {Path(file).name for file in registry().files}:
        return ""
    place = store_of(folder) / code.version
    files = [place / name for name in code.plugins if ".." not in name and not Path(name).anchor]
    if not files or not all(map(os.path.isfile, files)):
        return ""
    options = " ".join(f"--plugin {shlex.quote(_from_here(file))}" for file in files)
    return f"The run keeps its own code, which agentlab never runs unasked. If you trust it, add {options}"


def _from_here(path: Path) -> str:
    whole = path.resolve()
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def find_moved(folder: Path, value: Any, content: str | None) -> Any:
    """A setting's `value`, which names what is no longer there, with the paths at which that is now, if it is found.

    The run may have moved without its data, so the data is looked for from each folder above the run and above the
    working folder. Files must have that `content`, and the run's own copies come last.
    """
    here, paths = folder.resolve(), [Path(str(name)) for name in as_list(value)]
    places: list[list[Path]] = []
    with suppress(ValueError):  # a relative path, or another drive
        ends = [path.relative_to(os.path.commonpath([here, *paths])) for path in paths]
        places = [[above / end for end in ends] for above in (*here.parents, Path.cwd(), *Path.cwd().parents)]
    for place in places + ([_places(store_of(here) / content, paths)] if content else []):
        if hash_files(place) == content if content else all(map(os.path.isdir, place)):
            return list(map(str, place)) if isinstance(value, list) else str(place[0])
    return value
