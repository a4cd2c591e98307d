"""The verbs that show what happens inside a trial."""

from pathlib import Path

from agentlab.cli.console import say
from agentlab.cli.progress import Display
from agentlab.cli.verbs.arguments import Arguments
from agentlab.runs.folder import Run


def replay(display: Display, folder: Path) -> None:
    """Draw the champion's first test trials, as replay.gif in the run."""
    from agentlab.report.replay import write_replay

    with display.activity("Drawing", None):
        path = write_replay(Run(folder))
    say(f"Replay: {path}")


VERBS = (replay,)
ARGUMENTS: Arguments = {}
