"""Every use of Hydra's private names. It has no public way to do these things; pyproject.toml bounds its version."""

import os
import re
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any, cast

import hydra
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import DefaultsList, create_defaults_list
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.conf import ConfigSourceInfo
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from agentlab.config.overrides import literal, parse, quote
from agentlab.config.plain_values import escaped
from agentlab.config.schema import Config, is_in_mapping, non_default
from agentlab.config.seat_overrides import is_for_a_seat, seats_under
from agentlab.config.seats import SEAT
from agentlab.support.errors import UserError

__all__ = [
    "Callbacks",
    "Folder",
    "Hydra",
    "Loader",
    "create_config_search_path",
    "get_args_parser",
    "grid",
    "override_dirname",
    "relaying_sweeper",
    "replaces",
]


class Folder(FileConfigSource):
    """Hydra's own file source silently misses a `# @package` line that follows a byte order mark or `---`."""

    @staticmethod
    def scheme() -> str:
        """What a search path writes before `://`."""
        return "folder"

    def load_config(self, config_path: str) -> ConfigResult:
        """One YAML file, with its header."""
        result = super().load_config(config_path)
        text = Path(self.path, self._normalize_file_name(config_path)).read_text("utf-8-sig")
        result.header = self._get_header_dict(re.sub(r"(?m)^---", "", text))
        return result


class _Repository(ConfigRepository):
    def __deepcopy__(self, memo: object) -> "_Repository":
        """Hydra copies it for each composition, every stored config included, only to replace its list of sources."""
        return copy(self)


class Loader(ConfigLoaderImpl):
    """Hydra's composition, made to take overrides as people type them."""

    # A `pkg://` entry of hydra.searchpath imports a module, so it is ignored in what was read from a sweep's folder.
    follows_searchpath = True

    def __init__(self, search_path: ConfigSearchPath) -> None:
        super().__init__(search_path)
        self.repository = _Repository(search_path)

    def _process_config_searchpath(self, config_name: str | None, parsed_overrides: list[Override], repo: Any) -> None:
        if self.follows_searchpath:
            super()._process_config_searchpath(config_name, parsed_overrides, repo)

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        """As Hydra's own, but a dict replaces a field's value, and the working folder's name is only text."""
        overrides = [quote(override, run_mode == RunMode.MULTIRUN) for override in overrides]
        parsed, repository = self._parse_overrides_and_create_caching_repo(config_name, overrides)
        if validate_sweep_overrides:
            self.validate_sweep_overrides_legal(parsed, run_mode, from_shell)
        defaults = create_defaults_list(repository, config_name, parsed, True, run_mode == RunMode.MULTIRUN)
        config = self._compose_config_from_defaults_list(defaults.defaults, repository)
        OmegaConf.set_struct(config, True)
        for override in filterfalse(is_for_a_seat, defaults.config_overrides):
            if replaces(override):
                OmegaConf.update(config, override.key_or_group, override.value(), merge=False, force_add=True)
            else:
                self._apply_overrides_to_config([override], config)
        seats = OmegaConf.to_container(OmegaConf.masked_copy(config, list(filter(SEAT.fullmatch, map(str, config)))))
        with open_dict(config):
            for seat, own in self.seats(cast(Config, seats), parsed).items():
                config[seat] = own

        with open_dict(node := config.hydra):
            for override in parsed:
                node.overrides["hydra" if override.is_hydra_override() else "task"].append(override.input_line)
            node.runtime.choices.update(defaults.overrides.known_choices)
            node.runtime.version, node.runtime.version_base = hydra.__version__, "1.3"
            node.runtime.cwd = escaped(str(Path.cwd()))
            node.runtime.config_sources = [
                ConfigSourceInfo(escaped(source.path), source.scheme(), source.provider)
                for source in repository.get_sources()
            ]
            node.job.env_set.update({name: escaped(os.environ[name]) for name in node.job.env_copy})
            node.job.override_dirname = override_dirname(config, overrides)
            node.job.config_name = config_name
        return config

    def seats(self, config: Config, overrides: Sequence[Override]) -> Config:
        """The `playerN` entries of `config`, after those of the overrides that are for them."""
        return seats_under(config, list(filter(is_for_a_seat, overrides)), self._option)

    def _option(self, kind: str, chosen: Any) -> Config:
        if isinstance(chosen, list) and kind != "affect":
            raise UserError(f"A seat has one {kind}. To sweep over several, give them without brackets, and add -m.")
        names = [literal(str(name)) for name in (chosen if isinstance(chosen, list) else [chosen])]
        if (
            override := f"{kind}={names[0]}" if len(names) == 1 else f"{kind}=[{','.join(names)}]"
        ) not in self._options:
            node = self.load_configuration("config", [override], RunMode.RUN)[kind]
            self._options[override] = non_default(kind, cast(Config, OmegaConf.to_container(node)))
        return deepcopy(self._options[override])

    @cached_property
    def _options(self) -> dict[str, Config]:
        return {}

    def compute_defaults_list(self, config_name: str | None, overrides: list[str], run_mode: RunMode) -> DefaultsList:
        """What --info shows."""
        overrides = [quote(override, run_mode == RunMode.MULTIRUN) for override in overrides]
        return super().compute_defaults_list(config_name, overrides, run_mode)

    def get_group_options(
        self,
        group_name: str,
        results_filter: ObjectType | None = ObjectType.CONFIG,
        config_name: str | None = None,
        overrides: list[str] | None = None,
    ) -> list[str]:
        """Hydra would read the main config again for each listing."""
        return self.repository.get_group_options(group_name, results_filter)


def replaces(override: Override) -> bool:
    """Whether an override sets a dict-valued field, or an entry of one, whatever was there before."""
    adds = override.is_add() or override.is_force_add()
    return not adds and not override.is_delete() and is_in_mapping(override.key_or_group)


def override_dirname(config: DictConfig, overrides: Sequence[str]) -> str:
    """The value of `hydra.job.override_dirname` for a job with these quoted overrides."""
    style = config.hydra.job.config.override_dirname
    own = [override for override in map(parse, overrides) if not override.is_hydra_override()]
    return get_overrides_dirname(own, style.exclude_keys, style.item_sep, style.kv_sep)


def grid(overrides: list[Override]) -> Any:
    """Every combination of the swept values, as a list of overrides for each."""
    return BasicSweeper.split_arguments(overrides, None)[0]


Scorer = Callable[[Sequence[Sequence[str]], int], Sequence[float]]


@dataclass
class _Relay:
    score: Scorer

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        scores = self.score(job_overrides, initial_job_idx)
        return [JobReturn(status=JobStatus.COMPLETED, _return_value=score) for score in scores]


def relaying_sweeper(config: DictConfig, loader: Loader, score: Scorer) -> Sweeper:
    """The sweeper that `config` chooses. It launches nothing, but calls `score(jobs, number of the first)`."""
    context = HydraContext(loader, Callbacks())
    sweeper = Plugins.instance().instantiate_sweeper(hydra_context=context, task_function=repr, config=config)
    # Hydra takes launchers only from its own plugin package. The Optuna, Ax and Nevergrad plugins wrap their sweepers.
    inner: Any = getattr(sweeper, "sweeper", sweeper)
    inner.launcher = _Relay(score)
    return sweeper
