"""The config keys under `data`."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from agentlab.model.parts import Settings

# The command line makes 1, true and null into other types, but they stand for what a cell says.
Text = Annotated[str, BeforeValidator(lambda cell: "null" if cell is None else _spelt(cell))]


def _spelt(cell: object) -> object:
    return str(cell).lower() if isinstance(cell, bool) else cell


class DataSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: Path | list[Path] | None = Field(None, description="people's trials: files, folders or patterns")
    sheet: str | None = Field(None, description="the sheet to read, of a workbook that has several")
    subject: str | None = Field(None, description="the column that names the person; null for a usual name")
    session: str | None = Field(None, description="a column at whose every change the person starts afresh")
    trial: str | None = Field(None, description="a column that changes with each trial, where trials have several rows")
    by: dict[str, str] = Field({}, description="settings that differ by a column's condition, as {KEY:COLUMN}")
    group: str | None = Field(None, description="the column that puts people into groups")
    order: str | list[str] | None = Field(None, description="columns to sort each person's rows by")
    where: dict[str, Text | list[Text]] = Field({}, description="the rows to keep, as {COLUMN:VALUE}")
    columns: dict[str, str | list[str] | None] = Field({}, description="columns of other names, as {CHANNEL:COLUMN}")
    codes: dict[str, dict[Text, float | None]] = Field({}, description="what cells mean, as {CHANNEL:{CELL:NUMBER}}")
