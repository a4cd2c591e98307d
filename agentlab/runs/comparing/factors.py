"""The settings that a study varied between its conditions, other than lesions and controls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from agentlab.config.seats import split_seat
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.labels import ABSENT, CODE, RUN, TESTED, is_intervention, name_of, setting_of
from agentlab.runs.comparing.pairings import OWN
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

T = TypeVar("T")
# These tell conditions apart, but nobody chose their values.
_NO_FACTORS = (RUN, "format", "config", "start", "tested again")
_WIDE_ENOUGH_FOR_LOGARITHMS = 10


def is_number(level: object) -> bool:
    """Whether a level has a place on an axis."""
    return isinstance(level, int | float) and not isinstance(level, bool)


@dataclass
class Factor:
    """One of the groups' keys. Its `levels` begin with the baseline, against which the others are contrasted."""

    key: str
    name: str
    levels: list[Any]
    baseline_chosen: bool = False

    @property
    def numbers(self) -> list[float]:
        """The levels on its axis, in order. Empty if it has no axis."""
        numbers = sorted(filter(is_number, self.levels))
        return numbers if len(numbers) > 1 else []

    @property
    def has_trend(self) -> bool:
        """Whether it has so many numbers that a trend says more than contrasts."""
        return len(self.numbers) > 2

    @property
    def logarithmic(self) -> bool:
        """Whether its numbers are spaced more evenly as logarithms, as 0.01, 0.1 and 1 are."""
        numbers = np.array(self.numbers)
        if not self.has_trend or numbers[0] <= 0 or numbers[-1] < _WIDE_ENOUGH_FOR_LOGARITHMS * numbers[0]:
            return False
        plain, logarithms = (np.diff(each).max() / np.ptp(each) for each in (numbers, np.log(numbers)))
        return bool(logarithms < plain)

    def level(self, group: Group) -> Any:
        """A group's value. Where a test left the setting as it was, that is the value of training."""
        level = group.keys.get(self.key, ABSENT)
        if level == ABSENT and self.key.startswith(TESTED):
            in_force, (seat, key) = group.condition.in_force, split_seat(setting_of(self.key))
            trained = in_force.get(setting_of(self.key), OWN if seat and key == "init" else in_force.get(key))
            return trained if isinstance(trained, int | float | str) else level
        return level

    def places(self, levels: Iterable[float]) -> Array:
        """Where numbers lie on its axis, from 0 for its least to 1 for its greatest."""
        scale = np.log if self.logarithmic else np.asarray
        least, greatest = scale(np.array(self.numbers, float)[[0, -1]])
        return (scale(np.array(list(levels), float)) - least) / (greatest - least)


def find_factors(groups: Sequence[Group], against: Sequence[str] = ()) -> list[Factor]:
    """The factors among finished groups. `against` has baselines as KEY=VALUE, in place of the first or the least."""
    keys, found = list(groups[0].keys) if groups else [], []
    for key in keys:
        if key not in _NO_FACTORS and not key.startswith(CODE) and not is_intervention(key):
            factor = Factor(key, name_of(key, keys), [])
            factor.levels = [level for level in dict.fromkeys(map(factor.level, groups)) if level != ABSENT]
            unchanged = [
                factor.level(group) for group in groups if group.keys[key] == ABSENT and key.startswith(TESTED)
            ]
            factor.levels = list(dict.fromkeys([*unchanged[:1], *factor.numbers, *factor.levels]))
            found += [factor] * (len(factor.levels) > 1)
    for baseline in against:
        _choose_baseline(found, baseline)
    return found


def _choose_baseline(factors: Sequence[Factor], baseline: str) -> None:
    key, is_pair, text = baseline.partition("=")
    if not is_pair:
        raise UserError(f"--against {baseline}: give a swept key and one of its values, as in environment.shock=0.")
    named = [factor for factor in factors if key in (factor.key, setting_of(factor.key))]
    if not named:
        known = [setting_of(factor.key) for factor in factors]
        hint = choices(key, set(known)) if known else "They differ in no setting."
        if is_intervention(key):
            hint = "Lesions and controls are always set against the intact agent."
        raise UserError(f"--against {baseline}: these runs have no factor '{key}'. {hint}")
    for factor in named:
        if not (levels := [level for level in factor.levels if _is_typed_as(level, text)]):
            typed = ", ".join(map(str, factor.levels))
            raise UserError(f"--against {baseline}: no run has that value. Choose from: {typed}.")
        factor.levels, factor.baseline_chosen = list(dict.fromkeys([levels[0], *factor.levels])), True


def _is_typed_as(level: object, text: str) -> bool:
    if not is_number(level):
        return text.lower().replace(" ", "") in (str(level).lower().replace(" ", ""), "none" * (level == "[]"))
    try:
        return float(text) == level
    except ValueError:
        return False


def strata(items: Iterable[T], group_of: Callable[[T], Group], *factors: Factor) -> list[list[T]]:
    """The items in sets whose groups differ in nothing but the `factors`."""
    ignored, found = {factor.key for factor in factors} | {"tested again"}, defaultdict(list)
    for item in items:
        group = group_of(item)
        found[tuple(value for key, value in group.keys.items() if key not in ignored)].append(item)
    return list(found.values())
