"""What many tests share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("AGENTLAB_TEST_DATA", ROOT.parent / "shared" / "data"))
AGENTLAB = (sys.executable, "-m", "agentlab")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits, links or shell scripts")

# Both keep their study's default shapes, so that most tests share two kernels.
FEAR = ("+experiment=fear", "learner.population=6", "learner.trials=9", "learner.generations=3", "test.trials=20")
EXPLORATION = (
    "+experiment=exploration",
    "task=digits",
    "task.epochs=2",
    "agents=3",
    "learner.episodes=3",
    "test.trials=10",
)


def outside_data(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"needs the {name} files; set AGENTLAB_TEST_DATA to the folder that holds {name}/")
    return DATA / name


def run_in(folder, *overrides):
    return agentlab.run(*overrides, f"hydra.run.dir={folder}")


def command(*arguments, **options):
    """The command line in a process of its own."""
    env = os.environ | options.pop("env", {})
    return subprocess.run(
        [*AGENTLAB, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=300, **options
    )


def succeed(*arguments, **options):
    done = command(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(capsys, *arguments):
    """What the command line says as it fails."""
    assert main(list(map(str, arguments))) == 1
    return capsys.readouterr().err


def start(*arguments, **options):
    return subprocess.Popen(
        [*AGENTLAB, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def rows_written(folder):
    path = Path(folder, "metrics.csv")
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def assert_same_run(first, second):
    assert Path(first, "metrics.csv").read_bytes() == Path(second, "metrics.csv").read_bytes()
    one, other = agentlab.Run(first), agentlab.Run(second)
    assert one.status == other.status == "done"
    assert one.champions.tobytes() == other.champions.tobytes()
    np.testing.assert_equal(one.test, other.test)
    np.testing.assert_equal(one.history, other.history)


def random_weights(lab, rows=1, sd=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sd, (rows, lab.wiring.weight_count)).astype(np.float32)


def trained(lab):
    """The lab's training after its last step, with no folder and no test."""
    training = lab.learner.start(lab, None)
    for index in range(lab.iterations):
        training.step(index)
    return training
