"""The verbs that run, continue and test experiments."""

from collections.abc import Sequence
from pathlib import Path

from agentlab.cli.progress import Display
from agentlab.cli.results import show_run, show_sweep
from agentlab.cli.verbs.arguments import Arguments
from agentlab.config.compose import Composer
from agentlab.runs.launching import commands
from agentlab.runs.launching.single import start_run
from agentlab.runs.store.folder import Run, find_runs


def launch(composer: Composer, overrides: Sequence[str], multirun: bool, display: Display) -> None:
    """Start the run or the sweep that the overrides describe, and show its results."""
    if multirun:
        show_sweep(commands.start_sweep(composer, overrides, display))
    else:
        show_run(start_run(composer, overrides, display))


def resume(display: Display, folder: Path, overrides: list[str]) -> None:
    """Continue a run, or every unfinished job of a sweep. More generations or episodes extend it."""
    commands.resume(folder, overrides, display)
    _show(folder)


def _show(folder: Path) -> None:
    if find_runs(folder) == [folder]:
        show_run(Run(folder))
    else:
        show_sweep(folder)


def test(display: Display, folder: Path, overrides: list[str], multirun: bool) -> None:
    """Test a run's champion, or every champion of a sweep, on the same trials under changed conditions."""
    _show(commands.retest(folder, overrides, multirun, display))


VERBS = (
    resume,
    test,
)
ARGUMENTS: Arguments = {
    "multirun": (["-m", "--multirun"], {"action": "store_true", "help": "sweep over the overrides"})
}
