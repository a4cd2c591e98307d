"""From rows of weights to what the engine needs of each agent."""

import numpy as np

from agentlab.engine.engine import Engine
from agentlab.engine.wiring import wire
from agentlab.engine.work import Owners
from agentlab.experiment.composition import Cast
from agentlab.experiment.genes import expressed
from agentlab.model.champions import Identities, identities_of
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


def owners_of(cast: Cast, engine: Engine, weights: Array) -> Owners:
    if np.ndim(weights) != 2 or np.shape(weights)[1] != cast.wiring.weight_count:
        raise UserError(f"Give the weights as rows of {cast.wiring.weight_count}, not as {np.shape(weights)}.")
    assembly, identities = engine.assembly, identities_of(weights)
    parts, constants = [assembly.parts], [assembly.constants]
    if cast.genes:
        parts = [expressed(assembly.parts, cast.genes, list(cast.evolved(row).values())) for row in weights]
        if assembly.options.tables_vary:
            constants = [assembly.constants_for(wire(own[:-1], cast.wiring.max_steps)[1]) for own in parts]
    inherited = inheritance(engine, identities if identities and identities.learnt else None)
    return Owners(
        np.array(weights, np.float32, order="C"),
        parts,
        inherited,
        np.stack(constants) if cast.genes else constants[0][None],
    )


def inheritance(engine: Engine, identities: Identities | None) -> Array:
    """The traits that agents have learnt, as (agent, row), and NaN where birth decides."""
    rows = engine.assembly.slots["learnt_rows"]
    inherited = np.full((len(identities.ages) if identities else 1, rows.size), np.nan)
    for name, values in identities.learnt.items() if identities else ():
        if slot := engine.assembly.traits.get(name):
            if values.shape[1] != slot.size:
                raise UserError(
                    f"These agents have learnt {values.shape[1]} numbers of {name}, which now has {slot.size}. "
                    "Keep the settings that they were trained with."
                )
            inherited[:, slot.offset - rows.offset :][:, : slot.size] = values
    return inherited
