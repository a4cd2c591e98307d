"""Composes configs with Hydra, and turns its complaints into short ones."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.object_type import ObjectType
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from agentlab.config.options import CONFIG_PACKAGE, SAVED, publish_options, publish_saved
from agentlab.config.schema import Config, flatten, refuse_code
from agentlab.config.tidy import tidy
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError, choices


@dataclass
class Recipe:
    """A config as plain values, and how it was asked for."""

    config: Config
    overrides: list[str]
    choices: dict[str, str]


class Loader(ConfigLoaderImpl):
    def get_group_options(
        self,
        group_name: str,
        results_filter: ObjectType | None = ObjectType.CONFIG,
        config_name: str | None = None,
        overrides: list[str] | None = None,
    ) -> list[str]:
        """Hydra copies every config for each listing, which would make --help take seconds."""
        return self.repository.get_group_options(group_name, results_filter)


class Composer:
    def __init__(self, config_dir: str | None = None, name: str = "config", saved: Recipe | None = None) -> None:
        """With `saved`, overrides apply to that config instead of the defaults."""
        setup_globals()
        publish_options()
        self.name, self._config_dir, self._saved_choices = name, config_dir, {}
        if saved:
            publish_saved(saved.config)
            self.name, self._saved_choices = SAVED, saved.choices
        search_path = create_config_search_path(f"pkg://{CONFIG_PACKAGE}")
        if config_dir is not None:
            if not Path(config_dir).is_dir():
                raise UserError(f"--config-dir {config_dir} is not a folder. Check the path.")
            search_path.prepend("command-line", f"folder://{Path(config_dir).resolve()}", SearchPathQuery("main"))
        self.loader = Loader(search_path)

    def for_launching(self) -> "Composer":
        return Composer(self._config_dir) if self.name == SAVED else self

    def compose(self, overrides: Sequence[str], multirun: bool = False) -> DictConfig:
        mode = RunMode.MULTIRUN if multirun else RunMode.RUN
        overrides = [quote_value(override) for override in overrides]
        with self.plain_errors(overrides):
            return self.loader.load_configuration(self.name, overrides, mode)

    def recipe(self, composed: DictConfig) -> Recipe:
        overrides = list(composed.hydra.overrides.task)
        with self.plain_errors(overrides):
            job = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
            config = cast(Config, OmegaConf.to_container(job, resolve=True, throw_on_missing=True))
        if "environment" not in config:
            experiments = ", ".join(self.loader.get_group_options("experiment"))
            raise UserError(f"Choose an experiment with +experiment=NAME. There are: {experiments}.")
        for group in config.keys() & set(self.loader.list_groups("")) - registry().parts.keys():
            raise UserError(f"The chosen {group} file must begin with the line `# @package _global_`. Add it.")
        refuse_code(config, "The config")
        tidy(config, overrides)
        picked = {
            group: str(name)
            for group, name in composed.hydra.runtime.choices.items()
            if "/" not in group and name not in (None, SAVED)
        }
        if any(override.startswith("affect=[") for override in overrides):
            picked["affect"] = "+".join(config["affect"])
        return Recipe(config, overrides, self._saved_choices | picked)

    @contextmanager
    def plain_errors(self, overrides: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except MissingMandatoryValue as error:
            raise UserError(f"{error.full_key} has no default. Add {error.full_key}=VALUE.") from None
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            if (group, name) == ("hydra/sweeper", "optuna"):
                raise UserError("Tuning needs Optuna. In agentlab's folder, run: pip install -e '.[optuna]'") from None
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
        if key in self.loader.list_groups(""):
            if any(override.startswith("experiment=") for override in rest):
                return self._shorten("Could not override 'experiment'", overrides)
            return f"This experiment has no {key} to choose. Leave {key}= out, or add an experiment that has one."
        groups = [override for override in rest if override.partition("=")[0].strip("+") in self.loader.list_groups("")]
        known = cast(
            Any, OmegaConf.to_container(self.compose([item for item in groups if "," not in item or "[" in item]))
        )
        if "environment" not in known:
            return "Choose an experiment first, with +experiment=NAME."
        keys = [name for name, _ in flatten(known) if name.startswith("hydra.") == key.startswith("hydra.")]
        siblings = [name for name in keys if name.rpartition(".")[0] == key.rpartition(".")[0]]
        if key.startswith("test.environment."):
            return f"To set {key}, add it with a plus: +{key}=VALUE."
        return f"There is no key {key}. {choices(key, siblings or keys)}"


def quote_value(override: str) -> str:
    """Hydra's grammar stops at accents and at `=` in a value, both of which paths can hold."""
    key, equals, value = override.partition("=")
    if value[:1] in "'\"[{" or (value.isascii() and "=" not in value) or re.match(r"\w+\(.*\)$", value):
        return override
    return key + equals + ",".join("'" + item.replace("'", "\\'") + "'" for item in value.split(","))
