"""Applies overrides to the configs of saved runs, for tests and resumes."""

from collections.abc import Sequence
from copy import deepcopy
from functools import reduce
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, open_dict

from agentlab.config.compose import Composer, Recipe, as_plain
from agentlab.config.groups import SAVED
from agentlab.config.overrides import key_of, literal, quote
from agentlab.config.plain_values import escaped
from agentlab.config.schema import Config, flatten
from agentlab.config.seats import keep_for_seats
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError


class SavedComposer(Composer):
    """Applies overrides to the config of the run `saved`. `only_tests` says that it trains no further."""

    def __init__(self, saved: Recipe, only_tests: bool = False) -> None:
        super().__init__(name=SAVED)
        self.saved, self._only_tests = saved, only_tests

    def compose(self, overrides: Sequence[str], multirun: bool = False) -> DictConfig:
        """A run keeps only the values of groups such as `protocol`, so those are applied before Hydra sees it."""
        presets = [self._named(quote(item, multirun)) for item in overrides if key_of(item) in self._preset_groups]
        _publish(self._with_presets([] if multirun else presets))
        composed = super().compose([item for item in overrides if key_of(item) not in self._preset_groups], multirun)
        with open_dict(node := composed.hydra):
            for item in presets:
                node.overrides.task.append(item)
                node.runtime.choices[key_of(item)] = item.partition("=")[2]
        return composed

    def _recipe(self, config: Config, overrides: list[str], chosen: dict[str, Any]) -> Recipe:
        keep_for_seats(config, self.saved.config)
        recipe = super()._recipe(config, overrides, chosen)
        if self._only_tests and isinstance(config.get("evolve"), list):  # a typed value replaces the champion's own
            config["evolve"] = [key for key in config["evolve"] if key not in map(key_of, overrides)]
        return Recipe(config, overrides, self.saved.choices | recipe.choices)

    def _with_presets(self, presets: Sequence[str]) -> Config:
        saved = self.saved
        if not presets:
            return saved.config
        said, experiment = " ".join(presets), saved.choices.get("experiment")
        if "experiment" in map(key_of, presets):
            raise UserError(f"A run keeps its experiment. To take its weights into another, run {said} with init=RUN.")
        if experiment not in self.loader.get_group_options("experiment"):
            raise UserError(
                f"{said} belongs to an experiment's YAML files, and this run's are not installed. "
                "Give the keys that it sets instead."
            )
        fresh, start = Composer(), f"+experiment={experiment}"
        own = fresh.compose([start]).hydra.runtime.choices
        earlier = [
            f"{'' if group in own else '+'}{group}={name}"
            for group, name in saved.choices.items()
            if group != "experiment"
            and group in self._preset_groups
            and name in self.loader.get_group_options(group)
            and (group in own or group not in map(key_of, presets))
        ]
        before, after = (
            {key: value for key, value in as_plain(fresh.compose([start, *items])).items() if key != "hydra"}
            for items in (earlier, [*earlier, *presets])
        )
        return _with_preset(saved.config, before, after, said, self._only_tests)


class Recomposer:
    """Runs that differ only in `seed` and `init` share Hydra's work. `only_tests` is as in `SavedComposer`."""

    def __init__(self, only_tests: bool = False) -> None:
        self._only_tests = only_tests
        self._composers: dict[str, Composer] = {}

    def recipe(self, saved: Recipe, overrides: Sequence[str]) -> Recipe:
        """`saved` under `overrides`, which follow its own in the result."""
        experiment = repr((saved.config | {"seed": None, "init": None}, saved.choices))
        if experiment not in self._composers:
            self._composers[experiment] = SavedComposer(saved, self._only_tests)
        seed, init = saved.config["seed"], saved.config["init"]
        own = [f"seed={seed}", f"init={'null' if init is None else literal(init)}"]
        job = self._composers[experiment].job([*own, *overrides])
        return Recipe(job.config, [*saved.overrides, *job.overrides[len(own) :]], job.choices)


def _publish(config: Config) -> None:
    """Offer a run's parts as options, so that `control=yoked` replaces one whole."""
    store, config = ConfigStore.instance(), escaped(config)
    groups = [key for key in config if key in registry().parts]
    for group in groups:
        store.store(group=group, name=SAVED, node=config[group], package=group)
    base = ("environment", "body", "affect", "controller", "learner", "control", "tracker")
    added = [{group: SAVED} for group in groups if group not in base]
    replaced = [{f"override {group}": SAVED} for group in groups if group in base]
    rest = {key: value for key, value in config.items() if key not in groups}
    store.store(name=SAVED, node={"defaults": ["config", "_self_", *added, *replaced]} | rest)


def _with_preset(saved: Config, before: Config, after: Config, typed: str, only_tests: bool) -> Config:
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
