"""Folders that released versions wrote. The numbers in this file are what those versions gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.store import checkpoint
from pursuit import Pursuit, Zeal
from support import ROOT, run_in

agentlab.register(Pursuit)
agentlab.register(Zeal)
pytestmark = pytest.mark.filterwarnings("ignore:.*(format [12]|was resumed)")


def released(study):
    (stored,) = (ROOT / "tests/fixtures").glob(f"format?/{study}")
    shutil.copytree(stored, study)
    return agentlab.Run(study), json.loads(Path(study, "result.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("study", ["fear", "exploration", "evolution", "ddpg", "lives"])
def test_it_opens_as_it_was_written_and_is_left_alone(study):
    run, written = released(study)
    before = contents(study)
    assert (run.status, run.format, run.edited, run.changed_parts) == ("done", written["format"], [], [])
    assert run.test["shaped"] == written["test"].get("shaped", written["test"]["fitness"])
    assert run.test_arrays["shaped"].mean() == pytest.approx(run.test["shaped"])
    assert (len(run.metrics), run.stretches[-1]["last"]) == (written["iterations"],) * 2
    assert f"format {run.format}" in run.replay_caveat
    assert contents(study) == before


@pytest.mark.parametrize("study", ["evolution", "ddpg"])
def test_without_luck_a_champion_earns_what_it_did(study):
    run, written = released(study)
    tested = agentlab.retest(study)
    assert tested.test == pytest.approx(written["test"], rel=1e-5)
    assert (tested.format, tested.replay_caveat, tested.result["changed_since_origin"]) == (3, "", [])
    assert "run of format 2" in tested.caveats[0]
    assert abs(agentlab.retest(study, "lesion=[zeal]").test["fitness"] - run.test["fitness"]) > 1e-4


@pytest.mark.parametrize("study", ["fear", "exploration", "lives"])
def test_with_luck_a_champion_earns_what_it_did_to_within_the_error(study):
    run, _ = released(study)
    then, now = run.test_arrays["shaped"], agentlab.retest(study).test_arrays["shaped"]
    error = np.hypot(*(values.std() / values.size**0.5 for values in (then, now)))
    assert now.size == then.size
    assert abs(now.mean() - then.mean()) < 3 * error < abs(then.mean()) / 2


@pytest.mark.parametrize(
    ("study", "longer", "steps", "fitness"),
    [
        ("evolution", ["learner.generations=12"], 12, pytest.approx(4.207299, rel=1e-4)),
        ("ddpg", ["learner.episodes=5"], 5, pytest.approx(4.36596, abs=0.02)),
        ("ppo", [], 8, pytest.approx(4.708223, abs=0.2)),  # other noise moves it by 0.06 either way
    ],
)
def test_format_2_goes_on_to_where_it_would_have_and_says_what_it_cannot_check(study, longer, steps, fitness):
    old, written = released(study)
    before = old.metrics
    new = agentlab.resume(study, *longer)
    assert (new.status, new.format, len(new.metrics), new.test["fitness"]) == ("done", 3, steps, fitness)
    assert new.metrics[before.columns].head(len(before)).equals(before)
    assert new.lineage["environment=_pursuit"] == f"8bf37a73dede+{new.fingerprint['environment=_pursuit']}"
    assert [(each["first"], each["last"]) for each in new.stretches] == [(0, len(before)), (len(before), steps)]
    assert sum("format 2, whose record of its code cannot be checked" in caveat for caveat in new.caveats) == 1
    assert not any("change in the code" in caveat for caveat in new.caveats)
    assert written["format"] == 2


def test_ppo_takes_up_all_that_format_2_had_learnt():
    run, _ = released("ppo")
    then, training = checkpoint.load(run.folder, pytest.fail).state, run.lab.learner.start(run.lab, None)
    training.restore(then)
    now = agentlab.named_under("agent0.network0.", training.state())
    np.testing.assert_array_equal(training.champions(), then["rows"])
    np.testing.assert_array_equal([now["momentum"][:, 0], now["variance"][:, 0]], then["own0.adam"])
    for name in ("learnt", "adam_steps", "return_moments", "return_units"):
        np.testing.assert_allclose(now[name].ravel(), then[f"own0.{name}"].ravel(), rtol=1e-6)


@pytest.mark.parametrize(("study", "key"), [("fear", "generations"), ("exploration", "episodes")])
def test_format_1_goes_on(study, key):
    before = released(study)[0].metrics
    new = agentlab.resume(study, f"learner.{key}=3")
    assert (new.status, len(new.metrics)) == ("done", 3)
    assert new.metrics[before.columns].head(2).equals(before)


def test_a_job_of_format_2_that_had_not_begun_is_a_new_run():
    old, _ = released("evolution")
    for file in [path for path in Path("evolution").iterdir() if path.is_file()]:
        file.unlink()
    new = agentlab.resume("evolution")
    assert (new.caveats, new.pooling_key) == ([], run_in("fresh", *old.overrides[:-1], "engine=python").pooling_key)


@pytest.mark.parametrize("study", ["evolution", "fear"])
def test_trials_that_are_run_again_are_not_passed_off_as_the_reported_ones(study, capsys):
    run, _ = released(study)
    with pytest.warns(UserWarning, match="not exactly those that it reported"):
        trials = agentlab.record(run, by="trial")
    assert trials["fitness"].mean() == pytest.approx(run.test["fitness"], rel=0.2 if study == "fear" else 1e-5)
    if study == "evolution":
        assert main(["replay", study]) == 0
        assert "not exactly those that it reported" in Path(study, "replay.html").read_text("utf-8")


def test_they_are_reported_together():
    for study in ("fear", "exploration", "evolution", "ddpg", "ppo", "lives"):
        released(study)
    for studies in (["fear"], ["exploration"], ["ddpg", "evolution", "ppo", "lives"]):
        assert main(["report", *studies]) == 0
        assert Path(studies[0], "report.html").exists()


def test_a_shaped_return_of_format_1_is_never_called_fitness():
    run, written = released("exploration")
    assert (run.format, run.fingerprint, run.lineage) == (1, {}, {"format": "1"})
    assert np.isnan([run.score, run.test["fitness"], *run.test_arrays["fitness"].flat]).all()
    assert (run.merit, run.test["shaped"]) == (written["score"], written["test"]["fitness"])
    assert run.test_arrays["shaped"].mean() == pytest.approx(written["test"]["fitness"])
    assert "`shaped`" in run.caveats[0]


def test_without_a_reward_weight_the_two_returns_of_format_1_are_one():
    run, written = released("fear")
    assert (run.score, run.caveats) == (written["score"], [])
    assert run.test["fitness"] == run.test["shaped"] == written["test"]["fitness"]
    new = run_in("new", *run.overrides, "seed=1")
    assert [len(group.runs) for group in group_runs([run, new])] == [1, 1]
    resumed = agentlab.resume("fear", "learner.generations=3")
    assert (resumed.format, resumed.lineage["format"], resumed.fingerprint) == (3, "1", new.fingerprint)
    assert [(stretch["first"], stretch["last"]) for stretch in resumed.stretches] == [(0, 2), (2, 3)]
