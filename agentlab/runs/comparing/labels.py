"""Puts in words what sets one condition apart from others."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentlab.config.seats import split_seat
from agentlab.discovery.registry import registry
from agentlab.runs.comparing.conditions import INTERVENTIONS, group_of
from agentlab.runs.comparing.pairings import OWN, STRANGER

TESTED = "tested."  # before the key of a setting that a later test changed
CODE = "code."  # before the title of a part whose code differs
START = "start."  # before the key of a setting from which evolution only began
RUN, STAGE = "run", re.compile(r"run(\d+)\.")  # a life's latest run; before the key of a setting in one of its runs
ABSENT = "–"
INTERVENTION = "intervention"


def lesions_in_words(lesions: Iterable[str]) -> str:
    """`["fear", "clock:0.5"]` is "fear silenced, clock held at 0.5"."""
    pairs = [lesion.partition(":")[::2] for lesion in lesions]
    silenced = [f"{listed(names)} silenced"] if (names := [name for name, value in pairs if not value]) else []
    return ", ".join(
        [*silenced, *(f"{name} held at {value.replace('mean', 'its mean')}" for name, value in pairs if value)]
    )


def listed(items: Sequence[str]) -> str:
    """Items as a sentence lists them: a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun: 1 seed, or 5 seeds."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(items: Sequence[str], most: int) -> str:
    """`listed`, but with a count in place of all after the first `most`."""
    return listed([*items[:most], counted(len(items) - most, "other")] if len(items) > most + 1 else items)


def setting_of(key: str) -> str:
    """One of a group's keys as the config has it, without what says when it held."""
    return re.sub(rf"^({re.escape(TESTED)}|{re.escape(START)}|{STAGE.pattern})", "", key)


def name_of(key: str, keys: Iterable[str]) -> str:
    """What one of the `keys` is called on an axis, such as "mood bias" or "shock in run 2"."""
    seat, own = split_seat(setting_of(key))
    name = "champion" if own == "init" and seat else _shortest(own, [split_seat(setting_of(each))[1] for each in keys])
    return "starting " * key.startswith(START) + f"{seat} {name}".lstrip() + _when(key)


def _when(key: str) -> str:
    return f" in run {stage[1]}" if (stage := STAGE.match(key)) else " in the test" * key.startswith(TESTED)


def phrases(keys: Mapping[str, Any]) -> dict[str, str]:
    """A phrase for each of a group's keys, which is empty if the key does not apply to it.

    Controls and lesions share the one entry `INTERVENTION`, since they are alternatives to the same intact agent.
    """
    found: dict[str, str] = {}
    interventions: list[str] = []
    settings, some_in_training = list(map(setting_of, keys)), any(map(_is_intervention, keys))
    for key, value in keys.items():
        plain = setting_of(key)
        phrase = "" if value == ABSENT else "starting " * key.startswith(START) + _phrase(plain, value, settings)
        if is_intervention(key):
            when = "" if key.startswith(TESTED) and not some_in_training else _when(key) or " in training"
            interventions.append(phrase and phrase + when * (split_seat(plain)[1] in INTERVENTIONS))
        else:
            is_now = _when(key) == f" in run {keys.get(RUN)}"
            found[key] = phrase and phrase + _when(key) * (not is_now)
    if interventions:
        found[INTERVENTION] = ", ".join(filter(None, interventions)) or "intact"
    return found


def is_intervention(key: str) -> bool:
    """Whether one of a group's keys is about a lesion or a control, whenever that was."""
    return _is_intervention(setting_of(key))


def _is_intervention(key: str) -> bool:
    return group_of(key) in INTERVENTIONS


def _phrase(key: str, value: Any, keys: Sequence[str]) -> str:
    if (seated := split_seat(key))[0]:
        return _of_a_seat(*seated, value, [split_seat(each)[1] for each in keys])
    if key == "lesion":
        return lesions_in_words(filter(None, value.strip("[]").split(",")))
    if key == "control":
        return "control taken away" if value == "null" else f"{value} control"
    if key == "affect":
        return "no affect" if value == "[]" else f"with {listed(value.strip('[]').split(','))}"
    if key == "init":
        return f"from {value}"
    if key == "control.feelings":
        return "" if value in ("null", "[]") else f"of {listed(value.strip('[]').split(','))}"
    if key.startswith("vary."):
        varied, _, distribution = key.removeprefix("vary.").rpartition(".")
        return f"{_shortest(varied, keys)} from {distribution}({str(value).strip('[]')})"
    if key == "vary":
        return "all alike" if value == "null" else f"varied as in {value}"
    if key.startswith(CODE):
        return f"{key.removeprefix(CODE).replace('=', ' ')} version {value}"
    name = _shortest(key, keys)
    if isinstance(value, bool):
        return f"{name} {'on' if value else 'off'}"
    return f"{name} unset" if value == "null" else f"{name} {value:g}" if _is_whole(value) else f"{name} {value}"


def _of_a_seat(seat: str, key: str, value: Any, keys: Sequence[str]) -> str:
    if key == "init":
        return {OWN: f"{seat} one of their own", STRANGER: f"{seat} a stranger"}.get(value, f"{seat} from {value}")
    if key == "control" and value in ("null", registry().intact_control()):
        return f"{seat} under no control"
    phrase = _phrase(key, value, keys)
    if key == "lesion":
        return f"{phrase or 'no lesion'} in {seat}"
    if key == "control":
        return f"{seat} under the {phrase}"
    if key.startswith("control."):  # which follows the control's name
        return phrase
    return phrase and f"{seat} {'with ' * (phrase == 'no affect')}{phrase}"


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 1e6


def _shortest(key: str, keys: Sequence[str]) -> str:
    """The end of a dotted key, as far as no other key shares it. A feeling's setting keeps the feeling's name."""
    steps = key.removesuffix(".name").split(".")
    others = [other.removesuffix(".name").split(".") for other in keys if other != key]
    depth = 2 if steps[0] in ("affect", "test") else 1
    while depth < len(steps) and any(other[-depth:] == steps[-depth:] for other in others):
        depth += 1
    return " ".join(steps[-depth:]).replace("_", " ").strip()
