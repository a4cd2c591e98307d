"""Controls that ask whether a feeling does anything. None of them changes the reward."""

from pydantic import Field

from agentlab import Control, Declaration, Part, State, Tick, Trait, Wiring, hookimpl


class Intact(Control):
    """The agent as it is."""

    option = "none"
    intact = True


class ConstantFeeling(Control):
    """The controller sees one fixed value in place of each feeling."""

    option = "constant"

    value: float = 0.5

    def relay(self, tick: Tick) -> None:
        tick.felt[:] = self.value


class BareOutcome(Control):
    """The controller sees the accuracy of the latest outcome in place of each feeling."""

    option = "outcome"

    before_any: float = Field(0.5, description="seen until a trial's first outcome")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [State("accuracy")]

    def reset(self, tick: Tick) -> None:
        tick.accuracy = self.before_any

    def witness(self, tick: Tick) -> None:
        events = tick.correct + tick.wrong
        if events > 0:
            tick.accuracy = tick.correct / events

    def relay(self, tick: Tick) -> None:
        tick.felt[:] = tick.accuracy


class Yoked(Control):
    """The controller sees, step for step, what the agent felt in an unrelated trial."""

    option = "yoked"
    rehearses = True

    def channels(self, wiring: Wiring) -> list[Declaration]:
        tape = Trait("tape", size=(wiring.max_steps + 1, len(wiring.felt)))
        return [tape, Trait("steps_taped"), State("steps_to_play")]

    def reset(self, tick: Tick) -> None:
        tick.steps_to_play = tick.steps_taped

    def relay(self, tick: Tick) -> None:
        own = tick.feelings[tick.routes]
        if tick.rehearsal:
            tick.felt = own
        elif tick.step < tick.steps_to_play:  # past the tape's end, the last feelings stay
            tick.felt = tick.tape[tick.step]
        tick.tape[tick.step] = own
        tick.steps_taped = tick.step + 1


class Disconnected(Control):
    """The motors stay at one value, whatever the controller puts out."""

    option = "disconnected"

    value: float = Field(0.5, ge=0, le=1)

    def drive(self, tick: Tick) -> None:
        tick.motors[:] = self.value


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Intact, ConstantFeeling, BareOutcome, Yoked, Disconnected]
