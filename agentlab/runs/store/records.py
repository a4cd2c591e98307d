"""The text files of a run folder: what each must hold, and reading and writing them safely."""

import copy
import json
import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import Field, ValidationError

from agentlab.config.schema import Config
from agentlab.runs.provenance.record import Record
from agentlab.support.errors import UserError
from agentlab.support.files import write_text

_MOST_BYTES = {".yaml": 2_000_000, ".json": 20_000_000}
_LONGEST_REMEMBERED = 10_000
_DEEPEST = 40
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_Dumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
Count = Annotated[int, Field(ge=0, lt=2**63)]
Seconds = Annotated[float, Field(ge=0, lt=1e12)]
R = TypeVar("R", bound=Record)


class Stretch(Record):
    """One process's share of a run: from step `first` up to `last`, on what, and with what."""

    first: Count
    last: Count
    seconds: Seconds
    device: str
    cpu: str
    threads: int
    system: str
    versions: dict[str, str]
    fingerprint: dict[str, str]


class _Extends(Record):
    format: Literal[1, 2, 3]
    iterations: Count
    length: dict[str, int]
    schedule_length: int | None


class _Timings(Record):
    seconds: Seconds


class Result(Record):
    """result.json, in any format."""

    format: Literal[1, 2, 3]
    status: Literal["running", "interrupted", "failed", "done"]
    iterations: Count
    timings: _Timings
    score: float | None = None
    shaped_score: float | None = None
    train: dict[str, float] = {}
    test: dict[str, float | None] = {}
    evolved: dict[str, Any] = {}
    infinite: dict[str, Literal[-1, 1]] = {}
    empty_manipulation: str = ""
    error: str = ""
    versions: dict[str, str] = {}
    fingerprint: dict[str, str] = {}
    lineage: dict[str, str] = {}
    stretches: list[Stretch] = []
    extends: _Extends | None = None


def checked(kind: type[R], value: Any, path: Path) -> R:
    """`value`, which was read from `path`, as a record of that kind."""
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        raise unreadable(path, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


def unreadable(path: Path, reason: object) -> UserError:
    """The error for a file that is not as it was written."""
    return UserError(f"Cannot read {path}: {' '.join(str(reason).split())[:300]}. Restore it from a copy.")


def refuse_unstorable(config: Config) -> None:
    """Raise for a config that could be written to a run folder, but not read from it again."""
    try:
        _require_plain(config, _DEEPEST - 3)  # provenance.json holds it a little deeper
        if len(text := json.dumps(config, indent=2)) > _MOST_BYTES[".yaml"] / 2:
            raise ValueError(f"it takes {len(text):,} characters. Put long lists in a file that a setting names")
    except ValueError as error:
        raise UserError(f"A run with this config could not be resumed: {error}.") from None


def read_plain(path: Path, kind: type) -> Any:
    """A JSON or YAML file that holds a `kind` of plain values: numbers, text, lists, and tables keyed by text."""
    try:
        if path.stat().st_size > _MOST_BYTES[path.suffix] or not path.is_file():
            raise ValueError(f"it is not a file of up to {_MOST_BYTES[path.suffix] // 1_000_000} MB")
        text = path.read_text("utf-8-sig")
        value = _load_json(text) if path.suffix == ".json" else _load_yaml(text)
        if not isinstance(value, kind):
            raise ValueError(f"it is not a {kind.__name__}")
        _require_plain(value, _DEEPEST)
    except (OSError, ValueError, LookupError, AttributeError, TypeError, RecursionError, yaml.YAMLError) as error:
        raise unreadable(path, getattr(error, "strerror", None) or error) from None
    return value


def _load_json(text: str) -> Any:
    value = json.loads(text)
    if "\\ud" in text.lower():  # half of a surrogate pair is valid JSON, but can be written nowhere else
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _load_yaml(text: str) -> Any:
    """A sweep opens each run several times, and its jobs have files in common."""
    return copy.deepcopy(_parsed_lately(text)) if len(text) < _LONGEST_REMEMBERED else _parse_yaml(text)


def _parse_yaml(text: str) -> Any:
    # Aliases can multiply a file without bound, and deep nesting overflows libyaml's stack.
    if "*" in text or sum(map(text.count, "[{-?:")) > 1000:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > _DEEPEST:
                raise ValueError("it uses YAML aliases, or is nested too deeply")
    return yaml.load(text, _Loader)


_parsed_lately = lru_cache(4096)(_parse_yaml)


def _require_plain(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError("it is nested too deeply")
        if isinstance(value, dict) and not all(isinstance(key, str | int) for key in value):
            raise ValueError("one of its keys is not a name")
        for item in value.values() if isinstance(value, dict) else value:
            _require_plain(item, depth - 1)
    elif not isinstance(value, str | int | float | None) or (isinstance(value, int) and value.bit_length() > 1000):
        raise ValueError(f"it holds a {type(value).__name__} that no run writes")
    elif isinstance(value, float) and math.isnan(value):
        raise ValueError("it holds a NaN")


class _PlainDumper(_Dumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def write_yaml(path: Path, value: Any) -> None:
    """Replace `path` in one step with plain values as YAML."""
    write_text(path, yaml.dump(value, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True))
