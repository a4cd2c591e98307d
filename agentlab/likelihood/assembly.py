"""An experiment's schedule with the people's rows put in: when each channel takes its column's value."""

from collections.abc import Sequence
from dataclasses import replace

from agentlab.engine.areas import COMPANION
from agentlab.engine.assembly import Assembly
from agentlab.engine.calls import Call
from agentlab.engine.layout import piece
from agentlab.engine.options import Options
from agentlab.engine.roster import Roster
from agentlab.engine.views import View, writable
from agentlab.experiment.participants import OUTCOMES, world_writes
from agentlab.language.program import Slot
from agentlab.likelihood.loop import DIRECTORY, TALLY, Reader, Replayer, Scorer
from agentlab.likelihood.table import Columns
from agentlab.model.channels import Action, Channel, Observation, Rating, count_weights

_ANY_LENGTH = 2**40


def _element(slot: Slot, index: int) -> Slot:
    return Slot(slot.space, slot.offset + index, writable=True)


class ReplayAssembly(Assembly):
    """Args:
        filled: The labels of the channels that take their columns' values.
        choices: Those of them that `tick.choose` returns. With None, the agent makes its own choices and reports.
        conditions: The columns by which settings differ.
        traces: Whether it notes channels at each step.

    Attributes:
        scored: The choices and the ratings, in the order of their tallies.
        held: For each row of the frame that takes a value whenever the environment writes it, the row that has that.
    """

    def __init__(
        self,
        roster: Roster,
        options: Options,
        device: str,
        filled: Sequence[str],
        choices: Sequence[str] | None,
        conditions: Sequence[str],
        traces: bool,
    ) -> None:
        wiring = roster.agents[0].wiring
        self.declared = {
            label: (each, index)
            for each in roster.world.declared
            if isinstance(each, Channel)
            for index, label in enumerate(each.labels)
        }
        self.observations = wiring.labels(Observation)
        ahead = [label for label in self.observations if label in filled and wiring.max_steps > 1]
        self.columns, self.scored = Columns(filled, ahead, conditions), [*(choices or ()), *wiring.labels(Rating)]
        reader = (Reader if choices is None else Scorer)(
            width=self.columns.width, scored=len(self.scored), max_steps=wiring.max_steps
        )
        super().__init__(roster, replace(options, companion=reader, driver=Replayer, lifetime=1), device)
        own = self.views[0].slots
        self.reader = {item.name: writable(own[f"{COMPANION}.{item.name}"]) for item in reader.channels(wiring)}
        self._number, self._world = self._schedule.agents[0].numbers[COMPANION], self._schedule.world_view("respond")
        self.held: dict[int, int] = {}
        self._add_stages(traces)
        for label in filled:
            self._fill(label, choices or ())
        self._show_what_was_given(choices or ())
        own = {
            "total": Slot("exchange", 0, (1,), True),
            "choices": piece(self.reader["tallies"], 0, len(choices or ())),
        }
        self.driver = replace(self.driver, view=self.driver.view | self.reader | own)

    def slot_of(self, label: str) -> Slot:
        """One number that the environment has, as it sees it."""
        channel, index = self.declared.get(label, (None, 0))
        return _element(self._world[channel.name if channel else label], index)

    def tally_of(self, label: str) -> Slot:
        return piece(self.reader["tallies"], len(TALLY) * self.scored.index(label), len(TALLY))

    def given(self, place: int) -> Slot:
        return _element(self.reader["given"], place)

    def _call(self, method: str, **view: Slot) -> Call:
        clock = {name: self.slots[name] for name in ("running", "terminated", "step", "acted")}
        return Call(self._number, method, self.reader | clock | view, is_chore=True)

    def _add_stages(self, traces: bool) -> None:
        directory = Slot("constants", len(self.constants), (_ANY_LENGTH,))
        self.table = replace(directory, offset=directory.offset + DIRECTORY)
        outsiders = self.views[0].slots["outsider_rows"]
        controls = piece(outsiders, 0, self.reader["at"].offset - outsiders.offset)
        entry = Slot("weights", count_weights(self.roster.agents[0].wiring.weights.values()))
        noting = {"trace": Slot("results", 0, (_ANY_LENGTH,), True), "whole_frame": Slot("frame", 0, (self.rows,))}
        noting["noted"] = Slot("weights", entry.offset + 1, (_ANY_LENGTH,))
        self.stages |= {
            "find_person": [self._call("find_person", directory=directory, entry=entry)],
            "fetch": [self._call("fetch", table=self.table)],
            "note": [self._call("note", **noting)] if traces else [],
            "world_reset": [call for call in self.stages["reset"] if isinstance(call, Call) and call.part == 0],
            "birth": [call for call in self.stages["birth"] if isinstance(call, Call) and call.method != "inherit"],
            # The reader's traits come after the control's, and must outlast a birth.
            "control_birth": [
                *self._schedule.caller.chore("clear", controls),
                *self._schedule.agents[0].control_birth(),
            ],
            "keep_results": [],
            "keep_traits": [],
        }

    def _fill(self, label: str, choices: Sequence[str]) -> None:
        channel, index = self.declared.get(label, (None, 0))
        if channel is None and label not in OUTCOMES:  # The agent's own `choose` or `report` reads it.
            return
        rows = {"target": self.slot_of(label), "source": self.given(self.columns.filled[label])}
        writers = world_writes(self.roster, channel.name if channel else label, bool(channel and channel.shape))
        if isinstance(channel, Action):
            tally = {"tally": self.tally_of(label)} if label in choices else {}
            self.stages["actuate"].append(self._call("fill_choice" if tally else "fill", **rows, **tally))
        elif isinstance(channel, Observation):
            self._fill_observation(label, rows, _element(self.views[0].public[channel.name], index), writers)
        elif writers:
            self.held[rows["target"].offset] = rows["source"].offset
        elif channel:
            self.stages["clear"].append(self._call("fill", **rows))
            self.stages["perceive"].insert(0, self._call("fill", **rows))
        else:
            self._after_the_world("respond", [self._call("fill", **rows)])

    def _fill_observation(self, label: str, rows: View, agents: Slot, writers: Sequence[str]) -> None:
        """`agents` is where the agent has it, which under a lesion is not where the world does."""
        if self.roster.agents[0].wiring.max_steps == 1:
            self.held[rows["target"].offset] = rows["source"].offset
            if writers and set(writers) <= {"respond", "learn"}:  # It is feedback, which the choice must not see.
                return
        else:
            ahead = self.given(self.columns.ahead[label])
            self._after_the_world("respond", [self._call("fill_ahead", target=rows["target"], source=ahead)])
        calls = [
            self._call("fill_senses", **(rows | {"target": each})) for each in dict.fromkeys([rows["target"], agents])
        ]
        self._after_the_world("reset", calls)
        self._after_the_world("perceive", calls)

    def _after_the_world(self, name: str, calls: Sequence[Call]) -> None:
        """In the stages that the environment has a part in, it comes first."""
        stage = self.stages[name]
        after = max((at + 1 for at, call in enumerate(stage) if isinstance(call, Call) and call.part == 0), default=0)
        stage[after:after] = calls

    def _show_what_was_given(self, choices: Sequence[str]) -> None:
        names: View = {}
        for label in self.scored:
            aliases = [label, f"motor_{label}", *[""] * (len(choices) == 1)] if label in choices else [label]
            for alias in aliases:
                names[f"_given_{alias}"] = self.given(self.columns.filled.get(label, self.columns.blank))
                names[f"_tally_{alias}"] = self.tally_of(label)
        calls = {
            call for stage in self.stages.values() for call in stage if isinstance(call, Call) and not call.is_chore
        }
        shown = {call: replace(call, view=call.view | names) for call in calls}
        for stage in self.stages.values():
            stage[:] = [shown.get(call, call) if isinstance(call, Call) else call for call in stage]
