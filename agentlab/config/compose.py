"""Composes configs with Hydra, and turns its complaints into short ones."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, cast

import yaml
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from agentlab.config.groups import CONFIG_PACKAGE, SAVED, publish_options
from agentlab.config.hydra_private import Loader, create_config_search_path, replaces
from agentlab.config.overrides import key_of, literal, parse, quote
from agentlab.config.paths import anchor_paths, as_path
from agentlab.config.plain_values import refuse_callables
from agentlab.config.presets import drop_idle_presets, drop_idle_seats
from agentlab.config.schema import Config, flatten
from agentlab.config.seat_overrides import is_for_a_seat
from agentlab.config.seats import split_seat
from agentlab.discovery.registry import registry
from agentlab.model.tracking import Tracker
from agentlab.support.errors import UserError, choices


@dataclass
class Recipe:
    """A config as plain values, and how it was asked for."""

    config: Config
    overrides: list[str]
    choices: dict[str, str]


def typed(composed: DictConfig, kind: str) -> list[str]:
    """The overrides that made `composed`: those for the "task", or those for "hydra" itself."""
    return cast(list[str], OmegaConf.to_container(composed.hydra.overrides[kind]))


class Composer:
    """Turns overrides into configs.

    `config_dir` is a folder of the user's own YAML files, and `name` the one to begin from.
    """

    def __init__(self, config_dir: str | None = None, name: str = "config") -> None:
        setup_globals()
        publish_options()
        self.name = name
        self.config_dir = config_dir and str(as_path(config_dir).resolve())
        self._bases: dict[tuple[str, ...], tuple[Config, dict[str, Any]]] = {}
        search_path = create_config_search_path(f"pkg://{CONFIG_PACKAGE}")
        if self.config_dir:
            if not as_path(self.config_dir).is_dir():
                raise UserError(f"--config-dir {config_dir} is not a folder. Check the path.")
            search_path.prepend("command-line", f"folder://{self.config_dir}", SearchPathQuery("main"))
        self.loader = Loader(search_path)

    @cached_property
    def groups(self) -> set[str]:
        """The keys that choose an option rather than set a value, such as `learner`."""
        return set(self.loader.list_groups(""))

    @cached_property
    def _preset_groups(self) -> set[str]:
        """The groups whose options are not parts, but YAML files that set other keys."""
        return self.groups - {*registry().parts, Tracker.kind}

    def compose(self, overrides: Sequence[str], multirun: bool = False) -> DictConfig:
        """Hydra's whole config, its own `hydra` node included. With `multirun`, swept overrides are only noted."""
        overrides = [self._named(quote(override, multirun)) for override in overrides]
        with self.plain_errors(overrides):
            return self.loader.load_configuration(self.name, overrides, RunMode.MULTIRUN if multirun else RunMode.RUN)

    def recipe(self, composed: DictConfig) -> Recipe:
        """What a run keeps of a config that `compose` gave."""
        overrides = typed(composed, "task")
        with self.plain_errors(overrides):
            job = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
            config = as_plain(job, resolve=True, throw_on_missing=True)
        return self._recipe(config, overrides, as_plain(composed.hydra.runtime.choices))

    def job(self, overrides: Sequence[str]) -> Recipe:
        """The same as `recipe(compose(overrides))`, but Hydra composes each choice of groups only once."""
        overrides = [quote(override, False) for override in overrides]
        shared = tuple(filter(self._is_for_hydra, overrides))
        if shared not in self._bases:
            composed = self.compose(shared)
            tree = as_plain(OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"]))
            self._bases[shared] = tree, as_plain(composed.hydra.runtime.choices)
        config, picked = deepcopy(self._bases[shared][0]), self._bases[shared][1]
        own = [parse(item) for item in overrides if item not in shared]
        if all(is_for_a_seat(override) or _assign(config, override) for override in own):
            with suppress(OmegaConfBaseException, HydraException):  # which the slow way explains
                config |= self.loader.seats(config, own)
                if re.search(r"\$\{|\?\?\?", repr(config)):
                    config = as_plain(OmegaConf.create(config), resolve=True, throw_on_missing=True)
                return self._recipe(config, [item for item in overrides if not parse(item).is_hydra_override()], picked)
        return self.recipe(self.compose(overrides))

    def _named(self, override: str) -> str:
        """An option's name is text, even if it looks like a number."""
        left, _, value = override.partition("=")
        is_group = key_of(override) in self.groups or "/" in left
        if is_group and value and isinstance(parse(override).value(), int | float | NoneType):
            return f"{left}={literal(value)}"
        return override

    def _is_for_hydra(self, override: str) -> bool:
        parsed = parse(override)
        if parsed.is_hydra_override() or parsed.package is not None or "/" in parsed.key_or_group:
            return True
        return parsed.key_or_group in self.groups and not override.partition("=")[2].startswith("{")

    def _recipe(self, config: Config, overrides: list[str], chosen: dict[str, Any]) -> Recipe:
        if "environment" not in config:
            experiments = ", ".join(self.loader.get_group_options("experiment"))
            raise UserError(f"Choose an experiment with +experiment=NAME. There are: {experiments}.")
        for group in config.keys() & self._preset_groups:
            raise UserError(f"The chosen {group} file must begin with the line `# @package _global_`. Add it.")
        refuse_callables(config, "The config")
        drop_idle_presets(config, overrides)
        drop_idle_seats(config)
        anchor_paths(config)
        picked = {group: str(name) for group, name in chosen.items() if "/" not in group and name not in (None, SAVED)}
        if any(override.startswith("affect=[") for override in overrides):
            picked["affect"] = "+".join(config["affect"])
        return Recipe(config, overrides, picked)

    @contextmanager
    def plain_errors(self, overrides: Sequence[str]) -> Iterator[None]:
        """Within the block, Hydra's complaints about `overrides` become short ones that name a remedy."""
        try:
            yield
        except MissingMandatoryValue as error:
            raise UserError(f"{error.full_key} has no default. Add {error.full_key}=VALUE.") from None
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            if (group, name) == ("hydra/sweeper", "optuna"):
                raise UserError("Tuning needs Optuna. Install with: pip install 'agentlab-affect[optuna]'") from None
            hint = choices(name, {*self.loader.get_group_options(group)} - {SAVED}) if group else "Check the name."
            raise UserError(f"There is no option {group}={name}. {hint}") from None
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
            raise UserError(self._shorten(str(error), overrides)) from None

    def _shorten(self, message: str, overrides: Sequence[str]) -> str:
        found = re.search(r"Could not override '([^']+)'", message)
        if not found:
            return re.sub(r"\n(See https|    (full_key|object_type)).*", "", message).strip()
        key = found[1]
        rest = [override for override in overrides if override.partition("=")[0] != key]
        if key == "experiment":
            given = next(override for override in overrides if override not in rest)
            return f"An experiment is added with a plus: write +{given}."
        if key in self.groups:
            if any(override.startswith("experiment=") for override in rest):
                return self._shorten("Could not override 'experiment'", overrides)
            return f"This experiment has no {key} to choose. Leave {key}= out, or add an experiment that has one."
        groups = [override for override in rest if split_seat(key_of(override))[1] in self.groups]
        known = as_plain(self.compose([item for item in groups if "," not in item or "[" in item]))
        if "environment" not in known:
            return "Choose an experiment first, with +experiment=NAME."
        keys = [name for name, _ in flatten(known) if name.startswith("hydra.") == key.startswith("hydra.")]
        for seat, _ in (split_seat(name) for name in keys if split_seat(name)[1] == f"{key.rpartition('.')[0]}.name"):
            if seat and f"{key.rpartition('.')[0]}.name" not in keys:
                return f"There is no key {key}, since only {seat} has that part. Write {seat}.{key}."
        siblings = [name for name in keys if name.rpartition(".")[0] == key.rpartition(".")[0]]
        return f"There is no key {key}. {choices(key, siblings or keys)}"


def as_plain(config: DictConfig, **options: Any) -> Config:
    """A composed config as dicts and lists."""
    return cast(Config, OmegaConf.to_container(config, **options))


def _assign(tree: Config, override: Override) -> bool:
    """Do to `tree` what Hydra would, hundreds of times quicker.

    False, and `tree` is spoilt, for an error or anything that takes merging.
    """
    if override.is_sweep_override() or override.is_delete():
        return False
    *parents, name = override.key_or_group.split(".")
    node, value = tree, override.value()
    for step in parents:
        if not isinstance(node.get(step), dict):
            return False
        node = node[step]
    if not replaces(override):
        if isinstance(value, dict) or isinstance(node.get(name), dict):
            return False
        if node.get(name) is not None if override.is_add() else name not in node and not override.is_force_add():
            return False
    node[name] = value
    return True
