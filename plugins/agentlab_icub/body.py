"""The iCub: a retina on a pan/tilt head, a clock, and a hand that reaches two buttons."""

from pydantic import Field

from agentlab import Body, Declaration, Motor, Sense, Tick, Wiring
from agentlab.ops import Value, any_of, clip, floor, light_up, logistic, maximum, scratch, set_bit, where


class ICub(Body):
    """A retina that pans and tilts, an optional clock, and store and discard buttons."""

    option = "icub"
    example = ("+experiment=fear", "environment.steps=200")

    retina_size: int = Field(7, ge=1, le=32, description="points along each side of the retina")
    retina_span: float = Field(100.0, gt=0, le=1e5, description="points are span/size pixels apart")
    receptive_radius: float = Field(25.0, gt=0, le=1e5, description="a point sees stimuli nearer than this")
    speed: float = Field(9.0, ge=0, description="the gaze moves up to this far a step on each axis")
    gaze_limit: float = Field(90.0, ge=0, le=1e5, description="the gaze stays within this of the centre")
    threshold: float = Field(0.7, ge=0, le=1, description="output at which a button is pressed")
    clock: bool = Field(True, description="whether there is a clock unit")
    clock_slope: float = Field(10.0, description="the clock reads logistic(slope * t/T - offset)")
    clock_offset: float = 4.0

    @property
    def points_per_pixel(self) -> float:
        return self.retina_size / self.retina_span

    @property
    def middle(self) -> float:
        return (self.retina_size - 1) / 2

    @property
    def grid_radius(self) -> float:
        return self.receptive_radius * self.points_per_pixel

    @property
    def field_of_view(self) -> float:
        """No stimulus is seen from this far along either axis. The margin is for rounding."""
        return 1.001 * (self.middle / self.points_per_pixel + self.receptive_radius)

    @property
    def rows_covered(self) -> int:
        """The most rows of the retina that one stimulus can cover."""
        return min(int(2 * self.grid_radius) + 1, self.retina_size)

    def needs(self) -> tuple[str, ...]:
        seen = ("stimulus_x", "stimulus_y", "luminance", "view_changed", "time")
        return (*seen, "gaze_x", "gaze_y", "store", "discard", "certainty")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        retina = Sense("retina", 0, 1, self.retina_size**2, on_off=wiring["luminance"].rows == 1)
        clock = [Sense("clock", 0, 1)] if self.clock else []
        return [retina, *clock, *map(Motor, ("pan", "tilt", "store_button", "discard_button"))]

    def sense(self, tick: Tick) -> None:
        if any_of(tick.view_changed > 0):
            if len(tick.luminance) == 1:
                _look_at_one_luminance(self, tick)
            else:
                _look_at_mixed_luminance(self, tick)
        if self.clock:
            tick.clock = logistic(self.clock_slope * tick.time - self.clock_offset)

    def actuate(self, tick: Tick) -> None:
        tick.gaze_x = clip(tick.gaze_x + self.speed * (2 * tick.pan - 1), -self.gaze_limit, self.gaze_limit)
        tick.gaze_y = clip(tick.gaze_y + self.speed * (2 * tick.tilt - 1), -self.gaze_limit, self.gaze_limit)
        tick.store = tick.store_button >= self.threshold
        tick.discard = tick.discard_button >= self.threshold
        tick.certainty = maximum(tick.store_button, tick.discard_button)


def _offset(body: ICub, tick: Tick, stimulus: int) -> tuple[Value, Value, bool]:
    """A stimulus's place in units of the retina's grid, and whether any trial can see it."""
    x, y = tick.stimulus_x[stimulus] - tick.gaze_x, tick.stimulus_y[stimulus] - tick.gaze_y
    in_view = any_of(maximum(abs(x), abs(y)) < body.field_of_view)
    return x * body.points_per_pixel + body.middle, y * body.points_per_pixel + body.middle, in_view


def _look_at_one_luminance(body: ICub, tick: Tick) -> None:
    """A flag for each point will do, and a column's flags fit in one register."""
    size = body.retina_size
    lit_rows, room = scratch(tick, body.retina_size), scratch(tick, body.rows_covered)
    for stimulus in range(len(tick.stimulus_x)):
        x, y, in_view = _offset(body, tick, stimulus)
        if in_view:
            first_row = clip(floor(y - body.grid_radius) + 1, 0, size - body.rows_covered)
            for row in range(body.rows_covered):
                dy = y - (first_row + row)
                room[row] = body.grid_radius * body.grid_radius - dy * dy
            for column in range(size):
                for row in range(body.rows_covered):
                    seen = (x - column) * (x - column) < room[row]
                    lit_rows[column] = set_bit(lit_rows[column], first_row + row, seen)
    light_up(tick.retina, lit_rows, tick.luminance[0])


def _look_at_mixed_luminance(body: ICub, tick: Tick) -> None:
    """Column by column, so that the sums stay in registers."""
    size, visible = body.retina_size, 0
    for stimulus in range(len(tick.stimulus_x)):
        if _offset(body, tick, stimulus)[2]:
            visible = stimulus + 1
    for column in range(size):
        covers, light = scratch(tick, body.retina_size), scratch(tick, body.retina_size)
        for stimulus in range(visible):
            x, y, _ = _offset(body, tick, stimulus)
            room = body.grid_radius * body.grid_radius - (x - column) * (x - column)
            for row in range(size):
                seen = (y - row) * (y - row) < room
                covers[row] = where(seen, covers[row] + 1, covers[row])
                light[row] = where(seen, light[row] + tick.luminance[stimulus], light[row])
        for row in range(size):
            tick.retina[column * size + row] = light[row] / maximum(covers[row], 1)
