"""Finished results stay, as one consistent whole, until new ones replace them."""

import os
import shutil
from pathlib import Path

import pytest

import agentlab
from agentlab.runs.launching import commands
from agentlab.runs.launching.watcher import Watcher
from agentlab.support.files import replacing, replacing_folder
from own_task import TASK, own_task  # noqa: F401
from support import assert_same_run, run_in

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
