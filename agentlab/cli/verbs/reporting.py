"""The verbs that sum runs up."""

from dataclasses import replace
from pathlib import Path

from agentlab.cli.console import print_table, say
from agentlab.cli.progress import Display, duration
from agentlab.cli.verbs.arguments import Arguments
from agentlab.cli.verbs.running import resume
from agentlab.config.compose import Composer
from agentlab.runs.launching.retest import champions_in, retest_composer
from agentlab.runs.launching.single import vet
from agentlab.runs.launching.sweep import is_hydra
from agentlab.runs.store.folder import find_runs
from agentlab.support.tables import Table

_MOST_PRINTED, _LONGEST_PRINTED = 12, 60


def reproduce(display: Display, study: str, overrides: list[str], quick: bool) -> None:
    """Run a paper's whole design as a resumable sweep, and report a verdict on each of its claims."""
    from agentlab.report.reproduce import estimate_seconds, find_reproduction, plan

    composer = Composer()
    with display.activity("Checking every job", None):
        folder = plan(composer, find_reproduction(study), overrides, quick)
    display.folder = folder
    seconds = estimate_seconds(folder)
    size = "The reduced version (--quick)" if quick else "The design"
    say(f"{size} is {len(find_runs(folder))} jobs. On this machine's cores that takes roughly {duration(seconds)}.")
    resume(display, folder, [override for override in overrides if is_hydra(override)])
    report(display, [folder])


def report(display: Display, folders: list[Path], by: str | None = None, against: list[str] | None = None) -> None:
    """Figures and statistics for runs and sweeps, as report.html in the first folder."""
    from agentlab.report.assemble import write_report
    from agentlab.report.interventions import ANSWER

    with display.activity("Writing the report", None):
        page, sections = write_report(folders, by, against or ())
    # The answer opens the page, but closes the output, where the eye rests.
    for section in sorted(sections, key=lambda section: section.title == ANSWER):
        for table in (item for item in section.items if isinstance(item, Table)):
            is_long = len(table.rows) > _LONGEST_PRINTED
            cut = f"These are the first {_MOST_PRINTED} of {len(table.rows):,} rows. The report has them all."
            print_table(replace(table, rows=table.rows[:_MOST_PRINTED], note=cut) if is_long else table)
        for paragraph in (item for item in section.items if isinstance(item, str)):
            say(f"\n{paragraph}")
    say(f"\nReport: {page}")


def scan(display: Display, folder: Path, overrides: list[str]) -> None:
    """Silence each unit in turn, in a run's champion or every champion of a sweep. Writes scan.html in the folder."""
    from agentlab.report import scan as scanning
    from agentlab.report.assemble import write_scans

    runs = [run.finished or run for run in champions_in(folder, display)]
    composers = map(retest_composer, runs)
    labs = [vet(composer.recipe(composer.compose(overrides))) for composer in composers]
    for run in runs:
        scanning.scan(run, labs.pop(0), overrides)
    page, sections = write_scans(folder, runs)
    for section in sections:
        table = next(item for item in section.items if isinstance(item, Table))
        rows = [[row[0], *row[1::3]] for row in table.rows[:_MOST_PRINTED]]
        note = "Lesioned less intact, mean [95% interval], for the lesions that change the return most."
        print_table(Table(section.title, [table.columns[0], *table.columns[1::3]], rows, note))
        for paragraph in (item for item in section.items if isinstance(item, str)):
            say(f"\n{paragraph}")
    say(f"\nThe figures, and the whole table: {page}")


VERBS = (
    reproduce,
    report,
    scan,
)
ARGUMENTS: Arguments = {
    "folders": (["folders"], {"type": Path, "nargs": "+"}),
    "by": (["--by"], {"metavar": "NAME", "help": "split feelings, traits and units by this signal or measure"}),
    "against": (
        ["--against"],
        {
            "action": "append",
            "metavar": "KEY=VALUE",
            "help": "the baseline with which a swept key's values are compared",
        },
    ),
    "study": (["study"], {}),
    "quick": (["--quick"], {"action": "store_true", "help": "a reduced version, of a few minutes"}),
}
