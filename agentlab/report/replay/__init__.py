"""Replays: a page that plays a run's test trials, and a GIF of them."""

from pathlib import Path
from typing import NamedTuple

from agentlab.report.replay.gif import write_gif
from agentlab.report.replay.page import render_page
from agentlab.report.replay.plan import shoot
from agentlab.runs.folder import Run
from agentlab.support.files import write_text


class Replay(NamedTuple):
    """What was written. `cut_at` is the number of steps shown, if some trials go on for longer."""

    page: Path
    gif: Path | None
    cut_at: int | None


def write_replay(run: Run, agent: int = 0, trial: int = 0, age: int | None = None, steps: int | None = None) -> Replay:
    """Write replay.html in the run's folder, and replay.gif if the task can be drawn.

    They show `agent` in the test's trials from `trial` on, at the `age` given, for at most `steps` steps each.
    """
    film, page, gif = shoot(run, agent, trial, age, steps), run.folder / "replay.html", run.folder / "replay.gif"
    if film.drawn:
        write_gif(film, gif)
    write_text(page, render_page(film, f"Replay of {run.folder.resolve().name}"))
    return Replay(page, gif if film.drawn else None, film.cut_at)
