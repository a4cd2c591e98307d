"""The verbs that sum runs up."""

from pathlib import Path

from agentlab.cli.console import print_table, say
from agentlab.cli.progress import Display, duration
from agentlab.cli.verbs.arguments import Arguments
from agentlab.cli.verbs.running import resume
from agentlab.config.compose import Composer
from agentlab.runs.folder import Run, find_runs
from agentlab.runs.retest import retest_composer
from agentlab.runs.single import vet
from agentlab.runs.sweep import is_hydra
from agentlab.support.tables import Table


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


def report(display: Display, folders: list[Path]) -> None:
    """Figures and statistics for runs and sweeps, as report.html in the first folder."""
    from agentlab.report.assemble import write_report

    with display.activity("Writing the report", None):
        page, tables = write_report(folders)
    for table in tables:
        print_table(table)
    say(f"\nReport: {page}")


def scan(display: Display, folder: Path, overrides: list[str]) -> None:
    """Silence each unit of a run's champion in turn, and rank the effects, as scan.html in the run."""
    from agentlab.report import drawing, page
    from agentlab.report import scan as scanning

    run = Run(folder)
    composer = retest_composer(run)
    scanning.scan(run, vet(composer.recipe(composer.compose(overrides))), overrides)
    with drawing.house_style():
        sections = scanning.sections(run)
        path = page.write_page(folder, "scan", "Lesion scan", sections)
    table = next(item for item in sections[0].items if isinstance(item, Table))
    rows = [[row[0], *(f"{effect.mean:+.2f}" for effect in row[1::2])] for row in table.rows[:12]]
    print_table(Table("The lesions that change fitness most", [table.columns[0], *table.columns[1::2]], rows))
    say(f"\nEvery unit, with intervals and a heat map: {path}")


VERBS = (
    reproduce,
    report,
    scan,
)
ARGUMENTS: Arguments = {
    "folders": (["folders"], {"type": Path, "nargs": "+"}),
    "study": (["study"], {}),
    "quick": (["--quick"], {"action": "store_true", "help": "a reduced version, of a few minutes"}),
}
