"""metrics.csv. Its columns go by name, so a learner may add a metric, or leave one out, in any step."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.support.errors import UserError
from agentlab.support.files import cannot_write, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_COLUMNS = 10_000


class MetricsFile:
    """Writes the file at `path`, beginning with `text`. Its first column, `unit`, counts the steps."""

    def __init__(self, path: Path, unit: str, text: str) -> None:
        self._path, self._unit = path, unit
        self._lines = text.splitlines(keepends=True)
        self._names = next(csv.reader(self._lines), [unit])[1:]
        write_text(path, text)

    @property
    def text(self) -> str:
        """All that has been written."""
        return "".join(self._lines)

    @property
    def last(self) -> dict[str, float]:
        """The last row."""
        return next(metric_rows("".join(self._lines[:1] + self._lines[1:][-1:])), {})

    def add(self, step: int, metrics: dict[str, float]) -> None:
        """Append a row. A new name adds a column, which is empty in the earlier rows."""
        new = [name for name in metrics if name not in self._names]
        self._names += new
        added = line = _line([step, *(f"{metrics[name]:.9g}" if name in metrics else "" for name in self._names)])
        if not self._lines:
            self._lines.append(_line([self._unit, *self._names]))
            added = self._lines[0] + line
        elif new:
            rows = [row.rstrip("\n") + "," * len(new) + "\n" for row in self._lines[1:]]
            self._lines = [_line([self._unit, *self._names]), *rows]
            write_text(self._path, self.text)
        try:
            with self._path.open("ab") as file:
                file.write(added.encode())
        except OSError as error:
            raise cannot_write(self._path, error) from error
        self._lines.append(line)


def _line(cells: Iterable[object]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue()


def metric_rows(text: str) -> Iterator[dict[str, float]]:
    """Each row of the text of metrics.csv, without its step and its empty cells."""
    header, *rows = list(csv.reader(text.splitlines())) or [[]]
    return ({name: float(cell) for name, cell in zip(header[1:], row[1:], strict=True) if cell} for row in rows)


def read_metrics(path: Path) -> "DataFrame":
    """metrics.csv as a table of numbers."""
    import pandas as pd

    try:
        content = path.read_bytes() if path.is_file() else b""
        if not content:
            return pd.DataFrame(columns=["generation", "best", "mean"])
        if content.partition(b"\n")[0].count(b",") > _MOST_COLUMNS:
            raise ValueError("it has too many columns")
        metrics = pd.read_csv(io.BytesIO(content), encoding="utf-8-sig", dtype=float)
        # A spreadsheet may change the case. An evolved key's column keeps its own.
        metrics = metrics.rename(columns=lambda name: name if name.startswith("evolved.") else name.lower())
        if not {"best", "mean"} <= set(metrics.columns):
            raise ValueError("it has no columns best and mean")
        # A last row that is still being written has too few cells.
        cut_off = content.rpartition(b"\n")[2].count(b",") < len(metrics.columns) - 1 and content[-1:] not in b"\r\n"
        metrics = metrics.head(len(metrics) - cut_off).dropna(how="all")
        return metrics.astype({metrics.columns[0]: int})
    except (OSError, ValueError, LookupError, TypeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(f"{path} is not the comma-separated table of numbers that was written ({reason}).") from None
