"""The report's look inside the agent: its feelings, traits and units as the test's trials go by."""

from collections.abc import Sequence

from agentlab.config.seats import number_of
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Channel, Feeling, Trait, Unit
from agentlab.report.content import Section
from agentlab.report.inside import course_charts, network
from agentlab.report.inside.courses import Courses, follow
from agentlab.report.inside.sample import FEW, Sample, choose, coarser
from agentlab.report.inside.split import Split, find_split, offers, refusal
from agentlab.report.scan import read_scan
from agentlab.runs.comparing.groups import Group
from agentlab.runs.comparing.samples import seats_of, singled_out
from agentlab.runs.exporting.stepping import channels, lifetime, staleness
from agentlab.support.errors import UserError

_TITLE, _WIDEST, _MOST_NETWORKS, _MOST_PLAYERS = "Inside the agent", 4096, 3, 3
# The most conditions, the most trials of each run, and roughly the seconds that further seeds may take.
_PLAIN, _SPLIT = (32, 64, 1.5), (4, 256, 8.0)


def sections(groups: Sequence[Group], by: str | None = None) -> list[Section]:
    """Feelings and traits over a trial and a life, for groups of finished runs.

    With `by`, the name of a signal or measure, they are split by it and so are the units, and each condition's
    network gets a section on how it codes `by`. A name that no group has is refused. Of several players, the first
    few that differ each get all that.
    """
    seats = singled_out([group.runs[0] for group in groups]) or ["player0"]
    if not all(seats_of(group.runs[0]) for group in groups):
        return _of_one(groups, by, None, _TITLE)
    found = []
    for seat in seats[:_MOST_PLAYERS]:
        own = [group for group in groups if seat in seats_of(group.runs[0])]
        found += _of_one(own, by, number_of(seat), f"Inside {seat}")
    return found


def _of_one(groups: Sequence[Group], by: str | None, player: int | None, title: str) -> list[Section]:
    most, trials, seconds = _PLAIN if by is None else _SPLIT
    kept, problems, unseen = _select(groups, by, most, player)
    if not kept:
        return [Section(title, list(problems))] if problems else []

    chosen = choose(kept, trials, seconds, player)
    split = None if by is None else find_split([sample for _, samples in chosen for sample in samples], by)
    if split and not split.labels:
        return [Section(title, [f"'{by}' does not apply in any of these trials: it is always NaN."])]
    section = Section(title, [_scope(chosen, len(kept) + unseen, split), *problems])
    section.items += filter(None, dict.fromkeys(group.runs[0].replay_caveat for group, _ in chosen))
    conditions = [(group.label, _follow_seeds(samples, split)) for group, samples in chosen]
    if not (views := course_charts.views(conditions)):
        section.items = []
    for view in views:
        if len(chosen) > FEW:
            section.items += course_charts.trend_charts([group for group, _ in chosen], conditions, view)
            continue
        section.items += course_charts.line_chart(conditions, view, split)
        section.items += course_charts.heat_maps(conditions, view, split) if split else []
    return [section, *(_networks([group for group, _ in chosen], split, len(groups) > 1, player) if split else [])]


def _select(
    groups: Sequence[Group], by: str | None, most: int, player: int | None
) -> tuple[list[Group], list[str], int]:
    """A few groups that have something to show, why others cannot be run again, and how many were not opened."""
    kept, opened, problems, unseen = list[Group](), list[Lab](), list[str](), len(groups)
    spread = coarser(groups, most)
    others = [group for group in groups if by and not any(group is each for each in spread)]
    for group in [*spread, *others]:
        if len(kept) == most:
            break
        unseen -= 1
        try:
            problem = staleness(group.runs[0])
        except UserError as error:
            problem = f"The test's trials cannot be run again to look inside them. {error}"
        if problem:
            problems.append(problem)
            continue
        opened.append(lab := group.runs[0].lab.testing.seen_from(player))
        if _watched(lab, wide=False) if by is None else offers(lab, by):
            kept.append(group)
    if by is not None and groups and not kept:
        raise refusal(opened[0], by) if opened else UserError(problems[0])
    return kept, list(dict.fromkeys(problems)), unseen


def _watched(lab: Lab, wide: bool) -> list[Channel]:
    found = channels(lab, Feeling, Trait, Unit)
    return [each for each in found if (each.rows <= _WIDEST if wide else course_charts.is_drawn_as_lines(each))]


def _follow_seeds(samples: Sequence[Sample], split: Split | None) -> list[Courses]:
    """Heat maps show only the first seed, since a unit's number means nothing in another."""
    return [follow(each, _watched(each.lab, split is not None and each is samples[0]), split) for each in samples]


def _scope(chosen: Sequence[tuple[Group, list[Sample]]], conditions: int, split: Split | None) -> str:
    """Says how much of the study the figures cover."""
    sizes = sorted({sample.size for _, samples in chosen for sample in samples})
    unit = "lives" if lifetime(chosen[0][1][0].lab) > 1 else "trials"
    text = f"The figures follow {'up to ' * (len(sizes) > 1)}{sizes[-1]} test {unit} of each run."
    if len(chosen) < conditions:
        text += f" Running them again takes time, so they show a spread of {len(chosen)} of {conditions} conditions."
    if seeds := next((len(samples) for group, samples in chosen if len(samples) < len(group.runs)), 0):
        text += f" They show only the first {f'{seeds} seeds' if seeds > 1 else 'seed'} of a condition."
    if len(chosen) < conditions or seeds:
        text += " Report fewer runs to see the others."
    if split is None:
        text += " Add --by NAME to split them by a signal or measure, and to see how the units code it."
    return text


def _networks(groups: Sequence[Group], split: Split, named: bool, player: int | None) -> list[Section]:
    """One network stands for each condition: the best that has a lesion scan, or else the best."""
    found = []
    for group in [group for group in groups if channels(group.runs[0].lab.seen_from(player), Unit)][:_MOST_NETWORKS]:
        scanned = [run for run in group.runs if read_scan(run)]
        run = max(scanned, key=lambda run: run.merit or 0.0) if scanned else group.best
        found.append(network.section(run, split, group.label if named else "", player))
    return found
