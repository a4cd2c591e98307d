"""Drops the values that an experiment presets for parts which were not chosen."""

import re
from collections.abc import Sequence
from typing import Any

from agentlab.config.overrides import key_of
from agentlab.config.schema import Config
from agentlab.config.seats import SEAT, as_seated, keep_for_seats
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError


def drop_idle_presets(config: Config, overrides: Sequence[str]) -> None:
    """Change `config` in place. `overrides` tell what the user typed from what an experiment preset."""
    presets = {"affect": config.get("affect") or {}}
    config["affect"] = _chosen_affects(presets["affect"], overrides)
    keep_for_seats(config, presets)
    _drop_other_learners_keys(config.get("learner"), overrides)
    _drop_idle_genes(config, overrides)


def drop_idle_seats(config: Config) -> None:
    """Take out a seat's lesion or control if it is everyone's anyway, so that one experiment has one config."""
    for seat in list(filter(SEAT.fullmatch, config)):
        seated = as_seated(config, seat)
        for key in ("lesion", "control"):
            if seated.get(key) == config.get(key):
                config[seat].pop(key, None)
        if not config[seat]:
            del config[seat]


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
    """An experiment may preset `evolve`, which means nothing to a learner that does not search, and likewise `fit`."""
    learner = registry().parts["learner"].get((config.get("learner") or {}).get("name", ""))
    if not getattr(learner, "searches", True) and "evolve" not in map(key_of, overrides):
        config["evolve"] = []
    if not getattr(learner, "fits_people", True) and "fit" not in map(key_of, overrides):
        config["fit"] = []
