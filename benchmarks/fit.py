"""Fits to people, against other tools. They need the studies' files, in the folder `people` of AGENTLAB_TEST_DATA."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import agentlab
from agentlab import Table
from agentlab_fit.estimating.mcmc import libraries
from agentlab_fit.model import Model
from fit_mle_peers import as_arrays, by_cpm_toolbox, by_hand
from timing import command, fastest

PEOPLE = Path(os.environ.get("AGENTLAB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"), "people")
KEYS = ("controller.rate", "controller.sharpness", "controller.reliance")
CHOICES = ("+experiment=mood", "affect=none", f"fit=[{','.join(KEYS)}]", "learner.method=mle")
LOOICS = {"plain": 8201.5, "bias": 7960, "fixed_fear": 7947.8, "flexible_fear": 7863.8}


def estimate(model, **changes):
    """All of a fit's steps, without its folder and its simulated test."""
    estimation = model.estimation(model.learner.model_copy(update=changes))
    for index in range(len(estimation.stages)):
        estimation.step(index)
    return estimation


def maximum_likelihood():
    file = PEOPLE / "happiness.csv"
    model = Model(agentlab.compose(*CHOICES, f"data.file={file}", "threads=1"), None)
    people = [as_arrays(rows) for _, rows in pd.read_csv(file).groupby("subject")]
    tools = {
        "ours, with intervals and held-out fits": lambda: estimate(model).people["log_likelihood"],
        "numba and a hand-written gradient, under SciPy": partial(by_hand, people),
    }
    if find_spec("cpm"):
        tools["cpm-toolbox, with a numba model"] = partial(by_cpm_toolbox, people)
    with threadpool_limits(1):
        times = fastest(*tools.values(), repeats=3)
        rows = [
            [name, seconds, seconds / times[0], f"{tool().sum():.3f}"]
            for (name, tool), seconds in zip(tools.items(), times, strict=True)
        ]
    title = "Maximum likelihood of 75 people's choices, on one core"
    return Table(title, ["tool", "seconds", "times ours", "log-likelihood"], rows, "The peers have 10 starts.")


def sampling():
    file, rows, arviz = PEOPLE / "withdrawal.txt", [], libraries()[1]
    for variant, published in LOOICS.items():
        overrides = (f"variant={variant}", f"data.file={file}", "learner.method=mcmc", "threads=1")
        model = Model(agentlab.compose("+experiment=withdrawal", *overrides), None)
        estimate(model, chains=2, warmup=50, draws=50)  # which compiles
        began = time.process_time()
        chains = estimate(model).chains
        ours = float(arviz.ess(arviz.convert_to_dataset(chains["groups"])).to_array().min())
        ours /= time.process_time() - began
        draws = arviz.from_dict(log_likelihood={"trials": chains["log_likelihood"]})
        theirs = np.nan
        if find_spec("numpyro"):
            peer = [
                sys.executable,
                Path(__file__).with_name("fit_numpyro_peer.py"),
                file,
                variant.removesuffix("_fear"),
            ]
            seconds, size = map(float, subprocess.run(peer, capture_output=True, check=True).stdout.split())
            theirs = size / seconds
        rows.append(
            [variant, ours, theirs, ours / theirs, f"{-2 * arviz.loo(draws, reff=1).elpd_loo:.1f}", str(published)]
        )
    columns = ["model", "ours", "NumPyro", "times NumPyro", "LOOIC", "published"]
    note = "The least effective size of the group's means and deviations, over CPU time. Ours includes EM's."
    return Table("Effective draws a second, on one core", columns, rows, note)


def many_people(count=10_000, trials=200):
    """Simulated people, through the command line from a CSV file."""
    rng = np.random.default_rng(0)
    rate, sharpness, reliance = rng.beta(2, 4, count), rng.uniform(2, 12, count), rng.beta(5, 4, count)
    points, belief, columns = rng.choice([10, 20, 40, 60, 80], (2, trials, count)), np.full(count, 0.5), []
    for trial in range(trials):
        value = reliance * (2 * belief - 1) + (1 - reliance) * (points[0, trial] - points[1, trial]) / 80
        first = rng.random(count) < 1 / (1 + np.exp(-sharpness * value))
        first_won = rng.random(count) < (0.8 if trial // 20 % 2 else 0.2)
        belief += rate * (first_won - belief)
        columns.append([np.arange(count), *points[:, trial], 2 - first, first == first_won])
    table = np.array(columns).transpose(2, 0, 1).reshape(-1, 5)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "people.csv")
        pd.DataFrame(table, columns=["subject", "points_1", "points_2", "choice", "win"]).to_csv(file, index=False)
        for threads in (1, 2):
            overrides = (*CHOICES, f"data.file={file}", f"threads={threads}")
            model = Model(agentlab.compose(*overrides), None)
            rows.append([threads, *fastest(partial(estimate, model), repeats=1), *command(*overrides)])
    note = f"Two cores estimate {rows[0][1] / rows[1][1]:.2f} times as fast as one."
    columns = ["cores", "seconds to estimate", "seconds of the whole command", "peak megabytes"]
    return Table(f"Maximum likelihood of {count:,} people of {trials} trials", columns, rows, note)
