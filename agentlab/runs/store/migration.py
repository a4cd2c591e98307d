"""Reads what an earlier version wrote in today's terms. The folder itself is left as it is."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from agentlab.config.schema import Config, defaults
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.experiment.weights import identify
from agentlab.model.parts import Part, Settings
from agentlab.runs.store.records import FORMAT
from agentlab.support.arrays import Arrays
from agentlab.support.files import read_arrays


def completed(config: Config) -> Config:
    """The config with the keys that were added since: at their `earlier_defaults`, or else at today's defaults."""
    parts = registry().parts
    config = _filled(config, _fallbacks(RunSettings))
    if config["engine"] == "numpy":
        config["engine"] = "auto"

    def node(kind: str, values: Any) -> Any:
        name = values.get("name") if isinstance(values, dict) else None
        part = parts.get(kind, {}).get(name) if isinstance(name, str) else None
        return _filled(values, _fallbacks(part)) if part else values

    affects = {key: node("affect", values) for key, values in config["affect"].items()}
    return {key: node(key, values) for key, values in config.items()} | {"affect": affects}


def _filled(values: Config, fallbacks: Config) -> Config:
    return values | {key: copy.deepcopy(value) for key, value in fallbacks.items() if key not in values}


@cache
def _fallbacks(settings: type[Settings]) -> Config:
    today = defaults(settings) if issubclass(settings, Part) else settings().model_dump(mode="json")
    for base in reversed(settings.__mro__):
        today |= {key: value for key, value in vars(base).get("earlier_defaults", {}).items() if key in today}
    return {key: value for key, value in today.items() if value != "???"}


def is_shaped(config: Config) -> bool:
    """Whether any feeling has a share in the reward."""
    weights = [affect.get("reward_weight") for affect in config["affect"].values()]
    return any(any(weight.values()) if isinstance(weight, dict) else weight for weight in weights)


def result_from_format_1(result: dict[str, Any], shaped: bool) -> dict[str, Any]:
    """Format 1 gave the names `fitness` and `score` to the shaped return. Where that differs, they become undefined."""
    if "fitness" not in result.get("test", {}):
        return result
    test = {"fitness": None, "shaped": result["test"]["fitness"]} | result["test"]
    if not shaped:
        return result | {"test": test}
    return result | {"test": test | {"fitness": None}, "score": None, "shaped_score": result.get("score")}


def arrays_from_format_1(arrays: Arrays, shaped: bool) -> Arrays:
    """The same for test.npz."""
    fitness = arrays["fitness"]
    return arrays | {"shaped": fitness, "fitness": np.full(fitness.shape, np.nan, np.float32) if shaped else fitness}


def stretches_from_format_1(result: dict[str, Any]) -> list[dict[str, Any]]:
    """All that format 1 did, as one stretch of which only the last versions are known."""
    if result.get("format") != 1:
        return []
    unknown = {"device": "", "cpu": "", "threads": 0, "system": "", "fingerprint": {}}
    steps = {"first": 0, "last": result["iterations"], "seconds": result["timings"]["seconds"]}
    return [steps | unknown | {"versions": result.get("versions", {})}]


def read_scan(path: Path, config: Config) -> Arrays:
    """scan.npz. Format 1 kept the champions themselves, and its first behaviour was the shaped return."""
    saved = read_arrays(path)
    if "champion_id" in saved:
        return saved
    return saved | {
        "champion_id": np.array(identify(saved["champions"])),
        "own_units": np.array([unit for unit in saved["units"].tolist() if "." in unit], str),
        "behaviours": np.array(["shaped" if is_shaped(config) else "fitness", *saved["behaviours"][1:]]),
    }


def replay_caveat(number: int) -> str:
    """What to know when the test of a run of this format is run again."""
    if number == FORMAT:
        return ""
    return (
        f"This run has format {number}, from an agentlab that rounded and drew differently, so the trials run now are "
        "not exactly those that it reported. `agentlab test` makes a run whose results they match."
    )
