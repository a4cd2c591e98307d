"""The order in which the parts' methods and the engine's chores are called, stage by stage."""

from collections.abc import Callable
from dataclasses import replace

from agentlab.engine.areas import WORLD, Areas, defines
from agentlab.engine.calls import Call, Stage, Turns
from agentlab.engine.layout import Area, flat
from agentlab.engine.options import Options
from agentlab.engine.roster import OTHERS, SHOWN, Roster
from agentlab.engine.steps import AgentSteps, Caller
from agentlab.engine.storage import Storage
from agentlab.engine.views import AgentViews, view_of_shared_world, writable
from agentlab.language.program import Slot


class Schedule:
    """`stages` are what the driver asks for by name, and `parts` all whose methods they call."""

    def __init__(
        self, roster: Roster, options: Options, areas: Areas, storage: Storage, views: list[AgentViews]
    ) -> None:
        self._roster, self._options, self._areas, self._storage = roster, options, areas, storage
        self.caller = caller = Caller(roster)
        self.agents = [AgentSteps(roster, areas, index, own, storage, caller) for index, own in enumerate(views)]
        self._world = areas.world.slots
        self._views = views
        self._shared_view = view_of_shared_world(roster, areas) if roster.players else None
        self._world_calls: dict[str, list[Call]] = {}
        self.stages = self._of_a_life() | self._of_a_step()

    def world_view(self, method: str) -> dict[str, Slot]:
        return self._shared_view or self._views[0].of(WORLD, method)

    def _environment(self, method: str) -> Stage:
        if method not in self._world_calls:
            has_it = defines(self._roster.environment, method)
            self._world_calls[method] = [self.caller.call(0, method, self.world_view(method))] * has_it
        return [*self._world_calls[method]]

    def _each(self, steps: Callable[[AgentSteps], list[Call]], even_if_gone: bool = False) -> Stage:
        """Some steps of every player."""
        if not self._roster.players:
            return [*steps(self.agents[0])]
        playing = None if even_if_gone or self._roster.players == 1 else self._world["playing"]
        return [Turns(agent.players, calls, playing) for agent in self.agents if (calls := steps(agent))]

    def _everywhere(self, steps: Callable[[Area], list[Call]]) -> Stage:
        """The same chores in the world's area and in every player's."""
        return [*steps(self._areas.world), *self._each(lambda agent: steps(agent.area), even_if_gone=True)]

    def _of_a_life(self) -> dict[str, Stage]:
        areas, chore, world = self._areas, self.caller.chore, self._world

        def clear(*keys: str) -> Callable[[Area], list[Call]]:
            return lambda area: [call for key in keys for call in chore("clear", area.slots[key])]

        def inherit(area: Area) -> list[Call]:
            sources = {"source": area.slots["inherited"], "other_source": area.slots["other_inherited"]}
            flags = {name: world[name] for name in ("inherits", "rehearsal")}
            return chore("inherit", area.slots["learnt_rows"], **sources, **flags)

        def swap(area: Area) -> list[Call]:
            other = writable(area.slots["other_life"])
            return chore("swap", area.slots["learnt_rows"], source=other) if areas.rehearses else []

        def keep_results(area: Area) -> list[Call]:
            if "report" not in area.slots:
                return []
            return chore("keep_results", area.slots["results"], source=area.slots["report"], lived=world["lived"])

        cleared = self._everywhere(clear("trial_rows", "single_rows")) + self._each(AgentSteps.hold, True)
        births = self._each(AgentSteps.birth, True)
        sight = chore("set_to_one", flat(world["sees"])) if areas.has_sight else []
        return {
            "change_lives": self._everywhere(swap),
            "conception": [
                Call(1, "forget", {}, is_chore=True),
                *self._each(lambda agent: clear("learnt_rows")(agent.area), True),
                *(self._everywhere(self._load_weights) if self._options.lineups else []),
            ],
            # A birth must not find what an earlier life has left in the frame.
            "world_birth": [
                *(cleared if any(defines(part, "birth") for part in self.caller.parts) else []),
                *clear("learnt_rows")(areas.world),
                *self._environment("birth"),
            ],
            "birth": births + self._everywhere(inherit),
            "control_birth": self._each(lambda agent: clear("outsider_rows")(agent.area) + agent.control_birth(), True),
            "clear": cleared,
            "reset": [*sight, *self._environment("reset"), *self._each(AgentSteps.reset, True)],
            "keep_results": self._everywhere(keep_results),
            "keep_traits": self._everywhere(
                lambda area: self.caller.copy(area.slots["endings"], area.slots["learnt_rows"])
            ),
        }

    def _load_weights(self, area: Area) -> list[Call]:
        world, starts = self._world, self._options.weight_offsets if area.players else [0]
        rows = {"lineup": world["lineup" if area.players else "world_lineup"], "starts": self._storage.constant(starts)}
        return self.caller.chore(
            "load_weights", area.slots["weights"], source=world["all_weights"], player=world["player"], **rows
        )

    def _of_a_step(self) -> dict[str, Stage]:
        present, copy = self._environment("present"), self.caller.copy

        def for_the_look(area: Area) -> list[tuple[Slot, Slot]]:
            kept = (key for key in area.slots if key.startswith("look:"))
            return [(area.slots[key], area.slots[key.removeprefix("look:")]) for key in kept]

        return {
            "perceive": [
                *present,
                *self._each(lambda agent: agent.perceive(bool(present))),
                *self._expression(),
                *self._each(AgentSteps.form_inputs),
            ],
            "act": self._each(AgentSteps.act),
            "actuate": self._each(AgentSteps.actuate) + self._each(AgentSteps.deliver_actions, True),
            "respond": self._environment("respond") + self._each(AgentSteps.respond),
            "learn": self._environment("learn") + self._each(AgentSteps.learn),
            "before_last_look": self._everywhere(
                lambda area: [call for spare, rows in for_the_look(area) for call in copy(spare, rows)]
            ),
            "land": [
                *self._environment("land"),
                *self._each(AgentSteps.land),
                *self._everywhere(
                    lambda area: [call for spare, rows in for_the_look(area) for call in copy(rows, spare)]
                ),
            ],
        }

    def _expression(self) -> Stage:
        """All players show their feelings before any senses the others', so that their order does not matter."""
        if not (players := self._roster.players) or not self._roster.expressed:
            return []
        world, chore = self._world, self.caller.chore
        stage = self._each(AgentSteps.deliver_expressions, True) + chore("clear", world["shown"])
        for feeling in self._roster.expressed:
            shown, sensed = (
                replace(world[f"channel.{prefix}{feeling.name}"], shape=(players, feeling.rows))
                for prefix in (SHOWN, OTHERS)
            )
            seen = {name: world[name] for name in ("playing", "sees") if name in world}
            mean = "mean_of_those_seen" if self._areas.has_sight else "mean_of_all_others"
            stage += chore("add_up_shown", world["shown"], source=shown) + chore(mean, sensed, source=shown, **seen)
        return stage
