"""Replaces the results of a run as one whole.

The new files are gathered in a hidden folder, and renaming that to `.finished` is the one step at which they take
over. They are then moved into place. If the process is killed meanwhile, whoever next opens the run moves the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentlab.support.files import flush, move, replacing_folder

RESULT, AGENTS, POSTERIOR = "result.json", "agents.csv", "posterior.nc"
CHAMPION, POPULATION, TEST, HISTORY = "champion.npz", "population.npz", "test.npz", "history.npz"
# result.json is last, so that it never promises too much.
RESULTS = (CHAMPION, POPULATION, TEST, HISTORY, AGENTS, POSTERIOR, RESULT)
ARRIVING = ".finished"


@contextmanager
def replacing_results(folder: Path, durable: bool) -> Iterator[Path]:
    """Give a folder in which to write the new results. With `durable`, they reach the disk before the old ones go."""
    with replacing_folder(folder / ARRIVING) as new:
        yield new
        for file in new.iterdir() if durable else ():
            flush(file)
    settle(folder)


def settle(folder: Path) -> None:
    """Move results that have taken over into place. Any number of processes may do so at once."""
    arriving = folder / ARRIVING
    if arriving.is_dir() and not arriving.is_symlink():
        with suppress(OSError):  # in a read-only folder, `located` finds them
            for name in RESULTS:
                with suppress(FileNotFoundError):
                    move(arriving / name, folder / name)
            arriving.rmdir()


def located(folder: Path, name: str) -> Path:
    """Where the current version of one of the results is."""
    settle(folder)
    arriving = folder / ARRIVING / name
    return arriving if arriving.exists() else folder / name
