"""Carries traits from the end of one run into the lives of another."""

from dataclasses import replace

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.model.champions import Identities
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

# Before a trait's name: it is that of the life to which the agent is yoked.
OTHER = "other."
# In place of a trait's name: the agents have learnt something that could not be kept.
LOST = "lost"


def with_other_lives(agents: Identities) -> Identities:
    """Each is yoked to the next, who has lived as long. An agent alone lends its own past, but not its world."""
    if any(name.startswith(OTHER) for name in agents.learnt):
        return agents
    lent = (name for name in agents.learnt if len(agents.ages) > 1 or not name.startswith("environment="))
    return replace(agents, learnt=agents.learnt | {OTHER + name: np.roll(agents.learnt[name], -1, 0) for name in lent})


def inheritance(assembly: Assembly, agents: Identities | None) -> Array | None:
    """The rows that lives take in, as (row, agent), with NaN where birth decides. None if it decides all."""
    storage, own_rows = assembly.storage, assembly.storage.sizes["endings"]
    if agents is None or not agents.learnt.keys() & storage.traits.keys():
        return None
    rows = np.full((storage.sizes["inherited"], len(agents.ages)), np.nan)
    for name, values in (with_other_lives(agents) if assembly.areas.rehearses else agents).learnt.items():
        kept, first = storage.traits.get(name.removeprefix(OTHER)), own_rows * name.startswith(OTHER)
        if kept and first < len(rows):
            if values.shape[1] != kept.slot.size:
                raise UserError(
                    f"These agents have learnt {values.shape[1]} numbers of {name}, which now has {kept.slot.size}. "
                    "Keep the settings that they were trained with."
                )
            rows[first + kept.place :][: kept.slot.size] = values.T
    return rows


def traits_in(assembly: Assembly, endings: Array) -> Arrays:
    """From what lives leave behind, as (agent, row), to each trait by name."""
    return {name: endings[:, place : place + slot.size] for name, (slot, place, *_) in assembly.storage.traits.items()}
