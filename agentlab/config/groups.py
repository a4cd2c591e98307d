"""Offers the plugins' parts and YAML folders to Hydra."""

import sys
from importlib.resources import files
from pathlib import Path

from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from agentlab.config.hydra_private import Folder
from agentlab.config.plain_values import escaped
from agentlab.config.schema import defaults
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.support.errors import UserError

CONFIG_PACKAGE = "agentlab_conf"
SAVED = "_saved"
# The defaults that Hydra has of each part, since storing them again would take longer than a composition.
_stored: dict[tuple[str, str], str] = {}


class PluginFolders(SearchPathPlugin):
    """Puts the plugins' folders of YAML files on Hydra's search path."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        """Hydra calls this as it makes a search path."""
        for folder in registry().hook.agentlab_config_folder():
            search_path.append("agentlab plugin", f"folder://{folder}")


def _package_file(package: str, name: str) -> str:
    """Only of a package that is loaded already, since importing one would let a config run code."""
    if package not in sys.modules:
        raise ValueError(f"{package} is not a loaded plugin's package")
    return str(files(package) / name)


def publish_options() -> None:
    """Offer every registered part to Hydra."""
    store, found = ConfigStore.instance(), registry()
    store.store(name="run_settings", node=RunSettings().model_dump())
    written: dict[str, Path] = {}
    for folder in (Path(str(files(CONFIG_PACKAGE))), *found.hook.agentlab_config_folder()):
        for path in Path(folder).glob("*/*.yaml"):
            part = found.parts.get(path.parent.name, {}).get(path.stem)
            option = f"{path.parent.name}={path.stem}"
            if rival := found.sources[part] if part else written.get(option):
                raise UserError(f"{rival} and {path} both offer {option}. Rename one option, or uninstall one.")
            written[option] = path
    for kind, options in found.parts.items():
        for option, part in options.items():
            # Each affect has a key of its own, so that `affect=[a,b]` holds both.
            package = f"affect.{option}" if kind == "affect" else kind
            if _stored.get((kind, option)) != (text := repr(node := escaped(defaults(part)))):
                store.store(group=kind, name=option, node=node, package=package)
                _stored[kind, option] = text
    OmegaConf.register_new_resolver("package_file", _package_file, replace=True)
    Plugins.instance().register(Folder)
    Plugins.instance().register(PluginFolders)
