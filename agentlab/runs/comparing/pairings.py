"""Runs in which champions meet as guests. One champion takes part in many of them, so they are not independent."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from agentlab.config.schema import Config
from agentlab.config.seats import seats_in
from agentlab.support.arrays import Array
from agentlab.support.intervals import FEWEST, mean_defined

ALIKE = "alike"  # the `training` of a guest that was trained as its hosts were
OWN, STRANGER = "own", "stranger"  # what a condition has as a seat's `init`, without a guest and with such a one


class Origin(NamedTuple):
    """Where a seat's champion comes from. `training` is a hash of how it was trained, and empty if that is unknown."""

    run: str
    champion: str
    seed: int | None
    training: str

    @property
    def who(self) -> Hashable:
        """What it is known by, as a host is."""
        return self.champion if self.seed is None else self.seed


def run_of_guest(init: str) -> str:
    """The folder that a seat's `init` names, or whose champion it names."""
    return str(PurePath(init).parent) if PurePath(init).name in ("champion.npz", "population.npz") else init


def guests_in(config: Config) -> dict[str, Origin]:
    """By seat."""
    found = {seat: (own["init"], own.get("origin", {})) for seat, own in seats_in(config).items() if own.get("init")}
    return {
        seat: Origin(run_of_guest(init), origin.get("champion", init), origin.get("seed"), origin.get("training", ""))
        for seat, (init, origin) in sorted(found.items())
    }


def guest_ids(config: Config) -> tuple[tuple[Hashable, str], ...]:
    """Equal for two runs that have the same guests."""
    return tuple((guest.who, guest.champion) for guest in guests_in(config).values())


def guest_names(configs: Iterable[Config]) -> dict[str, str]:
    """What a condition calls each guest, by its hash. Those that were trained alike are pooled, if there are enough."""
    by_training = defaultdict(set)
    for guest in (guest for config in configs for guest in guests_in(config).values()):
        by_training[guest.training].add(guest)
    names: dict[str, str] = {}
    for training, guests in by_training.items():
        first = PurePath(min(guest.run for guest in guests))
        together = STRANGER if training == ALIKE else f"runs like {first.parent.name}/{first.name}"
        is_pooled = training and len({guest.who for guest in guests}) >= FEWEST
        names |= {guest.champion: together if is_pooled else guest.run for guest in sorted(guests, key=str)}
    return names


class Jackknife:
    """Turns a value for each run into one for each champion, by leaving out all the runs that it took part in.

    These pseudo-values have the runs' mean, and vary as much as independent values of that precision would. `members`
    has each run's host, and then its guests. A champion that is in every run is part of the condition. If one role has
    fewer champions than another, those of the other are left out several at a time, since the few limit the precision.
    """

    def __init__(self, members: Sequence[tuple[Hashable, ...]]) -> None:
        roles = [role for role in zip(*members, strict=True) if len(set(role)) > 1] or [
            tuple(each[0] for each in members)
        ]
        fewest = list(dict.fromkeys(min(roles, key=lambda role: len(set(role)))))
        everyone = dict.fromkeys([*fewest, *(who for role in roles for who in role)])
        block = {who: place % len(fewest) for place, who in enumerate(everyone)}
        blocks = np.array([[block[who] for who in role] for role in roles])
        self._kept = [(blocks != place).all(0) for place in range(len(fewest))]
        are_hosts = set(fewest) == {each[0] for each in members}  # only then can they be paired with the hosts' own
        self._owners = [who if are_hosts else ("guest", who) for who in fewest]

    def __call__(self, values: Sequence[Array]) -> dict[Hashable, Array]:
        """From each run's array, all of one shape."""
        mean = mean_defined(stacked := np.array(values))
        if len(self._owners) < FEWEST:
            return dict.fromkeys(self._owners, mean)
        without = np.array([mean_defined(stacked[kept]) for kept in self._kept])
        with np.errstate(invalid="ignore"):
            shifts = np.nan_to_num((len(without) - 1) * (mean_defined(without) - without), posinf=0, neginf=0)
        return dict(zip(self._owners, mean + shifts, strict=True))
