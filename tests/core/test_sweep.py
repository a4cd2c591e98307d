import csv
import os
import signal
from pathlib import Path

import psutil
import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

import agentlab
from support import FEAR, assert_same_run, command, posix, refusal, rows_written, run_in, start, succeed, wait_until

FRAGILE = """
from agentlab import Affect, Feeling

class Fragile(Affect):
    option = "fragile"
    divisor: float = 1.0

    def channels(self, wiring):
        return [Feeling("fragile")]

    def appraise(self, tick):
        tick.fragile = tick.wrong / self.divisor
"""


@pytest.mark.parametrize("launcher", ["basic", "joblib", pytest.param("submitit_local", marks=posix)])
def test_a_job_equals_the_same_command_alone(launcher):
    succeed("-m", *FEAR, "seed=0,1", f"hydra/launcher={launcher}")
    (folder,) = Path("outputs").glob("*/*-sweep")
    run_in("alone", *FEAR, "seed=1")
    assert_same_run("alone", folder / "1")


def test_the_summary_is_grouped_by_the_swept_keys():
    said = succeed("-m", *FEAR, "learner.mutation=0.01,0.1", "seed=range(3)", "hydra.sweep.dir=sweep")
    sweep = agentlab.load("sweep")
    fitness = sweep.results.groupby("learner.mutation")["fitness"]
    for mutation, values in fitness:
        assert any(str(mutation) in line and str(agentlab.estimate(values)) in line for line in said.splitlines())
    rows = list(csv.DictReader(Path("sweep/summary.csv").read_text().splitlines()))
    assert [float(row["fitness"]) for row in rows] == [run.test["fitness"] for run in sweep.runs]
    assert sweep.results["learner.mutation"].tolist() == [0.01] * 3 + [0.1] * 3
    assert len(sweep.metrics) == 6 * 3


def test_failed_jobs_are_all_listed_and_stop_no_others():
    Path("fragile.py").write_text(FRAGILE)
    done = command(
        "--plugin",
        "fragile.py",
        "-m",
        *FEAR,
        "affect=fragile",
        "affect.fragile.divisor=0,1",
        "seed=0,1",
        "hydra/launcher=joblib",
        "hydra.sweep.dir=sweep",
    )
    assert done.returncode == 1
    assert done.stderr.count("not finite") == 2
    assert agentlab.load("sweep").results["status"].tolist() == ["failed", "failed", "done", "done"]


@posix
@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_ctrl_c_saves_every_job_and_resume_finishes_the_unstarted(launcher):
    long = (*FEAR, "learner.generations=500")
    workers = ["hydra.launcher.n_jobs=2"] * (launcher == "joblib")
    process = start(
        "-m",
        *long,
        "seed=range(3)",
        f"hydra/launcher={launcher}",
        *workers,
        "hydra.sweep.dir=sweep",
        start_new_session=True,
    )
    wait_until(lambda: all(rows_written(f"sweep/{job}") > 3 for job in range(1 + len(workers))), process)
    os.killpg(process.pid, signal.SIGINT)
    assert "agentlab resume sweep" in process.communicate()[0]
    stopped = [run for run in agentlab.load("sweep").runs if run.status != "done"]
    assert stopped
    for run in (run for run in stopped if run.status != "pending"):
        assert agentlab.read_arrays(run.folder / "checkpoint.npz")["iteration"] == len(run.metrics)
    assert set(agentlab.resume("sweep").results["status"]) == {"done"}
    run_in("alone", *long)
    assert_same_run("alone", "sweep/0")


@posix
def test_a_job_warned_of_its_time_limit_goes_on_from_its_checkpoint():
    """The local executor signals the job as Slurm does, then runs it again."""
    long = (*FEAR, "learner.generations=1500")
    process = start("-m", *long, "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep")
    wait_until(lambda: rows_written("sweep/0") > 3, process)
    psutil.Process(process.pid).children(recursive=True)[-1].send_signal(signal.SIGUSR2)
    said = process.communicate()[0]
    assert process.returncode == 0, said
    assert "requeue" in "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*.out")).lower()
    run_in("alone", *long)
    assert_same_run("alone", "sweep/0")


def test_slurm_is_refused_where_there_is_none(capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for verb in (["-m", *FEAR], ["-m", *FEAR, "hydra/sweeper=tune"], ["reproduce", "fear", "--quick", "arch=rnn"]):
        assert "hydra/launcher=joblib" in refusal(capsys, *verb, "hydra/launcher=slurm")
    assert not list(Path().iterdir())


def test_tuning_without_optuna_says_how_to_install_it(capsys, monkeypatch):
    Plugins.instance()  # which registers the sweeper
    monkeypatch.delitem(ConfigStore.instance().repo["hydra"]["sweeper"], "optuna.yaml")
    assert "'agentlab-affect[optuna]'" in refusal(capsys, "-m", *FEAR, "hydra/sweeper=tune")


def test_optuna_tunes_the_score():
    succeed(
        "-m",
        *FEAR,
        "hydra/sweeper=tune",
        "learner.mutation=interval(0.001,0.1)",
        "hydra.sweeper.n_trials=3",
        "hydra.sweep.dir=sweep",
    )
    runs = agentlab.load("sweep").runs
    assert len({run.config["learner"]["mutation"] for run in runs}) == 3
    assert f"best_value: {max(run.score for run in runs)}" in Path("sweep/optimization_results.yaml").read_text()


def test_a_failed_trial_does_not_stop_optuna():
    grid = "learner.parents=choice(2,99)", "hydra.sweeper.n_trials=6"
    done = command("-m", *FEAR, "hydra/sweeper=optuna", "hydra.sweeper.sampler.seed=0", *grid, "hydra.sweep.dir=sweep")
    assert "parents=99 is more than population" in done.stderr
    assert "Traceback" not in done.stderr
    statuses = agentlab.load("sweep").results["status"].tolist()
    assert (len(statuses), set(statuses)) == (6, {"done", "failed"})
    assert "learner.parents: 2" in Path("sweep/optimization_results.yaml").read_text()
    assert len(agentlab.resume("sweep", "hydra.sweeper.n_trials=7").runs) == 7


def test_reproduce_ends_in_a_verdict_on_each_claim():
    said = succeed("reproduce", "fear", "--quick", *FEAR[1:], "protocol=paper", "arch=rnn", "hydra.sweep.dir=sweep")
    assert "3 jobs. On this machine's cores that takes roughly" in said
    assert "--quick, a reduced version" in said
    (table,) = Path("sweep/report").glob("*published-claims*.csv")
    claim = next(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert (claim["claim"], claim["published"], claim["verdict"]) == (
        "paper: best fitness of rnn",
        "7.51",
        "not replicated",
    )
