"""A run knows what made it. The task is a newcomer's own, and uncompiled so that no test waits for a kernel."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.config.compose import Composer
from agentlab.discovery.registry import registry
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.launching.job import execute
from agentlab.runs.launching.single import vet
from agentlab.runs.launching.watcher import Watcher
from agentlab.runs.provenance import machines as stretches
from agentlab.runs.provenance import survey as provenance
from agentlab.runs.provenance.record import Install
from agentlab.runs.store.folder import Planner, claim
from own_task import TASK, edit, own_task  # noqa: F401
from support import FEAR, assert_same_run, refusal, run_in

pytestmark = pytest.mark.usefixtures("own_task")
LONGER = "learner.generations=3"


def plan(folder, *overrides):
    composer = Composer()
    recipe = composer.recipe(composer.compose(overrides))
    Planner(Path(folder)).write(claim(Path(folder), True), recipe, vet(recipe))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_resume_refuses_edited_code_and_takes_edited_comments(capsys):
    run_in("run", *TASK)
    before = contents("run")
    edit("PAY = 1.0", "PAY = 2.0")
    message = refusal(capsys, "resume", "run", LONGER)
    assert "environment=aim changed" in message
    assert "init=run" in message
    assert contents("run") == before
    edit("PAY = 2.0", "# What a hit pays.\nPAY = 1.0")
    assert agentlab.resume("run", LONGER).caveats == []


def test_a_file_that_a_setting_names_is_part_of_the_run(capsys):
    Path("target.txt").write_bytes(b"0.25\n")
    first = run_in("run", *TASK, "environment.file=target.txt")
    Path("target.txt").write_bytes(b"0.75\n")
    assert "environment.file changed" in refusal(capsys, "resume", "run", LONGER)
    assert run_in("other", *TASK, "environment.file=target.txt", "seed=1").pooling_key != first.pooling_key
    Path("target.txt").write_bytes(b"0.25\r\n")
    assert agentlab.resume("run", LONGER).status == "done"


def test_a_test_of_edited_code_says_so_and_is_not_pooled(capsys):
    run, twin = run_in("run", *TASK), run_in("twin", *TASK, "seed=1")
    same = agentlab.retest("run")
    assert same.pooling_key == run.pooling_key == twin.pooling_key
    assert (same.origin, run.origin, same.source["config"]) == (run.champion_id, None, run.config)
    assert agentlab.retest(same.folder).source == same.source

    edit("PAY = 1.0", "PAY = 2.0")
    assert agentlab.Run("run").changed_parts == ["environment=aim"]
    assert main(["test", "run", "hydra.run.dir=tested"]) == 0
    assert "environment=aim changed" in capsys.readouterr().out
    tested = agentlab.Run("tested")
    assert tested.result["changed_since_origin"] == ["environment=aim"]
    assert tested.test["fitness"] == pytest.approx(2 * run.test["fitness"])
    assert len({run.pooling_key, tested.pooling_key, run_in("new", *TASK).pooling_key}) == 3


def test_an_edited_config_is_noticed_unless_the_key_is_incidental(capsys):
    key, path = run_in("run", *TASK).pooling_key, Path("run/.hydra/config.yaml")
    path.write_text("# mine\n" + path.read_text().replace("threads: auto", "threads: 1"))
    assert agentlab.Run("run").edited == []
    path.write_text(path.read_text().replace("target: 0.5", "target: 0.9"))
    assert agentlab.Run("run").pooling_key != key
    for more in ([], [LONGER]):
        assert "config.yaml was edited (environment.target)" in refusal(capsys, "resume", "run", *more)
    with pytest.warns(UserWarning, match="environment.target"):
        assert "config.yaml" in agentlab.retest("run").result["changed_since_origin"][0]


def test_a_pending_job_knows_its_code_and_its_weights():
    run_in("source", *TASK)
    plan("code", *TASK)
    plan("weights", *TASK, "init=source")
    agentlab.resume("source", LONGER)
    with pytest.raises(agentlab.UserError, match="other weights than when this run was planned"):
        execute(Path("weights"), Watcher())
    edit("PAY = 1.0", "PAY = 2.0")
    with pytest.raises(agentlab.UserError, match="environment=aim changed after code was planned"):
        execute(Path("code"), Watcher())
    edit("PAY = 2.0", "PAY = 1.0")
    assert agentlab.resume("code").status == "done"


def test_a_run_that_has_begun_needs_its_init_no_more():
    run_in("source", *TASK)
    origin = run_in("run", *TASK, "init=source").origin
    run_in("whole", *TASK, "init=source", LONGER, "schedule_length=2")
    shutil.rmtree("source")
    assert agentlab.resume("run", LONGER).origin == origin is not None
    assert_same_run("whole", "run")


@pytest.mark.parametrize(
    ("then", "now", "goes_on"),
    [(("1", True), ("1", True), False), (("1", True), ("2", True), True), (("1", False), ("1", False), True)],
    ids=["edited in place", "new version", "installed again"],
)
def test_an_upgrade_goes_on_and_is_shown(monkeypatch, capsys, then, now, goes_on):
    def install(version, editable):
        registry().packages["agentlab_local_aim"] = "aim"
        monkeypatch.setattr(provenance, "_install", lambda name: Install(version=version, editable=editable))

    install(*then)
    key = run_in("run", *TASK).pooling_key
    edit("PAY = 1.0", "PAY = 2.0")
    install(*now)
    assert (main(["resume", "run", LONGER]) == 0) == goes_on
    if goes_on:
        assert "after step 2 with a change in the code of environment=aim" in capsys.readouterr().out
        assert agentlab.Run("run").pooling_key not in (key, run_in("new", *TASK).pooling_key)


def test_each_stretch_has_its_machine_and_packages(monkeypatch):
    key = run_in("run", *TASK, "threads=2").pooling_key
    monkeypatch.setattr(stretches, "cpu_name", lambda: "Other CPU")
    monkeypatch.setattr(stretches._package("numpy"), "version", "9.9")
    with pytest.warns(UserWarning, match=f"to Other CPU, numpy from {np.__version__} to 9.9"):
        run = agentlab.resume("run", LONGER, "threads=1")
    told = [(each["first"], each["last"], each["threads"], each["device"]) for each in run.stretches]
    assert told == [(0, 2, 2, "cpu"), (2, 3, 1, "cpu")]
    assert "scipy" in run.stretches[0]["versions"]  # which the task calls
    assert run.pooling_key == key


def test_what_parts_keep_comes_back():
    run = run_in("run", *TASK, "environment.lottery=true")
    drawn = run.kept["ticket"]
    assert agentlab.Run("run").lab.environment.ticket == drawn
    assert agentlab.retest("run").test == run.test
    assert run_in("child", *TASK, "environment.lottery=true", "init=run").kept["ticket"] == drawn
    assert agentlab.resume("run", LONGER).test["drawn"] == pytest.approx(drawn)
    assert run_in("other", *TASK, "environment.lottery=true").kept["ticket"] != drawn
    assert not (run_in("plain", *TASK).folder / "kept.npz").exists()


def test_a_tiny_job_waits_for_no_disk_and_looks_up_no_package(monkeypatch):
    run_in("warm", *FEAR)
    plan("run", *FEAR)
    calls = []
    monkeypatch.setattr(os, "fsync", calls.append)
    monkeypatch.setattr(stretches.metadata, "metadata", calls.append)
    execute(Path("run"), Watcher())
    assert calls == []
    assert json.loads(Path("run/result.json").read_text())["format"] == 3
    agentlab.resume("run", "learner.generations=4")
    assert len(calls) >= 5  # results that replace others do reach the disk


READS = {
    "channels": ("    def channels(self, wiring):\n", "    def channels(self, wiring):\n        table()\n"),
    "a validator": ("    def keep(", "    def model_post_init(self, context):\n        table()\n\n    def keep("),
    "a cache": ("    def channels(self, wiring):\n", "    def channels(self, wiring):\n        cached_table()\n"),
    "a step": ("        tick.drawn =", "        table()\n        tick.drawn ="),
    "the import": ("EVENTS = []", "EVENTS = []\ntable()"),
}


def reading(place):
    """Have the task read a table there. The result is not used, so only the opening can show it."""
    Path("table.csv").write_text("1,2\n")
    helpers = "import functools\ndef table():\n    return np.loadtxt('table.csv', delimiter=',')\n"
    edit("PAY = 1.0", f"PAY = 1.0\n{helpers}cached_table = functools.cache(table)")
    edit(*READS[place])


@pytest.mark.parametrize("place", READS)
def test_a_table_that_no_setting_names_is_part_of_the_run(capsys, place):
    reading(place)
    first, second = (run_in(f"study/{seed}", *TASK, f"seed={seed}") for seed in (0, 1))
    assert first.pooling_key == second.pooling_key
    Path("table.csv").write_text("1,3\n")
    edit("PAY", "PAY")
    assert "table.csv changed" in refusal(capsys, "resume", "study/1", LONGER)
    run_in("study/2", *TASK, "seed=2")
    assert [len(group.runs) for group in group_runs(agentlab.load("study").runs)] == [2, 1]
    Path("table.csv").write_bytes(b"1,2\r\n")
    assert agentlab.resume("study/1", LONGER).caveats == []


def test_a_job_answers_only_for_the_files_that_it_opened():
    for name in ("0.1", "0.2"):
        Path(f"{name}.csv").write_text(name)
    edit(
        "    def channels(self, wiring):\n",
        "    def channels(self, wiring):\n        np.loadtxt(f'{self.target}.csv')\n",
    )
    edit("        tick.drawn =", "        Path('log.txt').write_text(str(np.random.random()))\n        tick.drawn =")
    edit("        tick.drawn =", "        Path('log.txt').read_text()\n        tick.drawn =")
    runs = agentlab.sweep(*TASK, "environment.target=0.1,0.2", "seed=0,1").runs
    assert [list(run.provenance.opened) for run in runs] == [["0.1.csv"]] * 2 + [["0.2.csv"]] * 2


def test_the_bounds_of_a_gene_are_part_of_the_run(capsys):
    def calm(most):
        fields = {"option": "_calm", "__annotations__": {"depth": float}, "depth": agentlab.Field(0.5, ge=0, le=most)}
        agentlab.register(type("Calm", (agentlab.Affect,), fields | {"__module__": __name__}))

    calm(1)
    run_in("run", *TASK, "affect=_calm", "evolve=[affect._calm.depth]")
    calm(2)
    assert "Error: the bounds of affect._calm.depth changed" in refusal(capsys, "resume", "run", LONGER)


def test_a_policy_is_never_made_of_edited_code():
    assert run_in("run", *TASK).policy()
    edit("PAY = 1.0", "PAY = 2.0")
    with pytest.raises(agentlab.UserError, match="environment=aim changed since run was tested"):
        agentlab.Run("run").policy()


def test_a_sweep_looks_at_its_code_twice_however_many_jobs_it_has(monkeypatch):
    looks, real = [], provenance.hash_code
    monkeypatch.setattr(provenance, "hash_code", lambda roots: looks.append(roots[0].option) or real(roots))
    agentlab.sweep(*TASK, "environment.target=0.1,0.2,0.3", "seed=0,1")
    assert looks.count("aim") == 2
