"""The parts of an experiment, built from its config and wired together."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from agentlab.config.schema import Config, as_validated, build_part, validate
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.engine.areas import own_weights
from agentlab.engine.declarations import SCALING
from agentlab.engine.lesions import Clamp, parse_lesions
from agentlab.engine.roster import Agent, players_of, wire
from agentlab.experiment.genes import find_genes
from agentlab.experiment.varying import Varying
from agentlab.model.channels import Channel, Weights, count_weights
from agentlab.model.learning import Learner
from agentlab.model.parts import Affect, Body, Control, Controller, Environment, LoopPart
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError, choices
from agentlab.support.randomness import noting_draws, seeded

SEAT = re.compile(r"player(0|[1-9]\d*)")
# What a seat may have of its own. Each is a whole entry, which takes the place of the config's.
OF_A_SEAT = ("body", "affect", "controller", "control", "lesion")


class Composition:
    """What an experiment consists of, before anything is compiled or run.

    Attributes:
        config: The whole config, with each value in its declared type.
        settings: Its top-level keys.
        parts: Every part in the loop. The first player's are also the attributes `body`, `affects` and so on.
        players: How many players there are, or None if the environment is written for one agent.
        seats: The config as each player has it.
        wiring: The first player's channels, and all the weights in a row.
    """

    def __init__(self, config: Config, kept: Arrays | None = None) -> None:
        own = {key: config[key] for key in config if key not in registry().parts and not SEAT.fullmatch(key)}
        settings, self.kept, self.draws = validate(RunSettings, own), kept or {}, list[bool]()
        self.seed, self.device = settings.seed, settings.device
        self.construction_seed = self.seed if settings.construction_seed is None else settings.construction_seed
        with noting_draws(self.draws):
            self.environment: Environment = self._build("environment", config.get("environment"), config)
            self.players = players_of(self.environment)
            self.seats = self._seat_configs(config)
            seats = [(players, self._build_seat(seat)) for players, seat in self._alike()]
            self.learner: Learner = build_part("learner", config.get("learner"), config)
            self.scales_inputs = self.learner.scales_inputs if settings.scale_inputs is None else settings.scale_inputs
            self.settings = settings
            self._wire(self.environment, seats)
        self.genes = find_genes(settings.evolve, self.roster)
        for gene in self.genes:
            self.wiring.add(Weights(gene.key, (1,)), "evolve")
        self.varying = Varying(settings, self.roster, self.kept)
        self.settings = self._settle(config, settings)
        self.agents, self.lifetime = self.settings.agents, self.settings.lifetime
        self.test_trials = self.settings.test.trials
        self.config = self._as_validated(config)
        if unset := self.varying.unset:  # a setting that is null would be read as a switch
            Composition.__init__(self, _with(self.config, unset), kept)

    def _build(self, kind: str, node: Config | None, config: Config, prefix: str | None = None) -> Any:
        with seeded(self.construction_seed, kind, str(node.get("name")) if isinstance(node, dict) else ""):
            part: LoopPart = build_part(kind, node, config, prefix)
        part.recall(self.kept)
        return part

    def _seat_configs(self, config: Config) -> list[Config]:
        for key, own in ((key, config[key]) for key in config if SEAT.fullmatch(key) and config[key]):
            if int(key.removeprefix("player")) >= (self.players or 0):
                seats = f"players 0 to {self.players - 1}" if self.players else "no setting `players`"
                raise UserError(f"There is no {key}: {self.environment.title()} has {seats}. Leave it out.")
            for name in own.keys() - OF_A_SEAT:
                raise UserError(f"There is no key {key}.{name}. {choices(name, OF_A_SEAT)}")
        return [config | (config.get(f"player{player}") or {}) for player in range(self.players or 1)]

    def _alike(self) -> list[tuple[range, Config]]:
        """Neighbouring seats with the same parts are one kind of agent, whose code is compiled once."""
        runs = groupby(enumerate(self.seats), lambda seat: [seat[1].get(kind) for kind in OF_A_SEAT[:4]])
        return [(range(own[0][0], own[-1][0] + 1), own[0][1]) for own in (list(run) for _, run in runs)]

    def _build_seat(self, config: Config) -> list[LoopPart]:
        body = self._build("body", config.get("body"), config)
        affects = [self._build("affect", node, config, f"affect.{key}") for key, node in config["affect"].items()]
        # By name, so that the controller's inputs do not depend on the order typed; those that need others last.
        affects.sort(key=lambda affect: (getattr(affect, "derived", False), affect.option))
        return [body, *affects, *(self._build(kind, config.get(kind), config) for kind in ("controller", "control"))]

    def _wire(self, environment: Environment, seats: Sequence[tuple[range, Sequence[LoopPart]]]) -> None:
        self.roster = roster = wire(environment, seats, self.construction_seed)
        self.environment, self.parts = environment, [part for part, _ in roster.members]
        body, *affects, controller, control = seats[0][1]
        assert isinstance(body, Body) and isinstance(controller, Controller) and isinstance(control, Control)
        self.body, self.controller, self.control = body, controller, control
        self.affects = [affect for affect in affects if isinstance(affect, Affect)]
        for agent, name in ((agent, name) for agent in roster.agents for name in SCALING * self.scales_inputs):
            agent.wiring.add(Weights(name, (len(agent.wiring.inputs),)), "scale_inputs")
        self.wiring = roster.agents[0].wiring.copy()
        self.weight_offsets = self._lay_out_weights()
        self.clamps = self._parse_lesions()

    def _parse_lesions(self) -> list[Clamp]:
        clamps = []
        for player, (seat, agent) in enumerate(zip(self.seats, self.roster.seats, strict=True)):
            if lesion := seat.get("lesion"):
                clamps += parse_lesions(validate(RunSettings, {"lesion": lesion}).lesion, agent.wiring, player)
        return clamps

    def _lay_out_weights(self) -> tuple[int, ...]:
        """The first player's blocks keep their names. Those of another set of weights begin with `playerN.`."""
        starts = {self._network(self.roster.agents[0]): count_weights(own_weights(self.roster, None))}
        offsets = [*starts.values()]
        for player, agent in list(enumerate(self.roster.seats))[1:]:
            network = self._network(agent) if self.settings.share_weights else player
            if network not in starts:
                starts[network] = self.wiring.weight_count
                for block in own_weights(self.roster, agent):
                    named = Weights(f"player{player}.{block.name}", block.shape)
                    self.wiring.add(named, agent.wiring.owners[block.name])
            offsets.append(starts[network])
        return tuple(offsets)

    def _network(self, agent: Agent) -> object:
        """Equal for two agents to which the same weights mean the same."""
        blocks = [(block, agent.wiring.owners[block.name]) for block in own_weights(self.roster, agent)]
        return tuple(blocks), tuple(agent.wiring.inputs), tuple(agent.wiring.outputs)

    def _settle(self, config: Config, settings: RunSettings) -> RunSettings:
        """Where nothing is searched, the agents' lives are the test."""
        has_agents = self.learner.trains_each_agent or not self.learner.searches
        agents = self.varying.count_agents(settings.agents) if has_agents else settings.agents
        test = settings.test if self.learner.searches else settings.test.model_copy(update={"trials": agents})
        if changes := test.environment:  # as validated, so that what a validator reads from a file is kept
            values = self._build("environment", config["environment"] | changes, config).model_dump(mode="json")
            test = test.model_copy(update={"environment": {key: values.get(key, changes[key]) for key in changes}})
        lifetime = self.environment.trials_in_a_life or settings.lifetime
        if settings.lifetime not in (None, lifetime):
            raise UserError(f"{self.environment.title()} makes a life {lifetime} trials long. Give lifetime=null.")
        settled = {"agents": agents, "test": test, "evolve": sorted(set(settings.evolve)), "lifetime": lifetime}
        return settings.model_copy(update=settled)

    def _as_validated(self, given: Config) -> Config:
        """So that `shock=20` and `shock=20.0` are recorded, and pooled, as one experiment."""
        config = (
            given | self.settings.model_dump(mode="json") | as_validated(self.environment) | as_validated(self.learner)
        )
        for player, agent in reversed(list(enumerate(self.roster.seats))):
            entries: Config = {"affect": {part.option: as_validated(part)["affect"] for part, _ in agent.affects}}
            for part, _ in (agent.members[0], *agent.members[-2:]):
                entries |= as_validated(part)
            own = given.get(f"player{player}") or {}
            config |= {key: node for key, node in entries.items() if key not in own}
            config |= {f"player{player}": own | {key: entries[key] for key in own if key in entries}} if own else {}
        return config

    @property
    def draws_when_built(self) -> bool:
        """Whether any part drew random numbers as it was built, as for a maze that all of a run's agents then share."""
        return bool(self.draws)

    @property
    def has_init(self) -> bool:
        """Whether the weights, or the agents, come from an earlier run."""
        return self.settings.init is not None

    @property
    def varied(self) -> list[str]:
        """The settings of which each agent has its own value, apart from evolved ones."""
        return [setting.key for setting in self.varying.settings]

    @property
    def recordable(self) -> dict[str, Channel]:
        """Every channel that can be recorded, by name: the public ones, then each `State` and `Trait`."""
        channels = self.wiring.channels | self.wiring.private
        for player, agent in enumerate(self.roster.seats if self.players else ()):
            for name, channel in (agent.wiring.channels | agent.wiring.private).items():
                channels[f"player{player}.{name}"] = channel.renamed(f"player{player}.{name}")
        return channels

    @cached_property
    def origin(self) -> Array:
        """The row of weights that the config stands for: its evolved settings and no scaling, and NaN elsewhere."""
        row = np.full(self.wiring.weight_count, np.nan, np.float32)
        blocks = self.wiring.split(row)
        for name in blocks:
            if self.wiring.owners[name] == "scale_inputs":
                blocks[name][:] = 0
        for gene in self.genes:
            blocks[gene.key][:] = gene.weight(gene.start)
        return row

    def evolved(self, weights: Sequence[float] | Array) -> dict[str, float]:
        """The value of each setting in `evolve`, for one row of weights."""
        own = weights[len(weights) - len(self.genes) :]
        return {gene.key: float(gene.value(weight)) for gene, weight in zip(self.genes, own, strict=True)}


def _with(config: Config, values: dict[str, float]) -> Config:
    """A copy with the values at some dotted keys replaced."""
    config = dict(config)
    for key, value in values.items():
        node, (*path, name) = config, key.split(".")
        for step in path:
            node[step] = dict(node[step])
            node = node[step]
        node[name] = value
    return config
