"""How long a report of many conditions takes."""

import resource
import tempfile
from pathlib import Path

import numpy as np

import agentlab
from agentlab import Table
from timing import command

TASK = Path(__file__).parents[1] / "tests" / "hunches.py"


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _levels(count):
    return ",".join(f"{value:.3f}" for value in np.linspace(0, 1, count))


def many_conditions():
    model = (
        "environment=_doors",
        "affect=[_hunch]",
        "controller=_follower",
        "learner=none",
        "agents=200",
        "lifetime=200",
    )
    designs = {
        "5 × 5 numbers": (f"environment.pay={_levels(5)}", f"affect._hunch.rate={_levels(5)}"),
        "20 × 20 numbers": (f"environment.pay={_levels(20)}", f"affect._hunch.rate={_levels(20)}"),
        "20 × 10 numbers × lesion": (
            f"environment.pay={_levels(20)}",
            f"affect._hunch.rate={_levels(10)}",
            "lesion=[],[hunch]",
        ),
    }
    rows = []
    for name, design in designs.items():
        with tempfile.TemporaryDirectory() as folder:
            command("--plugin", TASK, "-m", *model, *design, f"hydra.sweep.dir={folder}/sweep")
            before = _cpu_seconds()
            seconds, megabytes = command("--plugin", TASK, "report", f"{folder}/sweep")
            rows.append([name, len(agentlab.load(f"{folder}/sweep").runs), seconds, _cpu_seconds() - before, megabytes])
    columns = ["design", "conditions", "seconds", "CPU seconds", "peak MB"]
    return Table("A report of many conditions", columns, rows, "Each has 200 agents, which live 200 trials.")
