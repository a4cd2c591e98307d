"""Printing. Text goes out as it is: brackets in a name or a path are never markup."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from agentlab.support.tables import Table

_LOG_WIDTH = 400

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str, style: str | None = None) -> None:
    console.print(text, style=style, soft_wrap=True)


def complain(text: str, style: str = "red") -> None:
    errors.print(text, style=style, soft_wrap=True)


def _fitting(table: Table, cells: list[list[str]], width: int) -> list[list[int]]:
    """The columns, in as few sets as fit the screen, each led by the key columns."""
    widths = [max(map(len, column)) + 2 for column in zip(table.columns, *cells, strict=True)]
    keys = list(range(table.keys))
    sets = [list(keys)]
    for column in range(table.keys, len(widths)):
        if len(sets[-1]) > len(keys) and sum(widths[index] for index in (*sets[-1], column)) > width:
            sets.append(list(keys))
        sets[-1].append(column)
    # Long text is better folded than split off.
    return sets if max(widths) < width // 2 else [list(range(len(widths)))]


def print_table(table: Table) -> None:
    screen = console if console.is_terminal else Console(markup=False, emoji=False, width=_LOG_WIDTH)
    cells = table.cells()
    say(f"\n{table.title}", "bold")
    for columns in _fitting(table, cells, screen.width):
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for column in columns:
            drawn.add_column(table.columns[column], overflow="fold")
        for row in cells:
            drawn.add_row(*(row[column] for column in columns))
        screen.print(drawn, "")
    if table.note:
        say(table.note, "dim")
