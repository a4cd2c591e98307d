"""The parts of an experiment, built from its config and wired together."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from agentlab.config.schema import Config, as_validated, build_part, validate
from agentlab.config.seats import OF_A_SEAT, SEAT, part_nodes, with_settings
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.engine.areas import own_weights
from agentlab.engine.declarations import NOISE, SCALING
from agentlab.engine.roster import Agent, players_of, wire
from agentlab.experiment.fields import FloatField, find_field
from agentlab.experiment.genes import find_genes
from agentlab.experiment.guests import find_guests
from agentlab.experiment.participants import find_people
from agentlab.experiment.seating import alike, clamps_of, lesions_of, reserved_keys, seat_configs, with_validated_agents
from agentlab.experiment.varying import Varying
from agentlab.model.channels import Channel, Weights
from agentlab.model.learning import Learner
from agentlab.model.parts import Affect, Body, Control, Controller, Environment, LoopPart
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.randomness import noting_draws, seeded


class Composition:
    """What an experiment consists of, before anything is compiled or run.

    Attributes:
        config: The whole config, with each value in its declared type.
        settings: Its top-level keys.
        parts: Every part in the loop. The first player's are also the attributes `body`, `affects` and so on.
        players: How many players there are, or None if the environment is written for one agent.
        seats: The config as each player has it.
        guests: The champions that seats bring with `playerN.init`, by player.
        people: Those whose trials a fit replays, who are then the agents. None unless the learner fits people.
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
            self.seats = seat_configs(config, self.environment)
            self.guests = find_guests(self.seats, self.kept)
            self.seats = [
                self.guests[at].seated(own) if at in self.guests else own for at, own in enumerate(self.seats)
            ]
            seats = [(players, self._build_seat(seat, f"player{players[0]}")) for players, seat in alike(self.seats)]
            self.learner: Learner = build_part("learner", config.get("learner"), config)
            self.scales_inputs = self.learner.scales_inputs if settings.scale_inputs is None else settings.scale_inputs
            self.noisy_outputs = self.learner.may_keep_noise if settings.output_noise is None else settings.output_noise
            self.settings = settings
            self._wire(self.environment, seats)
        self.roster.reserved = reserved_keys(config)
        self.roster.brought = {f"player{at}.{key}" for at, guest in self.guests.items() for key in guest.settings}
        self.genes = find_genes(settings.evolve, self.roster)
        for gene in self.genes:
            self.wiring.add(Weights(gene.key, (1,)), "evolve")
        self.varying = Varying(settings, self.roster, self.kept)
        self.people = find_people(self.roster, settings, self.learner, self.kept)
        self.settings = self._settle(config, settings)
        self.agents, self.lifetime = self.settings.agents, self.settings.lifetime
        self.test_trials = self.settings.test.trials
        self.config = self._as_validated(config)
        if unset := self.varying.unset:  # a setting that is null would be read as a switch
            Composition.__init__(self, with_settings(self.config, unset), kept)

    def _build(self, kind: str, node: Config | None, config: Config, prefix: str | None = None) -> Any:
        with seeded(self.construction_seed, kind, str(node.get("name")) if isinstance(node, dict) else ""):
            part: LoopPart = build_part(kind, node, config, prefix)
        part.recall(self.kept)
        return part

    def _build_seat(self, config: Config, seat: str) -> list[LoopPart]:
        own = dict(part_nodes(config.get(seat) or {}))

        def build(key: str, node: Config | None) -> Any:
            return self._build(key.partition(".")[0], node, config, f"{seat}.{key}" if key in own else key)

        body = build("body", config.get("body"))
        affects = [build(f"affect.{key}", node) for key, node in config["affect"].items()]
        # By name, so that the controller's inputs do not depend on the order typed; those that need others last.
        affects.sort(key=lambda affect: (getattr(affect, "derived", False), affect.option))
        return [body, *affects, *(build(kind, config.get(kind)) for kind in ("controller", "control"))]

    def _wire(self, environment: Environment, seats: Sequence[tuple[range, Sequence[LoopPart]]]) -> None:
        self.roster = roster = wire(environment, seats, self.construction_seed)
        self.environment, self.parts = environment, [part for part, _ in roster.members]
        body, *affects, controller, control = seats[0][1]
        assert isinstance(body, Body) and isinstance(controller, Controller) and isinstance(control, Control)
        self.body, self.controller, self.control = body, controller, control
        self.affects = [affect for affect in affects if isinstance(affect, Affect)]
        for player, guest in self.guests.items():
            guest.take_seat(roster, player, self.seats[player])
        learners = [agent for agent in roster.agents if agent.fixed is None]
        for agent, name in ((agent, name) for agent in learners for name in SCALING * self.scales_inputs):
            agent.wiring.add(Weights(name, (len(agent.wiring.inputs),)), "scale_inputs")
        for agent in learners if self.noisy_outputs else ():
            agent.wiring.add(Weights(NOISE, (len(agent.wiring.outputs),)), NOISE)
        self.wiring = roster.agents[0].wiring.copy()
        self.weight_offsets = self._lay_out_weights()
        self.clamps = clamps_of(self.seats, roster)

    def _lay_out_weights(self) -> tuple[int, ...]:
        """The first player's blocks keep their names. Those of another set of weights begin with `playerN.`."""
        self.wiring.weights = {block.name: block for block in own_weights(self.roster, None)}
        firsts, starts, self.weight_prefixes = dict[object, int](), list[int](), list[str | None]()
        for player, agent in enumerate(self.roster.seats):
            first = firsts.setdefault(self._network(agent) if self.settings.share_weights else player, player)
            starts.append(self.wiring.weight_count if first == player else starts[first])
            self.weight_prefixes.append(None if player in self.guests else f"player{first}." * bool(first))
            for block in own_weights(self.roster, agent) if first == player else ():
                named = Weights(f"player{player}.{block.name}", block.shape) if player else block
                self.wiring.add(named, agent.wiring.owners[block.name])
        return tuple(starts)

    def _network(self, agent: Agent) -> object:
        """Equal for two agents to which the same weights mean the same."""
        blocks = [(block, agent.wiring.owners[block.name]) for block in own_weights(self.roster, agent)]
        return tuple(blocks), tuple(agent.wiring.inputs), tuple(agent.wiring.outputs)

    def _settle(self, config: Config, settings: RunSettings) -> RunSettings:
        """Where nothing is searched, the agents' lives are the test."""
        has_agents = self.learner.trains_each_agent or not self.learner.searches
        agents = len(self.people) if self.people else settings.agents
        agents = self.varying.count_agents(agents, exactly=bool(self.people)) if has_agents else agents
        test = settings.test if self.learner.searches else settings.test.model_copy(update={"trials": agents})
        if changes := test.environment:  # as validated, so that what a validator reads from a file is kept
            values = self._build("environment", config["environment"] | changes, config).model_dump(mode="json")
            test = test.model_copy(update={"environment": {key: values.get(key, changes[key]) for key in changes}})
        lifetime = self.environment.trials_in_a_life or settings.lifetime
        if settings.lifetime not in (None, lifetime):
            raise UserError(f"{self.environment.title()} makes a life {lifetime} trials long. Give lifetime=null.")
        if self.people and lifetime is None:
            lifetime = -(-int(np.diff(self.people.first_rows).max()) // self.environment.max_steps)
        settled = {"agents": agents, "test": test, "evolve": sorted(set(settings.evolve)), "lifetime": lifetime}
        return settings.model_copy(update=settled)

    def _as_validated(self, given: Config) -> Config:
        """So that `shock=20` and `shock=20.0` are recorded, and pooled, as one experiment."""
        config = (
            given | self.settings.model_dump(mode="json") | as_validated(self.environment) | as_validated(self.learner)
        )
        for seat, guest in ((f"player{player}", guest) for player, guest in self.guests.items()):
            config[seat] = config[seat] | {"origin": config[seat].get("origin", {}) | {"champion": guest.champion}}
        return with_validated_agents(
            config, self.roster, lambda key, node: self._build(key.split(".")[0], node, config, key)
        )

    @property
    def draws_when_built(self) -> bool:
        """Whether any part drew random numbers as it was built, as for a maze that all of a run's agents then share."""
        return bool(self.draws)

    @property
    def has_init(self) -> bool:
        """Whether the weights, or the agents, come from an earlier run."""
        return self.settings.init is not None

    @property
    def learning_players(self) -> list[int]:
        """Those whom a row of weights makes what they are. Evolution is paid their returns alone."""
        evolving = {setting.player for gene in self.genes for setting in gene.settings}
        seats = [(player, agent) for player, agent in enumerate(self.roster.seats) if player not in self.guests]
        found = [player for player, agent in seats if player in evolving or self._has_weights(agent)]
        return found or [player for player, _ in seats] or list(self.guests)

    def _has_weights(self, agent: Agent) -> bool:
        return any(isinstance(item, Weights) for _, declared in agent.members for item in declared)

    @property
    def distinct_players(self) -> list[int]:
        """The first of those that have the same parts, lesions and weights. Of two players, both."""
        firsts, lesions = dict[str, int](), self.lesions
        for player, (seat, prefix) in enumerate(zip(self.seats, self.weight_prefixes, strict=True)):
            own = [name for name in lesions if name.startswith(f"player{player}.")]
            firsts.setdefault(repr([prefix, own, *map(seat.get, OF_A_SEAT)]), player)
        return [0, 1] if self.players == 2 else list(firsts.values())

    @property
    def wirings(self) -> list[Wiring]:
        """Each player's channels and own blocks of weights."""
        return [agent.wiring for agent in self.roster.seats]

    @property
    def lesions(self) -> list[str]:
        """Every lesion in force. One that a seat has alone begins with the seat, as in `player1.fear`."""
        return lesions_of(self.seats, self.roster)

    @property
    def varied(self) -> list[str]:
        """The settings of which each agent has its own value, apart from evolved ones."""
        return [setting.key for setting in self.varying.settings]

    def float_setting(self, key: str) -> FloatField:
        """The `value` and the `bounds` of the float setting that a key such as `controller.rate` names."""
        return find_field(key, self.roster, "fit")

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
        """The row of weights that the config stands for: its evolved settings, no scaling or noise, and else NaN."""
        row = np.full(self.wiring.weight_count, np.nan, np.float32)
        blocks = self.wiring.split(row)
        for name in blocks:
            if self.wiring.owners[name] in ("scale_inputs", NOISE):
                blocks[name][:] = 0
        for gene in self.genes:
            blocks[gene.key][:] = gene.weight(gene.start)
        return row

    def within_bounds(self, weights: Array) -> Array:
        """Rows that mean the same. A setting's scale turns back at its bounds, and these have never gone past one."""
        rows = np.array(weights)
        for column, gene in enumerate(self.genes, -len(self.genes)):
            rows[..., column] = gene.weight(gene.value(rows[..., column]))
        return rows

    def evolved(self, weights: Sequence[float] | Array) -> dict[str, float]:
        """The value of each setting in `evolve`, for one row of weights."""
        own = weights[len(weights) - len(self.genes) :]
        return {gene.key: float(gene.value(weight)) for gene, weight in zip(self.genes, own, strict=True)}
