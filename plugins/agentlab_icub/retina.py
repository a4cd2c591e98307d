"""The retina: each point reads the mean luminance of the stimuli near it, or 0 if there are none.

This is the part of the fear task that is written for speed rather than for reading.
"""

import numpy as np
from pydantic import Field

from agentlab import Body, Tick
from agentlab.ops import light_up, set_bit


class Retina(Body):
    """A square grid of points around the gaze."""

    retina_size: int = Field(7, ge=1, le=32, description="points along each side of the retina")
    retina_span: float = Field(100.0, gt=0, le=1e5, description="points are span/size pixels apart")
    receptive_radius: float = Field(25.0, gt=0, le=1e5, description="a point sees stimuli nearer than this")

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

    def look(self, tick: Tick) -> None:
        """Write `tick.retina`."""
        if len(tick.luminance) == 1:
            self._look_at_one_luminance(tick)
        else:
            self._look_at_mixed_luminance(tick)

    def _place(self, tick: Tick, stimulus: int) -> tuple[float, float, bool]:
        """A stimulus's place in units of the grid, and whether any point may see it."""
        x, y = tick.stimulus_x[stimulus] - tick.gaze_x, tick.stimulus_y[stimulus] - tick.gaze_y
        in_view = max(abs(x), abs(y)) < self.field_of_view
        return x * self.points_per_pixel + self.middle, y * self.points_per_pixel + self.middle, in_view

    def _look_at_one_luminance(self, tick: Tick) -> None:
        """A flag for each point will do, and a column's flags fit in one register."""
        size = self.retina_size
        lit_rows = np.zeros(size)
        for stimulus in range(len(tick.stimulus_x)):
            x, y, in_view = self._place(tick, stimulus)
            if in_view:
                first_row = min(max(np.floor(y - self.grid_radius) + 1, 0), size - self.rows_covered)
                room = [self.grid_radius**2 - (y - (first_row + row)) ** 2 for row in range(self.rows_covered)]
                for column in range(size):
                    flags = lit_rows[column]
                    for row in range(self.rows_covered):
                        flags = set_bit(flags, first_row + row, (x - column) ** 2 < room[row])
                    lit_rows[column] = flags
        light_up(tick.retina, lit_rows, tick.luminance[0])

    def _look_at_mixed_luminance(self, tick: Tick) -> None:
        size = self.retina_size
        covers, light = np.zeros((size, size)), np.zeros((size, size))
        for stimulus in range(len(tick.stimulus_x)):
            x, y, in_view = self._place(tick, stimulus)
            if in_view:
                for column in range(size):
                    room = self.grid_radius**2 - (x - column) ** 2
                    for row in range(size):
                        if (y - row) ** 2 < room:
                            covers[column, row] += 1
                            light[column, row] += tick.luminance[stimulus]
        tick.retina = (light / np.maximum(covers, 1)).ravel()
