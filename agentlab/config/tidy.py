"""Turns a composed config into the one that a run keeps: no unused presets, no relative paths."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from agentlab.config.fields import as_path, is_path
from agentlab.config.quoting import key_of
from agentlab.config.schema import Config
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.model.parts import Settings
from agentlab.support.errors import UserError


def tidy(config: Config, overrides: Sequence[str]) -> None:
    """Change `config` in place. `overrides` tell what the user typed from what an experiment preset."""
    config["affect"] = _chosen_affects(config.get("affect") or {}, overrides)
    _drop_other_learners_keys(config.get("learner"), overrides)
    _drop_idle_genes(config, overrides)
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
        typed = {".".join(override.lstrip("+").partition("=")[0].split(".")[:2]) for override in overrides}
        for key in foreign - learners[node["name"]].model_fields.keys():
            if f"learner.{key}" not in typed:
                node.pop(key, None)


def _drop_idle_genes(config: Config, overrides: Sequence[str]) -> None:
    """An experiment may preset `evolve`, which means nothing to a learner that does not search."""
    learner = registry().parts["learner"].get((config.get("learner") or {}).get("name", ""))
    if not getattr(learner, "searches", True) and "evolve" not in map(key_of, overrides):
        config["evolve"] = []


def _anchor_paths(config: Config) -> None:
    """Makes paths absolute, so that a run can be resumed from any folder."""
    nodes: list[tuple[Config, type[Settings] | None]] = [(config, RunSettings)]
    nodes += [(node, registry().parts["affect"].get(key)) for key, node in config["affect"].items()]
    for kind, options in registry().parts.items():
        if kind != "affect" and isinstance(config.get(kind), dict):
            nodes.append((config[kind], options.get(config[kind].get("name"))))
            test = config.get("test")
            if kind == "environment" and isinstance(test, dict) and isinstance(test.get("environment"), dict):
                nodes.append((test["environment"], nodes[-1][1]))
    for node, settings in nodes:
        for name in _path_fields(settings) if settings else ():
            if (value := node.get(name)) is not None:
                node[name] = list(map(_absolute, value)) if isinstance(value, list) else _absolute(value)


@cache
def _path_fields(settings: type[Settings]) -> list[str]:
    return [name for name, field in settings.model_fields.items() if is_path(field.annotation)]


def _absolute(path: Any) -> str:
    return str(as_path(str(path)).resolve())
