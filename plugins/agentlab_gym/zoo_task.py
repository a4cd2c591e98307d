"""A registered PettingZoo task: what its agents are like, and fresh instances of it."""

import copy
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from agentlab import Composite, Declaration, Tick, UserError, seeded
from agentlab_gym.spaces import Actions, flattener, observation_channel
from agentlab_gym.task import cannot_be_made


def library(name: str = "pettingzoo") -> Any:
    """A module of the extra."""
    try:
        return import_module(name)
    except ImportError:
        raise UserError(f"This needs {name}. Install it with: pip install 'agentlab-affect[pettingzoo]'") from None


class Seat(NamedTuple):
    """One of the task's agents. Those of one `kind` have the same spaces."""

    player: int
    kind: int
    flatten: Callable[[Any], Any]
    actions: Actions

    def action(self, tick: Tick) -> Any:
        """What it does in this step, in the task's own form."""
        return self.actions.value(np.array([getattr(tick, each.name)[self.player] for each in self.actions.channels]))


class ZooTask:
    """Made from the settings of `environment=pettingzoo`, as `Task` is from those of `environment=gym`.

    All players have the same channels. So where the agents' spaces differ, a shorter observation is filled up with
    zeros, each space of actions has channels of its own, and the observation `kind` tells an agent which it has.
    """

    is_forgetful = False

    def __init__(self, name: str, steps: int | None, options: dict[str, Any], most_options: int, seed: int = 0) -> None:
        self._settings, self.seed, zoo = (name, steps, options, most_options, seed), seed, library()
        if name.startswith("mpe/"):
            library("mpe2")  # which registers them
        try:
            self._spec = zoo.spec("parallel", name)
        except zoo.env_registry.exceptions.PettingZooRegistryError:
            known = ", ".join(sorted(each for each in zoo.parallel_registry if not each.startswith("atari/")))
            raise UserError(f"environment.id={name} is no parallel task of PettingZoo. Choose from: {known}.") from None
        with closing(self.instance()) as sample:
            names = list(sample.possible_agents)
            spaces = [(sample.observation_space(agent), sample.action_space(agent)) for agent in names]
            self.time_limit: int | None = steps or getattr(sample.unwrapped, "max_cycles", None)
            makers = [self._spec.entry_point] * callable(self._spec.entry_point)
            self.code: list[object] = [type(sample), type(sample.unwrapped), *makers, dict(self._spec.kwargs)]
        kinds, ways = _distinct(spaces), _distinct([acts for _, acts in spaces])
        actions = [Actions(space, most_options, name) for space in ways]
        for number, own in enumerate(actions if len(ways) > 1 else ()):
            own.channels = [channel.renamed(f"space{number}_{channel.name}") for channel in own.channels]
        self.kinds = len(kinds)
        self.agents = {
            agent: Seat(player, kinds.index((sees, acts)), flattener(sees), actions[ways.index(acts)])
            for player, (agent, (sees, acts)) in enumerate(zip(names, spaces, strict=True))
        }
        self.channels: list[Declaration] = [
            _widest([observation_channel(space, name) for space in _distinct([sees for sees, _ in spaces])]),
            *[Composite("kind", 0, 1, self.kinds, one_hot=(self.kinds,))] * (self.kinds > 1),
            *(channel for own in actions for channel in own.channels),
        ]

    def instance(self) -> Any:
        """One that nothing earlier has left a trace in."""
        name, _, options, _, seed = self._settings
        try:
            with seeded("pettingzoo.make", seed):
                return library().make("parallel", self._spec, **copy.deepcopy(options))
        except Exception as error:  # what a task raises of a wrong option is up to it
            raise cannot_be_made(name, options, error.__cause__ or error) from error

    def __reduce__(self) -> Any:
        """Another process must know the task as it was registered here."""
        return _registered, (self._spec, self._settings)


def _registered(spec: Any, settings: tuple[Any, ...]) -> ZooTask:
    library().parallel_registry.setdefault(spec.id, spec)
    return ZooTask(*settings)


def _distinct(spaces: Sequence[Any]) -> list[Any]:
    """Spaces can be compared, but not hashed."""
    return [space for place, space in enumerate(spaces) if spaces.index(space) == place]


def _widest(channels: Sequence[Composite]) -> Composite:
    """One that holds any of them, with zeros after a shorter one."""
    if len(channels) == 1:
        return channels[0]
    size = max(each.rows for each in channels)
    ranges = np.array([[*each.ranges, *[(0.0, 0.0)] * (size - each.rows)] for each in channels])
    lows, highs = ranges[..., 0].min(0).tolist(), ranges[..., 1].max(0).tolist()
    return Composite("observation", min(lows), max(highs), size, tuple(zip(lows, highs, strict=True)))
