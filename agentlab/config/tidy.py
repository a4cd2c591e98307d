"""Turns a composed config into the one that a run keeps: no unused presets, no relative paths."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from agentlab.config.schema import Config
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError


def tidy(config: Config, overrides: Sequence[str]) -> None:
    config["affect"] = _chosen_affects(config.get("affect") or {}, overrides)
    _drop_other_learners_keys(config.get("learner"), overrides)
    _anchor_paths(config)


def _chosen_affects(affects: Config, overrides: Sequence[str]) -> Config:
    """Drop the values that an experiment presets for affects that were not chosen."""
    chosen = {key: node for key, node in affects.items() if isinstance(node, dict) and "name" in node}
    for override in overrides:
        found = re.match(r"\+*affect\.(\w+)", override)
        if found and found[1] not in chosen:
            raise UserError(f"{override} has no effect: the chosen affects are {', '.join(chosen) or 'none'}.")
    return dict(sorted(chosen.items()))


def _drop_other_learners_keys(node: Any, overrides: Sequence[str]) -> None:
    """An experiment may preset `generations`, which means nothing once `learner=ddpg` is chosen."""
    learners = registry().parts["learner"]
    if isinstance(node, dict) and node.get("name") in learners:
        foreign = {key for learner in learners.values() for key in learner.model_fields}
        typed = {override.lstrip("+").partition("=")[0] for override in overrides}
        for key in foreign - learners[node["name"]].model_fields.keys():
            if f"learner.{key}" not in typed:
                node.pop(key, None)


def _anchor_paths(config: Config) -> None:
    """Makes paths absolute, so that a run can be resumed from any folder."""
    nodes = [(config, RunSettings)] + [
        (node, registry().parts["affect"].get(key)) for key, node in config["affect"].items()
    ]
    for kind, options in registry().parts.items():
        if kind != "affect" and isinstance(config.get(kind), dict):
            nodes.append((config[kind], options.get(config[kind].get("name"))))
    for node, settings in nodes:
        for name, field in settings.model_fields.items() if settings else ():
            if Path in (field.annotation, *get_args(field.annotation)) and node.get(name) is not None:
                node[name] = str(Path(str(node[name])).expanduser().resolve())
