"""What each method finds on its tick: which rows its names stand for, and which of them it may write."""

from collections.abc import Sequence
from dataclasses import replace

from agentlab.engine.areas import COMPANION, WORLD, Areas, Roles, is_for_each_player, key_of
from agentlab.engine.declarations import CLOCKWORK, CONTEXT, OUTCOME, TICK_NAMES
from agentlab.engine.layout import Area, flat, piece
from agentlab.engine.roster import SHOWN, Member, Roster
from agentlab.engine.storage import Storage
from agentlab.language.program import Kind, Slot
from agentlab.model.channels import (
    Action,
    Channel,
    Choice,
    Declaration,
    Feeling,
    Motor,
    Observation,
    State,
    Trait,
    Weights,
)

View = dict[str, Slot]
_WRITES = {"environment": OUTCOME, "body": ("senses", "actions"), "controller": ("outputs",), "control": ("motors",)}
_WHOLE_NUMBERS = ("step", "trial", "age", "lived", "routes")
# An affect makes its feelings in these, and so sees them as they truly are.
MAKING = ("birth", "reset", "appraise", "attend")


def writable(slot: Slot) -> Slot:
    return replace(slot, writable=True)


def whole(slot: Slot) -> Slot:
    return replace(slot, kind=Kind.INT)


class AgentViews:
    """The views of one kind of agent. `slots` has its area's keys, and behind them the world's."""

    def __init__(self, roster: Roster, roles: Roles, world: Area, area: Area, storage: Storage) -> None:
        self._roster, self._roles, self._storage, self._world = roster, roles, storage, world
        self._wiring = wiring = roles.agent.wiring
        self.slots = world.slots | area.slots
        self.slots.setdefault("scaled_inputs", self.slots["inputs"])
        self.slots["routes"] = self._routes(wiring.felt)
        self.public = {name: self.slots[key_of(channel)] for name, channel in wiring.channels.items()}
        members = {WORLD: roster.world} | roles.members
        keys = [f"{role}.{item.name}" for role in members for item in members[role].declared if isinstance(item, State)]
        # The control's first copy comes right after the parts, as the control does in the wiring.
        self.private_keys = dict(zip(wiring.private, keys, strict=False))
        self._traits = {each.name: self.slots[self.private_keys[each.name]] for each in wiring.of(Trait)}
        self._known: dict[tuple[str, bool, bool], View] = {}

    def _routes(self, labels: list[str]) -> Slot:
        feelings = self._wiring.labels(Feeling)
        return self._storage.constant([feelings.index(label) for label in labels])

    def relayed(self, channel: Channel) -> Slot:
        """A feeling as whatever acts on it gets it."""
        true = self.public[channel.name]
        if not any(label in self._roles.agent.controlled for label in channel.labels):
            return true
        return replace(true, offset=true.offset - self.slots["feelings"].offset + self.slots["relayed"].offset)

    def of(self, role: str, method: str, sees_true: bool = False) -> View:
        member = self._roster.world if role == WORLD else self._roles.members[role]
        kind = member.part.kind
        sees_true |= kind == "control" or (kind == "affect" and method in MAKING)
        key = role, sees_true, method == "learn"
        if key not in self._known:
            self._known[key] = self._view(role, member, sees_true, method == "learn")
        return self._known[key]

    def _view(self, role: str, member: Member, sees_true: bool, after_outcome: bool) -> View:
        """Its own names come first, then those it needs, then the engine's, then the other parts'."""
        (part, declared), slots, wiring = member, self.slots, self._wiring
        public, engines = dict(self.public), {name: slots[name] for name in TICK_NAMES}
        if self._roles.agent.controlled and not sees_true:
            public |= {each.name: self.relayed(each) for each in wiring.of(Feeling)}
            engines["feelings"] = slots["relayed"]
        if after_outcome:
            engines["felt"] = slots["felt_now"]
        if part.kind == "body":
            public |= {each.name: writable(public[each.name]) for each in wiring.of(Action)}
        else:
            public |= {each.name: whole(public[each.name]) for each in wiring.of(Choice)}
        if role == WORLD and "observations" in self._world.slots:
            public |= {each.name: self._world.slots[key_of(each)] for each in wiring.of(Observation)}
            engines["observations"] = self._world.slots["observations"]
        if part.kind == "controller":
            engines |= {"inputs": slots["scaled_inputs"], **self._outputs_by_action()}
        if relay := self._roles.relays.get(role):
            engines |= {"felt": writable(slots[f"felt by {role}"]), "routes": self._routes(relay.labels)}
        engines |= {name: whole(engines[name]) for name in _WHOLE_NUMBERS}
        engines |= {name: writable(engines[name]) for name in _WRITES.get(part.kind, ())}
        seats = {name: slots[name] for name in ("player", "playing")}
        view = seats | self._traits | public | engines | {name: public[name] for name in part.needs() if name in public}
        view |= {each.name: public[each.name] for each in wiring.of(Action) if part.kind == "body"}
        view |= _own(role, declared, public, slots)
        if role == COMPANION:
            view = {name: slot for name, slot in slots.items() if name.isidentifier()} | view
            controllers = self.of(self._roles.controller, "learn" if after_outcome else "act")
            view |= {f"controller_{name}": slot for name, slot in controllers.items()}
            return {
                name: writable(slot) if slot.space in ("frame", "exchange") else slot for name, slot in view.items()
            }
        return view

    def _outputs_by_action(self) -> View:
        """For `tick.choose`, under the name of the motor and of the action that `body=direct` made it for."""
        found, start = {}, 0
        for motor in self._wiring.of(Motor):
            for name in (motor.name, motor.name.removeprefix("motor_")):
                found[f"_outputs_of_{name}"] = writable(piece(self.slots["outputs"], start, motor.rows))
            start += motor.rows
        return found


def _own(role: str, declared: Sequence[Declaration], public: View, slots: View) -> View:
    view = {}
    for item in declared:
        if isinstance(item, Weights):
            view[item.name] = slots[f"weights.{item.name}"]
        elif isinstance(item, Channel) and not isinstance(item, State):
            view[item.name] = public[item.name] if isinstance(item, Choice) else writable(public[item.name])
        else:
            view[item.name] = replace(slots[f"{role}.{item.name}"], writable=isinstance(item, State))
    return view


def view_of_shared_world(roster: Roster, areas: Areas) -> View:
    """What an environment of several players sees."""
    slots = areas.world.slots
    channels = [item for item in roster.world.declared if isinstance(item, Channel) and not isinstance(item, State)]
    public = {each.name: slots[key_of(each)] for each in channels}
    public |= {each.name: whole(public[each.name]) for each in channels if isinstance(each, Choice)}
    view = {name: slots[name] for name in (*CLOCKWORK, *CONTEXT, "playing", "shown", "signals")}
    view |= {name: whole(view[name]) for name in _WHOLE_NUMBERS if name in view}
    view |= {name: writable(slots[name]) for name in (*OUTCOME, *["sees"] * areas.has_sight)}
    view |= {SHOWN + each.name: slots[f"channel.{SHOWN}{each.name}"] for each in roster.expressed}
    return view | {"task_reward": slots["reward"]} | _own(WORLD, roster.world.declared, public, slots)


def view_of_driver(roster: Roster, areas: Areas) -> View:
    slots = areas.world.slots if roster.players else areas.agents[0].slots | areas.world.slots
    view = {name: writable(slot) if slot.space == "frame" else slot for name, slot in slots.items()}
    outcome = {f"all_{name}": flat(view[name]) for name in OUTCOME if name != "truncated"}
    return {name: slot for name, slot in view.items() if name.isidentifier()} | outcome


def boundary(roster: Roster, kind: type[Channel] | tuple[type[Channel], ...]) -> list[str]:
    """The keys of the environment's channels of some kinds, of which each player has its own."""
    return [key_of(each) for each in roster.world.declared if isinstance(each, kind) and is_for_each_player(each)]
