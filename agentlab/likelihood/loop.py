"""The loop that takes an agent through a person's rows, and what scores it. All of it is in the language of parts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agentlab.engine.driver import Driver, call_parts
from agentlab.engine.options import Companion
from agentlab.engine.tick_methods import outputs_for, take
from agentlab.model.channels import Declaration, Trait
from agentlab.model.ticks import Tick
from agentlab.model.wiring import Wiring

# The first two numbers of a row of the table: what begins there, and whether it was missed.
BEGINS, MISSED, FIRST_VALUE = range(3)
A_TRIAL, A_SESSION = 1, 2
# An entry of the directory has a person's first row and their end, and those of the person that they are yoked to.
DIRECTORY = 4
# For each choice and rating, the tally of a step has how often it was scored, the log-probability, and what the model
# expected: the chance of the person's choice, or the mean rating.
TALLY = TIMES, SCORE, EXPECTED = range(3)
# The likelihood so far, as a logarithm and a factor. Chances are multiplied for as long as that is safe, since a
# logarithm in every step would take a third of the time.
Total = tuple[float, float]
_SMALLEST_PRODUCT = 1e-30
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def choose(tick: Tick, chances: Any, action: str | None = None) -> int:
    """Chances that are not numbers make these settings impossible, and do not stop the fit."""
    outputs, name = outputs_for(tick, chances, action), "" if action is None else action
    option, total, least = int(getattr(tick, "_given_" + name)), 0.0, 0.0
    for index in range(len(chances)):
        total, least = total + chances[index], min(least, chances[index])
    chance, tally = chances[option] / np.where(least >= 0, total, math.nan), getattr(tick, "_tally_" + name)
    tally[TIMES], tally[SCORE], tally[EXPECTED] = tally[TIMES] + 1, np.log(chance), chance
    take(outputs, option)
    return option


def report(tick: Tick, name: str, mean: float, sd: float) -> float:
    """If a step has several reports, the last one counts, as it does in a simulation."""
    given, tally = getattr(tick, "_given_" + name), getattr(tick, "_tally_" + name)
    setattr(tick, name, given)
    tally[EXPECTED] = mean
    if math.isnan(given):
        return mean
    tally[TIMES], tally[SCORE] = 1, -0.5 * (np.float64(given - mean) / sd) ** 2 - np.log(sd) - _LOG_ROOT_TWO_PI
    return float(given)


class Reader(Companion):
    """Owns the present row, and fetches it."""

    option = "reader"

    width: int  # of a row
    scored: int  # how many choices and ratings there are
    max_steps: int

    def channels(self, wiring: Wiring) -> list[Declaration]:
        row = [Trait("at"), Trait("given", size=self.width), Trait("extent", size=DIRECTORY)]
        return [*row, Trait("tallies", size=(self.scored, len(TALLY))), Trait("taken_otherwise")]

    def find_person(self, tick: Tick) -> None:
        for index in range(DIRECTORY):
            tick.extent[index] = tick.directory[DIRECTORY * int(tick.entry) + index]

    def fetch(self, tick: Tick) -> None:
        start = int(tick.at)
        for index in range(self.width):
            tick.given[index] = tick.table[start + index]

    def fill(self, tick: Tick) -> None:
        tick.target = tick.source

    def fill_senses(self, tick: Tick) -> None:
        """Not in the last look after a trial, which has no row."""
        if tick.running:
            tick.target = tick.source

    def fill_ahead(self, tick: Tick) -> None:
        """An agent that learns from where it landed must find what the person saw next."""
        if not tick.terminated and tick.step + 1 < self.max_steps:
            tick.target = tick.source

    def fill_choice(self, tick: Tick) -> None:
        tick.taken_otherwise = tick.taken_otherwise != 0 or (tick.tally[TIMES] > 0 and tick.target != tick.source)
        tick.target = tick.source

    def note(self, tick: Tick) -> None:
        """Copies some rows of the frame to the trace: those that the agent sensed, or later all the others."""
        count, early = int(tick.noted[0]), int(tick.noted[1])
        start = count * int((tick.at - tick.extent[0]) / self.width)
        for index in range(early if tick.acted else 0, count if tick.acted else early):
            tick.trace[start + index] = tick.whole_frame[int(tick.noted[2 + index])]


class Scorer(Reader):
    option = "scorer"

    @property
    def tick_methods(self) -> dict[str, Callable[..., Any]]:
        return {"choose": choose, "report": report}


class Replayer(Driver):
    """A row is one step. Rows are named by where they start in the table."""

    option = "replayer"

    max_steps: int  # A whole number is known to the compiler, which then leaves out the loop over one step.

    def advance(self, tick: Tick) -> None:
        call_parts(tick, "find_person")
        row, end = int(tick.extent[0]), int(tick.extent[1])
        other = other_first = int(tick.extent[2])
        other_end, age, trials, total = int(tick.extent[3]), 0, 0, (0.0, 1.0)
        while row < end:
            self._fetch(tick, row)
            if tick.given[BEGINS] == A_SESSION:
                age, other = 0, other_first
            for left in range(int(self.rehearses), -1, -1):
                rehearsal = self.rehearses and left > 0
                at = other if rehearsal else row
                self._begin(tick, at, age, trials, rehearsal)
                at, later = self._live(tick, at, other_end if rehearsal else end, total)
                if rehearsal:
                    other = at if at < other_end else other_first
                else:
                    row, total = at, later
            age, trials = age + 1, trials + 1
        tick.total[0] = total[0] + np.log(total[1])

    def _fetch(self, tick: Tick, row: int) -> None:
        tick.at = row
        call_parts(tick, "fetch")

    def _begin(self, tick: Tick, row: int, age: int, trials: int, rehearsal: bool) -> None:
        if self.rehearses:
            call_parts(tick, "change_lives")
            self._fetch(tick, row)
        tick.passage, tick.rehearsal, tick.progress = 2 * trials + rehearsal, rehearsal, 1
        tick.trial = tick.age = tick.lived = age
        if age == 0:
            call_parts(tick, "conception")
            call_parts(tick, "world_birth")
            call_parts(tick, "birth")
            if rehearsal or not self.rehearses:
                call_parts(tick, "control_birth")
        call_parts(tick, "clear")
        tick.running = 1
        tick.all_confidence[:] = tick.playing[:] = 1

    def _live(self, tick: Tick, row: int, end: int, total: Total) -> tuple[int, Total]:
        """One trial. Returns the row after it."""
        if self.max_steps == 1:
            if tick.given[MISSED]:
                call_parts(tick, "world_reset")
            else:
                call_parts(tick, "reset")
                total = self._step(tick, total)
            return row + len(tick.given), total
        call_parts(tick, "reset")
        while True:
            if tick.given[MISSED]:
                tick.step += 1
                tick.running = tick.step < self.max_steps
            else:
                total = self._step(tick, total)
            row += len(tick.given)
            if row == end or not tick.running:
                return row, total
            self._fetch(tick, row)
            if tick.given[BEGINS]:
                return row, total

    def _step(self, tick: Tick, total: Total) -> Total:
        tick.tallies[:] = tick.taken_otherwise = 0
        self._perceive(tick)
        if not tick.rehearsal:
            call_parts(tick, "note")
        call_parts(tick, "act")
        self._respond(tick)
        if not tick.rehearsal:
            call_parts(tick, "note")
        score, chance = total
        for index in range(len(tick.tallies)):
            if index >= len(tick.choices):
                score += tick.tallies[index, SCORE]
            elif tick.tallies[index, TIMES]:
                chance *= tick.tallies[index, EXPECTED]
        if chance < _SMALLEST_PRODUCT:
            score, chance = score + np.log(chance), 1.0
        return score, chance
