"""The verb that asks whether a fit could have found the truth."""

from pathlib import Path

from agentlab.cli.console import print_table, say
from agentlab.cli.progress import Display
from agentlab.cli.verbs.arguments import Arguments
from agentlab.discovery.registry import registry
from agentlab.runs.store.folder import open_runs
from agentlab.support.errors import UserError
from agentlab.support.notices import listening
from agentlab.support.tables import Table

_MOST_REPEATS = 1000


def recover(display: Display, fits: list[Path], repeats: int) -> None:
    """Simulate the fitted people and fit them again, with each model. Writes recovery.html in the first folder."""
    from agentlab.report.drawing import house_style
    from agentlab.report.page import write_page

    if not 1 <= repeats <= _MOST_REPEATS:
        raise UserError(f"--repeats {repeats}: give a number from 1 to {_MOST_REPEATS:,}.")
    runs = open_runs(*fits)
    for run in (run for run in runs if run.status != "done" or not run.config["fit"]):
        raise UserError(f"{run.folder} is not a finished fit. Give the folder of a run with learner=fit.")
    with listening(display.activity), house_style():
        sections = registry().hook.agentlab_recovery(runs=runs, repeats=repeats) or []
        page = write_page(fits[0], "recovery", f"Recovery of {', '.join(fit.resolve().name for fit in fits)}", sections)
    for item in (item for section in sections for item in section.items):
        if isinstance(item, Table):
            print_table(item)
        elif isinstance(item, str):
            say(f"\n{item}")
    say(f"\nThe figures: {page}")


VERBS = (recover,)
ARGUMENTS: Arguments = {
    "fits": (["fits"], {"type": Path, "nargs": "+"}),
    "repeats": (["--repeats"], {"type": int, "default": 5, "metavar": "N", "help": "simulated studies of each model"}),
}
