"""The parts of an experiment, built from its config and wired together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from agentlab.config.schema import Config, as_validated, build_part, validate
from agentlab.config.settings import RunSettings
from agentlab.discovery.registry import registry
from agentlab.engine.lesions import parse_lesions
from agentlab.engine.wiring import SCALING, wire
from agentlab.experiment.genes import find_genes
from agentlab.model.channels import Channel, Weights
from agentlab.model.learning import Learner
from agentlab.model.parts import Affect, Body, Control, Controller, Environment, LoopPart
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError


class Cast:
    """What an experiment consists of, before anything is compiled or run.

    Attributes:
        config: The whole config, with each value in its declared type.
        settings: Its top-level keys.
        parts: The environment, body, affects, controller and control, which are also attributes of those names.
        wiring: Their channels and weights.
    """

    def __init__(self, config: Config, kept: Arrays | None = None) -> None:
        self.environment: Environment = build_part("environment", config.get("environment"), config)
        self.body: Body = build_part("body", config.get("body"), config)
        affects = (build_part("affect", node, config, f"affect.{key}") for key, node in config["affect"].items())
        # By name, so that the controller's inputs do not depend on the order typed; those that need others last.
        self.affects: list[Affect] = sorted(affects, key=lambda affect: (affect.derived, affect.option))
        self.controller: Controller = build_part("controller", config.get("controller"), config)
        self.control: Control = build_part("control", config.get("control"), config)
        self.learner: Learner = build_part("learner", config.get("learner"), config)
        self.parts: list[LoopPart] = [self.environment, self.body, *self.affects, self.controller, self.control]
        self.settings = self._settle(
            config, validate(RunSettings, {key: config[key] for key in config if key not in registry().parts})
        )
        self.seed, self.agents, self.device = self.settings.seed, self.settings.agents, self.settings.device
        self.lifetime, self.test_trials = self.settings.lifetime, self.settings.test.trials

        self.kept = kept or {}
        for loop_part in self.parts:
            loop_part.recall(self.kept)
        self.wiring, self.declared = wire(self.parts, self.environment.max_steps)
        self.clamps = parse_lesions(self.settings.lesion, self.wiring)
        self.scales_inputs = (
            self.learner.scales_inputs if self.settings.scale_inputs is None else self.settings.scale_inputs
        )
        for name in SCALING * self.scales_inputs:
            self.wiring.add(Weights(name, (len(self.wiring.inputs),)), "scale_inputs")
        self.genes = find_genes(self.settings.evolve, self.parts)
        for gene in self.genes:
            self.wiring.add(Weights(gene.key, (1,)), "evolve")

        # So that `shock=20` and `shock=20.0` are recorded, and pooled, as one experiment.
        self.config = config | self.settings.model_dump(mode="json")
        for part in (self.environment, self.body, self.controller, self.control, self.learner):
            self.config |= as_validated(part)
        self.config["affect"] = {affect.option: as_validated(affect)["affect"] for affect in self.affects}

    def _settle(self, config: Config, settings: RunSettings) -> RunSettings:
        """Where nothing is searched, the agents' lives are the test."""
        test = settings.test if self.learner.searches else settings.test.model_copy(update={"trials": settings.agents})
        if changes := test.environment:  # as validated, so that what a validator reads from a file is kept
            values = build_part("environment", config["environment"] | changes, config).model_dump(mode="json")
            test = test.model_copy(update={"environment": {key: values.get(key, changes[key]) for key in changes}})
        lifetime = self.environment.trials_in_a_life or settings.lifetime
        if settings.lifetime not in (None, lifetime):
            raise UserError(f"{self.environment.title()} makes a life {lifetime} trials long. Give lifetime=null.")
        return settings.model_copy(update={"test": test, "evolve": sorted(set(settings.evolve)), "lifetime": lifetime})

    @property
    def recordable(self) -> dict[str, Channel]:
        """Every channel that can be recorded, by name: the public ones, then each `State` and `Trait`."""
        return self.wiring.channels | self.wiring.private

    @cached_property
    def origin(self) -> Array:
        """The row of weights that the config stands for: its evolved settings and no scaling, and NaN elsewhere."""
        row = np.full(self.wiring.weight_count, np.nan, np.float32)
        blocks = self.wiring.split(row)
        for name in SCALING * self.scales_inputs:
            blocks[name][:] = 0
        for gene in self.genes:
            blocks[gene.key][:] = gene.weight(getattr(self.parts[gene.part], gene.field))
        return row

    def evolved(self, weights: Sequence[float] | Array) -> dict[str, float]:
        """The value of each setting in `evolve`, for one row of weights."""
        own = weights[len(weights) - len(self.genes) :]
        return {gene.key: gene.value(weight) for gene, weight in zip(self.genes, own, strict=True)}

    def keep(self) -> Arrays:
        """What the parts want stored in the run folder."""
        return {name: values for part in self.parts for name, values in part.keep(self.device).items()}
