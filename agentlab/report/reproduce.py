"""Turns a published design into an ordinary sweep, and says how long it will take."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from agentlab.config.compose import Composer
from agentlab.discovery.registry import registry
from agentlab.report.content import Reproduction
from agentlab.runs.comparing.groups import identity
from agentlab.runs.launching import sweep
from agentlab.runs.store.folder import open_runs
from agentlab.support.errors import UserError, choices
from agentlab.support.files import write_text

_MARKER = ".hydra/reproduction.json"
_SAMPLE_SECONDS = 0.5


def find_reproduction(name: str) -> Reproduction:
    """The study that a plugin offers under `name`."""
    studies = {study.name: study for offer in registry().hook.agentlab_reproductions() for study in offer}
    if name not in studies:
        raise UserError(f"There is no study '{name}' to reproduce. {choices(name, studies)}")
    return studies[name]


def plan(composer: Composer, study: Reproduction, overrides: Sequence[str], quick: bool) -> Path:
    """Lay out the study's jobs, with `overrides` on each, and return the sweep's folder. Nothing is run."""
    jobs: dict[tuple[str, ...], None] = {}
    for grid in study.grids:
        by_key = {item.partition("=")[0]: item for item in (*grid, *(study.quick if quick else ()), *overrides)}
        master = composer.compose(list(by_key.values()), multirun=True)
        jobs |= dict.fromkeys(map(tuple, sweep.expand(composer, master)))
    folder = sweep.plan(composer, master, sorted(jobs, key=_seed))
    changes = [override for override in overrides if not sweep.is_hydra(override)]
    write_text(folder / _MARKER, json.dumps({"study": study.name, "quick": quick, "overrides": changes}))
    return folder


def _seed(job: Sequence[str]) -> int:
    """Running seed by seed keeps a half-done design balanced."""
    return next((int(item[5:]) for item in job if item.startswith("seed=") and item[5:].isdecimal()), 0)


def marker(folder: Path) -> tuple[Reproduction, str] | None:
    """The study that a folder reproduces, if any, and how it departs from the full design."""
    if not (folder / _MARKER).exists():
        return None
    saved = json.loads((folder / _MARKER).read_text("utf-8-sig"))
    # We ship no people's data, so naming their file is part of the design.
    changes = [override for override in saved["overrides"] if not override.startswith("data.file=")]
    departures = ["--quick, a reduced version"] * saved["quick"] + changes
    return find_reproduction(saved["study"]), "; ".join(departures)


def estimate_seconds(folder: Path) -> float:
    """From the first steps of one job of each kind, on this machine's cores."""
    pace: dict[str, float] = {}
    total = 0.0
    for run in open_runs(folder):
        kind, lab = identity(run.config), run.lab
        if kind not in pace and lab.iterations:
            lab.prepare()  # compiling is not part of the pace
            training, began, steps = lab.learner.start(lab, None), time.monotonic(), 0
            while steps < lab.iterations and time.monotonic() - began < _SAMPLE_SECONDS:
                training.step(steps)
                steps += 1
            pace[kind] = (time.monotonic() - began) / steps
        total += pace.get(kind, 0) * lab.iterations
    return total
