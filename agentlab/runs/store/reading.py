"""Checks each file of a run folder as it is read, so that a damaged one is named there and then."""

from pathlib import Path
from typing import Any

from agentlab.config.paths import anchored_at
from agentlab.config.plain_values import refuse_code
from agentlab.config.schema import Config, validate
from agentlab.config.settings import RunSettings
from agentlab.runs.provenance.record import FORMAT, Provenance
from agentlab.runs.store import migration
from agentlab.runs.store.layout import PROVENANCE
from agentlab.runs.store.records import Result, checked, read_plain, unreadable
from agentlab.support.errors import UserError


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
    parts = (node for key, node in config.items() if isinstance(node, dict) and key not in RunSettings.model_fields)
    for node in (config, *affects.values(), *parts):
        if odd := [key for key in node if not str(key).isidentifier() or not isinstance(key, str)]:
            raise unreadable(path, f"the key {odd[0]!r} is not a name")
    config = migration.upgraded_config(config)
    try:
        settings = validate(RunSettings, {key: config[key] for key in RunSettings.model_fields})
    except UserError as error:
        raise unreadable(path, str(error).removesuffix(".")) from None
    return config | settings.model_dump(mode="json")


def read_provenance(folder: Path, has_begun: bool) -> Provenance:
    """.hydra/provenance.json, with its paths as they are now."""
    path = folder / PROVENANCE
    record = checked(
        Provenance, migration.upgraded_provenance(anchored_at(read_plain(path, dict), folder), has_begun), path
    )
    record.config = vetted_config(record.config, path)
    record.config_before = record.config_before and vetted_config(record.config_before, path)
    if record.source:
        record.source.config = vetted_config(record.source.config, path)
        record.source.before = [vetted_config(config, path) for config in record.source.before]
    return record


def vetted_choices(path: Path) -> dict[str, str]:
    """The option chosen in each group that is part of the experiment."""
    choices = read_plain(path, dict)
    refuse_code(choices, str(path))
    for key in ("hydra", "runtime", "choices"):
        if not isinstance(choices := choices.get(key, {}), dict):
            raise unreadable(path, f"{key} is not a table")
    return {str(group): str(option) for group, option in choices.items() if group != "tracker"}
