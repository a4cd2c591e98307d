"""How long a user waits at the command line, and how time and memory grow."""

import json
import shutil
import tempfile
import time
from pathlib import Path

import agentlab
from agentlab import Table
from agentlab.runs.store.records import write_yaml
from timing import command

FEAR = ("+experiment=fear", "arch=rnn_notime")
SHORT = (*FEAR, "learner.generations=5")


def _best(*arguments, **options):
    return min(command(*arguments, **options)[0] for _ in range(3))


def _fifty_runs(home):
    """Five architectures, trained briefly, each copied as ten seeds with 5,000 rows of metrics."""
    archs = "arch=ann,rnn,ann_notime,rnn_notime,ann_color"
    for run in agentlab.sweep("+experiment=fear", archs, "learner.generations=20", f"hydra.sweep.dir={home}/five").runs:
        for seed in range(10):
            folder = Path(shutil.copytree(run.folder, home / f"fifty/{run.folder.name}-{seed}"))
            write_yaml(folder / ".hydra/config.yaml", run.config | {"seed": seed})
            metrics = run.metrics.sample(5000, replace=True, random_state=seed).assign(generation=range(5000))
            metrics.to_csv(folder / "metrics.csv", index=False)
    return home / "fifty"


def _overhead(home):
    """The share of a run spent outside the learner's own steps."""
    from agentlab_evolution.base import Search

    step, inside, stamps = Search.step, [], []

    def timed(self, index):
        stamps.append(time.perf_counter())
        metrics = step(self, index)
        inside.append(time.perf_counter() - stamps[-1])
        return metrics

    Search.step = timed
    agentlab.run(*FEAR, "learner.generations=300", "checkpoint_seconds=3", f"hydra.run.dir={home}/timed", progress=True)
    Search.step = step
    return 100 * (1 - sum(inside[:-1]) / (stamps[-1] - stamps[0]))


def waits():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        run = home / "run"
        command(*SHORT, f"hydra.run.dir={run}")
        warm = _best(*SHORT, until="generation 1/")
        cold = command(*SHORT, until="generation 1/", env={"AGENTLAB_CACHE": str(home / "cache")})[0]
        alone = _best(*SHORT)
        rows = [
            ["--help", _best("--help")],
            ["a misspelt key", _best(*FEAR, "learner.generatons=5", until="Error")],
            ["to the end of the first generation, warm", warm],
            ["the same, compiling", cold],
            ["test", _best("test", run)],
            ["resume for one more generation", command("resume", run, "learner.generations=6")[0]],
            ["replay", command("replay", run)[0]],
            ["report of one run", command("report", run)[0]],
            ["report of 50 runs of 5,000 generations", command("report", _fifty_runs(home))[0]],
            ["20 short jobs, one command each", 20 * alone],
            ["the same as a sweep", command("-m", *SHORT, "seed=range(20)")[0]],
        ]
        note = f"Progress and checkpoints, at ten times the default rate, take {_overhead(home):.1f}% of a run."
    return Table("Waiting", ["for", "seconds"], rows, note)


def growth():
    exploration = ("+experiment=exploration", "task=digits", "learner.episodes=3")
    cases = [
        ((*FEAR, "learner.generations=10"), "learner.population", 100),
        ((*FEAR, "learner.generations=10"), "learner.trials", 30),
        (FEAR, "learner.generations", 30),
        (exploration, "agents", 250),
    ]
    rows = []
    for overrides, key, size in cases:
        row = [f"{key}={size}"]
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                _, megabytes = command(*overrides, f"{key}={size * factor}", f"hydra.run.dir={folder}")
                row += [json.loads(Path(folder, "result.json").read_text())["timings"]["seconds"], round(megabytes)]
        rows.append(row)
    return Table("Ten times the job", ["from", "seconds", "MB", "seconds at ten times", "MB at ten times"], rows)
