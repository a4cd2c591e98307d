"""The section on worlds of several players: results by seat, and what came of each pairing of champions."""

from collections.abc import Sequence

import numpy as np

from agentlab.report.content import Chart, Section
from agentlab.report.dots import Row, row_chart
from agentlab.report.drawing import result_label
from agentlab.runs.comparing.groups import Group, seats_table
from agentlab.runs.comparing.pairings import guests_in
from agentlab.runs.comparing.samples import mixes_champions, seats_of, singled_out, subject
from agentlab.runs.store.folder import Run
from agentlab.support.tables import Table

_PAIRINGS = (
    "Mean fitness in the test. A row's champion hosts each column's guest, and champions are named by their seeds. "
    "Where the two are the same, it is that champion among its own. In the means and figures above, a champion's "
    "value is its jackknife pseudo-value over all its pairings, which may lie outside the range of these."
)


def section(groups: Sequence[Group]) -> Section:
    """Empty unless the finished groups have several players."""
    if (table := seats_table(groups)) is None:
        return Section("Players")
    mixed = [group for group in groups if mixes_champions(group.runs)]
    return Section("Players", [table, *_charts(groups), *(_pairings(group, groups) for group in mixed)])


def _charts(groups: Sequence[Group]) -> list[Chart]:
    names = [f"{seat}.fitness" for seat in singled_out([group.runs[0] for group in groups])[:3]]
    columns = {
        result_label(name): [Row(group.sample(name), group.estimate(name)) for group in groups] for name in names
    }
    if len({str(row.values) for rows in columns.values() for row in rows}) < 2:
        return []
    chart = row_chart("Fitness by seat", [group.label * bool(group.keys) for group in groups], columns, "")
    low, high = zip(*(axis.get_xlim() for axis in chart.figure.axes), strict=True)
    for axis in chart.figure.axes:  # so that the seats can be compared by eye
        axis.set_xlim(min(low), max(high))
    return [chart]


def _pairings(group: Group, groups: Sequence[Group]) -> Table:
    """For the first seat whose guest differs between the runs. It is a mean over the guests of any other seats."""
    guests = [guests_in(run.config) for run in group.runs]
    seat = next(seat for seat in guests[0] if len({own[seat] for own in guests}) > 1)
    hosts = [each for each in seats_of(group.runs[0]) if each not in guests[0]]
    cells: dict[tuple[str, str], list[Run]] = {}
    for run, own in zip(group.runs, guests, strict=True):
        cells.setdefault((str(subject(run)), str(own[seat].who)), []).append(run)
    rows, columns = (sorted({pair[side] for pair in cells}, key=lambda who: (len(who), who)) for side in (0, 1))
    for run in _at_home(group, groups) if rows == columns else ():
        cells.setdefault((str(subject(run)),) * 2, [run])

    def mean(host: str, guest: str, seats: Sequence[str]) -> float | None:
        values = [run.test[f"{each}.fitness"] for run in cells.get((host, guest), ()) for each in seats]
        return float(np.mean(values)) if values else None

    lines = [
        [whose, host, *(mean(host, guest, seats) for guest in columns)]
        for whose, seats in (("the guest", [seat]), ("the hosts", hosts))
        for host in rows
        if seats
    ]
    return Table(f"Pairings: {group.label}", ["fitness of", "host", *columns], lines, _PAIRINGS, 2)


def _at_home(group: Group, groups: Sequence[Group]) -> list[Run]:
    """The runs of the same champions under the same conditions, but without guests."""
    own = group.condition
    changes = {key: value for key, value in own.changes.items() if not key.endswith(".init")}
    alike = (
        other for other in groups if (other.condition.training, other.condition.changes) == (own.training, changes)
    )
    return [run for other in alike for run in other.runs]
