"""Evolution with several players: each individual is paid its own return, among partners from the population."""

import numpy as np

from agentlab.engine.declarations import RESULTS
from agentlab.engine.engine import Engine
from agentlab.engine.work import Endowment, Lives
from agentlab.experiment.composition import Composition
from agentlab.experiment.lives import endow, training_lives
from agentlab.experiment.running import live
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array, Arrays


def outcomes_among_partners(
    experiment: Composition,
    engine: Engine,
    threads: int,
    population: Array,
    generation: int,
    trials: int,
    owners: Array,
    progress: float,
    relatedness: float,
    rng: np.random.Generator,
) -> Outcomes:
    """Rows with the same number in `owners` meet the same trials, in the same seats, among the same strangers."""
    players, size = experiment.players or 1, len(population)
    seats, own = (np.arange(trials) + generation * trials) % players, np.arange(size)[:, None]
    shape = players, int(owners.max()) + 1, trials
    is_clone, strangers, spares = (
        each[:, owners] for each in (rng.random(shape) < relatedness, *rng.integers(size, size=(2, *shape)))
    )
    # A stranger who would be the individual itself gives way to one of the others, so that 0 means no kin at all.
    strangers = np.where(strangers == own, (own + 1 + spares % max(size - 1, 1)) % size, strangers)
    is_own = is_clone | (np.arange(players)[:, None, None] == seats)
    lineup = np.concatenate([np.broadcast_to(own, (1, size, trials)), np.where(is_own, own, strangers)])

    def describe(rows: slice, columns: slice) -> tuple[Lives, Endowment]:
        crowd = training_lives(experiment, generation, owners[rows], np.arange(trials)[columns], trials, progress)
        return crowd.lives, endow(experiment, engine.assembly, population, crowd, lineup[:, rows, columns])

    found = live(engine, threads, (size, trials), describe)
    results = found.measures | {"fitness": found.fitness, "shaped": found.shaped, "length": found.length}
    own_results = {
        name: _of_own_seat(results, name, seats, players) for name in results if not name.startswith("player")
    }
    fitness, shaped, length = map(own_results.pop, RESULTS)
    return Outcomes(fitness, length, own_results, shaped, {}, found.tampered)


def _of_own_seat(results: Arrays, name: str, seats: Array, players: int) -> Array:
    """The group's result, where the seat has none of its own by that name."""
    values = results[name].copy()
    for player in range(players):
        values[:, seats == player] = results.get(f"player{player}.{name}", results[name])[:, seats == player]
    return values
