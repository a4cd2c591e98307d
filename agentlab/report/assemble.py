"""Puts a report together from the core's sections and the plugins'."""

from collections.abc import Sequence
from pathlib import Path

from agentlab.discovery.registry import registry
from agentlab.report import curves, general, individuals, inside, interventions, lives, methods, players, scan_sections
from agentlab.report.content import Section
from agentlab.report.drawing import house_style
from agentlab.report.findings import analyse
from agentlab.report.page import write_page
from agentlab.report.reproduce import marker
from agentlab.report.verdicts import RULES
from agentlab.runs.comparing.groups import Group, group_runs
from agentlab.runs.store.folder import Run, open_runs
from agentlab.support.paths import without_folders
from agentlab.support.tables import Table


def _claims(folder: Path, groups: Sequence[Group]) -> list[Section]:
    if not (found := marker(folder)):
        return []
    study, departures = found
    title = f"Published claims: {study.name}"
    note = f"This departs from the full design: {without_folders(departures)}. {RULES}" if departures else RULES
    rows = [[claim.text, claim.published, claim.ours, claim.ours.n, claim.verdict] for claim in study.claims(groups)]
    return [Section("Verdicts", [Table(title, ["claim", "published", "ours", "n", "verdict"], rows, note)])]


def write_report(
    folders: Sequence[Path], by: str | None = None, against: Sequence[str] = ()
) -> tuple[Path, list[Section]]:
    """Write report.html and report/ in the first folder. Returns the page, and the sections that sum it up.

    `by` names the signal or measure by which the look inside a trial is split, and `against` has the baselines of the
    contrasts, as KEY=VALUE.
    """
    runs = [run.finished or run for run in open_runs(*folders)]
    groups = group_runs(runs)
    finished = [group for group in groups if group.runs]
    with house_style():
        # These come first, since they refuse what they do not know.
        opening = [each for own in registry().hook.agentlab_report_opening(groups=finished) for each in own]
        # Fits are compared by how well they predict the people, and not by what their simulations earn.
        are_fits = all(group.config["fit"] for group in finished)
        findings, looked_inside = analyse([] if are_fits else finished, against), inside.sections(finished, by)
        overview = general.overview(runs, groups)
        if all(one.factor for one in findings.comparisons) and not findings.alone and not are_fits:
            overview.items += general.suggestion(finished)
        if are_fits and finished:
            overview.items.insert(0, "These results are of the fitted people as agents, simulated in the task.")
        answer = interventions.section(finished, findings)
        if not answer.items:
            overview.items += methods.terms(finished)
        leading = [*opening, answer, overview, players.section(finished), *_claims(folders[0], finished)]
        offered = registry().hook.agentlab_report_sections(groups=finished)
        sections = [
            *leading,
            individuals.section(findings.correlations),
            curves.learning(finished),
            curves.evolved(finished),
            lives.section(finished),
            *looked_inside,
            *(section for own in reversed(offered) for section in own),
            *scan_sections.sections(finished),
            methods.section(finished, findings),
            general.configuration(runs),
        ]
        title = f"Report on {', '.join(path.resolve().name for path in folders)}"
        return write_page(folders[0], "report", title, sections), leading


def write_scans(folder: Path, runs: Sequence[Run]) -> tuple[Path, list[Section]]:
    """Write scan.html and scan/ in `folder`, from the scans that `runs` hold. Returns the page and its sections."""
    with house_style():
        sections = scan_sections.sections(group_runs(runs))
        return write_page(folder, "scan", f"Lesion scan of {folder.resolve().name}", sections), sections
