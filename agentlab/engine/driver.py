"""The loop itself, written in the language of parts, so that every back end runs these same lines."""

from agentlab.model.parts import LoopPart
from agentlab.model.ticks import Tick

# What one call of the driver does, as flags that add up.
BEGIN, NEW_WORLD, PERCEIVE, ACT, RESPOND, TO_THE_END, KEEP_RESULTS = (1 << bit for bit in range(7))
STEP = PERCEIVE | ACT | RESPOND
LIVE = BEGIN | STEP | TO_THE_END | KEEP_RESULTS
# What all lanes are told in a call, and what each lane is told before it.
ORDERS = ("orders", "lived_before", "lived_after", "inherits", "keeps_traits")
HEADER = ("begins", "is_born", "first_trial", "first_rehearsal", "first_age", "first_lived", "run_progress")
# Staggered lives wait up to this many steps for their next trial, so that several of them can begin one together.
_STINT = 16


def call_parts(tick: Tick, stage: str) -> None:
    """Runs the methods of one stage of the schedule, in order."""
    tick._call_parts(stage)


class Driver(LoopPart):
    """Its settings say which of its lines an experiment needs. `all_reward` and the like are over the players."""

    kind = "engine"
    option = "driver"

    max_steps: float
    time_limit: bool
    rehearses: bool
    staggers: bool  # whether a life may go on to its next trial while those beside it are still in this one
    lands: bool  # whether any part wants a last look after a trial is cut short

    def advance(self, tick: Tick) -> None:
        orders = tick.orders
        lived, is_due = int(tick.lived_before), True
        while lived < tick.lived_after:
            for left in range(1 if self.rehearses and orders & BEGIN else 0, -1, -1):
                rehearsal = self.rehearses and left > 0
                if is_due and orders & BEGIN and tick.begins:
                    self._begin_trial(tick, lived, lived, rehearsal)
                if not rehearsal or tick.begins:
                    self._take_steps(tick, STEP | TO_THE_END if rehearsal else orders)
            if self.staggers and orders & TO_THE_END:
                is_due = not tick.running
                if not is_due:
                    continue
            if orders & KEEP_RESULTS:
                call_parts(tick, "keep_results")
            lived += 1
        if orders & KEEP_RESULTS and tick.keeps_traits:
            call_parts(tick, "keep_traits")

    def _begin_trial(self, tick: Tick, count: int, lived: int, rehearsal: bool) -> None:
        """`count` numbers the lane's trials, and `lived` those of its present life."""
        call_parts(tick, "change_lives")
        tick.passage, tick.rehearsal = 2 * count + rehearsal, rehearsal
        tick.trial = (tick.first_rehearsal if rehearsal else tick.first_trial) + count
        tick.age, tick.lived, tick.progress = tick.first_age + lived, tick.first_lived + lived, tick.run_progress
        is_born = tick.is_born and lived == 0
        if is_born or tick.orders & NEW_WORLD:
            if is_born:
                call_parts(tick, "conception")
            call_parts(tick, "world_birth")
            if is_born:
                call_parts(tick, "birth")
                if rehearsal or not self.rehearses:
                    call_parts(tick, "control_birth")
        call_parts(tick, "clear")
        tick.running = 1
        tick.all_confidence[:] = tick.playing[:] = 1
        call_parts(tick, "reset")

    def _take_steps(self, tick: Tick, orders: int) -> None:
        taken = 0
        while tick.running:
            if orders & PERCEIVE:
                self._perceive(tick)
            if orders & ACT:
                call_parts(tick, "act")
            if orders & RESPOND:
                self._respond(tick)
            taken += 1
            if not orders & TO_THE_END or (self.staggers and taken == _STINT):
                break

    def _perceive(self, tick: Tick) -> None:
        tick.acted = 0
        tick.all_correct[:] = tick.all_wrong[:] = tick.all_reward[:] = 0
        call_parts(tick, "perceive")

    def _respond(self, tick: Tick) -> None:
        call_parts(tick, "actuate")
        tick.acted = 1
        tick.all_correct[:] = tick.all_wrong[:] = 0
        call_parts(tick, "respond")
        if tick.step + 1 >= self.max_steps and self._anyone_stays(tick) and not tick.truncated:
            if self.time_limit:
                tick.truncated = 1
            else:
                tick.all_terminated[:] = 1
        call_parts(tick, "learn")
        tick.step += 1
        goes_on = self._anyone_stays(tick)
        if len(tick.playing) > 1:
            for player in range(len(tick.playing)):
                tick.playing[player] = tick.playing[player] != 0 and tick.all_terminated[player] == 0
        tick.running = goes_on and not tick.truncated
        if self.lands and goes_on and tick.truncated:
            call_parts(tick, "before_last_look")
            self._perceive(tick)
            call_parts(tick, "land")

    def _anyone_stays(self, tick: Tick) -> bool:
        if len(tick.playing) == 1:
            return bool(tick.all_terminated[0] == 0)
        stays = False
        for player in range(len(tick.playing)):
            stays |= (tick.playing[player] != 0) & (tick.all_terminated[player] == 0)
        return stays
