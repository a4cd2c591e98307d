"""Finds the few settings that tell runs, or conditions, apart."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentlab.config.schema import flatten
from agentlab.config.seats import seats_in, split_seat
from agentlab.config.settings import INCIDENTAL
from agentlab.runs.comparing.conditions import GIVEN, INTERVENTIONS, Condition, conditions, only, searches, without
from agentlab.runs.comparing.labels import ABSENT, CODE, RUN, STAGE, START, TESTED, is_intervention, setting_of
from agentlab.runs.comparing.pairings import OWN, run_of_guest
from agentlab.runs.store.folder import Run
from agentlab.support.paths import is_absolute, short_names

_SHORT_HASH = 6


def condition_keys(cases: Sequence[tuple[Condition, Run]], runs: Sequence[Run]) -> list[dict[str, Any]]:
    """What sets each condition apart from the others, given a run of each. The keys swept in `runs` come first."""
    lives = [(*condition.past, condition.in_force) for condition, _ in cases if condition.past]
    staged = {key for life in lives for own in life for key in own if any(own[key] != other.get(key) for other in life)}
    facts = _with_every_seat([_facts(*case, staged, bool(lives)) for case in cases])
    return _with_short_paths(_distinguishing(facts, _typed(runs)))


def _with_every_seat(facts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where a seat has nothing of its own, it has the shared value."""
    keys = dict.fromkeys(key for own in facts for key in own if split_seat(key)[0] and not is_intervention(key))
    shared = [(key, split_seat(key)[1]) for key in keys]
    return [
        own | {key: own.get(key, OWN if bare == "init" else own.get(bare, ABSENT)) for key, bare in shared}
        for own in facts
    ]


def _with_short_paths(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = short_names(value for keys in found for value in keys.values() if is_absolute(value))
    return [{key: names.get(value, value) for key, value in keys.items()} for keys in found]


def _facts(condition: Condition, run: Run, staged: set[str], lives_on: bool) -> dict[str, Any]:
    """Choices first, because one of them usually explains many settings. The `staged` keys change within a life."""
    training, changes = as_in_force(condition.training), condition.changes
    if not searches({"learner": {"name": training.get("learner.name")}}):  # then no lesion was one "in training"
        changes = {key: value for key, value in only(training, *INTERVENTIONS).items() if value} | changes
        training = {key: value for key, value in without(training, *INTERVENTIONS).items() if key not in staged}
    affects = sorted({key.split(".")[1] for key in condition.training if key.startswith("affect.")})
    parts = {
        key.removesuffix(".name"): value
        for key, value in training.items()
        if split_seat(key)[1].partition(".")[2] == "name"
    }
    presets = {key: value for key, value in run.choices.items() if key not in run.config}
    facts: dict[str, Any] = {}
    if lives_on and not searches(run.config):
        facts[RUN], changes = len(condition.past) + 1, {key: changes[key] for key in changes if key not in staged}
        for number, settings in enumerate((*condition.past, condition.in_force), 1):
            facts |= {f"run{number}.{key.removesuffix('.name')}": settings.get(key) for key in sorted(staged)}
    training |= {
        key: own[0] for key, own in only(training, "affect").items() if split_seat(key)[1] == "affect" and len(own) == 1
    }
    facts |= presets | parts | {"affect": affects[0] if len(affects) == 1 else affects} | training
    facts |= {TESTED + key.removesuffix(".name"): value for key, value in changes.items()}
    facts |= {"init": run.config["init"] if condition.start not in ("", GIVEN) else ABSENT}
    facts |= {"start": condition.start and _digest(condition.start), "tested again": condition.retested}
    code = {CODE + part: _digest(version) for part, version in condition.code.items() if part != "config"}
    code["config"] = f"edited ({_digest(condition.code['config'])})" if "config" in condition.code else ABSENT
    return {"format": condition.format} | {key: _cell(value) for key, value in facts.items()} | code


def as_in_force(settings: dict[str, Any]) -> dict[str, Any]:
    """Flat settings, in which a value that evolution only started from is under `start.KEY`."""
    evolved = settings.get("evolve", ())
    return {START * (key in evolved) + key: value for key, value in settings.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_SHORT_HASH]


def _cell(value: Any) -> Any:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return _digest(repr(value))
    if isinstance(value, str) and "\n" in value.strip():  # such as a map, whose first line may be its title
        return f"{value.strip().splitlines()[0].strip(';# ')[:30]} ({_digest(value)})".strip()
    return f"[{','.join(map(str, value))}]" if isinstance(value, list) else "null" if value is None else value


def _typed(runs: Sequence[Run]) -> set[str]:
    return {override.partition("=")[0].lstrip("+~") for run in runs for override in run.overrides}


def _distinguishing(facts: Sequence[dict[str, Any]], typed: set[str]) -> list[dict[str, Any]]:
    """For each dict of facts: those that were typed and differ, and any others that it takes to tell them apart."""
    candidates = dict.fromkeys(key for fact in facts for key in fact)
    keys: list[str] = []
    kinds: list[Any] = [()] * len(facts)
    for key in sorted(candidates, key=lambda key: key != RUN and setting_of(key) not in typed):
        column = [fact.get(key, ABSENT) for fact in facts]
        finer = [(*kind, value) for kind, value in zip(kinds, column, strict=True)]
        # Changed code is always named, even where something else tells the groups apart.
        always = setting_of(key) in typed or key in ("format", "config") or "=" in key
        varies = len(set(column) - ({ABSENT} if key.startswith(CODE) or STAGE.match(key) else set())) > 1
        if varies and (always or len(set(finer)) > len(set(kinds))):
            keys.append(key)
            kinds = finer
    return [{key: fact.get(key, ABSENT) for key in keys} for fact in facts]


def distinguishing_keys(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """For each run, the config keys that were swept, and any others that it takes to tell experiments apart."""
    facts = []
    for run, condition in zip(runs, conditions(runs), strict=True):
        settings = {key: value for key, value in flatten(run.config) if key not in ("seed", "init", *INCIDENTAL)}
        settings = without(settings, "origin")
        for seat, own in seats_in(run.config).items():
            settings |= (
                {f"{seat}.affect": "+".join(condition.in_force[f"{seat}.affect"]) or "none"} if "affect" in own else {}
            )
            settings |= {
                f"{seat}.{kind}": own[kind].get("name") for kind in ("body", "controller", "control") if kind in own
            }
            settings |= {f"{seat}.init": run_of_guest(own["init"])} if "init" in own else {}
        if condition.retested:  # which has a learner that does nothing, in place of the one that trained it
            settings |= only(condition.training, "learner")
            settings |= {f"trained.{key}": condition.training.get(key) for key in condition.changes}
        settings["init"] = run.config.get("init") if condition.start not in ("", GIVEN) else None
        for number, earlier in enumerate(condition.past, 1):
            settings |= {f"run{number}.{key}": value for key, value in earlier.items() if value != settings.get(key)}
        facts.append(run.choices | {key: _cell(value) for key, value in as_in_force(settings).items()})
    return _with_short_paths(_distinguishing(facts, _typed(runs)))


def run_names(runs: Sequence[Run]) -> list[str]:
    """Each run's folder name, with as many of its parents as it takes to tell them apart."""
    paths = [str(run.folder.resolve()) for run in runs]
    names = short_names(paths)
    if len({run.folder.resolve().parent for run in runs}) > 1:  # then "3" alone would not say of which sweep
        names = {path: _with_parent(path) if name.isdecimal() else name for path, name in names.items()}
    return [names[path] for path in paths]


def _with_parent(path: str) -> str:
    return "/".join(Path(path).parts[-2:])
