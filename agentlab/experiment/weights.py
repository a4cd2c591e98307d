"""Files of champions, and `init=`."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agentlab.config.schema import Config
from agentlab.config.seats import split_seat, with_settings
from agentlab.discovery.registry import registry
from agentlab.engine.declarations import NOISE, SCALING
from agentlab.experiment.fields import all_fields
from agentlab.experiment.inheritance import LOST, with_other_lives
from agentlab.experiment.lab import Lab
from agentlab.experiment.seat_weights import reseated, seat_layouts
from agentlab.experiment.weight_files import (
    CHAMPION,
    EVOLVED,
    Read,
    champions_of,
    columns_of,
    file_of,
    saved_layout,
    switches_of,
)
from agentlab.model.champions import Champions, Identities, distinct_rows, identities_of
from agentlab.model.channels import Trait
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_arrays


def _layout(lab: Lab) -> dict[str, Any]:
    genes = {gene.key for gene in lab.genes}
    blocks = [f"{name}{list(block.shape)}" for name, block in lab.wiring.weights.items() if name not in genes]
    return {"inputs": lab.wiring.inputs, "outputs": lab.wiring.outputs, "blocks": blocks}


def write_weights(path: Path, weights: Array, lab: Lab) -> None:
    """Save rows of weights, with all that it takes to use them as the same agents again."""
    built = {"construction_seed": lab.construction_seed} if lab.draws_when_built else {}
    seats = {"seats": [seat.model_dump() for seat in seat_layouts(lab)]} if lab.players else {}
    rows, layout = (
        distinct_rows(weights),
        json.dumps(_layout(lab) | {"switches": switches_of(lab.config)} | built | seats),
    )
    arrays = {"weights": np.asarray(rows, np.float32), "layout": np.array(layout)}
    arrays |= {EVOLVED + gene.key: gene.value(lab.wiring.split(rows)[gene.key][:, 0]) for gene in lab.genes}
    write_arrays(path, arrays | (who.as_arrays() if (who := identities_of(weights)) else {}))


def adopt(lab: Lab, typed: Collection[str], read: Read = read_arrays) -> Lab:
    """The experiment with what the agents from `init` bring along: their settings, scaling and noise.

    `typed` are the keys that the user gave. They stay as they are.
    """
    if lab.settings.init is None or (path := file_of(lab.settings.init)).suffix.lower() != ".npz":
        return lab
    arrays = read(path)
    layout, config = saved_layout(path, arrays), json.loads(json.dumps(lab.config))
    for key, then in layout.get("switches", {}).items() if lab.wiring.weights.keys() - lab.settings.evolve else ():
        now = switches_of(config).get(key, then)
        if now != then and not key.endswith(".name") and (isinstance(then, str) or key not in typed):
            raise UserError(
                f"{path} was trained with {key}={then}, and its weights mean nothing under {now}. Add {key}={then}."
            )
    evolved = (key for key in all_fields(lab.roster) if EVOLVED + key in arrays and key not in lab.settings.evolve)
    config = with_settings(config, {key: float(arrays[EVOLVED + key].flat[0]) for key in evolved if key not in typed})
    scaled = any(_name(block) == SCALING[0] for block in layout.get("blocks", ()))
    if scaled and not lab.scales_inputs and lab.settings.scale_inputs is None:
        config["scale_inputs"] = True
    if lab.settings.output_noise is None and not lab.noisy_outputs and _has_noise(layout, champions_of(path, arrays)):
        config["output_noise"] = True
    if layout.get("construction_seed", lab.seed) != lab.seed and lab.settings.construction_seed is None:
        config["construction_seed"] = layout["construction_seed"]
    if (agents := identities_of(champions_of(path, arrays))) and _keeps_agents(lab):
        _adopt_agents(lab, agents, typed, config)
    return lab if config == lab.config else Lab(config, lab.threads, lab.kept)


def _name(block: str) -> str:
    return split_seat(block)[1].partition("[")[0]


def _is_noise(block: str) -> bool:
    return _name(block) == NOISE


def _has_noise(layout: dict[str, Any], rows: Array) -> bool:
    places = columns_of(layout.get("blocks", [])).items()
    return any(np.asarray(rows)[:, own.start : own.stop].any() for block, own in places if _is_noise(block))


def _adopt_agents(lab: Lab, agents: Identities, typed: Collection[str], config: Config) -> None:
    """Agents that live on are as many as they were, and keep their own values of settings."""
    if not lab.learner.searches and "agents" not in typed and lab.agents == 1:
        config["agents"] = len(agents.ages)
    known, varied = all_fields(lab.roster), {*lab.varied, *lab.settings.evolve}
    for key in agents.settings:
        is_set = key in typed or split_seat(key)[1] in typed
        if key in known and key not in varied and not is_set:
            config["vary_from_init"].append(key)


def _keeps_agents(lab: Lab) -> bool:
    return lab.learner.trains_each_agent or not lab.learner.searches


def initial_weights(lab: Lab, read: Read = read_arrays) -> Array | None:
    """The rows of weights that `init` gives, best first, or the first `agents` of the agents that it holds."""
    if lab.settings.init is None:
        return None
    if (path := file_of(lab.settings.init)).suffix.lower() != ".npz":
        weights = registry().hook.agentlab_read_weights(path=path, wiring=lab.wiring)
        if weights is None:
            raise UserError(f"No plugin reads init={path}. Give a run folder, or its champion.npz.")
        return weights
    arrays = read(path)
    who = identities_of(champions := champions_of(path, arrays))
    rows = _fitted(path, arrays, distinct_rows(champions), lab)
    if not _keeps_agents(lab):
        return rows
    if lab.people and who and who.names is not None:
        places = {name: place for place, name in enumerate(who.names.tolist())}
        if stranger := next((name for name in lab.people.names if name not in places), None):
            raise UserError(
                f"{path} has no person called {stranger}. Leave that one out with data.where, or fit them too."
            )
        return Champions.of(rows, who)[[places[name] for name in lab.people.names]]
    if lab.people and who and who.settings:
        raise UserError(f"The agents of {path} are not people, so their own settings belong to no one here.")
    if lab.people:
        return rows[:1]
    if f"trait.{LOST}" in arrays and (who or any(any(agent.wiring.of(Trait)) for agent in lab.roster.agents)):
        raise UserError(
            f"{path} does not hold what its agents learnt, so they cannot live on. If it is from an earlier version, "
            f"repeat it with `agentlab test`. Otherwise give {path.with_name(CHAMPION)}, to begin where they began."
        )
    if who is None:
        return rows[:1]
    if lab.agents <= (count := len(who.ages)):
        rehearses = any(agent.control.rehearses for agent in lab.roster.agents)
        return Champions.of(rows, with_other_lives(who) if rehearses else who)[: lab.agents]
    if count > 1 or not lab.iterations:
        raise UserError(
            f"{path} holds {count} agents, and copies of them would not be {lab.agents} different ones. "
            f"Give agents={count}{' or fewer' * (count > 1)}."
        )
    if lab.learner.searches:
        return rows
    return Champions.of(rows, replace(who[np.zeros(lab.agents, int)], numbers=np.arange(lab.agents)))


def _fitted(path: Path, arrays: Arrays, rows: Array, lab: Lab) -> Array:
    """The saved rows in this experiment's layout, in which a scaling, noise or an evolved setting may be new."""
    saved, layout = saved_layout(path, arrays), _layout(lab)
    genes = [name.removeprefix(EVOLVED) for name in arrays if name.startswith(EVOLVED)]
    now = columns_of(layout["blocks"])
    saved = layout | {"blocks": [block for block in now if not _is_noise(block)]} | saved
    then = columns_of(saved["blocks"]) if now or lab.guests else {}
    shared = sum(map(len, then.values()))
    then = reseated(path, saved, then, lab) if now else {}
    missing = [block for block in now.keys() - then.keys() if _name(block) not in (*SCALING, NOISE)]
    if differing := sorted([*missing, *(block for block in then.keys() - now.keys() if not _is_noise(block))]):
        raise UserError(
            f"{path} was trained with other blocks ({', '.join(differing[:6])}). "
            "Use that run's body, affect and controller."
        )
    if rows.shape[1] != shared + len(genes):
        raise UserError(f"{path} must hold `weights`: rows of {shared + len(genes)}, not {rows.shape}.")
    fitted = np.tile(lab.origin, (len(rows), 1))
    for block in now.keys() & then.keys():
        fitted[:, now[block]] = rows[:, then[block]]
    blocks = lab.wiring.split(fitted)
    for gene in (gene for gene in lab.genes if gene.key in genes):
        kept, values = rows[:, shared + genes.index(gene.key)], arrays[EVOLVED + gene.key]
        # The weight itself, unless the setting's bounds have changed.
        blocks[gene.key][:, 0] = (
            kept if gene.value(kept[0]) == values[0] else gene.weight(values.clip(gene.low, gene.high))
        )
    return fitted
