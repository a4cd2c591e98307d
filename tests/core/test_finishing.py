"""Finished results stay, as one consistent whole, until new ones replace them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.runs.launching import commands
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.store import records
from agentlab.support.files import replacing, replacing_folder
from own_task import TASK, edit, own_task  # noqa: F401
from support import assert_same_run, refusal, run_in

LONGER = "learner.generations=4"


def results(run):
    arrays = {name: values.tobytes() for name, values in run.test_arrays.items()}
    return run.score, run.test, run.result["train"], run.champion_id, arrays


def kills(monkeypatch, folder, work):
    """Copies of `folder` as a SIGKILL before each of the renames in `work` would leave it."""
    copies = []

    def copying(rename):
        def renamed(old, new):
            if os.path.lexists(old):
                ignored = shutil.ignore_patterns("lease*")
                copies.append(shutil.copytree(folder, Path(f"killed{len(copies)}"), ignore=ignored))
            rename(old, new)

        return renamed

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, copying(getattr(os, name)))
        work()
    return copies


@pytest.mark.usefixtures("own_task")
def test_killed_at_any_moment_of_an_extension_it_has_the_old_results_or_the_new(monkeypatch):
    old = results(run_in("run", *TASK, "checkpoint_seconds=0"))
    copies = kills(monkeypatch, "run", lambda: agentlab.resume("run", LONGER))
    new, seen = results(agentlab.Run("run")), []
    assert old[3] != new[3]
    for copy in copies:
        run = agentlab.Run(copy)
        seen.append(steps := run.finished.config["learner"]["generations"])
        assert results(run) == results(run.finished) == {2: old, 4: new}[steps]
        assert (len(run.finished.metrics), run.edited) == (steps, [])
    assert seen == sorted(seen)
    assert min(seen.count(2), seen.count(4)) > 3
    for copy in copies[::3]:
        agentlab.resume(copy, LONGER)
        assert_same_run("run", copy)
        assert not list(copy.glob(".*.partial"))


class Stopping(Watcher):
    def wants_stop(self):
        return True


@pytest.mark.usefixtures("own_task")
def test_a_stopped_extension_is_tested_as_it_finished():
    finished = run_in("run", *TASK)
    old = results(finished)
    with pytest.raises(KeyboardInterrupt):
        commands.resume(Path("run"), [LONGER], Stopping())
    run = agentlab.Run("run")
    assert (run.status, run.result["iterations"], results(run)) == ("interrupted", 3, old)
    assert agentlab.retest("run").test == finished.test
    opened_before = agentlab.Run("run")
    agentlab.resume("run")
    with pytest.raises(agentlab.UserError, match="Open it again"):
        results(opened_before)


def fill(folder, text):
    with replacing_folder(Path(folder)) as new:
        for name in (text, "page"):
            (new / name).write_text(text)


def test_a_folder_is_replaced_whole(monkeypatch):
    fill("place/report", "old")
    for place in [*kills(monkeypatch, "place", lambda: fill("place/report", "new")), Path("place")]:
        with pytest.raises(ZeroDivisionError), replacing_folder(place / "report") as new:
            (new / "page").write_text(str(1 / 0))
        text = "new" if place.name == "place" else "old"
        assert {path.name: path.read_text() for path in (place / "report").iterdir()} == {text: text, "page": text}
    assert os.listdir("place") == ["report"]  # noqa: PTH208


def test_two_writers_of_one_file_do_not_meet():
    with replacing(Path("file")) as slow:
        slow.write(b"slow ")
        with replacing(Path("file")) as quick:
            quick.write(b"quick")
        assert Path("file").read_bytes() == b"quick"
        slow.write(b"writer")
    assert Path("file").read_bytes() == b"slow writer"


ASSESS = "    def assess(self, lab, champions, history):\n        return {'size': np.float32(champions.sise)}, {}\n\n"


@pytest.mark.usefixtures("own_task")
def test_a_typo_in_assess_costs_no_training(capsys):
    edit("    def keep(", ASSESS + "    def keep(")
    said = refusal(capsys, *TASK, "hydra.run.dir=run")
    assert all(words in said for words in ("'sise'", "aim.py, line", "agentlab resume run"))
    champion = agentlab.Run("run").champions
    edit("sise", "size")
    run = agentlab.resume("run")
    assert (run.status, run.test["size"], run.caveats) == ("done", champion.size, [])
    assert run.pooling_key == run_in("whole", *TASK).pooling_key
    assert_same_run("whole", "run")
    (kept,) = Path("run/sources", run.provenance.code.version).iterdir()
    assert kept.read_text() == Path("aim.py").read_text()


@pytest.mark.usefixtures("own_task")
def test_an_infinite_measure_is_a_result(capsys):
    edit("tick.drawn = float(self.ticket)", "tick.drawn = -np.inf")
    assert main([*TASK, "hydra.run.dir=run"]) == 0
    assert "The mean of drawn is infinite" in capsys.readouterr().out
    written = json.loads(Path("run/result.json").read_text(), parse_constant=pytest.fail)
    assert (written["test"]["drawn"], agentlab.Run("run").test["drawn"]) == (None, -np.inf)


class Counting(agentlab.Training):
    def __init__(self, lab, fault):
        self.weights, self.fault = np.zeros((1, lab.wiring.weight_count)), fault

    def step(self, index):
        self.weights = self.weights + 1
        return [{"best": 1, "mean": 2, "a": 3}, {"b, c": 4, "mean": 5, "best": 6}, {"a": 7}, {"best": 8, "d": 9}][index]

    def state(self):
        return {"weights": self.weights * (self.fault != "forgets"), "more": None if self.fault == "object" else 0}

    def restore(self, state):
        self.weights = state["wieghts" if self.fault == "typo" else "weights"]

    def champions(self):
        return self.weights


@agentlab.register
class Counter(agentlab.Learner):
    option = "_counter"
    generations: int = 3
    fault: str = ""

    def start(self, lab, initial):
        return Counting(lab, self.fault)


COUNTED = ("environment=aim", "learner=_counter", "test.trials=2", "engine=python")


@pytest.mark.usefixtures("own_task")
def test_metrics_go_by_name():
    assert main([*COUNTED, "hydra.run.dir=run"]) == 0
    assert agentlab.Run("run").result["train"] == {"a": 7}
    run = agentlab.resume("run", "learner.generations=4")
    rows = ['generation,best,mean,a,"b, c",d', "0,1,2,3,,", "1,6,5,,4,", "2,,,7,,", "3,8,,,,9"]
    assert Path("run/metrics.csv").read_text().splitlines() == rows
    np.testing.assert_equal(run.metrics["a"].tolist(), [3, np.nan, 7, np.nan])
    with Path("run/metrics.csv").open("a") as file:
        file.write("4,1")
    assert len(agentlab.Run("run").metrics) == 4


@pytest.mark.usefixtures("own_task")
@pytest.mark.parametrize(("fault", "words"), [("object", "'more'"), ("typo", "wieghts"), ("forgets", "leaves")])
def test_a_learner_that_could_not_be_resumed_is_refused_at_its_first_step(capsys, fault, words):
    said = refusal(capsys, *COUNTED, f"learner.fault={fault}", "hydra.run.dir=run")
    assert "could not be resumed" in said
    assert words in said
    assert len(agentlab.Run("run").metrics) == 1


def test_a_config_that_could_not_be_read_back_is_refused(monkeypatch):
    monkeypatch.setitem(records._MOST_BYTES, ".yaml", 8000)
    assert agentlab.compose("+experiment=fear")
    with pytest.raises(agentlab.UserError, match="could not be resumed"):
        agentlab.compose("+experiment=fear", f"note={'x' * 4000}")


@pytest.mark.usefixtures("own_task")
def test_an_empty_manipulation_is_said_under_the_results(capsys):
    path = run_in("run", *TASK).folder / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"empty_manipulation": "Nothing reads joy."}))
    assert main(["resume", "run"]) == 0
    assert "Nothing reads joy." in capsys.readouterr().out
