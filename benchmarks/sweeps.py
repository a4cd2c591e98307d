"""What a job costs in a sweep, beside a command of its own, and how soon a large sweep starts."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentlab import Table
from timing import command

TINY = ("+experiment=fear", "learner.population=6", "learner.trials=9", "learner.generations=1", "test.trials=20")


def _best(*arguments):
    return min(command(*arguments)[0] for _ in range(3))


def _until_the_first_job(*overrides):
    with tempfile.TemporaryDirectory() as folder:
        arguments = [sys.executable, "-m", "agentlab", "-m", *TINY, *overrides, "hydra.sweep.dir=sweep"]
        began = time.perf_counter()
        with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while not Path(folder, "sweep/0/result.json").exists():
                if process.poll() is not None:
                    raise RuntimeError("The sweep ended before its first job began.")
                time.sleep(0.02)
            seconds = time.perf_counter() - began
            process.kill()
    return seconds


def overhead():
    alone = _best(*TINY)
    rows = [["a tiny job as a command of its own", alone, 1.0]]
    for what, swept in (("seeds", "seed=range({})"), ("settings", "learner.mutation=range(0.001,{}e-3,0.001)")):
        size = 200 if what == "seeds" else 200.5
        each = _best("-m", *TINY, swept.format(size)) / 200
        rows.append([f"each of 200 {what} in a sweep, its start included", each, alone / each])
    each = _best("-m", *TINY, "seed=range(200)", "hydra/launcher=joblib") / 200
    rows.append(["each of 200 seeds under joblib", each, alone / each])
    rows.append(["until 2,000 seeds start", _until_the_first_job("seed=range(2000)"), None])
    rows.append(["until 2,000 settings start", _until_the_first_job("learner.mutation=range(1e-4,0.20005,1e-4)"), None])
    return Table("Sweeps", ["for", "seconds", "times quicker than a command"], rows)
