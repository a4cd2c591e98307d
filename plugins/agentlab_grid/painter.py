"""Adds the agent's path, and the values that it has learnt, to the grid's own picture."""

import numpy as np

from agentlab import Canvas, Lab, Tick
from agentlab_grid.world import Grid

_VALUES = "q_values"
_TOWARDS = ((0, 1), (1, 0), (0, -1), (-1, 0), (0, 0))  # up, right, down, left and stay, with y upwards
_WIDEST_WITH_NUMBERS = 10


class GridPainter:
    """The values belong to the controller, so this is not a method of the grid."""

    def __init__(self, grid: Grid, lab: Lab) -> None:
        self.grid, (self.rows, self.columns) = grid, grid.layout.shape
        table = lab.recordable.get(_VALUES)
        self.has_values = table is not None and table.shape == (self.rows * self.columns, 4 + grid.stay)

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        """Each cell that has been learnt gets an arrow for its best move and, on a small map, that move's value."""
        self.grid.draw(tick, canvas)
        canvas.trail(*self._centre(int(tick.cell)), "#0072B280")
        values = np.asarray(getattr(tick, _VALUES)) if self.has_values else np.zeros((0, 1))
        for cell in np.flatnonzero(np.ptp(values, axis=1)).tolist():
            (x, y), (right, up) = self._centre(cell), _TOWARDS[values[cell].argmax()]
            if with_number := max(self.rows, self.columns) <= _WIDEST_WITH_NUMBERS:
                canvas.text(x, y, f"{values[cell].max():z.2f}", "white" if cell == tick.cell else "black")
            reach, size = (0.44, 0.08) if with_number else (0.15, 0.25)
            x, y = x + reach * right, y + reach * up
            for side in (-1, 1):
                canvas.line(x, y, x - size * (right + side * up), y - size * (up + side * right), "#555555", 1.5)

    def _centre(self, cell: int) -> tuple[float, float]:
        row, column = divmod(cell, self.columns)
        return column + 0.5, self.rows - row - 0.5
