"""Checks each file of a run folder as it is read, so that a damaged one is named there and then."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentlab.config.plain_values import refuse_code
from agentlab.config.schema import Config, validate
from agentlab.config.settings import RunSettings
from agentlab.runs.store.migration import completed
from agentlab.runs.store.records import FORMAT, Result, checked, read_plain, unreadable
from agentlab.support.errors import UserError

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_COLUMNS = 10_000


def read_result(path: Path) -> dict[str, Any]:
    """result.json, or an empty dict if the run has not started."""
    if not path.exists():
        return {}
    result = read_plain(path, dict)
    if isinstance(number := result.get("format"), int) and number > FORMAT:
        raise UserError(f"{path.parent} has format {number}, not {FORMAT}. Upgrade agentlab.")
    checked(Result, result, path)
    if (result["status"] == "done" or result.get("extends")) and not {"test", "train"} <= result.keys():
        raise unreadable(path, "it says that the run finished, but has no results")
    return result


def vetted_config(config: Config, path: Path) -> Config:
    """A stored config with every key of today, once its outline and its top-level keys are found sound."""
    if not isinstance(affects := config.get("affect"), dict):
        raise unreadable(path, "it has no affect")
    nodes = {group: config.get(group) for group in ("environment", "body", "controller", "learner", "control")}
    for group, node in (nodes | {f"affect.{key}": node for key, node in affects.items()}).items():
        if not isinstance(node, dict) or not isinstance(node.get("name"), str):
            raise unreadable(path, f"it names no {group}")
    for node in (config, *affects.values(), *(node for node in config.values() if isinstance(node, dict))):
        if odd := [key for key in node if not str(key).isidentifier() or not isinstance(key, str)]:
            raise unreadable(path, f"the key {odd[0]!r} is not a name")
    config = completed(config)
    try:
        settings = validate(RunSettings, {key: config[key] for key in RunSettings.model_fields})
    except UserError as error:
        raise unreadable(path, str(error).removesuffix(".")) from None
    return config | settings.model_dump(mode="json")


def vetted_choices(path: Path) -> dict[str, str]:
    """The option chosen in each group that is part of the experiment."""
    choices = read_plain(path, dict)
    refuse_code(choices, str(path))
    for key in ("hydra", "runtime", "choices"):
        if not isinstance(choices := choices.get(key, {}), dict):
            raise unreadable(path, f"{key} is not a table")
    return {str(group): str(option) for group, option in choices.items() if group != "tracker"}


def read_metrics(path: Path) -> "DataFrame":
    """metrics.csv as a table of numbers."""
    import pandas as pd

    try:
        content = path.read_bytes() if path.is_file() else b""
        if not content:
            return pd.DataFrame(columns=["generation", "best", "mean"])
        if content.partition(b"\n")[0].count(b",") > _MOST_COLUMNS:
            raise ValueError("it has too many columns")
        metrics = pd.read_csv(io.BytesIO(content), encoding="utf-8-sig", dtype=float)
        # A spreadsheet may change the case. An evolved key's column keeps its own.
        metrics = metrics.rename(columns=lambda name: name if name.startswith("evolved.") else name.lower())
        metrics = metrics.dropna(subset=["best", "mean"])
        return metrics.astype({metrics.columns[0]: int})
    except (OSError, ValueError, LookupError, TypeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(f"{path} is not the comma-separated table of numbers that was written ({reason}).") from None
