"""Draws the board, with the robot's gaze, retina and buttons, for `agentlab replay`."""

import numpy as np

from agentlab import Tick
from agentlab.report import COLOURS, Canvas
from agentlab_icub.board import GONE, Board
from agentlab_icub.body import ICub


class BoardPainter:
    """The picture needs the body's settings as well as the board's, so it is not a method of either."""

    def __init__(self, board: Board, body: ICub) -> None:
        self.board, self.body = board, body
        self.edge = max(board.extent + board.reach, body.gaze_limit + body.retina_span / 2)

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        """One moment of one trial."""
        edge, span = self.edge, self.body.retina_span
        canvas.view(-edge, 1.8 * edge, -edge, 1.2 * edge)
        canvas.text(0, 1.1 * edge, "Dangerous: discard all" if tick.dangerous else "Safe: store all")
        canvas.rectangle(-edge, -edge, 2 * edge, 2 * edge, "#f3f3f3")
        for x, y, luminance in np.broadcast(tick.stimulus_x, tick.stimulus_y, tick.luminance):
            if x < GONE:
                red = 0.3 + 0.7 * luminance
                canvas.circle(x, y, 0.55 * self.board.reach, (red, red / 4, red / 4))
        canvas.trail(tick.gaze_x, tick.gaze_y, COLOURS[5])
        canvas.rectangle(tick.gaze_x - span / 2, tick.gaze_y - span / 2, span, span, COLOURS[0], fill=False)
        canvas.circle(tick.gaze_x, tick.gaze_y, edge / 50, COLOURS[0])
        self._draw_robot(tick, canvas)

    def _draw_robot(self, tick: Tick, canvas: Canvas) -> None:
        edge, size = self.edge, self.body.retina_size
        left, width, middle = 1.05 * edge, 0.7 * edge, 1.4 * edge
        canvas.text(middle, 1.1 * edge, "retina")
        canvas.image(np.reshape(tick.retina, (size, size)).T[::-1], left, edge - width, width)
        buttons = (
            ("stored", tick.store, np.fmax(tick.SS, tick.SD), COLOURS[2]),
            ("discarded", tick.discard, np.fmax(tick.DS, tick.DD), COLOURS[4]),
        )
        for row, (word, pressed, count, colour) in enumerate(buttons):
            bottom = (0.05 - 0.22 * row) * edge
            canvas.rectangle(left, bottom, width, 0.17 * edge, colour if pressed else f"{colour}40")
            canvas.text(middle, bottom + 0.085 * edge, f"{word} {count:.0f}")
        canvas.text(middle, -0.35 * edge, f"errors {tick.errors:.0f}")
        canvas.text(middle, -0.5 * edge, f"t = {min(tick.time, 1) * self.board.steps:.0f}")
