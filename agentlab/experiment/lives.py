"""Says which lives a training or a test consists of, and what each of them is given."""

from typing import NamedTuple

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.work import Endowment, Lives, agent_keys, describe_lives
from agentlab.experiment.composition import Composition
from agentlab.experiment.guests import with_guests
from agentlab.experiment.inheritance import inheritance
from agentlab.model.champions import Identities, identities_of
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class Crowd(NamedTuple):
    """Some lives, as a grid of (row of weights, life), before they are given anything.

    Attributes:
        numbers: Each one's number as an agent.
        keys: The two words that key its varied settings.
        agents: Who the rows are, if they have a past.
    """

    lives: Lives
    numbers: Array
    keys: Array
    agents: Identities | None = None


def training_lives(
    experiment: Composition, generation: int, owners: Array, lives: Array, trials: int, progress: float
) -> Crowd:
    """Rows with the same number in `owners` meet the same lives. `lives` are some of a generation's `trials`."""
    described = describe_lives(
        experiment.seed,
        ("train", generation),
        owner=owners[:, None],
        first=lives[None] * (experiment.lifetime or 1),
        progress=progress,
        rehearse=_rehearses(experiment),
    )
    return Crowd(described, generation * trials + lives[None], described.keys[:2])


def test_lives(experiment: Composition, champions: Array, stream: str, rows: slice, columns: slice) -> Crowd:
    """They depend only on the seed, the `stream` and who the champions are, and not on what else is tested."""
    agents = identities_of(champions)
    agents, lifetime = agents and agents[rows], experiment.lifetime or 1
    row, life = np.arange(rows.start, rows.stop)[:, None], np.arange(columns.start, columns.stop)[None]
    numbers, ages = (agents.numbers[:, None], agents.ages[:, None]) if agents else (row, np.zeros_like(row))
    own_keys = agent_keys(agents.seed if agents else experiment.seed, numbers)
    births, owner, first = None, numbers, life * lifetime
    if not experiment.learner.searches:  # each agent has one life, whose trials go on from those that it has had
        numbers = numbers + life * (experiment.agents if agents or len(champions) > 1 else 1)
        own_keys = own_keys if agents else agent_keys(experiment.seed, numbers)
        owner, first = ages, numbers * lifetime
    elif agents and experiment.lifetime is None:
        births = own_keys
    described = describe_lives(
        experiment.seed,
        (stream,),
        owner=owner,
        first=first,
        progress=1.0,
        age=ages,
        births=births,
        rehearse=_rehearses(experiment),
    )
    if agents:
        return Crowd(described, agents.numbers[:, None], own_keys, agents)
    return (
        Crowd(described, life, described.keys[:2])
        if experiment.learner.searches
        else Crowd(described, numbers, own_keys)
    )


def _rehearses(experiment: Composition) -> bool:
    return any(agent.control.rehearses for agent in experiment.roster.agents)


def varied_values(experiment: Composition, crowd: Crowd) -> list[Array]:
    """Each of `experiment.varied`, in a shape that broadcasts to the grid's."""
    brought = {key: values[:, None] for key, values in crowd.agents.settings.items()} if crowd.agents else {}
    return experiment.varying.values(crowd.keys, crowd.numbers, brought)


def endow(
    experiment: Composition, assembly: Assembly, weights: Array, crowd: Crowd, lineup: Array | None = None
) -> Endowment:
    """`lineup` has, as (the world and then each player, row, life), the row of `weights` that each takes."""
    count, genes = experiment.wiring.weight_count, experiment.genes
    if np.ndim(weights) != 2 or np.shape(weights)[1] != count:
        raise UserError(f"Give the weights as rows of {count}, not as {np.shape(weights)}.")
    weights, values = np.asarray(weights, np.float32), []
    for gene, column in zip(genes, weights[:, count - len(genes) :].T, strict=True):
        own = gene.value(column)
        values += [own[:, None] if lineup is None else own[lineup[1 + (each.player or 0)]] for each in gene.settings]
    values += varied_values(experiment, crowd)
    settings = np.stack(np.broadcast_arrays(*values)) if values else None
    inherited = inheritance(assembly, with_guests(crowd.agents, experiment.guests))
    return Endowment(
        weights[:, : count - len(genes)], settings, None if inherited is None else inherited[..., None], lineup
    )
