"""Writes what people type in Hydra's override grammar, so that paths and text arrive as they were typed."""

import os
import re
from functools import cache, lru_cache
from pathlib import PurePath
from types import NoneType

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from agentlab.config.paths import as_path
from agentlab.config.plain_values import OPENING, escaped
from agentlab.config.schema import types_of
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError

_HYDRA_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir", "hydra.launcher.submitit_folder")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"(?:^|,)\s*((?:{_QUOTED})(?=\s*(?:,|$))|(?:\$\{{[^}}]*\}}|[^,])*)\s*", re.DOTALL)
_NEEDS_NO_QUOTES = re.compile(r"(?!(?:true|false|null|inf|nan)$)[a-z_/][\w/.-]*", re.ASCII | re.IGNORECASE)
_FUNCTION = re.compile(r"(choice|range|interval|glob|sort|shuffle|tag|str)\(.*\)")


def key_of(override: str) -> str:
    """The key that an override sets, without its `+` or `~`."""
    return override.partition("=")[0].lstrip("+~")


def literal(text: str) -> str:
    """A value for an override that means exactly `text`."""
    return _in_quotes(escaped(text))


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


@lru_cache(maxsize=20_000)
def parse(override: str) -> Override:
    """One override that is already in Hydra's grammar. The result is shared, so it must not be changed."""
    try:
        return _parser().parse_override(override)
    except HydraException as error:
        reason = f" ({error})" if str(error).startswith(("ValueError", "TypeError", "Unknown function")) else ""
        raise UserError(
            f"Cannot read {override}{reason}. Write key=value, key=[a,b] or key={{a:1,b:2}}, "
            "with text inside brackets in quotes."
        ) from None


def quote(override: str, multirun: bool) -> str:
    """The override as Hydra must be given it. Quoting it again changes nothing."""
    left, equals, value = override.partition("=")
    key = key_of(override)
    if not key or not _parses(f"{left}="):
        raise UserError(f"Cannot read {override}. Write key=value, where a key is names joined by dots.")
    types: set[type] = set() if not equals else {PurePath} if key in _HYDRA_FOLDERS else types_of(key)
    is_text = bool(types & {str, PurePath}) and types <= {str, PurePath, NoneType, list, tuple}
    sweeps = multirun and key != "note" and not key.startswith("hydra.")
    if value.startswith("[") and (not is_text or types & {list, tuple}):
        if not _parses(override) and value.endswith("]"):
            value = "[" + ",".join(_text(item, {PurePath}) for item in _items(value[1:-1])) + "]"
    elif is_text:
        if not (sweeps and _FUNCTION.fullmatch(value)):
            value = ",".join(_text(item, types) for item in (_items(value) if sweeps else [value]))
    elif equals and not _parses(override) and not value.startswith("{") and not _FUNCTION.fullmatch(value):
        value = ",".join(_text(item, {PurePath}) for item in (_items(value) if sweeps else [value]))
    parse(left + equals + value)
    return left + equals + value


def _parses(override: str) -> bool:
    try:
        parse(override)
    except UserError:
        return False
    return True


def _items(value: str) -> list[str]:
    """The values between commas. A comma in the name of a file that exists does not count."""
    found, items = list(_ITEM.finditer(value)), []
    while found:
        joined = (value[found[0].start(1) : last.end(1)] for last in found[:8])
        spans = [(count, text) for count, text in enumerate(joined, 1) if count == 1 or _exists(text)]
        items.append(spans[-1][1])
        del found[: spans[-1][0]]
    return items


def _text(typed: str, types: set[type]) -> str:
    """One value of a field that takes text. Only a path may hold an interpolation."""
    if _NEEDS_NO_QUOTES.fullmatch(typed) or (typed.lower() == "null" and NoneType in types):
        return typed
    was_quoted = bool(re.fullmatch(_QUOTED, typed, re.DOTALL))
    text = str(parse(f"key={typed}").value()) if was_quoted else typed
    if PurePath in types and text.startswith("~"):
        text = str(as_path(text))

    def opening(found: re.Match[str]) -> str:
        if was_quoted and len(found[1]) % 2:
            return found[0]
        meant = PurePath in types and _interpolates(text, found.end())
        return found[1] * (1 if was_quoted else 2) + ("${" if meant else "\\${")

    return _in_quotes(OPENING.sub(opening, text))


def _interpolates(path: str, start: int) -> bool:
    """Whether the `${` before `start` names a resolver or a key, and is not just part of a folder's name."""
    found = re.compile(r"(?:([\w.]+):[^}]*|(\w+)[\w.]*)\}[^/\\]*").match(path, start)
    if not found or _exists(path[: found.end()]):
        return False
    if found[1]:
        return OmegaConf.has_resolver(found[1])
    return found[2] in ("hydra", *RunSettings.model_fields, *registry().parts)


def _exists(path: str) -> bool:
    return os.path.exists(as_path(path))  # noqa: PTH110 (pathlib raises for a name that is too long)


def _in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
