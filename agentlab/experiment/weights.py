"""Weight files, and `init=`."""

import hashlib
import json
from pathlib import Path

import numpy as np

from agentlab.discovery.registry import registry
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Wiring
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_arrays

POPULATION = "population.npz"


def _layout(wiring: Wiring) -> dict[str, list[str]]:
    blocks = [f"{name}{list(block.shape)}" for name, block in wiring.weights.items()]
    return {"inputs": wiring.inputs, "outputs": wiring.outputs, "blocks": blocks}


def write_weights(path: Path, weights: Array, lab: Lab) -> None:
    write_arrays(
        path, {"weights": np.asarray(weights, np.float32), "layout": np.array(json.dumps(_layout(lab.wiring)))}
    )


def read_champions(path: Path) -> Array:
    return read_arrays(path)["weights"]


def identify(champions: Array) -> str:
    """A short hash that is equal for two sets of champions only if they are the same agents."""
    return hashlib.sha256(champions.tobytes()).hexdigest()[:12]


def initial_weights(lab: Lab) -> Array | None:
    if (path := lab.settings.init) is None:
        return None
    if not path.exists():
        raise UserError(f"init={path} does not exist. Give a run folder or a genome file.")
    if path.is_dir():
        path = path / POPULATION
    if path.suffix.lower() == ".npz":
        return _read_weights(path, lab.wiring)
    weights = registry().hook.agentlab_read_weights(path=path, wiring=lab.wiring)
    if weights is None:
        raise UserError(f"No plugin reads init={path}. Give a run folder, or its champion.npz.")
    return weights


def _read_weights(path: Path, wiring: Wiring) -> Array:
    arrays = read_arrays(path)
    if "layout" in arrays:
        saved = json.loads(str(arrays["layout"]))
        for aspect, names in _layout(wiring).items():
            if saved[aspect] != names:
                differing = ", ".join(sorted(set(saved[aspect]) ^ set(names))[:6]) or "their order"
                raise UserError(
                    f"{path} was trained with other {aspect} ({differing}). Use that run's body, affect and controller."
                )
    weights = np.atleast_2d(arrays.get("weights", []))
    if weights.shape[1:] != (wiring.weight_count,) or not weights.size or not np.isfinite(weights).all():
        raise UserError(f"{path} must hold `weights`: finite rows of {wiring.weight_count}, not {weights.shape}.")
    return weights.astype(np.float32)
