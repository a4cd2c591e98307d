"""What is printed when a run or a sweep ends."""

from collections import Counter
from pathlib import Path

from agentlab.cli.console import complain, print_table, say
from agentlab.cli.progress import duration
from agentlab.discovery.registry import registry
from agentlab.runs.comparing.groups import group_runs, summary_table
from agentlab.runs.comparing.samples import by_seed, phases_of
from agentlab.runs.exporting.agents import LIFE, in_phase
from agentlab.runs.store.folder import Run, open_runs
from agentlab.support.errors import UserError
from agentlab.support.tables import Table


def show_run(run: Run) -> None:
    """Print a finished run's test, and what there is to know about how it was made."""
    note = "Means over the test lives." if (run.config["lifetime"] or 1) > 1 else "Means over the test trials."
    general = Table("Test", list(run.test), [list(run.test.values())], note)
    if phases := phases_of(run):
        means = by_seed(run, phases)
        rows = [
            [
                phase,
                *(means.get(in_phase(name, phase) if LIFE + name in run.test_arrays else name) for name in run.test),
            ]
            for phase in phases
        ]
        general = Table("Test", ["phase", *run.test], rows, "Means per trial over the test lives.")
    print_table(registry().hook.agentlab_result_table(run=run) or general)
    if evolved := run.result.get("evolved"):
        print_table(Table("The champion's evolved settings", ["key", "value"], list(evolved.items())))
    _show_caveats([run])
    say(f"\nDone in {duration(run.result['timings']['seconds'])}. Run folder: {run.folder}")


def show_sweep(folder: Path) -> None:
    """Print a sweep's summary. Raises if any job did not finish."""
    runs = open_runs(folder)
    print_table(summary_table(group_runs(runs)))
    _show_caveats(runs)
    say(f"\nSweep folder: {folder}")
    unfinished = [run for run in runs if run.status != "done"]
    for run in unfinished:
        complain(f"job {run.folder.name} ({' '.join(run.overrides)}) {run.status}: {run.result.get('error', '')}")
    if unfinished:
        raise UserError(
            f"{len(unfinished)} of {len(runs)} jobs did not finish; a failed one has an error.log. "
            "Mend the cause, then use `agentlab resume`."
        )


def _show_caveats(runs: list[Run]) -> None:
    for caveat, count in Counter(caveat for run in runs for caveat in run.caveats).items():
        say(f"{count} of {len(runs)} jobs: {caveat}" if len(runs) > 1 else caveat, "yellow")
