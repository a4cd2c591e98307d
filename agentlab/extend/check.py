"""The conformance checker: tries a part against the rules of its interface."""

from collections.abc import Sequence

from agentlab.config.compose import Composer
from agentlab.discovery.registry import register, registry
from agentlab.experiment.engines import describe_way
from agentlab.experiment.lab import Lab
from agentlab.extend import rules
from agentlab.extend.bench import Bench
from agentlab.extend.listing import fixed_floats, program_of
from agentlab.model.learning import Learner
from agentlab.model.parts import LoopPart, Part
from agentlab.runs.launching.job import describe
from agentlab.support.errors import choices


class Findings(dict[str, str | None]):
    """Each rule that was tried, with what is wrong or None. A rule that does not apply to the part is left out.

    `way` is a line that says how the part runs, `program` is what the compiler has made of its methods, as text, and
    `skipped` names the rules that were left out.
    """

    way: str = ""
    program: str = ""
    skipped: tuple[str, ...] = ()


def named(parts: list[type[Part]], name: str) -> list[type[Part]]:
    """Those called `name`, as OPTION or KIND=OPTION."""
    found = [part for part in parts if name in (part.option, part.title())]
    rules.require(found, f"There is no part '{name}'. {choices(name, {part.option for part in parts})}")
    return found


def checkable(name: str | None = None) -> list[type[Part]]:
    """The parts that have rules to keep: all of them, or those called `name`."""
    parts: list[type[Part]] = [part for part in registry().offered() if issubclass(part, LoopPart | Learner)]
    # A learner that fits people can be tried only on their data.
    return named(parts, name) if name else [part for part in parts if not getattr(part, "fits_people", False)]


def check(part: type[Part], *overrides: str) -> Findings:
    """Tries a part in a small experiment, and returns what is wrong with it, rule by rule.

    The experiment is that of `overrides`, or else of the part's `example`. Failing both, the part is tried on a task
    of random outcomes, and then on each environment that is defined in its own file.
    """
    register(Bench)
    if part not in registry().sources:
        register(part)
    findings = Findings()
    for setting in [overrides or part.example] if overrides or part.example else _likely_settings(part):
        try:
            lab = _experiment(part, setting)
            break
        except Exception as error:  # any fault of the part's is a finding
            findings["fits and compiles"] = describe(error)
    else:
        return findings
    findings["fits and compiles"] = None
    findings.way = " ".join(describe_way(way) for way in lab.ways if way["part"] == part.title())
    if fixed := fixed_floats(lab, part):
        findings.way += f" Each value of {' and of '.join(fixed)} is compiled anew, as it decides a size or a call."
    findings.program = program_of(lab, part)
    own = rules.LEARNER_RULES if issubclass(part, Learner) else rules.LOOP_RULES
    for rule in own:
        name = rule.__name__.replace("_", " ")
        try:
            rule(lab)
            findings[name] = None
        except rules.DoesNotApply:
            findings.skipped += (name,)
        except Exception as error:
            findings[name] = describe(error)
    return findings


def _likely_settings(part: type[Part]) -> list[Sequence[str]]:
    if part.kind == "environment":
        return [()]
    environments = registry().parts["environment"].values()
    beside = [each.title() for each in environments if each.__module__ == part.__module__]
    return [(title,) for title in (Bench.title(), *beside)]


def _experiment(part: type[Part], overrides: Sequence[str]) -> Lab:
    listed = any(override.startswith(f"{part.kind}=[") for override in overrides)
    lab = Lab(Composer().job([*overrides, *([] if listed else [part.title()])]).config)
    if issubclass(part, Learner):
        lab.check()
    lab.prepare()
    return lab
