"""Works out what makes a run, and whether that is still what it was planned with."""

import hashlib
import json
from collections.abc import Hashable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from agentlab.config.schema import Config, flatten, helpers
from agentlab.config.settings import INCIDENTAL
from agentlab.discovery.registry import registry
from agentlab.discovery.sources import is_installed
from agentlab.experiment.lab import Lab
from agentlab.model.parts import Part
from agentlab.runs.provenance.fingerprint import LOCAL, Fingerprint, fingerprint, location
from agentlab.runs.provenance.record import Install, Provenance
from agentlab.runs.provenance.syntax import digest


def survey(lab: Lab, config: Config, occasion: Hashable = None) -> tuple[Provenance, set[str]]:
    """The code and files of `lab` as they are now, and the libraries that its parts call.

    The code is looked at once for each `occasion`, such as the launch of a sweep, and without one every time: in a
    notebook, a constant can change under a class.
    """
    parts = [inner for part in (*lab.parts, lab.learner) for inner in _with_helpers(part)]
    roots = {part.title(): (type(part), *part.relies_on()) for part in parts}
    prints = {title: _remembered(own, occasion) if occasion else fingerprint(own) for title, own in roots.items()}
    owners = {title: found.by_owner for title, found in prints.items()}
    provenance = Provenance(
        config=config,
        fingerprint={title: found.whole for title, found in prints.items()},
        owners=owners,
        installs={owner: _install(owner) for shares in owners.values() for owner in shares if owner != LOCAL},
        files=dict(_files(config)),
    )
    return provenance, set().union(*(found.libraries for found in prints.values()))


def edited_code(then: Provenance, now: Provenance) -> list[str]:
    """The parts and files that differ, other than by the upgrade of a package."""

    def upgraded(owner: str) -> bool:
        old, new = then.installs.get(owner), now.installs.get(owner)
        known = [install for install in (old, new) if install]
        reinstalled = bool(known) and not any(install.editable for install in known)
        return reinstalled or bool(old and new and old.version != new.version)

    edited = [key for key, content in now.files.items() if then.files.get(key, content) != content]
    for title, shares in now.owners.items():
        before = then.owners.get(title, {})
        differing = [owner for owner in before | shares if before.get(owner) != shares.get(owner)]
        if then.fingerprint.get(title) != now.fingerprint[title] and not all(map(upgraded, differing)):
            edited.append(title)
    return edited


def differing_keys(one: Config, other: Config) -> list[str]:
    """The keys by which two configs are different experiments."""
    if one == other:
        return []
    first, second = _essence(one), _essence(other)
    return [key for key in first | second if first.get(key, ...) != second.get(key, ...)]


def config_fingerprint(config: Config) -> str:
    """A hash of the keys that make the experiment, the seed among them."""
    return digest(json.dumps(sorted(_essence(config).items())))


def _essence(config: Config) -> Config:
    return dict(flatten({key: value for key, value in config.items() if key not in (*INCIDENTAL, "tracker")}))


def _with_helpers(part: Part) -> Iterator[Part]:
    yield part
    for name in helpers(type(part)):
        yield from _with_helpers(getattr(part, name))


def _install(distribution: str) -> Install:
    module = next(module for module, owner in registry().packages.items() if owner == distribution)
    return Install(version=registry().versions[distribution], editable=not is_installed(location(module)))


@lru_cache(256)
def _remembered(roots: tuple[object, ...], occasion: Hashable) -> Fingerprint:
    return fingerprint(roots)


def _files(config: Config) -> Iterator[tuple[str, str]]:
    """A hash of each file that a part's settings name, such as a map."""
    for key, value in _essence({group: config[group] for group in config if group in registry().parts}).items():
        names = [name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)]
        paths = [Path(name) for name in names if "." in name or Path(name).is_absolute()]
        if contents := [content for path in paths if (content := _content(path))]:
            yield key, digest(contents)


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
