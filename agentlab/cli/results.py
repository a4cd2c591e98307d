"""What is printed when a run or a sweep ends."""

from collections import Counter
from pathlib import Path

from agentlab.cli.console import complain, print_table, say
from agentlab.cli.progress import duration
from agentlab.config.seats import split_seat
from agentlab.discovery.registry import registry
from agentlab.runs.comparing.groups import group_runs, seats_table, summary_table
from agentlab.runs.comparing.samples import by_seed, phases_of, seats_of
from agentlab.runs.exporting.agents import LIFE, in_phase
from agentlab.runs.store.folder import Run, open_runs
from agentlab.support.errors import UserError
from agentlab.support.tables import Table

_MOST_SEATS = 16


def show_run(run: Run) -> None:
    """Print a finished run's test, and what there is to know about how it was made."""
    note = "Means over the test lives." if (run.config["lifetime"] or 1) > 1 else "Means over the test trials."
    names = [name for name in run.test if not split_seat(name)[0]]
    general = Table("Test", names, [[run.test[name] for name in names]], note)
    if phases := phases_of(run):
        means = by_seed(run, phases)
        rows = [
            [
                phase,
                *(means.get(in_phase(name, phase) if LIFE + name in run.test_arrays else name) for name in names),
            ]
            for phase in phases
        ]
        general = Table("Test", ["phase", *names], rows, "Means per trial over the test lives.")
    print_table(registry().hook.agentlab_result_table(run=run) or general)
    if seats := seats_of(run):
        own = list(dict.fromkeys(name for seat, name in map(split_seat, run.test) if seat))
        rows = [[seat, *(run.test.get(f"{seat}.{name}") for name in own)] for seat in seats[:_MOST_SEATS]]
        note = f"result.json has all {len(seats)} seats." * (len(seats) > _MOST_SEATS)
        print_table(Table("By seat", ["seat", *own], rows, note))
    if evolved := run.result.get("evolved"):
        print_table(Table("The champion's evolved settings", ["key", "value"], list(evolved.items())))
    _show_caveats([run])
    say(f"\nDone in {duration(run.result['timings']['seconds'])}. Run folder: {run.folder}")


def show_sweep(folder: Path) -> None:
    """Print a sweep's summary. Raises if any job did not finish."""
    runs = open_runs(folder)
    groups = group_runs(runs)
    for table in filter(None, (summary_table(groups), seats_table(groups))):
        print_table(table)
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
