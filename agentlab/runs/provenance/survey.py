"""Works out what makes a run, and whether that is still what it was planned with."""

import json
import sys
from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from types import FunctionType

from agentlab.config.schema import Config, flatten, helpers
from agentlab.config.settings import INCIDENTAL
from agentlab.discovery import opened_files
from agentlab.discovery.registry import DISTRIBUTION, registry
from agentlab.discovery.sources import is_installed
from agentlab.experiment.lab import Lab
from agentlab.model.parts import Part
from agentlab.runs.provenance.code import Code, hash_code
from agentlab.runs.provenance.data import hash_files, named_files
from agentlab.runs.provenance.modules import LOCAL, files_behind, imports_in, location, owner_of, syntax_of
from agentlab.runs.provenance.record import Install, Provenance, digest
from agentlab.support.paths import without_folders


class Survey:
    """The code and the data of `lab` as they are now.

    The code is looked at once for each `occasion`, such as the launch of a sweep, and without one every time: in a
    notebook, a constant can change under a class.
    """

    def __init__(self, lab: Lab, occasion: Hashable = None) -> None:
        parts = [inner for part in (*lab.parts, lab.learner) for inner in _with_helpers(part)]
        roots = {part.title(): (type(part), *part.relies_on()) for part in parts}
        self.lab, self._occasion = lab, occasion or object()
        self._code = {title: _hashed(own, occasion) for title, own in roots.items()}
        self.fingerprint = {title: code.whole for title, code in self._code.items()}
        self.libraries: set[str] = set().union(*(code.libraries for code in self._code.values()))
        self.named = named_files(lab.config)

    def record(self, config: Config) -> Provenance:
        """What a run with that config, which may be the lab's as it was typed, would be planned with."""
        owners = {title: code.by_owner for title, code in self._code.items()}
        opened = self.opened()
        files = self.named | opened
        # The bounds say which value a gene stands for.
        bounds = {f"the bounds of {gene.key}": digest((gene.low, gene.high)) for gene in self.lab.genes}
        return Provenance(
            config=config,
            fingerprint=self.fingerprint,
            owners=owners,
            installs={owner: _install(owner) for shares in owners.values() for owner in shares if owner != LOCAL},
            files={key: content for key, paths in files.items() if (content := hash_files(paths))} | bounds,
            opened={name: list(map(str, paths)) for name, paths in opened.items()},
        )

    def opened(self) -> dict[str, list[Path]]:
        """The files that the user's code has read so far and that no setting names, by their own names."""
        readers: set[opened_files.Reader] = {(file, None) for file in self.own_files.values()}
        readers.update(*(code.lines for code in self._code.values()))
        named = {path.resolve() for paths in self.named.values() for path in paths}
        opened: dict[str, list[Path]] = {}
        for path in sorted(filter(Path.is_file, opened_files.read_by(readers, named))):
            opened.setdefault(path.name, []).append(path)
        return opened

    @cached_property
    def plugins(self) -> dict[str, str]:
        """The user's files that offer the parts, or that were given with --plugin, by the name to keep each under."""
        reached = set().union(*(code.modules for code in self._code.values()))
        parts = {type(part).__module__ for each in (*self.lab.parts, self.lab.learner) for part in _with_helpers(each)}
        offering = {top if (top := name.partition(".")[0]) in registry().packages else name for name in parts}
        given = {_kept_name("", file): file for file in registry().files}
        return given | _own(offering | (reached & {"__main__"}))

    @cached_property
    def own_files(self) -> dict[str, str]:
        """All the user's source files that it takes to load the parts, by the name to keep each under."""
        reached = frozenset().union(*(code.modules for code in self._code.values()))
        return _with_imports(tuple((self.plugins | _own(reached)).items()), self._occasion)


def _own(modules: frozenset[str] | set[str]) -> dict[str, str]:
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sorted(modules)}
    return {_kept_name(name, file): file for name, file in files.items() if file and _is_own(name, file)}


def _is_own(module: str, file: str) -> bool:
    return owner_of(module, file) not in (None, DISTRIBUTION) and not is_installed(file) and Path(file).is_file()


def _kept_name(module: str, file: str) -> str:
    """Where a module's file must be, below a folder on Python's path, to be imported under its name."""
    return "/".join(Path(file).parts[-1 - module.count(".") - (Path(file).name == "__init__.py") :])


@lru_cache(256)
def _with_imports(files: tuple[tuple[str, str], ...], occasion: Hashable) -> dict[str, str]:
    packages = {file: ".".join(name.split("/")[:-1]) for name, file in files}
    modules = [
        module for file, package in packages.items() for module in (package, *imports_in(syntax_of(file), package))
    ]
    found, _ = files_behind(module for module in modules if module and owner_of(module) != DISTRIBUTION)
    return {_kept_name(module, file): file for module, file in found.items() if _is_own(module, file)} | dict(files)


def changes(then: Provenance, now: Provenance) -> list[str]:
    """The parts and files that differ. A file that has not been opened this time is looked at where it was."""
    unseen = {name: hash_files(map(Path, paths)) for name, paths in then.opened.items() if name not in now.files}
    before, after = then.fingerprint | then.files, now.fingerprint | now.files | unseen
    return [key for key, version in after.items() if version and before.get(key, version) != version]


def edits(then: Provenance, now: Provenance) -> list[str]:
    """Those of the `changes` that do not come from the upgrade of a package."""

    def is_upgraded(owner: str) -> bool:
        old, new = then.installs.get(owner), now.installs.get(owner)
        known = [install for install in (old, new) if install]
        reinstalled = bool(known) and not any(install.editable for install in known)
        return reinstalled or bool(old and new and old.version != new.version)

    def is_edited(title: str) -> bool:
        before, after = then.owners.get(title, {}), now.owners[title]
        return not all(is_upgraded(owner) for owner in before | after if before.get(owner) != after.get(owner))

    return [key for key in changes(then, now) if key not in now.owners or is_edited(key)]


def differing_keys(one: Config, other: Config) -> list[str]:
    """The keys by which two configs are different experiments."""
    if one == other:
        return []
    first, second = _essence(one), _essence(other)
    return [key for key in first | second if first.get(key, ...) != second.get(key, ...)]


def config_fingerprint(config: Config) -> str:
    """A hash of the keys that make the experiment, the seed among them, wherever its files are."""
    return digest(without_folders(json.dumps(sorted(_essence(config).items()))))


def _essence(config: Config) -> Config:
    return dict(flatten({key: value for key, value in config.items() if key not in (*INCIDENTAL, "tracker")}))


def _with_helpers(part: Part) -> Iterator[Part]:
    yield part
    for name in helpers(type(part)):
        yield from _with_helpers(getattr(part, name))


def _install(distribution: str) -> Install:
    module = next(module for module, owner in registry().packages.items() if owner == distribution)
    return Install(version=registry().versions[distribution], editable=not is_installed(location(module)))


def _hashed(roots: tuple[object, ...], occasion: Hashable) -> Code:
    is_only_code = all(isinstance(root, type | FunctionType) for root in roots)  # values may differ from job to job
    return _remembered(roots, occasion) if occasion and is_only_code else hash_code(roots)


@lru_cache(256)
def _remembered(roots: tuple[object, ...], occasion: Hashable) -> Code:
    return hash_code(roots)
