"""Builds an experiment's engine, and tells how it runs the parts."""

from collections.abc import Sequence

import numpy as np

from agentlab.engine.assembly import Assembly
from agentlab.engine.batch import Batch
from agentlab.engine.engine import Engine
from agentlab.engine.lesions import Clamp, lesionable
from agentlab.engine.options import Options
from agentlab.engine.uses import uses_of
from agentlab.engine.variation import member_of
from agentlab.engine.work import Endowment
from agentlab.experiment.composition import Composition
from agentlab.experiment.lives import test_lives
from agentlab.experiment.shared_state import refuse_shared_state
from agentlab.model.channels import Sense
from agentlab.support.errors import UserError
from agentlab.support.randomness import noting_draws

_WAYS = {"lanes": "compiled, many trials at once", "scalar": "compiled, one trial at a time", "python": "in Python"}
_MOST_TRAITS_KEPT = 2**25


def options_for(experiment: Composition, clamps: Sequence[Clamp]) -> Options:
    roster, settings = (
        experiment.roster,
        [*(each for gene in experiment.genes for each in gene.settings), *experiment.varying.settings],
    )
    rewards = (each.target.origin for each in settings if each.target.field == "reward_weight")
    first_senses = [next(agent.wiring.of(Sense), None) for agent in roster.agents]
    return Options(
        lifetime=experiment.lifetime or 1,
        weight_offsets=experiment.weight_offsets,
        lesionable=lesionable(clamps, roster),
        lesions_lights=bool(clamps)
        and (bool(roster.players) or any(clamp.channel in first_senses for clamp in clamps)),
        varied_rewards=tuple(member_of(roster, origin).part.option for origin in rewards),
    )


def build_engine(experiment: Composition, options: Options, clamps: Sequence[Clamp], threads: int) -> Engine:
    """Refuses a gene that nothing reads, and Python code whose lives would not be independent."""
    evolved = [each for gene in experiment.genes for each in gene.settings]
    with noting_draws(experiment.draws):
        assembly = Assembly(experiment.roster, options, experiment.device)
    settings = [*evolved, *experiment.varying.settings]
    engine = Engine(
        assembly, experiment.settings.engine, experiment.learner.side_by_side, clamps, settings, experiment.kept
    )
    if not experiment.learner.searches and engine.plan:  # only in float64 can the width not change a result
        engine.side_by_side = -(-experiment.agents // (1 if engine.plan.uses_float32 else threads))
    for gene in experiment.genes:
        if not any(engine.reads(setting.target) for setting in gene.settings):
            raise UserError(
                f"evolve: nothing reads {gene.key} under these settings, so any value would do. Leave it out."
            )
    if engine.uses_python and not (options.lineups or options.companion):
        weights = np.nan_to_num(experiment.origin)[None]
        plain = Engine(assembly, "python", 1, clamps)

        def new_life() -> Batch:
            lives = test_lives(experiment, weights, "probe", slice(0, 1), slice(0, 1)).lives
            batch = Batch(plain, lives, Endowment(weights[:, : weights.shape[1] - len(experiment.genes)]))
            batch.start()
            return batch

        refuse_shared_state(engine, new_life)
    return engine


def can_keep_traits(engine: Engine, agents: int) -> bool:
    """Whether all that the agents learn is in their traits, and those are few enough to store."""
    assembly = engine.assembly
    for call in (
        call for call in engine.in_python if assembly.parts[call.part].kind in ("body", "affect", "controller")
    ):
        if (
            "objects" in uses_of(assembly.parts[call.part], call.method).reads
            or engine.interpreter.changeable[call.part]
        ):
            return False
    return agents * assembly.storage.sizes["endings"] <= _MOST_TRAITS_KEPT


def ways_of(engine: Engine) -> list[dict[str, str]]:
    """For each part, the slowest way in which any of its methods runs."""
    reasons, ways = engine.plan.reasons if engine.plan else {}, dict[str, dict[str, str]]()
    for number, part in enumerate(engine.assembly.parts):
        if part.kind not in ("engine", "companion"):
            ways.setdefault(
                part.title(), {"part": part.title(), "way": engine.way_of(number), "reason": reasons.get(number, "")}
            )
    return list(ways.values())


def describe_way(way: dict[str, str]) -> str:
    """One line about an entry of `Lab.ways`."""
    return f"{way['part']} runs {_WAYS[way['way']]}" + (f": {way['reason']}." if way["reason"] else ".")
