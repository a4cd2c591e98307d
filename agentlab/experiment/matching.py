"""Evolution with several players: each individual is paid its own return, among partners from the population."""

from collections.abc import Callable
from functools import partial

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.engine.declarations import RESULTS
from agentlab.engine.engine import Engine
from agentlab.engine.work import Endowment, Lives
from agentlab.experiment.composition import Composition
from agentlab.experiment.lives import endow, training_lives
from agentlab.experiment.running import live
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array
from agentlab.support.intervals import mean_defined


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
    residents: int,
    rng: np.random.Generator,
) -> Outcomes:
    """Rows with the same number in `owners` meet the same trials, in the same seats, among the same strangers."""
    players, size = experiment.players or 1, len(population)
    seats = np.take(experiment.learning_players, np.arange(trials) + generation * trials, mode="wrap")
    own = np.arange(size)[:, None]
    groups = int(owners.max()) + 1
    # A stranger may be the individual itself. Then all have the same strangers to expect, whatever their own genes,
    # and a small population does not favour spite.
    strangers = rng.integers(residents or size, size=(players, groups, trials))[:, owners]
    is_own = _kin(players, seats, groups, relatedness, rng)[:, owners]
    lineup = np.concatenate([np.broadcast_to(own, (1, size, trials)), np.where(is_own, own, strangers)])

    def describe(rows: slice, columns: slice) -> tuple[Lives, Endowment]:
        crowd = training_lives(experiment, generation, owners[rows], np.arange(trials)[columns], trials, progress)
        return crowd.lives, endow(experiment, engine.assembly, population, crowd, lineup[:, rows, columns])

    return _paid(live(engine, threads, (size, trials), describe), lambda of: _of_own_seat(of, seats))


def of_learners(experiment: Composition, outcomes: Outcomes) -> Outcomes:
    """With each result as the mean over the learning players, so that they gain nothing by serving the others."""
    learners = experiment.learning_players
    if len(learners) == (experiment.players or 1):
        return outcomes
    return _paid(outcomes, lambda of: mean_defined(np.array(list(map(of, learners)))))


def _paid(found: Outcomes, share: Callable[[Callable[[int], Array]], Array]) -> Outcomes:
    """`share` makes a result from each seat's. A seat that has none of its own by some name has the group's."""
    results = found.measures | {"fitness": found.fitness, "shaped": found.shaped, "length": found.length}

    def of_seat(name: str, player: int) -> Array:
        return results.get(f"player{player}.{name}", results[name])

    own_results = {name: share(partial(of_seat, name)) for name in results if not split_seat(name)[0]}
    fitness, shaped, length = map(own_results.pop, RESULTS)
    return Outcomes(fitness, length, own_results, shaped, {}, found.tampered)


def _kin(players: int, seats: Array, groups: int, relatedness: float, rng: np.random.Generator) -> Array:
    """Which players have the individual's own genes, as (player, group of rows, trial).

    Each partner is a clone in as near to that share of the trials as can be, in each of the individual's `seats` and
    in all. Learners go by ranks, so with free draws the luck of a generation would decide its direction.
    """
    shape = players, groups, len(seats)
    places = (seats + rng.random(shape)).argsort(-1).argsort(-1)
    is_clone = (relatedness * places + rng.random((players, groups, 1))) % 1 < relatedness
    is_clone[0] = True  # the first axis counts on from the individual's own seat
    return np.take_along_axis(is_clone, (np.arange(players)[:, None, None] - seats) % players, axis=0)


def _of_own_seat(of_seat: Callable[[int], Array], seats: Array) -> Array:
    values = of_seat(seats[0]).copy()
    for player in np.unique(seats):
        values[:, seats == player] = of_seat(player)[:, seats == player]
    return values
