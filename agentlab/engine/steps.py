"""The calls that one kind of agent makes in each stage of the schedule."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from agentlab.engine.areas import ACT, COMPANION, HEAR, LEARN, RESET, SENSE, SHOW, Areas, defines, key_of
from agentlab.engine.calls import Call
from agentlab.engine.chores import AffectChores, Chores, Rounding
from agentlab.engine.declarations import NOISE, OUTCOME, SCALING, shares_of
from agentlab.engine.layout import flat, piece, rows_of
from agentlab.engine.roster import OTHERS, SHOWN, Roster
from agentlab.engine.storage import Storage
from agentlab.engine.streams import word
from agentlab.engine.views import AgentViews, View, boundary, writable
from agentlab.language.program import Slot
from agentlab.model.channels import Action, Choice, Feeling, Measure, Motor, Observation, Signal
from agentlab.model.parts import Affect, LoopPart


class Origin(NamedTuple):
    """Where in a roster a part comes from. `agent` is None for the environment."""

    agent: int | None
    member: int


class Caller:
    """Numbers the parts whose methods are called, and makes the calls. The environment is number 0."""

    def __init__(self, roster: Roster) -> None:
        self.parts: list[LoopPart] = [roster.environment, Chores()]
        self.origins: dict[int, Origin] = {0: Origin(None, 0)}

    def enter(self, part: LoopPart, origin: Origin | None = None) -> int:
        self.origins |= {len(self.parts): origin} if origin else {}
        self.parts.append(part)
        return len(self.parts) - 1

    def call(self, part: int, method: str, view: View, moment: str = "") -> Call:
        return Call(part, method, view, word(f"{self.parts[part].title()}.{method}{moment}"))

    def chore(self, method: str, target: Slot, part: int = 1, /, **others: Slot) -> list[Call]:
        """No call at all if there is nothing to write."""
        view = {"target": writable(target), **others}
        return [Call(part, method, view, is_chore=True, obeys_lesions=False)] if target.size else []

    def copy(self, target: Slot, source: Slot) -> list[Call]:
        return self.chore("copy_rows", flat(target), source=flat(source))


def _under_lesions(chores: list[Call]) -> list[Call]:
    return [replace(call, obeys_lesions=True) for call in chores]


def _runs(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """Pairs of places as runs in which both count up: the first of each, and the length."""
    runs = [
        list(run) for _, run in groupby(enumerate(pairs), lambda each: (each[1][0] - each[0], each[1][1] - each[0]))
    ]
    return [(*run[0][1], len(run)) for run in runs]


class AgentSteps:
    def __init__(
        self, roster: Roster, areas: Areas, index: int, views: AgentViews, storage: Storage, caller: Caller
    ) -> None:
        self._roster, self._areas, self._views, self._storage, self._caller = roster, areas, views, storage, caller
        self._roles = roles = areas.roles[index]
        self._wiring, self._slots, self._world = roles.agent.wiring, views.slots, areas.world.slots
        self._lesionable = areas.lesionable[index]
        self.area, self.players = areas.agents[index], roles.agent.players
        origins = {role: Origin(index, min(place, len(roles.parts))) for place, role in enumerate(roles.members)}
        origins.pop(COMPANION, None)
        self.numbers = {role: caller.enter(part, origins.get(role)) for role, (part, _) in roles.members.items()}
        self._affect_chores = {
            role: caller.enter(AffectChores.of(roles.parts[role].part), origins[role]) for role in roles.affects
        }
        self._made: dict[tuple[str, str], Call] = {}

    def _calls(self, method: str, roles: Iterable[str], always: bool = False) -> list[Call]:
        found = []
        for role in (role for role in roles if role in self._roles.members):
            if always or defines(self._roles.members[role].part, method):
                if (role, method) not in self._made:
                    moment = role if role in self._roles.relays and role != ACT else ""
                    view = self._views.of(role, method)
                    self._made[role, method] = self._caller.call(self.numbers[role], method, view, moment)
                found.append(self._made[role, method])
        return found

    def birth(self) -> list[Call]:
        return self._calls("birth", self._roles.parts)

    def control_birth(self) -> list[Call]:
        return self._calls("birth", self._roles.outsiders)

    def reset(self) -> list[Call]:
        roles = self._roles
        return [
            *self._caller.chore("set_undefined", self._slots["ratings"]),
            *self._receive(),
            *self._calls("reset", [roles.body, *roles.affects, *roles.relays]),
            *self._relay(RESET),
            *self._calls("reset", [roles.controller, COMPANION]),
        ]

    def perceive(self, after_present: bool) -> list[Call]:
        roles = self._roles
        return [
            *self._caller.chore("set_undefined", self._slots["ratings"]),
            *(self._receive() + self._appraise() if after_present else self._receive(only_outcome=True)),
            *self._relay(SENSE),
            *self._calls("sense", [roles.body]),
            *self._calls("attend", roles.affects),
            *self._relay(ACT),
            *self._express(),
        ]

    def form_inputs(self) -> list[Call]:
        slots, calls = self._slots, list[Call]()
        for feeling in self._roster.expressed:
            calls += self._from_world(f"channel.{OTHERS}{feeling.name}")
        calls += self._relay(HEAR) + self._route(slots["felt"])
        if slots["scaled_inputs"] != slots["inputs"]:
            shift, log_scale = (slots[f"weights.{name}"] for name in SCALING)
            calls += self._caller.chore(
                "scale_inputs", slots["scaled_inputs"], source=slots["inputs"], shift=shift, log_scale=log_scale
            )
        return calls + self._calls("before_act", [COMPANION])

    def act(self) -> list[Call]:
        calls = self._calls("act", [self._roles.controller])
        if noise := self._slots.get(f"weights.{NOISE}"):
            is_choice = self._storage.constant([each.choice for each in self._wiring.of(Motor) for _ in each.labels])
            calls += self._caller.chore("add_noise", self._slots["outputs"], noise=noise, is_choice=is_choice)
        return calls + self._calls("after_act", [COMPANION])

    def actuate(self) -> list[Call]:
        slots, caller = self._slots, self._caller
        calls = self._calls("drive", [ACT], always=True)
        if defines(self._roles.agent.control, "drive"):
            calls += self._audit_control(slots["motors"], slots["outputs"])
        calls += self._calls("actuate", [self._roles.body])
        for choice in self._wiring.of(Choice):
            calls += caller.chore("round_choice", slots[key_of(choice)], caller.enter(Rounding(options=choice.options)))
        return calls + caller.copy(slots["feelings_before"], slots["feelings"]) + self._audit_lesions()

    def deliver_actions(self) -> list[Call]:
        keys = boundary(self._roster, Action) if self._roster.players else []
        return [call for key in keys for call in self._to_world(key, self._slots[key])]

    def deliver_expressions(self) -> list[Call]:
        shown = (self._wiring[SHOWN + feeling.name] for feeling in self._roster.expressed)
        return [call for each in shown for call in self._to_world(key_of(each), self._views.relayed(each))]

    def respond(self) -> list[Call]:
        slots, caller = self._slots, self._caller
        totals = {name: writable(slots[name]) for name in ("fitness", "shaped", "length")}
        given = {name: slots[name] for name in ("reward", "task_reward", "outputs")}
        return [
            *self._receive(),
            *self._appraise(),
            *caller.copy(slots["task_reward"], slots["reward"]),
            *(call for role in self._roles.affects for call in self._reward(role)),
            *caller.chore("settle", slots["shaped"], **totals, **given),
            *self._relay(LEARN),
            *self._route(slots["felt_now"]),
        ]

    def learn(self) -> list[Call]:
        calls, slots = list[Call](), self._slots
        if self._roster.players:
            own = {f"own_{name}": writable(slots[name]) for name in ("terminated", "truncated")}
            given = {name: self._world[name] for name in ("truncated", "player")} | {
                "source": self._world["terminated"]
            }
            calls += self._caller.chore("receive_ending", slots["terminated"], **own, **given)
            if defines(self._roster.environment, "learn"):
                calls += [call for key in boundary(self._roster, Measure) for call in self._from_world(key)]
        for role in self._roles.members:
            calls += self._learn_twice(role) if role in self._roles.learning_to_feel else self._calls("learn", [role])
        return calls + self._audit_lesions()

    def land(self) -> list[Call]:
        return self._calls("land", self._roles.members)

    def _learn_twice(self, role: str) -> list[Call]:
        """A `learn` that also makes a feeling: it makes that from the true one, and all else from the control's."""
        prefix, copy = f"learn {role}:", self._caller.copy
        spares = [
            (slot, self._slots[key.removeprefix(prefix)]) for key, slot in self._slots.items() if key.startswith(prefix)
        ]
        (acting,) = self._calls("learn", [role])
        own = [each for each in self._roles.parts[role].declared if isinstance(each, Feeling)]
        return [
            *(call for spare, rows in spares for call in copy(spare, rows)),
            replace(acting, view=self._views.of(role, "learn", sees_true=True)),
            *(call for spare, rows in spares for call in copy(rows, spare)),
            replace(acting, ignored=tuple(rows_of(acting.view[feeling.name]) for feeling in own)),
        ]

    def _appraise(self) -> list[Call]:
        return self._calls("appraise", self._roles.affects) + self._calls("witness", self._roles.relays)

    def _reward(self, role: str) -> list[Call]:
        (affect, declared), slots = self._roles.parts[role], self._slots
        assert isinstance(affect, Affect)
        shares, is_even = shares_of(affect, declared, "reward_weight"), not isinstance(affect.reward_weight, dict)
        if not shares or not (any(shares.values()) or affect.option in self._areas.varied_rewards):
            return []
        start = self._wiring.labels(Feeling).index(next(iter(shares)))
        return self._caller.chore(
            "reward_evenly" if is_even else "reward_by_name",
            slots["reward"],
            self._affect_chores[role],
            reward=writable(slots["reward"]),
            source=piece(slots["feelings"], start, len(shares)),
            before=piece(slots["feelings_before"], start, len(shares)),
            shares=self._storage.constant([1.0 if is_even else share for share in shares.values()]),
        )

    def _express(self) -> list[Call]:
        calls: list[Call] = []
        for role in self._roles.affects if self._roster.expressed else ():
            affect, declared = self._roles.parts[role]
            assert isinstance(affect, Affect)
            shares = shares_of(affect, declared, "expressed")
            for feeling in (
                each for each in declared if isinstance(each, Feeling) and any(map(shares.get, each.labels))
            ):
                shown, source = self._slots[f"channel.{SHOWN}{feeling.name}"], self._views.relayed(feeling)
                calls += _under_lesions(
                    self._caller.chore("express", flat(shown), self._affect_chores[role], source=flat(source))
                )
        return calls + self._relay(SHOW)

    def _relay(self, moment: str) -> list[Call]:
        """Brings the feelings as the agent gets them up to date."""
        relay, controlled = self._roles.relays.get(moment), self._roles.agent.controlled
        if not controlled or (relay is None and moment in (RESET, SENSE)):
            return []
        labels, (true, relayed) = self._wiring.labels(Feeling), (self._slots[name] for name in ("feelings", "relayed"))
        calls = []
        for start, _, size in _runs((place, place) for place, label in enumerate(labels) if label not in controlled):
            calls += self._caller.copy(piece(relayed, start, size), piece(true, start, size))
        if relay and relay.labels:
            calls += self._calls("relay", [moment])
            for start, own, size in _runs((labels.index(label), own) for own, label in enumerate(relay.labels)):
                calls += self._caller.copy(
                    piece(relayed, start, size), piece(self._slots[f"felt by {moment}"], own, size)
                )
                calls += self._audit_control(piece(relayed, start, size), piece(true, start, size))
        return calls

    def _route(self, felt: Slot) -> list[Call]:
        labels, source = self._wiring.labels(Feeling), self._slots.get("relayed", self._slots["feelings"])
        runs = _runs((place, labels.index(label)) for place, label in enumerate(self._wiring.felt))
        return [
            call
            for to, start, size in runs
            for call in self._caller.copy(piece(felt, to, size), piece(source, start, size))
        ]

    def _receive(self, only_outcome: bool = False) -> list[Call]:
        """Brings the agent's copy of what the world has written up to date."""
        if self._roster.players:
            channels = [] if only_outcome else boundary(self._roster, (Observation, Signal, Measure))
            return [call for key in (*OUTCOME[:4], *channels) for call in self._from_world(key)]
        if "observations" in self._world and not only_outcome:
            return _under_lesions(self._caller.copy(self._slots["observations"], self._world["observations"]))
        return []

    def _by_player(self, key: str) -> Slot:
        return replace(self._world[key], shape=(self._roster.players or 1, self._slots[key].size))

    def _from_world(self, key: str) -> list[Call]:
        rows = {"source": self._by_player(key), "player": self._world["player"]}
        return _under_lesions(self._caller.chore("receive", flat(self._slots[key]), **rows))

    def _to_world(self, key: str, source: Slot) -> list[Call]:
        seats = {name: self._world[name] for name in ("player", "playing")}
        return self._caller.chore("deliver", self._by_player(key), source=flat(source), **seats)

    def _held(self) -> Sequence[tuple[Slot, dict[str, Slot]]]:
        runs = [(flat(self._slots[key]), self._slots[f"true:{key}"]) for key in self._lesionable]
        return [(rows, {"true": writable(true), "held": replace(rows, space="clamps")}) for rows, true in runs]

    def hold(self) -> list[Call]:
        return [call for rows, more in self._held() for call in self._caller.chore("hold", rows, **more)]

    def _audit_lesions(self) -> list[Call]:
        return [call for rows, more in self._held() if rows.size for call in self._audit("audit_lesion", **more)]

    def _audit_control(self, given: Slot, true: Slot) -> list[Call]:
        return self._audit("audit_control", given=given, true=true) if self._areas.audits else []

    def _audit(self, method: str, **rows: Slot) -> list[Call]:
        return self._caller.chore(method, self._slots["tampered"], tampered=writable(self._slots["tampered"]), **rows)
