"""How long it takes to study many conditions, and many agents that differ."""

import os
import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import agentlab
from agentlab import Table
from timing import command, fastest

TASK = Path(__file__).parents[1] / "tests" / "hunches.py"


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _levels(count):
    return ",".join(f"{value:.3f}" for value in np.linspace(0, 1, count))


def many_conditions():
    model = (
        "environment=_hunch_doors",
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


def varied_agents():
    """Whole commands, and the lives alone."""
    model = ("environment=_hunch_doors", "affect=[_hunch]", "controller=_follower", "learner=none", "lifetime=300")
    model += ("agents=100000",)
    designs = (model, (*model, "vary={affect._hunch.rate:{beta:[2,4]},environment.pay:{uniform:[0,2]}}"))
    whole = fastest(*(partial(command, "--plugin", TASK, *design) for design in designs), repeats=3)
    os.environ["AGENTLAB_PLUGINS"] = str(TASK)
    labs = [agentlab.compose(*design) for design in designs]
    lives = fastest(*(partial(lab.live, lab.origin[None], 0, lab.agents) for lab in labs), repeats=3)
    rows = [[name, *times, times[1] / times[0]] for name, times in (("the command", whole), ("lab.live", lives))]
    return Table("100,000 agents of 300 trials, in seconds", ["", "identical", "varied", "ratio"], rows)
