"""Applies an experiment's own groups, such as `protocol` or `arch`, to a saved run, which keeps only their values."""

from copy import deepcopy
from functools import reduce
from typing import Any

from agentlab.config.schema import Config, flatten
from agentlab.support.errors import UserError


def with_preset(saved: Config, before: Config, after: Config, typed: str, only_tests: bool) -> Config:
    """`saved`, with every value changed that the override `typed` changes in a new run, from `before` to `after`."""
    config = deepcopy(saved)
    if only_tests:  # nothing is learnt, and the test's conditions are already in the environment
        before, after = (
            tree | {"learner": {}, "environment": tree["environment"] | tree["test"]["environment"]}
            for tree in (before, after)
        )
    old, kept = dict(flatten(before)), dict(flatten(saved))
    for key, value in flatten(after):
        if (key in old and old[key] == value) or (only_tests and key.startswith("test.environment.")):
            continue
        *parents, name = key.split(".")
        if name == "name" and kept.get(key) != value:
            raise UserError(
                f"{typed} would change {parents[0]} to {value}, and this run's champion was made with another. "
                f"Start a new run with {typed}, or set single keys."
            )
        if parents[:1] != ["affect"] or parents[1] in config["affect"]:
            node: Any = reduce(lambda node, step: node.setdefault(step, {}), parents, config)
            node[name] = value
    return config
