"""Sets values in a composed config that is held as plain dicts, hundreds of times quicker than Hydra can."""

from hydra.core.override_parser.types import Override

from agentlab.config.hydra_private import replaces
from agentlab.config.schema import Config


def assign(tree: Config, override: Override) -> bool:
    """Do to `tree` what Hydra would. False, and `tree` is spoilt, for an error or anything that takes merging."""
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
