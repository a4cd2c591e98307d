"""Controls that ask whether a feeling does anything. None of them changes the reward."""

from pydantic import Field

from agentlab import Control, Declaration, Part, State, Tick, Trait, Wiring, hookimpl


class Intact(Control):
    """The agent as it is."""

    option = "none"
    intact = True


class ConstantFeeling(Control):
    """The agent gets one fixed value in place of each feeling."""

    option = "constant"

    value: float = 0.5

    def relay(self, tick: Tick) -> None:
        tick.felt[:] = self.value


class BareOutcome(Control):
    """The agent gets the accuracy of the latest outcome in place of each feeling."""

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
    """The agent gets what another life felt, in another world, at the same age and step."""

    option = "yoked"
    rehearses = True

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Trait("tape", size=(wiring.max_steps + 1, len(wiring.felt))), Trait("steps_taped")]

    def relay(self, tick: Tick) -> None:
        if tick.rehearsal:
            tick.felt = tick.tape[tick.step] = tick.feelings[tick.routes]
            tick.steps_taped = tick.step + 1
        else:  # if the other's trial was shorter, its last feelings stay
            tick.felt = tick.tape[min(tick.step, max(tick.steps_taped - 1, 0))]


class Disconnected(Control):
    """The motors stay at one value, whatever the controller puts out."""

    option = "disconnected"

    value: float = Field(0.5, ge=0, le=1)

    def drive(self, tick: Tick) -> None:
        tick.motors[:] = self.value


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Intact, ConstantFeeling, BareOutcome, Yoked, Disconnected]
