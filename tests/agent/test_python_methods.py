"""A method that runs in Python slows no other, keeps what it holds to one life, and an endless loop can be stopped."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import agentlab
from agentlab import Trait, UserError
from doors import DIAL, Dial, lives_of
from support import AGENTLAB, posix, random_weights

TALLY = {"steps": 0}


class Odometer:
    steps = 0


@agentlab.register
class Skewed(Dial):
    option = "_skewed"

    def channels(self, wiring):
        return [*super().channels(wiring), Trait("worth")]

    def birth(self, tick):
        tick.worth = stats.skewnorm.ppf(np.random.random(), 3)

    def respond(self, tick):
        tick.reward = tick.worth * tick.dial


@agentlab.register
class Counting(Dial):
    option = "_counting"
    _odometer: Odometer = Odometer()
    _start: float = 0.0

    def birth(self, tick):
        self._start = 10.0

    def reset(self, tick):
        tick.dialled = self._start  # it would compile, but must see what `birth` did

    def respond(self, tick):
        self._odometer.steps += 1
        tick.reward = self._odometer.steps


@agentlab.register
class Tallying(Dial):
    option = "_tallying"

    def reset(self, tick):
        TALLY["steps"] = 0

    def respond(self, tick):
        TALLY["steps"] += 1
        tick.reward = TALLY["steps"]


def test_a_birth_in_python_leaves_the_steps_in_lanes():
    mixed, plain = (agentlab.compose("environment=_skewed", f"engine={engine}") for engine in ("auto", "python"))
    weights = random_weights(mixed)
    assert mixed.test(weights, 70).fitness == pytest.approx(plain.test(weights, 70).fitness, rel=1e-5)
    assert mixed.engine.backend.width > 1
    assert {call.method for call in mixed.engine.in_python if not call.is_chore} == {"birth"}


def test_each_life_has_its_own_copy_of_what_a_part_keeps():
    lab = agentlab.compose(*DIAL, "environment=_counting", "learner=none", "agents=5")
    assert lives_of(lab).fitness.ravel().tolist() == [1 + 2] * 5
    seen = lab.record(lab.origin[None], 5, ["reward", "dialled"])
    assert seen["reward"].tolist() == [[1] * 5, [2] * 5]
    assert (seen["dialled"] == 10).all()


def test_a_global_that_lives_would_share_is_refused():
    with pytest.raises(UserError, match="changes 'TALLY', which all lives share"):
        agentlab.compose(*DIAL, "environment=_tallying", "learner=none").prepare()


ENDLESS = """
from agentlab import Action, Environment, Observation

class Endless(Environment):
    option = "endless"
    max_steps = property(lambda self: 1)

    def channels(self, wiring):
        return [Observation("nothing"), Action("push", 0, 1)]

    def respond(self, tick):
        x = tick.push
        while x < 5:
            x = x * x
"""


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_ends_an_endless_loop_and_names_its_line(number):
    Path("endless.py").write_text(ENDLESS)
    arguments = ["--plugin", "endless.py", "environment=endless", "hydra.run.dir=run"]
    with subprocess.Popen([*AGENTLAB, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        try:
            while job.poll() is None and not Path("run/metrics.csv").exists():
                time.sleep(0.05)
            time.sleep(1)
            job.send_signal(number)
            assert "endless.py, line 13: stopped in a loop" in job.communicate(timeout=60)[0]
        finally:
            job.kill()
