import json
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from support import (
    EXPLORATION,
    FEAR,
    ROOT,
    assert_same_run,
    command,
    posix,
    refusal,
    rows_written,
    run_in,
    start,
    wait_until,
)

LONG = (*FEAR, "learner.generations=600")


@pytest.mark.parametrize(
    "overrides", [(*LONG, "learner.generations=200"), (*EXPLORATION, "learner.episodes=14")], ids=["ga", "ddpg"]
)
def test_killed_at_any_moment_it_resumes_bit_for_bit(overrides):
    run_in("whole", *overrides)
    arguments, rng = (*overrides, "checkpoint_seconds=0", "hydra.run.dir=killed"), np.random.default_rng(0)
    for attempt in range(3):
        wanted = rows_written("killed") + 2
        process = start(*arguments)
        wait_until(lambda wanted=wanted: rows_written("killed") >= wanted, process)
        if attempt == 1:
            wait_until(lambda: any(Path("killed").glob("..checkpoint*partial")), process)
        else:
            time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.communicate()
        assert agentlab.Run("killed").status == "interrupted"
        arguments = ("resume", "killed")
    agentlab.resume("killed")
    assert_same_run("whole", "killed")


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_everything_and_no_one_else_can_resume_meanwhile(number, capsys):
    process = start(*LONG, "learner.generations=1000000", "hydra.run.dir=run")
    wait_until(lambda: rows_written("run") > 3, process)
    assert agentlab.Run("run").status == "running"
    assert "Another process" in refusal(capsys, "resume", "run")
    process.send_signal(number)
    assert "agentlab resume run" in process.communicate()[0]
    assert process.returncode == 130
    assert json.loads(Path("run/result.json").read_text())["status"] == "interrupted"
    assert agentlab.read_arrays(Path("run/checkpoint.npz"))["iteration"] == rows_written("run") - 1


@posix
def test_a_second_ctrl_c_is_heard_in_a_life_that_would_take_hours():
    hopeless = "+experiment=pavlovian", "lesion=[motor_move]", "lifetime=20000", "agents=8", "threads=1"
    process = start(*hopeless, "hydra.run.dir=run")
    wait_until(Path("run/metrics.csv").exists, process)
    for _ in range(2):
        time.sleep(1)
        process.send_signal(signal.SIGINT)
    try:
        assert "agentlab resume run" in process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("overrides", "key"), [(FEAR, "generations"), ((*FEAR, "learner=es"), "generations"), (EXPLORATION, "episodes")]
)
def test_an_extension_keeps_the_schedule_where_it_was(overrides, key):
    run_in("extended", *overrides)
    assert main(["resume", "extended", f"learner.{key}=6", "threads=1"]) == 0
    run_in("whole", *overrides, f"learner.{key}=6", "schedule_length=3")
    assert_same_run("whole", "extended")


def test_another_experiment_is_refused(capsys):
    run_in("run", *FEAR)
    for override in ("seed=1", "learner.mutation=0.1", "control=yoked", "controller=ann"):
        assert "init=run" in refusal(capsys, "resume", "run", override)
    assert "past" in refusal(capsys, "resume", "run", "learner.generations=2")
    assert agentlab.Run("run").status == "done"


def test_a_damaged_checkpoint_gives_way_to_the_one_before(capsys):
    run_in("run", *FEAR, "checkpoint_seconds=0")
    shutil.copytree("run", "both")
    content = bytearray(Path("run/checkpoint.npz").read_bytes())
    content[len(content) // 2] ^= 1
    for path in ("run/checkpoint.npz", "both/checkpoint.npz", "both/checkpoint.previous.npz"):
        Path(path).write_bytes(content)
    assert main(["resume", "run", "learner.generations=5"]) == 0
    assert "checkpoint.npz is damaged" in capsys.readouterr().err
    run_in("whole", *FEAR, "learner.generations=5", "schedule_length=3")
    assert_same_run("whole", "run")
    assert "checkpoint.npz is damaged" in refusal(capsys, "resume", "both", "learner.generations=5")
    assert rows_written("both") == 4


@posix
def test_a_full_disk_leaves_the_last_state_usable():
    import resource

    run_in("run", *FEAR)
    no_room = command(
        "resume",
        "run",
        "learner.generations=5",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert no_room.returncode == 1
    assert "Cannot write" in no_room.stderr
    assert "Traceback" not in no_room.stderr
    agentlab.resume("run")
    run_in("whole", *FEAR, "learner.generations=5", "schedule_length=3")
    assert_same_run("whole", "run")


def test_a_run_is_never_overwritten(capsys):
    before = run_in("place/run", *FEAR).config
    for arguments in (["hydra.run.dir=place/run"], ["hydra.run.dir=place"], ["-m", "hydra.sweep.dir=place/run"]):
        assert "already holds a run" in refusal(capsys, *FEAR, "seed=1", *arguments)
    assert agentlab.Run("place/run").config == before
    assert len({run_in("'same/${now:%Y}'", *FEAR).folder for _ in range(3)}) == 3


@pytest.mark.parametrize("verb", ["resume", "test", "report"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.yaml", "extra:\n  _target_: os.mkdir\n  path: ran\n"),
        ("config.yaml", "extra: ${oc.env:HOME}\n"),
        ("config.yaml", "extra: !!python/object/apply:os.mkdir [ran]\n"),
        ("hydra.yaml", "  callbacks:\n    one:\n      _target_: os.mkdir\n      path: ran\n"),
        ("hydra.yaml", "  job_logging:\n    handlers:\n      one:\n        (): os.mkdir\n"),
    ],
)
def test_a_folder_that_names_code_is_refused(capsys, verb, file, text):
    shutil.copytree(ROOT / "tests/fixtures/format1/fear", "run")
    with Path("run/.hydra", file).open("a") as config:
        config.write(text)
    assert file in refusal(capsys, verb, "run")
    assert not Path("ran").exists()


def test_a_retest_meets_the_same_trials_and_leaves_the_run_alone():
    run = run_in("run", *FEAR, "learner.generations=10", "test.trials=50")
    files = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    assert agentlab.retest("run").test == run.test
    assert agentlab.retest("run", "environment.light_share=1").test != run.test
    assert {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()} == files
    assert run.score != run.test["fitness"]
