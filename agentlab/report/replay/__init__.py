"""Replays: a page that plays a run's test trials, and a GIF of them."""

from pathlib import Path
from typing import NamedTuple

from agentlab.report.replay.gif import write_gif
from agentlab.report.replay.page import render_page
from agentlab.report.replay.plan import shoot
from agentlab.runs.exporting.stepping import staleness
from agentlab.runs.store.folder import Run
from agentlab.support.files import write_text


class Replay(NamedTuple):
    """What was written, and what the page warns its reader of."""

    page: Path
    gif: Path | None
    caveats: list[str]


def write_replay(run: Run, agent: int = 0, trial: int = 0, age: int | None = None, steps: int | None = None) -> Replay:
    """Write replay.html in the run's folder, and replay.gif if the task can be drawn.

    They show `agent` in the test's trials from `trial` on, at the `age` given, for at most `steps` steps each.
    """
    run = run.finished or run
    film, page, gif = shoot(run, agent, trial, age, steps), run.folder / "replay.html", run.folder / "replay.gif"
    caveats = [run.replay_caveat] * bool(run.replay_caveat)
    if run.finished is None:
        caveats.append("This run has not finished. The replay shows the best agent at its last checkpoint.")
    if problem := staleness(run):
        caveats.append(f"The replay shows the experiment as it is now: {problem}")
    if film.cut_at:
        what = "steps of each trial" if film.timeline.unit == "step" else "trials of each life"
        caveats.append(f"Only the first {film.cut_at:,} {what} are shown. Add --steps N to see more.")
    if film.drawn:
        write_gif(film, gif)
    folder = run.folder.resolve()
    name = f"{folder.parent.name}/{folder.name}" if folder.name.isdecimal() else folder.name
    write_text(page, render_page(film, f"Replay of {name}", caveats))
    return Replay(page, gif if film.drawn else None, caveats)
