"""What each stretch of a run ran on, and how the stretches differ."""

import platform
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import metadata
from itertools import pairwise
from typing import Any

from agentlab.discovery.registry import registry
from agentlab.support.devices import cpu_name

_ALWAYS = ("hydra-core", "numba", "llvmlite", "numpy")


def machine(device: str, threads: int, libraries: Iterable[str]) -> dict[str, Any]:
    """The hardware and the versions in use now. `libraries` are the top-level modules that the parts call."""
    packages = {package for module in libraries for package in _distributions(module)}
    # Such as the simulator behind a Gymnasium task, which no part names.
    imported = _imported(len(sys.modules))
    required = {name for package in packages if (found := _package(package)) for name in found.requires}
    packages |= {name for name in required if {name, name.removesuffix("-py")} & imported}
    versions = {name: found.version for name in (*_ALWAYS, *sorted(packages)) if (found := _package(name))}
    return {
        "device": _device(device),
        "cpu": cpu_name(),
        "threads": threads,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()} | registry().versions | versions,
    }


def differences(stretches: Sequence[dict[str, Any]]) -> Iterator[str]:
    """A sentence for each resume at which something changed that can affect the numbers."""
    for before, after in pairwise(stretches):
        old, new = (
            {key: stretch[key] for key in ("device", "cpu", "system") if stretch[key]}
            | stretch["versions"]
            | {f"the code of {title}": code for title, code in stretch["fingerprint"].items()}
            for stretch in (before, after)
        )
        if changes := [f"{key} from {old[key]} to {new[key]}" for key in new if old.get(key, new[key]) != new[key]]:
            yield f"The run was resumed after step {after['first']} with a change in {', '.join(changes)}."


def _device(asked: str) -> str:
    torch = sys.modules.get("torch")  # a run that has not imported it has not used it
    if torch is None or asked == "cpu":
        return "cpu"
    if asked == "mps":
        return asked
    if not torch.cuda.is_initialized():
        return "cpu"
    return f"cuda ({torch.cuda.get_device_name(None if asked == 'auto' else asked)}, CUDA {torch.version.cuda})"


class _Package:
    def __init__(self, name: str) -> None:
        fields = metadata.metadata(name)
        self.name, self.version = _spelt(fields["Name"]), fields["Version"]
        self.requires = {_spelt(re.split(r"[^\w.-]", line)[0]) for line in fields.get_all("Requires-Dist") or []}


@cache
def _package(name: str) -> _Package | None:
    try:
        return _Package(name)
    except metadata.PackageNotFoundError:
        return None


@cache
def _distributions(module: str) -> list[str]:
    if module in sys.stdlib_module_names or module in ("", __name__.partition(".")[0]):
        return []
    names = [module] if _package(module) else _by_module().get(module, [])
    return [found.name for name in names if (found := _package(name))]


_by_module = cache(metadata.packages_distributions)


@cache
def _imported(count: int) -> set[str]:
    """Top-level modules, spelt as packages are. `count` tells when to look again."""
    return {_spelt(name) for name in list(sys.modules) if "." not in name}


def _spelt(name: str) -> str:
    return name.lower().replace("_", "-")
