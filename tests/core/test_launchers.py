"""A sweep loses nothing, whatever is stopped, killed or refused."""

import json
import os
import signal
import threading
from pathlib import Path

import psutil
import pytest
import yaml
from submitit.core.utils import FailedJobError

import agentlab
from agentlab.cli.main import main
from agentlab.runs.launching import cluster, planning, worker
from agentlab.runs.launching import launchers as launching
from pursuit import Pursuit
from support import FEAR, posix, refusal, rows_written, start, wait_until

ENDLESS = (*FEAR, "learner.generations=1000000", "hydra.sweep.dir=sweep")

# Runs each task of the array in turn, as Slurm would.
SBATCH = """#!/bin/bash
last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
echo $((${last:-0} + 1)) >> arrays
cp "$1" script.$$
(sleep 0.5; for task in $(seq 0 ${last:-0}); do
  [ -n "$last" ] && export SLURM_ARRAY_JOB_ID=$$ SLURM_ARRAY_TASK_ID=$task
  SLURM_JOB_ID=$$ bash script.$$
done) > log.$$ 2>&1 &
echo "Submitted batch job $$"
"""


WAITING = "echo 7_0 PENDING; echo 7_1 PENDING"


def mock_slurm(monkeypatch, sbatch, squeue="exit 1"):
    Path("bin").mkdir(exist_ok=True)
    others = {"srun": 'exec "${@:6}"', "squeue": squeue, "scancel": "echo $1 >> cancelled"}
    for name, text in ({name: f"#!/bin/bash\n{line}\n" for name, line in others.items()} | {"sbatch": sbatch}).items():
        Path("bin", name).write_text(text)
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")


def stop_at(monkeypatch, module, name, call, stop):
    """Have `stop` happen just before that call of a function."""
    calls, real = [], getattr(module, name)

    def counted(*given, **named):
        calls.append(1)
        if len(calls) == call:
            stop()
        return real(*given, **named)

    monkeypatch.setattr(module, name, counted)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def statuses():
    return [run.status for run in agentlab.load("sweep").runs]


def worker_of(process, job):
    """The process that holds a job's folder open, by its lock."""
    folder = str(Path("sweep", job).resolve())
    children = psutil.Process(process.pid).children(recursive=True)
    return next(child for child in children if any(file.path.startswith(folder) for file in child.open_files()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_saved(job):
    return agentlab.read_arrays(f"sweep/{job}/checkpoint.npz")["iteration"] == rows_written(f"sweep/{job}") - 1


@pytest.mark.parametrize("made", [0, 2])
def test_a_stop_while_the_folders_are_made_drops_no_job(monkeypatch, capsys, made):
    stop_at(monkeypatch, planning.Planner, "write", made + 1, ctrl_c)
    assert main(["-m", *FEAR, "seed=range(5)", "hydra.sweep.dir=sweep"]) == 130
    assert "agentlab resume sweep" in capsys.readouterr().err
    assert main(["resume", "sweep"]) == 0
    assert [(run.config["seed"], run.status) for run in agentlab.load("sweep").runs] == [(n, "done") for n in range(5)]


def test_jobs_start_while_later_folders_are_made_and_a_stop_then_drops_none(monkeypatch):
    monkeypatch.setattr(planning, "_MADE_FIRST", 1)
    stop_at(monkeypatch, worker, "execute", 1, ctrl_c)
    summed_up = threading.Event()
    stop_at(monkeypatch, launching, "runs_table", 1, summed_up.set)
    stop_at(monkeypatch, planning.Planner, "write", 3, lambda: summed_up.wait(60) and 1 / 0)
    assert main(["-m", *FEAR, "seed=range(4)", "hydra.sweep.dir=sweep"]) == 130
    assert statuses()[:2] == ["interrupted", "pending"]
    assert not Path("sweep/2/.hydra/config.yaml").exists()
    assert main(["resume", "sweep"]) == 0
    assert statuses() == ["done"] * 4
    assert agentlab.sweep(*FEAR, "seed=range(4)").results["status"].tolist() == ["done"] * 4


def test_a_plan_cannot_write_outside_its_sweep(capsys):
    Path("sweep/.hydra").mkdir(parents=True)
    Path("sweep", planning.PLAN).write_text(json.dumps({"../out": {"config": {}, "overrides": [], "choices": {}}}))
    assert "inside the sweep" in refusal(capsys, "resume", "sweep")
    assert not Path("out").exists()


def test_a_stopped_search_goes_on_as_if_it_had_never_stopped(monkeypatch):
    pytest.importorskip("optuna")
    tuning = ["hydra/sweeper=tune", "learner.mutation=interval(0.001,0.5)", "note=a, ${b", "arch=ann,rnn"]
    tuning += ["hydra.sweeper.n_trials=6", "hydra.sweeper.sampler.n_startup_trials=2"]
    whole = agentlab.sweep(*FEAR, *tuning, "hydra.sweep.dir=whole")
    stop_at(monkeypatch, worker, "execute", 4, ctrl_c)
    assert main(["-m", *FEAR, *tuning, "hydra.sweep.dir=sweep"]) == 130
    assert statuses() == ["done"] * 3 + ["interrupted"]
    assert [(run.config, run.score) for run in agentlab.resume("sweep").runs] == [
        (run.config, run.score) for run in whole.runs
    ]
    best = [yaml.safe_load(Path(name, "optimization_results.yaml").read_text()) for name in ("whole", "sweep")]
    assert best[0] == best[1]
    assert len(agentlab.resume("sweep", "hydra.sweeper.n_trials=7").runs) == 7


@pytest.mark.parametrize(
    "change",
    [
        {"settings": {"sampler._target_": "planted.anything"}},
        {"overrides": ["hydra.searchpath=[pkg://planted]"]},
        {"overrides": ["+experiment=fear", "init=${package_file:planted,x}"]},
    ],
)
def test_a_saved_search_runs_no_code(capsys, monkeypatch, change):
    pytest.importorskip("optuna")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("planted.py").write_text("open('imported', 'w').close()")
    Path("sweep/.hydra").mkdir(parents=True)
    state = {"config_dir": None, "config_name": "config", "overrides": [], "subdir": "0", "sampler": "tpe"}
    Path("sweep/.hydra/search.json").write_text(json.dumps(state | change))
    refusal(capsys, "resume", "sweep")
    assert not Path("imported").exists()


@posix
def test_workers_are_replaced_when_killed_obey_sigterm_and_die_with_their_parent():
    process = start("-m", *ENDLESS, "seed=range(4)", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    try:
        wait_until(lambda: min(rows_written("sweep/0"), rows_written("sweep/1")) > 3, process)
        killed, stopped = worker_of(process, "0"), worker_of(process, "1")
        killed.kill()
        wait_until(lambda: rows_written("sweep/2") > 3, process)
        assert not is_gone(stopped)
        stopped.terminate()
        wait_until(lambda: rows_written("sweep/3") > 3, process)
        assert is_gone(stopped)
        orphans = [worker_of(process, "2"), worker_of(process, "3")]
    finally:
        process.kill()
    said = process.communicate(timeout=100)[0]  # which ends once no worker holds the pipe
    psutil.wait_procs(orphans, timeout=1)
    assert all(map(is_gone, orphans))
    assert "Job 0 stopped. Its process was killed" in said
    assert "Traceback" not in said
    assert all(map(is_saved, (1, 2, 3)))
    assert statuses()[1:] == ["interrupted"] * 3


@posix
def test_a_refusing_sbatch_loses_nothing_and_the_batch_size_is_honoured(monkeypatch, capsys):
    mock_slurm(monkeypatch, "#!/bin/bash\necho 'sbatch: error: invalid partition specified: gpu' >&2\nexit 1\n")
    said = refusal(capsys, "-m", *FEAR, "seed=range(3)", "hydra/launcher=slurm", "hydra.sweep.dir=sweep")
    assert "invalid partition specified: gpu" in said
    assert "agentlab resume" in said
    assert statuses() == ["pending"] * 3
    mock_slurm(monkeypatch, SBATCH)
    assert main(["resume", "sweep", "hydra/launcher=slurm", "hydra.sweeper.max_batch_size=2"]) == 0
    assert Path("arrays").read_text().split() == ["2", "1"]
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in Path("sweep").rglob("*") if path.is_file())
    assert statuses() == ["done"] * 3


@posix
def test_slurm_gets_the_script_that_hydras_launcher_would_write(monkeypatch):
    mock_slurm(monkeypatch, '#!/bin/bash\ncp "$1" script\nexit 1\n')
    settings = ["hydra/launcher=slurm", "hydra.launcher.setup=[true]", "+hydra.launcher.additional_parameters={x:1}"]
    with pytest.raises(agentlab.UserError):
        agentlab.sweep(*FEAR, "seed=0,1", *settings, "hydra.sweep.dir=sweep")
    ours = Path("script").read_text()
    monkeypatch.setattr(launching, "_kind", lambda master: "another")
    with pytest.raises(FailedJobError):
        agentlab.resume("sweep", *settings)
    assert Path("script").read_text() == ours


@posix
def test_ctrl_c_cancels_the_queued_jobs(monkeypatch):
    mock_slurm(monkeypatch, "#!/bin/bash\nkill -INT $PPID\necho Submitted batch job 7\n", WAITING)
    assert main(["-m", *FEAR, "seed=0,1", "hydra/launcher=slurm", "hydra.sweep.dir=sweep"]) == 130
    assert Path("cancelled").read_text().split() == ["7_0", "7_1"]


@posix
def test_a_job_that_leaves_the_queue_without_a_word_is_not_waited_for(monkeypatch, capsys):
    mock_slurm(monkeypatch, "#!/bin/bash\necho Submitted batch job 8\n", WAITING)
    said = refusal(capsys, "-m", *FEAR, "seed=0,1", "hydra/launcher=slurm", "hydra.sweep.dir=sweep")
    assert said.count("It was cancelled") == 2


@posix
def test_no_array_is_larger_than_a_default_slurm_takes(monkeypatch):
    mock_slurm(monkeypatch, SBATCH)
    arrays = []
    monkeypatch.setattr(cluster, "finish", lambda *given: arrays.append(given[3]))
    folders = [Path(str(number)).resolve() for number in range(2500)]
    master = launching.Composer().compose(["hydra/launcher=slurm"], multirun=True)
    launching.Launch(master, Path(), len(folders), launching.Watcher()).finish(folders)
    assert [len(array) for array in arrays] == [1001, 1001, 498]
    assert [folder for array in arrays for folder in array] == folders


def test_any_other_launcher_is_given_the_jobs_through_hydra(monkeypatch):
    monkeypatch.setattr(launching, "_kind", lambda master: "another")
    agentlab.sweep(*FEAR, "seed=0,1,2", "hydra.sweeper.max_batch_size=2", "hydra.sweep.dir=sweep")
    assert statuses() == ["done"] * 3


def test_a_stopped_grid_search_goes_on_with_the_points_that_it_would_have_had(monkeypatch):
    pytest.importorskip("optuna")
    grid = ["hydra/sweeper=tune", "hydra/sweeper/sampler=grid", "learner.mutation=0.1,0.2,0.3", "seed=0,1"]
    whole = agentlab.sweep(*FEAR, *grid, "hydra.sweeper.n_trials=4", "hydra.sweep.dir=whole")
    stop_at(monkeypatch, worker, "execute", 2, ctrl_c)
    assert main(["-m", *FEAR, *grid, "hydra.sweeper.n_trials=4", "hydra.sweep.dir=sweep"]) == 130
    assert [run.config for run in agentlab.resume("sweep").runs] == [run.config for run in whole.runs]
    results = agentlab.resume("sweep", "hydra.sweeper.n_trials=30").results
    points = sorted(zip(results["learner.mutation"], results["seed"], strict=True))
    assert points == [(mutation, seed) for mutation in (0.1, 0.2, 0.3) for seed in (0, 1)]


NOTES = """
from pathlib import Path

from hydra.experimental.callback import Callback


class Notes(Callback):
    def on_job_start(self, config, *, task_function, **more):
        self.note(f"job_start {config.seed} {Path(config.hydra.runtime.output_dir).name}")

    def on_job_end(self, config, job_return, **more):
        self.note(f"job_end {job_return.cfg.seed} {job_return.status.name} {job_return.return_value}")

    def on_run_start(self, config, **more):
        self.note("run_start")

    def on_run_end(self, config, job_return, **more):
        self.note("run_end")

    def on_multirun_start(self, config, **more):
        self.note("multirun_start")

    def on_multirun_end(self, config, **more):
        self.note("multirun_end")

    def note(self, text):
        with open("notes", "a") as file:
            print(text, file=file)
"""


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_all_of_hydras_callbacks_fire(monkeypatch, launcher):
    Path("noting.py").write_text(NOTES)
    monkeypatch.syspath_prepend(Path.cwd())
    noting = [*FEAR, "+hydra.callbacks.notes._target_=noting.Notes"]
    score = agentlab.run(*noting, "seed=3", "hydra.run.dir=run").score
    agentlab.sweep(*noting, "seed=3", f"hydra/launcher={launcher}")
    ended = f"job_end 3 COMPLETED {score}"
    expected = ["run_start", "job_start 3 run", ended, "run_end", "multirun_start", "job_start 3 0", ended]
    assert Path("notes").read_text().splitlines() == [*expected, "multirun_end"]


def test_a_part_that_other_processes_could_not_load_is_refused_at_the_start():
    agentlab.register(Pursuit)
    with pytest.raises(agentlab.UserError, match="environment=_pursuit was registered in this process"):
        agentlab.sweep("environment=_pursuit", "hydra/launcher=joblib")
    assert not list(Path().iterdir())
