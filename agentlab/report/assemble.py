"""Puts a report together from the core's sections and the plugins'."""

from collections.abc import Sequence
from pathlib import Path

from agentlab.discovery.registry import registry
from agentlab.report import general, interventions, scan
from agentlab.report.content import Section
from agentlab.report.drawing import house_style
from agentlab.report.page import write_page
from agentlab.report.reproduce import marker
from agentlab.report.verdicts import RULES
from agentlab.runs.folder import open_runs
from agentlab.runs.groups import Group, group_runs
from agentlab.support.tables import Table


def _claims(folder: Path, groups: Sequence[Group]) -> list[Section]:
    if not (found := marker(folder)):
        return []
    study, departures = found
    title = f"Published claims: {study.name}"
    note = f"This departs from the full design: {departures}. {RULES}" if departures else RULES
    rows = [[claim.text, claim.published, claim.ours, claim.ours.n, claim.verdict] for claim in study.claims(groups)]
    return [Section("Verdicts", [Table(title, ["claim", "published", "ours", "n", "verdict"], rows, note)])]


def write_report(folders: Sequence[Path]) -> tuple[Path, list[Table]]:
    """Returns the page, and the tables that sum it up."""
    runs = open_runs(*folders)
    groups = group_runs(runs)
    finished = [group for group in groups if group.runs]
    with house_style():
        leading = [general.overview(runs, groups), *_claims(folders[0], finished), *interventions.sections(finished)]
        offered = registry().hook.agentlab_report_sections(groups=finished)
        sections = [
            *leading,
            *general.learning_curves(finished),
            *(section for own in reversed(offered) for section in own),
            *(section for group in finished for run in group.runs for section in scan.sections(run)),
            general.configuration(runs),
        ]
        page = write_page(
            folders[0], "report", f"Report on {', '.join(path.resolve().name for path in folders)}", sections
        )
    return page, [item for section in leading for item in section.items if isinstance(item, Table)]
