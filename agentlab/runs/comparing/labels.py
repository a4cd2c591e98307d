"""Puts in words what sets one condition apart from others."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentlab.runs.comparing.conditions import INTERVENTIONS

TESTED = "tested."  # before the key of a setting that a later test changed
CODE = "code."  # before the title of a part whose code differs
ABSENT = "–"
INTERVENTION = "intervention"


def lesions_in_words(lesions: Iterable[str]) -> str:
    """`["fear", "clock:0.5"]` is "fear silenced, clock held at 0.5"."""
    pairs = [lesion.partition(":")[::2] for lesion in lesions]
    silenced = [f"{listed(names)} silenced"] if (names := [name for name, value in pairs if not value]) else []
    return ", ".join([*silenced, *(f"{name} held at {value}" for name, value in pairs if value)])


def listed(items: Sequence[str]) -> str:
    """Items as a sentence lists them: a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun: 1 seed, or 5 seeds."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def phrases(keys: Mapping[str, Any]) -> dict[str, str]:
    """A phrase for each of a group's keys, which is empty if the key does not apply to it.

    Controls and lesions share the one entry `INTERVENTION`, since they are alternatives to the same intact agent.
    """
    found: dict[str, str] = {}
    interventions: list[str] = []
    for key, value in keys.items():
        plain = key.removeprefix(TESTED)
        phrase = "" if value == ABSENT else _phrase(plain, value, [other.removeprefix(TESTED) for other in keys])
        if _is_intervention(plain):
            when = " in training" if key == plain else " in the test" * any(map(_is_intervention, keys))
            interventions.append(phrase and phrase + when * (plain in ("control", "lesion")))
        else:
            found[key] = f"{phrase} in the test" if phrase and key != plain else phrase
    if interventions:
        found[INTERVENTION] = ", ".join(filter(None, interventions)) or "intact"
    return found


def _is_intervention(key: str) -> bool:
    return key.partition(".")[0] in INTERVENTIONS


def _phrase(key: str, value: Any, keys: Sequence[str]) -> str:
    if key == "lesion":
        return lesions_in_words(filter(None, value.strip("[]").split(",")))
    if key == "control":
        return "control taken away" if value == "null" else f"{value} control"
    if key == "affect":
        return "no affect" if value == "[]" else f"with {listed(value.strip('[]').split(','))}"
    if key == "init":
        return f"from {value}"
    if key.startswith(CODE):
        return f"{key.removeprefix(CODE).replace('=', ' ')} version {value}"
    name = _shortest(key, keys).replace("_", " ")
    if isinstance(value, bool):
        return f"{name} {'on' if value else 'off'}"
    return f"{name} unset" if value == "null" else f"{name} {value:g}" if _is_whole(value) else f"{name} {value}"


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 1e6


def _shortest(key: str, keys: Sequence[str]) -> str:
    """The end of a dotted key, as far as no other key shares it. A feeling's setting keeps the feeling's name."""
    steps = key.removesuffix(".name").split(".")
    others = [other.removesuffix(".name").split(".") for other in keys if other != key]
    depth = 2 if steps[0] in ("affect", "test") else 1
    while depth < len(steps) and any(other[-depth:] == steps[-depth:] for other in others):
        depth += 1
    return " ".join(steps[-depth:])
