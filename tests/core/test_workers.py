"""Experiments with Python parts on several processes."""

import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

import agentlab
from agentlab import UserError
from agentlab.discovery.registry import _import_file, registry
from agentlab.experiment.parallel import scheduling as sharing
from agentlab.experiment.parallel import workers
from support import random_weights

SOURCE = """
import os
from random import gauss

import gymnasium
import numpy as np

from agentlab import Affect, Feeling, Field

GAIN, FAULTY_TRIAL, LOCK = 1.0, -1, None
gymnasium.register(
    "Running-v0", lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1")), max_episode_steps=4
)


class Whim(Affect):
    option = "whim"
    compiles = False
    rate: float = Field(0.5, ge=0, le=1)
    by_process: bool = False

    def channels(self, wiring):
        return [Feeling("whim")]

    def appraise(self, tick):
        tick.whim += self.rate * GAIN * tick.reward + gauss(0, 1) + np.random.normal() + self.by_process * os.getpid()
        if tick.trial == FAULTY_TRIAL or LOCK == "open":
            tick.whim = [][0]
"""
TASK = "+experiment=gym", "environment.id=Running-v0", "affect=whim", "affect.whim.reward_weight=1"


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "whim.py").write_text(SOURCE)
    loaded = _import_file(tmp_path / "whim.py")
    monkeypatch.setitem(registry().parts["affect"], "whim", loaded.Whim)
    monkeypatch.setitem(registry().sources, loaded.Whim, "whim.py")
    yield loaded
    del sys.modules[loaded.__name__], loaded.gymnasium.registry["Running-v0"]


@pytest.fixture
def handed_over(monkeypatch):
    """The blocks that a worker has lived. After its first, this process waits until the worker has stopped."""
    blocks = []
    live, live_through, help_ = workers.Worker.live, sharing.live_through, sharing._Job.help

    def counted(worker, work, own):
        results = live(worker, work, own)
        blocks.extend(own)
        return results

    def helping(job, *arguments):
        help_(job, *arguments)

    def patiently(engine, work):
        for thread in threading.enumerate():
            if "helping" in thread.name:
                thread.join()
        live_through(engine, work)

    monkeypatch.setattr(sharing, "_is_worth_sharing", lambda seconds, *_: seconds > 0)
    monkeypatch.setattr(sharing, "_paces", Forgetful())
    monkeypatch.setattr(workers.Worker, "live", counted)
    monkeypatch.setattr(sharing._Job, "help", helping)
    monkeypatch.setattr(sharing, "live_through", patiently)
    return blocks


class Forgetful(dict):
    def setdefault(self, key, value):
        return value


def on_one_and_two(*overrides):
    labs = [agentlab.compose(*TASK, *overrides, f"threads={count}") for count in (1, 2)]
    return [lab.returns(random_weights(lab, rows=5, sd=0.1), 0, 6) for lab in labs]


@pytest.mark.parametrize("more", [("evolve=[affect.whim.rate]", "lifetime=2"), ("engine=python", "lesion=[hidden.0]")])
def test_results_are_the_same_with_the_code_as_it_is_in_memory(module, handed_over, more, tmp_path):
    before, shared = on_one_and_two(*more)
    np.testing.assert_equal(shared, before)
    module.GAIN = 2.0
    (tmp_path / "whim.py").write_text("raise SystemExit")
    handed_over.clear()
    after, shared = on_one_and_two(*more)
    np.testing.assert_equal(shared, after)
    assert (after != before).all()
    assert len(handed_over) > 15


def test_a_worker_that_would_differ_is_not_used(module, handed_over):
    np.testing.assert_equal(*on_one_and_two("affect.whim.by_process=true", "engine=python"))
    assert handed_over == [0]


def test_parts_that_cannot_be_sent_stay_here(module, handed_over):
    module.LOCK = threading.Lock()
    np.testing.assert_equal(*on_one_and_two("engine=python"))
    assert not handed_over


def test_an_error_in_a_worker_is_raised_with_its_line(module, handed_over):
    module.FAULTY_TRIAL = 25
    lab = agentlab.compose(*TASK, "engine=python", "threads=2")
    with pytest.raises(UserError, match=r"whim.py, line \d+: list index"):
        lab.test(random_weights(lab), 30)


def test_a_killed_worker_loses_nothing(module, handed_over, monkeypatch):
    live = workers.Worker.live

    def killed(worker, work, blocks):
        if len(handed_over) > 3:
            psutil.Process(worker._process.pid).kill()
        return live(worker, work, blocks)

    monkeypatch.setattr(workers.Worker, "live", killed)
    np.testing.assert_equal(*on_one_and_two("engine=python"))
    assert 3 < len(handed_over) < 25


def test_a_small_job_starts_no_process(module, monkeypatch):
    crew = sharing._Crew()
    monkeypatch.setattr(sharing, "_crew", lambda _: crew)
    monkeypatch.setattr(sharing.time, "perf_counter", iter(np.arange(0, 10, 0.001)).__next__)
    on_one_and_two("engine=python")
    assert not crew.workers


def test_a_busy_worker_dies_with_its_parent():
    script = """
import os, time, numpy as np, agentlab
from agentlab.experiment.parallel import scheduling as sharing
sharing._is_worth_sharing, PARENT = lambda *_: True, os.getpid()

@agentlab.register
class Stuck(agentlab.Affect):
    option = "stuck"
    def appraise(self, tick):
        if os.getpid() != PARENT:
            print(os.getpid(), flush=True)
        time.sleep(200 * ("STUCK" in os.environ))

lab = agentlab.compose("+experiment=gym", "environment.id=CartPole-v1", "affect=stuck", "engine=python", "threads=2")
lab.prepare()
os.environ["STUCK"] = "yes"
lab.test(np.zeros((1, lab.wiring.weight_count)), 4)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        try:
            worker = psutil.Process(int(parent.stdout.readline()))
        finally:
            parent.kill()
        waiting = threading.Thread(target=workers.wait_for_end, args=(worker.pid,), daemon=True)
        waiting.start()
        waiting.join(60)
        assert not waiting.is_alive()
