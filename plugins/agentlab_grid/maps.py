"""Reads a map as people write it, and refuses one that cannot be played."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from agentlab import Array, UserError

# Up, right, down, left and stay, as steps in (row, column).
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1), (0, 0))
_COMMENT, _MOST_BYTES = ";", 500_000


class Cell(BaseModel):
    """One entry of a legend: the character that marks a kind of cell, and what such a cell does."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    mark: str = Field(pattern=r"^[^\s;]$")
    wall: bool = False
    start: bool = False
    reward: float = Field(0.0, description="for a step that ends here")
    ends: bool = Field(False, description="reaching it ends the trial")
    scatters: bool = Field(False, description="reaching it moves the agent to any free cell")
    drawn: bool = Field(False, description="one of all such cells is drawn for each life, and the others are floor")


LEGEND = {
    "wall": Cell(mark="#", wall=True),
    "floor": Cell(mark="."),
    "start": Cell(mark="S", start=True),
    "goal": Cell(mark="G", reward=1.0, ends=True),
    "small_goal": Cell(mark="g", reward=0.1, ends=True),
    "pain": Cell(mark="x", reward=-0.1),
}


def map_text(given: str) -> str:
    """The map that `given` is, or that the file of that name holds, without blank lines and spare spaces.

    A file's name becomes a comment in the first line, by which reports name the map.
    """
    if "\n" not in given:
        given = f"{_COMMENT} {Path(given).name}\n{_read(Path(given).expanduser())}"
    lines = [line.rstrip() for line in given.splitlines() if line.strip()]
    comments = [line.strip() for line in lines if line.lstrip().startswith(_COMMENT)]
    rows = textwrap.dedent("\n".join(line for line in lines if line.strip() not in comments))
    return "\n".join([*comments[:1], rows, ""])


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise UserError(f"environment.map={path} is not a file of up to {_MOST_BYTES // 1000} kB. Check the path.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"environment.map={path} is not UTF-8 text. Save it as that.") from None
    except OSError as error:
        raise UserError(f"Cannot read environment.map={path}: {error.strerror}.") from None


class Map:
    """A checked map. Its cells are numbered row by row from 0.

    Attributes:
        shape: How many rows and columns it has.
        leads_to: The cell to which each move leads, as (cell, move).
        starts: The cells in which a trial can begin.
        free: The cells that the agent can reach, and that do not end the trial.
    """

    def __init__(self, text: str, legend: Mapping[str, Cell]) -> None:
        self._title = text.partition("\n")[0].lstrip("; ") if text.startswith(_COMMENT) else "the map"
        rows = [line for line in text.splitlines() if line and not line.startswith(_COMMENT)]
        self.shape = len(rows), len(rows[0]) if rows else 0
        self._cells = self._parse(rows, legend)
        self.starts = np.flatnonzero(self.table("start"))
        if not len(self.starts):
            marks = " or ".join(cell.mark for cell in legend.values() if cell.start) or "a start from the legend"
            raise UserError(
                f"There is no start in {self._title}, in any of its {len(rows)} rows and {self.shape[1]} columns. "
                f"Mark one with {marks}."
            )
        self.leads_to = self._moves()
        self.free = np.flatnonzero(self._check_goals() & ~self.table("ends"))

    def table(self, name: str) -> Array:
        """One field of `Cell` for each cell of the map."""
        return np.array([getattr(cell, name) for cell in self._cells])

    def _parse(self, rows: list[str], legend: Mapping[str, Cell]) -> list[Cell]:
        by_mark = {cell.mark: cell for cell in legend.values()}
        if len(by_mark) < len(legend):
            raise UserError("environment.legend gives one mark to two kinds of cell. Change one of them.")
        for row, line in enumerate(rows):
            for column, mark in enumerate(line):
                if mark not in by_mark:
                    remedy = f"Use one of {' '.join(by_mark)}, or add it to environment.legend."
                    raise self._fault(row, column, f"{mark!r} is not in the legend. {remedy}")
        widths = [len(line) for line in rows]
        usual = max(dict.fromkeys(widths), key=widths.count, default=0)
        for row, width in enumerate(widths):
            if width != usual:
                problem = f"this row has {width} cells, and others have {usual}. Make all rows equally long."
                raise self._fault(row, min(width, usual), problem)
        return [by_mark[mark] for line in rows for mark in line]

    def _moves(self) -> Array:
        here = np.arange(len(self._cells))[:, None]
        (row, column), (down, right) = np.divmod(here, self.shape[1]), np.transpose(MOVES)
        there = np.ravel_multi_index((row + down, column + right), self.shape, mode="clip")
        return np.where(self.table("wall")[there], here, there)

    def _check_goals(self) -> Array:
        """Returns whether each cell can be reached."""
        ends = self.table("ends")
        goals, stops = ends | (self.table("reward") > 0), (ends & ~self.table("drawn")).tolist()
        reached, leads_to = np.zeros(len(ends), bool), self.leads_to.tolist()
        for start in self.starts.tolist():
            if not reached[start]:
                region, edge = {start}, {start}
                while edge := {to for cell in edge if not stops[cell] for to in leads_to[cell]} - region:
                    region |= edge
                reached[list(region)] = True
                if goals.any() and not goals[list(region)].any():
                    row, column = divmod(int(goals.argmax()), self.shape[1])
                    problem = f"no goal can be reached from this start, such as that in row {row}, column {column}."
                    raise self._fault(*divmod(start, self.shape[1]), f"{problem} Open a way.")
        for goal in np.flatnonzero(goals & ~reached).tolist():
            raise self._fault(*divmod(goal, self.shape[1]), "this goal cannot be reached from a start. Open a way.")
        return reached

    def _fault(self, row: int, column: int, problem: str) -> UserError:
        return UserError(f"In row {row}, column {column} of {self._title} (counted from 0), {problem}")
