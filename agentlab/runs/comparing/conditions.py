"""What experiment a run stands for: how its champions were trained, what its test changed, and by which code.

A run that only tests takes its training from its origin, or from the run that holds the same weights. The path in
`init` says nothing, since the run there may have been trained further or moved. Agents that live on from another run
also have a past.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from agentlab.config.schema import Config, flatten
from agentlab.config.seats import as_seated, seats_in, split_seat
from agentlab.config.settings import INCIDENTAL
from agentlab.discovery.registry import registry
from agentlab.model.parts import Part
from agentlab.runs.comparing.pairings import OWN, guest_names, guests_in
from agentlab.runs.provenance.record import digest
from agentlab.runs.store.folder import CHAMPION, Run

INTERVENTIONS = ("control", "lesion")
GIVEN = "given"  # the `start` of weights whose training is not known
_FIRST_TO_LIVE_ON = 3  # the format
_NOT_THE_EXPERIMENT = ("seed", "init", *INCIDENTAL)


@dataclass(frozen=True)
class Condition:
    """An experiment, apart from its seed. Settings are flat, as in `learner.sigma`; an intact agent has no control."""

    training: dict[str, Any]
    changes: dict[str, Any] = field(default_factory=dict)  # the settings that a later test changed
    code: dict[str, str] = field(default_factory=dict)  # as in `Run.lineage`
    format: str = ""  # such as "2", or "1 then 2" if both had a hand
    start: str = ""  # tells apart experiments that began from different weights
    retested: bool = False
    past: tuple[dict[str, Any], ...] = ()  # the settings of each earlier run that the same agents lived through

    @property
    def in_force(self) -> dict[str, Any]:
        """The settings of its test."""
        return _as_tested(self.training) | self.changes

    @property
    def key(self) -> str:
        """Equal for two runs that may be pooled."""
        return json.dumps(vars(self), sort_keys=True)

    def made_like(self, other: "Condition") -> bool:
        """Whether the two may be compared: the parts that both have are the same code, and neither was edited alone."""
        shared = (self.code.keys() & other.code.keys()) | {"config"}
        return self.format == other.format and all(self.code.get(part) == other.code.get(part) for part in shared)


def group_of(key: str) -> str:
    """The top-level key that a flat one is under, whether it is a seat's own or not."""
    return split_seat(key)[1].partition(".")[0]


def without(settings: dict[str, Any], *groups: str) -> dict[str, Any]:
    """Flat settings, less those under the top-level keys `groups`."""
    return {key: value for key, value in settings.items() if group_of(key) not in groups}


def only(settings: dict[str, Any], *groups: str) -> dict[str, Any]:
    """Those of the flat settings that are under the top-level keys `groups`."""
    return {key: value for key, value in settings.items() if group_of(key) in groups}


def is_retest(run: Run) -> bool:
    """Whether the run trains nothing, and only tests or lets live the agents that it was given."""
    return is_given(run.config, run.result.get("iterations"))


def is_given(config: Config, iterations: int | None = 1) -> bool:
    """`is_retest` of a config. `iterations` decide if the learner's plugin is not loaded."""
    unit = getattr(_part(config, "learner"), "unit", None)
    is_fitted = bool(config.get("fit"))
    return (
        bool(config.get("init"))
        and not is_fitted
        and not (searches(config) and config["learner"].get(f"{unit}s", iterations))
    )


def searches(config: Config) -> bool:
    """Whether the learner looks for better agents, and does not just let them live."""
    return getattr(_part(config, "learner"), "searches", True)


def _part(config: Config, kind: str) -> type[Part] | None:
    """None if its plugin is not loaded, which a report does not need."""
    return registry().parts[kind].get(config.get(kind, {}).get("name"))


def training_seed(run: Run) -> int | None:
    """The seed that trained the run's champions, if it is known."""
    return (trained_under(run) or {}).get("seed") if is_retest(run) else run.config["seed"]


def conditions(runs: Sequence[Run]) -> list[Condition]:
    """The condition of each run. They are found together, since one run may hold the champions that another tests."""
    untraced = [run for run in runs if run.status == "done" and is_retest(run) and not trained_under(run)]
    trained = {run.champion_id: run for run in runs if untraced and run.status == "done" and not is_retest(run)}
    found = [_condition(run, trained) for run in runs]
    if names := guest_names(config for run in runs for config in (run.config, *_forerunners(run))):
        found = [_with_guests_named(condition, names) for condition in found]
    # Weights from nowhere known are pooled if each seed has its own, and are conditions if they share a seed.
    starts = [_untraced_start(run, trained) for run in runs]
    by_seed: dict[tuple[str, int, int | None], set[str]] = defaultdict(set)
    for run, condition, start in zip(runs, found, starts, strict=True):
        if start:
            by_seed[condition.key, run.config["seed"], training_seed(run)].add(start)
    mixed = {key for (key, *_), own in by_seed.items() if len(own) > 1}
    return [replace(own, start=start) if own.key in mixed else own for own, start in zip(found, starts, strict=True)]


def _with_guests_named(condition: Condition, names: dict[str, str]) -> Condition:
    def named(settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {key: names.get(champion, OWN) for key, champion in only(settings, "init").items()}

    past = tuple(map(named, condition.past))
    return replace(condition, training=named(condition.training), changes=named(condition.changes), past=past)


def training_digest(config: Config) -> str:
    """Equal for two configs that train alike, whatever their seeds and guests."""
    return digest(sorted(without(_settings(config), "init", "test").items()))


def _forerunners(run: Run) -> list[Config]:
    """The configs of the runs that led up to this one, from the latest that made its agents."""
    configs = [*run.source.get("before", ()), run.source["config"]] if run.source else []
    return configs[max((index for index, config in enumerate(configs) if not is_given(config)), default=0) :]


def trained_under(run: Run) -> Config | None:
    """The config of the run that made the agents which `init` gave, if it is known."""
    return next(iter(_forerunners(run)), None)


def _lived_through(run: Run) -> list[Config]:
    """The forerunners from whose end the agents went on. A test goes back to where they began, in champion.npz."""
    configs = [*_forerunners(run), run.config] if run.format >= _FIRST_TO_LIVE_ON and is_retest(run) else []
    return [
        config
        for config, following in pairwise(configs)
        if not (searches(config) or searches(following) or PurePath(following["init"] or "").name == CHAMPION)
    ]


def _earlier(run: Run, trained: dict[str, Run]) -> Config | None:
    """The config that trained the weights which `init` gave."""
    if (config := trained_under(run)) or not (trained and run.status == "done" and is_retest(run)):
        return config
    return trained[run.champion_id].config if run.champion_id in trained else None


def _untraced_start(run: Run, trained: dict[str, Run]) -> str:
    """A name for the weights with which training began, unless the run's condition already says what they were."""
    if not run.config.get("init") or run.status != "done":
        return ""
    earlier = _earlier(run, trained)
    if is_retest(run):
        return (earlier["init"] or "") if earlier else run.champion_id
    return "" if earlier else run.origin or run.config["init"]


def _condition(run: Run, trained: dict[str, Run]) -> Condition:
    code = {part: version for part, version in run.lineage.items() if part != "format"}
    formats = run.lineage.get("format", str(run.format)), str(run.format)
    own = Condition(_settings(run.config), code=code, format=" then ".join(dict.fromkeys(formats)))
    earlier = _earlier(run, trained)
    if not is_retest(run):
        return replace(own, start=_start(run.config, earlier))
    if not earlier:
        training: dict[str, Any] = without(own.training, *INTERVENTIONS) | {"lesion": []}
        return replace(own, training=training, changes=_changes(training, own.training), start=GIVEN, retested=True)
    lived = _lived_through(run)
    own = replace(own, past=tuple(_as_tested(_settings(config)) for config in lived))
    if lived and not searches(earlier):  # nothing was trained, so each stretch of the life is an experiment of its own
        stretch = [*_forerunners(run), run.config]
        earlier = stretch[stretch.index(lived[-1]) + 1]
        if earlier is run.config:
            return own
    training = _settings(earlier)
    return replace(own, training=training, changes=_changes(training, own.training), retested=True)


def _start(config: Config, earlier: Config | None) -> str:
    if not config.get("init"):
        return ""
    return json.dumps(_settings(earlier), sort_keys=True) if earlier else GIVEN


def _settings(config: Config) -> dict[str, Any]:
    """A seat's `init` is the hash of its champion, and its `affect` the list of those that it chooses."""
    left_out = (*_NOT_THE_EXPERIMENT, *["control"] * getattr(_part(config, "control"), "intact", False))
    settings = without(dict(flatten({key: config[key] for key in config if key not in left_out})), "origin")
    settings |= {f"{seat}.init": guest.champion for seat, guest in guests_in(config).items()}
    for seat in (seat for seat, own in seats_in(config).items() if "affect" in own):
        settings[f"{seat}.affect"] = sorted(as_seated(config, seat)["affect"])
    return settings | {key: sorted(own) for key, own in only({"lesion": []} | settings, "lesion").items()}


def _changes(training: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    before, after = _as_tested(training), _as_tested(later)
    return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}


def _as_tested(settings: dict[str, Any]) -> dict[str, Any]:
    in_test = {key: value for key, value in settings.items() if key.startswith("test.environment.")}
    others = {
        key: value for key, value in without(settings, "learner", "fit", "vary_from_init").items() if key not in in_test
    }
    return others | {key.removeprefix("test."): value for key, value in in_test.items()}
