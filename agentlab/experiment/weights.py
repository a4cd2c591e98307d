"""Files of champions, and `init=`."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from agentlab.config.schema import Config
from agentlab.discovery.registry import registry
from agentlab.engine.wiring import SCALING
from agentlab.experiment.genes import config_key
from agentlab.experiment.lab import Lab
from agentlab.model.champions import Champions, Identities, identities_of
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_arrays

CHAMPION, POPULATION = "champion.npz", "population.npz"
_TRAIT, _EVOLVED = "trait.", "evolved."


def _layout(lab: Lab) -> dict[str, Any]:
    genes = {gene.key for gene in lab.genes}
    blocks = [f"{name}{list(block.shape)}" for name, block in lab.wiring.weights.items() if name not in genes]
    return {"inputs": lab.wiring.inputs, "outputs": lab.wiring.outputs, "blocks": blocks}


def _switches(config: Config) -> dict[str, Any]:
    """The words and switches that say what the weights mean, such as `controller.activation`."""
    settings = ((f"{kind}.{name}", value) for kind in ("body", "controller") for name, value in config[kind].items())
    return {key: value for key, value in settings if isinstance(value, str | bool)}


def write_weights(path: Path, weights: Array, lab: Lab) -> None:
    """Save rows of weights, with all that it takes to use them as the same agents again."""
    layout = json.dumps(_layout(lab) | {"switches": _switches(lab.config)})
    arrays = {"weights": np.asarray(weights, np.float32), "layout": np.array(layout)}
    arrays |= {_EVOLVED + gene.key: np.array([lab.evolved(row)[gene.key] for row in weights]) for gene in lab.genes}
    if who := identities_of(weights):
        arrays |= {"agents": who.numbers, "ages": who.ages, "birth_seed": np.array(who.seed)}
        arrays |= {_TRAIT + name: values for name, values in who.learnt.items()}
    write_arrays(path, arrays)


def read_champions(path: Path) -> Array:
    """The rows of a weights file. Those of a cohort carry their agents' numbers and learnt traits."""
    return _champions(path, read_arrays(path))


def _champions(path: Path, arrays: Arrays) -> Array:
    weights = np.atleast_2d(arrays.get("weights", "none"))
    if weights.ndim != 2 or not len(weights) or weights.dtype.kind not in "fiu" or not np.isfinite(weights).all():
        raise UserError(f"{path} must hold `weights`, as rows of finite numbers.")
    if "agents" not in arrays:
        return weights.astype(np.float32)
    learnt = {name.removeprefix(_TRAIT): values for name, values in arrays.items() if name.startswith(_TRAIT)}
    numbers = [arrays.get(name, np.zeros(0)) for name in ("agents", "ages", "birth_seed")]
    whole = [each.shape for each in numbers] == [weights.shape[:1]] * 2 + [()]
    if not (whole and all(each.dtype.kind == "i" and each.min() >= 0 for each in numbers)) or any(
        each.ndim != 2 or len(each) != len(weights) or each.dtype.kind != "f" for each in learnt.values()
    ):
        raise UserError(f"{path} is damaged: its agents do not match its weights. Restore it from a copy.")
    return Champions.of(weights, Identities(int(numbers[2]), numbers[0], numbers[1], learnt))


def identify(champions: Array) -> str:
    """A short hash that is equal for two sets of champions only if they are the same agents."""
    who = identities_of(champions)
    learnt = [values.tobytes() for _, values in sorted(who.learnt.items())] if who else []
    return hashlib.sha256(b"".join([champions.tobytes(), *learnt])).hexdigest()[:12]


def _file(init: Path) -> Path:
    if not init.exists():
        raise UserError(f"init={init} does not exist. Give a run folder or a genome file.")
    if init.is_dir() and not (init / POPULATION).exists():
        raise UserError(f"init={init} holds no weights. Name one run, not a sweep, that has trained for a while.")
    return init / POPULATION if init.is_dir() else init


def _saved_layout(path: Path, arrays: Arrays) -> dict[str, Any]:
    try:
        layout = json.loads(str(arrays.get("layout", "{}")))
        if layout and "switches" not in layout and (config := path.parent / ".hydra/config.yaml").exists():
            layout["switches"] = _switches(yaml.safe_load(config.read_text("utf-8-sig")))  # a folder of format 1
        return {name: kind(layout[name]) for name, kind in _LAYOUT_TYPES.items() if name in layout}
    except (ValueError, TypeError, LookupError, AttributeError, yaml.YAMLError):
        raise UserError(f"{path} is damaged: its layout cannot be read. Restore it from a copy.") from None


_LAYOUT_TYPES: dict[str, Any] = dict.fromkeys(("inputs", "outputs", "blocks"), lambda names: list(map(str, names)))
_LAYOUT_TYPES["switches"] = dict


def adopt(lab: Lab, typed: Collection[str]) -> Lab:
    """The experiment with what the agents from `init` bring along: their evolved settings and their scaling.

    `typed` are the keys that the user gave. They stay as they are.
    """
    if lab.settings.init is None or (path := _file(lab.settings.init)).suffix.lower() != ".npz":
        return lab
    arrays = read_arrays(path)
    layout, config = _saved_layout(path, arrays), json.loads(json.dumps(lab.config))
    for key, then in layout.get("switches", {}).items() if lab.wiring.weights.keys() - lab.settings.evolve else ():
        now = _switches(config).get(key, then)
        if now != then and not key.endswith(".name") and (isinstance(then, str) or key not in typed):
            raise UserError(
                f"{path} was trained with {key}={then}, and its weights mean nothing under {now}. Add {key}={then}."
            )
    for part in lab.parts:
        node = config["affect"][part.option] if part.kind == "affect" else config[part.kind]
        for name in node:
            key = f"{config_key(part)}.{name}"
            if _EVOLVED + key in arrays and key not in lab.settings.evolve and key not in typed:
                node[name] = float(arrays[_EVOLVED + key].flat[0])
    scaled = any(block.startswith(SCALING[0] + "[") for block in layout.get("blocks", ()))
    if scaled and not lab.scales_inputs and lab.settings.scale_inputs is None:
        config["scale_inputs"] = True
    return lab if config == lab.config else Lab(config, lab.threads, lab.kept)


def initial_weights(lab: Lab) -> Array | None:
    """The rows of weights that `init` gives, best first, or a cohort's first `agents` agents."""
    if lab.settings.init is None:
        return None
    if (path := _file(lab.settings.init)).suffix.lower() != ".npz":
        weights = registry().hook.agentlab_read_weights(path=path, wiring=lab.wiring)
        if weights is None:
            raise UserError(f"No plugin reads init={path}. Give a run folder, or its champion.npz.")
        return weights
    arrays = read_arrays(path)
    rows = _champions(path, arrays)
    who = identities_of(rows) or _cohort_of_format_1(path, rows, lab)
    rows = _fitted(path, arrays, np.asarray(rows), lab)
    trains_a_cohort = lab.learner.trains_each_agent or not lab.learner.searches
    if who is None or not trains_a_cohort:
        return rows[:1] if trains_a_cohort else rows
    if lab.agents <= len(rows):
        return Champions.of(rows, who)[: lab.agents]
    if len(rows) > 1 or not lab.iterations:
        raise UserError(
            f"{path} holds {len(rows)} agents, and copies of them would not be {lab.agents} different ones. "
            f"Give agents={len(rows)}{' or fewer' * (len(rows) > 1)}."
        )
    return rows


def _cohort_of_format_1(path: Path, rows: Array, lab: Lab) -> Identities | None:
    """Its files do not name their agents, but only a cohort has several champions."""
    champion = path.with_name(CHAMPION)
    if len(rows) > 1 and champion.exists() and np.array_equal(read_champions(champion), rows):
        return Identities(lab.seed, np.arange(len(rows)), np.zeros(len(rows), np.int64))
    return None


def _fitted(path: Path, arrays: Arrays, rows: Array, lab: Lab) -> Array:
    """The saved rows in this experiment's layout, in which a scaling or an evolved setting may be new."""
    saved, layout = _saved_layout(path, arrays), _layout(lab)
    genes = [name.removeprefix(_EVOLVED) for name in arrays if name.startswith(_EVOLVED)]
    shared = lab.wiring.weight_count - len(lab.genes)
    if lab.scales_inputs and saved.get("blocks") == layout["blocks"][:-2]:
        layout["blocks"], shared = saved["blocks"], shared - 2 * len(lab.wiring.inputs)
    for aspect, names in layout.items() if shared else ():
        if saved.get(aspect, names) != names:
            differing = ", ".join(sorted(set(saved[aspect]) ^ set(names))[:6]) or "their order"
            raise UserError(
                f"{path} was trained with other {aspect} ({differing}). Use that run's body, affect and controller."
            )
    option = saved.get("switches", {}).get("controller.name", lab.controller.option)
    then = registry().parts["controller"].get(option) if isinstance(option, str) else None
    if shared and getattr(then, "act", None) is not type(lab.controller).act:
        raise UserError(
            f"{path} was trained with controller={option}, whose weights mean something else. Use that one."
        )
    if rows.shape[1] != shared + len(genes):
        raise UserError(f"{path} must hold `weights`: rows of {shared + len(genes)}, not {rows.shape}.")
    fitted = np.tile(lab.origin, (len(rows), 1))
    fitted[:, :shared], blocks = rows[:, :shared], lab.wiring.split(fitted)
    for gene in (gene for gene in lab.genes if gene.key in genes):
        kept, values = rows[:, shared + genes.index(gene.key)], arrays[_EVOLVED + gene.key]
        # The weight itself, unless the setting's bounds have changed.
        blocks[gene.key][:, 0] = (
            kept if gene.value(kept[0]) == values[0] else list(map(gene.weight, values.clip(gene.low, gene.high)))
        )
    return fitted
