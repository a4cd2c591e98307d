"""An engine as bytes, from which another process gets the same one, with the user's code as it is in memory now."""

import copy
import hashlib
import io
import linecache
import marshal
import os
import pickle
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from agentlab.discovery import sources
from agentlab.discovery.registry import registry
from agentlab.engine.engine import Engine
from agentlab.engine.planning import Plan
from agentlab.language.source import definition

_GENERATORS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]
_plans = WeakKeyDictionary[Engine, bytes]()


class Parcel:
    """`content` goes to `unpack`. Equal `digest`s mean that a process which has one parcel needs no other."""

    def __init__(self, engine: Engine) -> None:
        modules = dict(_editable_modules())
        packages = {"agentlab", *registry().packages}
        own = {file: module for file, module in modules.items() if module.__name__.partition(".")[0] not in packages}
        imported = modules.keys() - own.keys()
        pickled, functions = _with_code(_bare(engine), list(own.values()))
        if engine not in _plans:
            _plans[engine] = pickle.dumps(_as_read(engine.plan))
        files = dict.fromkeys(function.__code__.co_filename for function in functions)
        texts = {file: linecache.getlines(file) for file in files}
        if "-c" in sys.orig_argv[:-1]:
            texts["<string>"] = sys.orig_argv[sys.orig_argv.index("-c") + 1].splitlines(keepends=True)
        versions = {file: _hashed(text) for file, text in sources.loaded.items() if file in imported}
        surroundings = Path.cwd(), sys.path, dict(os.environ), texts, versions
        self.content = pickle.dumps((surroundings, pickled, _plans[engine]))
        self.digest = _hashed(self.content)


def unpack(content: bytes) -> Engine:
    """The engine in a parcel that this process's parent made. This process takes on the parent's surroundings."""
    (folder, sys.path[:], variables, texts, versions), pickled, plan = pickle.loads(content)
    os.chdir(folder)
    os.environ.update(variables)
    if edited := [file for file, version in versions.items() if _hashed(Path(file).read_bytes()) != version]:
        raise ImportError(f"{edited[0]} has been edited since it was imported")
    registry()  # for whatever plugin files do when they are loaded, such as registering a task with a library
    linecache.cache.update({file: (0, None, lines, file) for file, lines in texts.items()})
    engine, functions = pickle.loads(pickled)
    engine.plan = pickle.loads(plan)
    for function in (function for function in functions if not definition(function)):
        raise ImportError(f"the source of {function.__qualname__} has not come along, and its draws depend on it")
    return engine


def _hashed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _editable_modules() -> Iterator[tuple[str, ModuleType]]:
    for name, module in list(sys.modules.items()):
        # Not through getattr, which would set off a module that loads itself lazily.
        names = object.__getattribute__(module, "__dict__") if type(module) is ModuleType else {}
        file, is_imported = str(names.get("__file__")), names.get("__name__") == name != "__main__"
        if is_imported and file.endswith(".py") and not sources.is_installed(file):
            yield file, module


def _bare(engine: Engine) -> Engine:
    bare = copy.copy(engine)
    for name in ("plan", "shared", "interpreter", "backend", "suits_threads", "world_learns"):
        vars(bare).pop(name, None)
    bare.variation = copy.copy(engine.variation)
    bare.variation.facts = None
    return bare


def _as_read(plan: Plan | None) -> Plan | None:
    """The program, without its machine code and without what it takes to read the parts again."""
    if plan is None:
        return None
    bare = replace(plan, facts=None, derived={})  # type: ignore[arg-type]
    vars(bare)["digest"] = plan.digest
    return bare


def _generator(index: int) -> Any:
    return _GENERATORS[index]


class _Pickler(cloudpickle.Pickler):
    """`readable` are the functions that it has written out, and whose source this process has."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.readable: list[FunctionType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the name of its file, by which its source is found
            return marshal.loads, (marshal.dumps(value, 2),)
        # `from random import gauss` must stay a draw from the global generator, not become one from a copy.
        for index, generator in enumerate(_GENERATORS):
            if value is generator:
                return _generator, (index,)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented and definition(value):
            self.readable.append(value)
        return reduced


def _with_code(value: Any, modules: list[ModuleType]) -> tuple[bytes, list[FunctionType]]:
    """What comes from `modules` is written out whole, since their files may no longer say the same.

    The bytes hold `value` and then the readable functions, which are also returned.
    """
    added = [module for module in modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler = _Pickler(written := io.BytesIO())
        pickler.dump((value, pickler.readable))
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
    return written.getvalue(), pickler.readable
