"""The grid world's rules."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from agentlab import (
    Canvas,
    Choice,
    Composite,
    Constant,
    Declaration,
    Environment,
    Measure,
    Observation,
    State,
    Tick,
    Trait,
    UserError,
    Wiring,
)
from agentlab_grid.maps import LEGEND, Cell, Map, map_text

_STAY, _LONGEST_TRIAL = 4, 1_000_000


class Grid(Environment):
    """A world of cells, drawn as text. The agent moves up, right, down or left, and is paid by the cell it ends in."""

    option = "grid"
    time_limit = True

    map: str | list[str] = Field("S.x.\n..x.\n...G\n", description="a text file, or the rows themselves")
    legend: dict[str, Cell] = Field(LEGEND, description="each kind of cell: its mark, and what it does")
    slip: float = Field(0.1, ge=0, le=1, description="chance that a move goes at right angles instead")
    stay: bool = Field(False, description="offer a fifth action, which stays, or slips to any move")
    steps: int | None = Field(
        100, ge=1, le=2_000_000_000, description="truncate here; null to go on to a goal, for up to a million"
    )
    one_hot: bool = Field(False, description="show an input for each cell, in place of the row and the column")

    @field_validator("map", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> str:
        """The setting becomes the map itself, so that the run no longer needs the file."""
        return map_text("".join(f"{row}\n" for row in given) if isinstance(given, list) else str(given))

    @cached_property
    def layout(self) -> Map:
        """The map, read with the legend."""
        return Map(str(self.map), self.legend)

    @property
    def max_steps(self) -> int:
        if self.steps is None and not self.layout.table("ends").any():
            raise UserError("No cell of the map ends a trial. Mark a goal, or give a limit with environment.steps=N.")
        return self.steps or _LONGEST_TRIAL

    def channels(self, wiring: Wiring) -> list[Declaration]:
        layout, (rows, columns) = self.layout, self.layout.shape
        drawn = np.flatnonzero(layout.table("drawn"))
        position = [Observation("row", 0, rows - 1, levels=rows), Observation("column", 0, columns - 1, levels=columns)]
        return [
            *([Composite("place", 0, 1, rows * columns, one_hot=(rows * columns,))] if self.one_hot else position),
            Choice("move", 5 if self.stay else 4),
            *(Measure(name, low=0, total=True) for name in ("pain", "food", "steps")),
            State("cell", 0, rows * columns - 1),
            Trait("drawn_cell", hidden=True),
            Constant("candidates", drawn if len(drawn) else [0]),
            Constant("positions", np.argwhere(np.ones(layout.shape))),
            *(Constant(name, getattr(layout, name)) for name in ("starts", "free", "leads_to")),
            *(Constant(f"cell_{name}", layout.table(name)) for name in ("reward", "ends", "scatters", "drawn")),
        ]

    def birth(self, tick: Tick) -> None:
        tick.drawn_cell = np.random.choice(tick.candidates)

    def reset(self, tick: Tick) -> None:
        self._go(tick, int(np.random.choice(tick.starts)))

    def respond(self, tick: Tick) -> None:
        move = tick.move
        if np.random.random() < self.slip:
            move = np.random.randint(4) if move == _STAY else (move + 1 + 2 * np.random.randint(2)) % 4
        cell = int(tick.leads_to[int(tick.cell), move])
        if not tick.cell_drawn[cell] or cell == tick.drawn_cell:
            tick.reward, tick.terminated = tick.cell_reward[cell], tick.cell_ends[cell]
            if tick.cell_scatters[cell]:
                cell = int(np.random.choice(tick.free))
        self._go(tick, cell)
        tick.correct, tick.wrong = tick.reward > 0, tick.reward < 0
        tick.food += max(tick.reward, 0)
        tick.pain += max(-tick.reward, 0)
        tick.steps += 1

    def _go(self, tick: Tick, cell: int) -> None:
        if self.one_hot:
            tick.place[int(tick.cell)] = 0
            tick.place[cell] = 1
        else:
            tick.row, tick.column = tick.positions[cell, 0], tick.positions[cell, 1]
        tick.cell = cell

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        layout, (rows, columns) = self.layout, self.layout.shape
        reward = layout.table("reward")
        reward[layout.table("drawn") & (np.arange(len(reward)) != tick.drawn_cell)] = 0
        colours = np.full((len(reward), 3), 245)
        colours[layout.starts] = 205, 225, 245
        colours[reward < 0] = 240, 170, 140
        colours[reward > 0] = 150, 215, 185
        colours[(reward > 0) & (reward == reward.max())] = 0, 158, 115
        colours[layout.table("wall")] = 70
        canvas.view(0, columns, 0, rows)
        canvas.image(colours.reshape(rows, columns, 3))
        row, column = divmod(int(tick.cell), columns)
        canvas.circle(column + 0.5, rows - row - 0.5, 0.4, "#0072B2")
