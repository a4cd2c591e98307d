"""The iCub: a retina on a pan/tilt head, a clock, and a hand that reaches two buttons."""

import numpy as np
from pydantic import Field

from agentlab import Declaration, Motor, Sense, Tick, Wiring
from agentlab.ops import logistic
from agentlab_icub.retina import Retina


class ICub(Retina):
    """A retina that pans and tilts, an optional clock, and store and discard buttons."""

    option = "icub"
    precision = "float32"
    example = ("+experiment=fear", "environment.steps=200")

    speed: float = Field(9.0, ge=0, description="the gaze moves up to this far a step on each axis")
    gaze_limit: float = Field(90.0, ge=0, le=1e5, description="the gaze stays within this of the centre")
    threshold: float = Field(0.7, ge=0, le=1, description="output at which a button is pressed")
    clock: bool = Field(True, description="whether there is a clock unit")
    clock_slope: float = Field(10.0, description="the clock reads logistic(slope * t/T - offset)")
    clock_offset: float = 4.0

    def needs(self) -> tuple[str, ...]:
        seen = ("stimulus_x", "stimulus_y", "luminance", "view_changed", "time")
        return (*seen, "gaze_x", "gaze_y", "store", "discard", "certainty")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        retina = Sense("retina", 0, 1, self.retina_size**2)
        clock = [Sense("clock", 0, 1)] if self.clock else []
        head = Motor("pan", rest=0.5), Motor("tilt", rest=0.5)
        return [retina, *clock, *head, Motor("store_button"), Motor("discard_button")]

    def sense(self, tick: Tick) -> None:
        if tick.view_changed:
            self.look(tick)
        if self.clock:
            tick.clock = logistic(self.clock_slope * tick.time - self.clock_offset)

    def actuate(self, tick: Tick) -> None:
        tick.gaze_x = np.clip(tick.gaze_x + self.speed * (2 * tick.pan - 1), -self.gaze_limit, self.gaze_limit)
        tick.gaze_y = np.clip(tick.gaze_y + self.speed * (2 * tick.tilt - 1), -self.gaze_limit, self.gaze_limit)
        tick.store = tick.store_button >= self.threshold
        tick.discard = tick.discard_button >= self.threshold
        tick.certainty = max(tick.store_button, tick.discard_button)
