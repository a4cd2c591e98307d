"""Printing. Text goes out as it is: brackets in a name or a path are never markup."""

import codecs
import io
import sys
import unicodedata

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from agentlab.support.tables import Table

_LOG_WIDTH = 400
_STAND_INS = {"−": "-", "–": "-", "—": "-", "×": "x", "±": "+/-", "≥": ">=", "≤": "<=", "→": "->", "…": "...", "─": "-"}
_STAND_INS |= dict(zip("▁▂▃▄▅▆▇█", "__--==##", strict=True))


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """What is printed for a character that the output's encoding lacks: `rho` for ρ."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    greek = name.startswith("GREEK SMALL LETTER") and name.split()[-1].lower().replace("lamda", "lambda")
    return _STAND_INS.get(character) or greek or character.encode("ascii", "backslashreplace").decode(), error.start + 1


codecs.register_error("agentlab", _spell_out)


def tolerate_any_encoding() -> None:
    """Have all that this process prints, help and plugins' text too, survive an encoding such as cp1252."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="agentlab")


def _printable(text: str, screen: Console) -> str:
    return text.encode(screen.encoding, "agentlab").decode(screen.encoding)


console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str, style: str | None = None) -> None:
    """Print a line to the standard output."""
    console.print(_printable(text, console), style=style, soft_wrap=True)


def complain(text: str, style: str = "red") -> None:
    """Print a line to the standard error."""
    errors.print(_printable(text, errors), style=style, soft_wrap=True)


def _fitting(table: Table, cells: list[list[str]], width: int) -> list[list[int]]:
    """The columns, in as few sets as fit the screen, each led by the key columns."""
    widths = [max(map(len, column)) + 2 for column in zip(table.columns, *cells, strict=True)]
    # Long text is better folded than split off.
    return table.blocks(widths, width) if max(widths) < width // 2 else [list(range(len(widths)))]


def print_table(table: Table) -> None:
    """Print a table, split into several if it is wider than the terminal."""
    screen = console if console.is_terminal else Console(markup=False, emoji=False, width=_LOG_WIDTH)
    cells = [[_printable(cell, screen) for cell in row] for row in table.cells()]
    say(f"\n{table.title}", "bold")
    for columns in _fitting(table, cells, screen.width):
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for column in columns:
            drawn.add_column(_printable(table.columns[column], screen), overflow="fold")
        for row in cells:
            drawn.add_row(*(row[column] for column in columns))
        screen.print(drawn, "")
    if table.note:
        say(table.note, "dim")
