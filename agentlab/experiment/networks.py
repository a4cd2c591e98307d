"""Finds the networks that a gradient learner trains: one for each set of weights that some players share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentlab.engine.areas import own_weights
from agentlab.engine.assembly import Assembly
from agentlab.engine.declarations import NOISE
from agentlab.engine.lesions import Clamp
from agentlab.experiment.composition import Composition
from agentlab.experiment.controller_code import ControllerCode
from agentlab.experiment.differentiable import Differentiable
from agentlab.experiment.engines import options_for
from agentlab.model.channels import count_weights
from agentlab.support.errors import UserError


def controllers_of(experiment: Composition, clamps: Sequence[Clamp]) -> list[ControllerCode]:
    """Each player's. It is quick, since it needs neither an engine nor any other part's slow constants."""
    options = replace(options_for(experiment, clamps), only_controllers=True)
    assembly = Assembly(experiment.roster, options, experiment.device)
    varied = [*(each for gene in experiment.genes for each in gene.settings), *experiment.varying.settings]
    table, players = assembly.clamp_table(clamps), range(experiment.players or 1)
    return [ControllerCode(assembly, table, varied, experiment.kept, player) for player in players]


def networks_of(experiment: Composition, controllers: Sequence[ControllerCode]) -> list[Differentiable]:
    """A controller without weights has none. Raises `UserError` for whatever would not be trained as it is run."""
    title, seats, offsets = experiment.learner.title(), experiment.roster.seats, experiment.weight_offsets
    networks = []
    for prefix in dict.fromkeys(each for each in experiment.weight_prefixes if each is not None):
        players = [player for player, own in enumerate(experiment.weight_prefixes) if own == prefix]
        agent, codes = seats[players[0]], [controllers[player] for player in players]
        owners = {name: agent.wiring.owners[name] for name in agent.wiring.weights if name not in codes[0].blocks}
        others = [f"'{name}' of {owner}" for name, owner in owners.items() if owner not in ("scale_inputs", NOISE)]
        if others and not experiment.has_init:
            raise UserError(
                f"{title} trains only the controller's weights, and cannot train {', '.join(others)}. "
                "Use learner=es, take them from a run with init=, or declare them as a Constant."
            )
        if not (codes[0].blocks and agent.wiring.outputs):
            continue
        # The first player's blocks go with the world's, which come before them in a row.
        layout = own_weights(experiment.roster, agent) if players[0] else list(agent.wiring.weights.values())
        first = offsets[players[0]] if players[0] else 0
        network = Differentiable(codes[0], players, agent.wiring, layout, slice(first, first + count_weights(layout)))
        for player, code in list(zip(players, codes, strict=True))[1:]:
            if network.is_personal or code.controller != codes[0].controller or not _same_lesions(code, codes[0]):
                raise UserError(
                    f"{title} cannot train one set of weights for players {players[0]} and {player}, since their "
                    "controllers differ in a setting or a lesion. Give share_weights=false."
                )
        networks.append(network)
    if not networks:
        raise UserError(
            f"{title} has nothing to train: {experiment.controller.title()} has no weights, or the body no motors. "
            "Use controller=ann, or learner=none."
        )
    return networks


def _same_lesions(first: ControllerCode, second: ControllerCode) -> bool:
    spans = ((first.channels[name].span, second.channels[name].span) for name in first.own)
    return all(np.array_equal(first.clamps[one], second.clamps[other], equal_nan=True) for one, other in spans)
