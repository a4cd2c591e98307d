"""The independent values behind a mean: one for each agent of a cohort, or else for each champion."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from agentlab.config.seats import seats_in, split_seat
from agentlab.runs.comparing.conditions import is_retest, searches, training_seed
from agentlab.runs.comparing.pairings import Jackknife, guest_ids, guests_in
from agentlab.runs.exporting.agents import LIFE, agent_columns, in_phase, windows
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array, Arrays
from agentlab.support.effects import DOUBLE_ROUNDING, SINGLE_ROUNDING
from agentlab.support.intervals import FEWEST, defined, mean_defined

# Trials are independent given their champion, and so speak of that champion alone. They may be whole lives.
Unit = Literal["seed", "agent", "trial"]
Phases = dict[str, slice]
# One result's values by the seed that they belong to, so that those of two conditions can be paired.
Sample = dict[Hashable, Array]
_FIRST_IN_DOUBLE_PRECISION = 3  # the format
_ENOUGH_TO_SHOW_A_BOUND = 30


def rewards_feelings(run: Run) -> bool:
    """Whether feelings are part of the run's reward, so that its shaped return is not the task's own."""
    weights = [affect.get("reward_weight", 0) for affect in run.config["affect"].values()]
    if any(any(own.values()) if isinstance(own, dict) else own for own in weights):
        return True
    # The weight may be evolved, or each agent's own.
    evolved = any("reward_weight" in key for key in run.config.get("evolve", ()))
    return evolved or abs(run.test.get("shaped", 0) - run.test.get("fitness", 0)) > 0


def searched(run: Run) -> bool:
    """Whether the run trained its agents, and so has a learning curve."""
    return searches(run.config) and not is_retest(run)


def result_names(runs: Sequence[Run]) -> list[str]:
    """The names of the runs' test results, without single seats', and without `shaped` if it repeats `fitness`."""
    names = dict.fromkeys(name for run in runs for name in run.test)
    has_shaped = any(map(rewards_feelings, runs))
    return [name for name in names if not split_seat(name)[0] and (name != "shaped" or has_shaped)]


def seats_of(run: Run) -> list[str]:
    """The seats that have results, such as "player0". Empty unless there are several."""
    seats = list(dict.fromkeys(seat for name in run.test if (seat := split_seat(name)[0])))
    return seats * (len(seats) > 1)


def singled_out(runs: Sequence[Run]) -> list[str]:
    """The seats that have anything of their own, and the first that has not. Of two players, always both."""
    seats = max(map(seats_of, runs), key=len, default=[])
    keys = (key for run in runs for key in (*seats_in(run.config), *run.config["lesion"], *run.config["evolve"]))
    own = {split_seat(key)[0] for key in keys} & {*seats}
    other = next((seat for seat in seats if seat not in own), None)
    return [seat for seat in seats if seat in own or (own and seat == other) or len(seats) == 2]


def phases_of(run: Run) -> Phases:
    """The trials of each phase of the run's test lives. Empty unless there are several."""
    return windows(run.result.get("phases", []))


def shown_results(runs: Sequence[Run], phases: Phases | None = None, seats: Sequence[str] = ()) -> dict[str, list[str]]:
    """For each of `result_names`, what a report shows: the result itself or, where lives have phases, that of each.

    The own results of the `seats` follow.
    """
    names = result_names(runs)
    found: dict[str, dict[str, None]] = {
        name: {} for name in (*names, *(f"{seat}.{name}" for seat in seats for name in names))
    }
    for run in runs:
        by_phase = _by_phase(run, phases_of(run) if phases is None else phases)
        for name in found.keys() & run.test.keys():
            found[name] |= dict.fromkeys([each for each in by_phase if whole(each) == name] or [name])
    return {name: list(own) for name, own in found.items()}


def whole(name: str) -> str:
    """A result's name without its phase."""
    return name.partition(in_phase("", ""))[0]


def is_cohort(run: Run) -> bool:
    """Whether the run tested many agents that are independent, and not one champion or copies of it."""
    if run.config.get("agents", 1) == 1 or len(run.test_arrays["fitness"]) == 1:
        return False
    if not is_retest(run):
        return True
    weights = np.asarray(run.champions)
    return not (weights.any() and (weights == weights[0]).all())


def unit_of(runs: Sequence[Run]) -> Unit:
    """Agents, unless they share a champion, or share a world that was drawn for each of several seeds."""
    if not runs or not all(map(is_cohort, runs)) or mixes_champions(runs):
        return "seed"
    worlds = {subject(run) for run in runs if run.result.get("drawn_world")}
    return "seed" if len(worlds) >= FEWEST else "agent"


def rounding(runs: Sequence[Run]) -> float:
    """The share by which rounding alone can set the runs' results apart.

    A network computes in float32, but rounds alike in all runs that were carried out in the same way.
    """
    ways = {(run.config["engine"], *(each.get("cpu") for each in run.stretches[-1:])) for run in runs}
    alike = len(ways) == 1 and all(run.format >= _FIRST_IN_DOUBLE_PRECISION for run in runs)
    return DOUBLE_ROUNDING if alike else SINGLE_ROUNDING


def possible_range(runs: Sequence[Run], name: str) -> tuple[float, float]:
    """0 below a result that is a count or is never negative in many trials, and 1 above one that is a share."""
    values = defined(np.concatenate([np.ravel(run.test_arrays.get(whole(name), [])) for run in runs]))
    many = len(values) >= _ENOUGH_TO_SHOW_A_BOUND
    if not len(values) or values.min() < 0 or not (many or (values == values.round()).all()):
        return -math.inf, math.inf
    return 0.0, 1.0 if many and values.max() == 1 else math.inf


def _by_phase(run: Run, phases: Phases) -> Arrays:
    """Each result in each phase where it is defined, for each of the run's curves over a life."""
    curves = {name: run.test_arrays[LIFE + name] for name in run.test if phases and LIFE + name in run.test_arrays}
    found = {
        in_phase(name, phase): mean_defined(values[:, trials], axis=1)
        for name, values in curves.items()
        for phase, trials in phases.items()
    }
    return {name: values for name, values in found.items() if not np.isnan(values).all()}


def by_seed(run: Run, phases: Phases) -> dict[str, float]:
    """The run's mean of each result, also in each of the `phases`."""
    return run.test | {name: float(mean_defined(values, None)) for name, values in _by_phase(run, phases).items()}


def values_of(run: Run, unit: Unit, phases: Phases) -> Arrays:
    """The run's value of each result for each `unit`."""
    if unit == "seed":
        return {name: np.array([mean]) for name, mean in by_seed(run, phases).items()}
    if unit == "agent":
        return agent_columns(run.test_arrays, run.result)[1] | _by_phase(run, phases)
    arrays, shape = run.test_arrays, run.test_arrays["fitness"].shape
    names = [name for name in run.test if name in arrays and arrays[name].shape == shape]
    return {name: arrays[name].ravel().astype(float) for name in names} | _by_phase(run, phases)


def samples(runs: Sequence[Run], unit: Unit, phases: Phases) -> dict[str, Sample]:
    """Each result that all the runs have for each `unit`. Champions that were tested more than once count once."""
    found = [values_of(run, unit, phases) for run in runs]
    owners = [(subject(run), run.config["seed"]) if unit == "trial" else subject(run) for run in runs]
    names = [name for name in found[0] if all(name in own for own in found)]
    combine = _combining(runs, owners)
    return {name: combine([own[name] for own in found]) for name in names}


def mixes_champions(runs: Sequence[Run]) -> bool:
    """Whether the runs differ in the champions that their seats bring."""
    return len({guest_ids(run.config) for run in runs}) > 1


def _combining(runs: Sequence[Run], owners: Sequence[Hashable]) -> Callable[[Sequence[Array]], Sample]:
    """How to get from a value for each run to independent ones."""
    if not mixes_champions(runs):
        return lambda values: _once_each(zip(owners, values, strict=True))
    return Jackknife([(subject(run), *(guest.who for guest in guests_in(run.config).values())) for run in runs])


def subject(run: Run) -> Hashable:
    """Equal for two runs of an experiment that test the same champions, whatever the seed of their test trials."""
    return run.champion_id if (seed := training_seed(run)) is None else seed


def _once_each(values: Iterable[tuple[Hashable, Array]]) -> Sample:
    by_owner = defaultdict(list)
    for owner, own in values:
        by_owner[owner].append(own)
    return {owner: mean_defined(np.array(own)) if len(own) > 1 else own[0] for owner, own in by_owner.items()}


def flat(sample: Sample) -> Array:
    """All of a sample's values."""
    return np.concatenate(list(sample.values())) if sample else np.empty(0)


def pooled(runs: Iterable[Run], values: Callable[[Run], ArrayLike]) -> Array:
    """The rows of `values(run)` for all the runs. Champions that were tested more than once count once."""
    runs = list(runs)
    return flat(
        _combining(runs, list(map(subject, runs)))([np.atleast_1d(np.asarray(values(run), float)) for run in runs])
    )


def matched(sides: Sequence[Sample]) -> list[Sample] | None:
    """The samples cut to the seeds that all of them have, or None if that would waste most of the seeds.

    Pairing is valid whether or not a seed's runs resemble each other.
    """
    first, sizes = sides[0], list(map(len, sides))
    shared = [owner for owner in first if all(len(side.get(owner, ())) == len(first[owner]) for side in sides)]
    if not shared or len(shared) < min(*sizes, max(FEWEST, len(first) / 2)):
        return None
    return [{owner: side[owner] for owner in shared} for side in sides]
