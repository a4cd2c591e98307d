import numpy as np
import pandas as pd
import pytest

import hunches
from agentlab.cli.main import main
from agentlab.report import Chart, inside
from agentlab.report.replay.plan import shoot
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.exporting import recording
from agentlab.runs.exporting.recording import record
from inside_task import corridor
from support import run_in


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return corridor(tmp_path_factory.mktemp("lives") / "run", "lifetime=4", "test.trials=12")


@pytest.fixture(scope="module", params=["es", "none"])
def run(request, trained):
    if request.param == "es":
        return trained
    task = ("environment=corridor", "affect=alarm", "controller.hidden=8", "lifetime=4", "agents=12")
    return run_in(trained.folder.with_name("lived"), *task, "learner=none", f"init={trained.folder}")


def test_the_tables_of_trials_and_lives_are_the_test(run, monkeypatch):
    monkeypatch.setattr(recording, "_TRIALS_AT_ONCE", 5)
    trials, lives = record(run, "trial"), record(run, "life")
    assert trials.age.tolist() == [0, 1, 2, 3] * 12
    assert trials.scars.tolist() == trials.groupby(["agent", "life"]).shocks.cumsum().tolist()
    assert trials["table.6"].tolist() == trials.scars.tolist()
    by_age = trials.groupby("age").fitness.mean().to_numpy()
    assert by_age == pytest.approx(run.test_arrays["life.fitness"].mean(0), rel=1e-5)
    for name in ("fitness", "shaped", "length", "shocks", "luck"):
        assert lives[name].to_numpy() == pytest.approx(run.test_arrays[name].ravel(), rel=1e-5)
    steps = record(run)
    assert steps.groupby(["agent", "life", "age"]).size().tolist() == trials.length.tolist()
    assert main(["record", str(run.folder)]) == 0
    assert (run.folder / "lives.csv").read_text().count("\n") == 13


def test_a_lifes_total_is_its_sum_and_no_digit_is_lost():
    hunches.register()
    run = run_in("run", *hunches.HUNCHES)
    lives, trials = record(run, "life"), record(run, "trial")
    assert (
        lives.wins.tolist()
        == run.test_arrays["wins"].ravel().tolist()
        == trials.groupby(["agent", "life"]).wins.sum().tolist()
    )
    assert lives.wins.max() > 1
    assert lives.set_index("agent").wins.to_dict() == pd.read_csv("run/agents.csv", index_col="agent").wins.to_dict()
    assert lives.luck.to_numpy() == pytest.approx(run.test_arrays["luck"].ravel(), rel=1e-13)


@pytest.mark.parametrize("by", [None, "risky", "shocks"])
def test_the_report_follows_traits_and_feelings_over_a_life(run, by):
    section = inside.sections(group_runs([run]), by)[0]
    charts = {item.title: item.figure for item in section.items if isinstance(item, Chart)}
    alarm, scars = (axis.lines[-1].get_ydata() for axis in charts["Feelings and traits over a life"].axes)
    trials = record(run, "trial")
    by_age = (trials[trials.risky > 0] if by else trials).groupby("age")
    assert scars == pytest.approx(np.where(by_age.size() >= 3, by_age.scars.mean(), np.nan), nan_ok=True)
    assert alarm == pytest.approx(np.where(by_age.size() >= 3, by_age["mean.alarm"].mean(), np.nan), nan_ok=True)
    assert "Feelings and traits in the last trial of a life" in charts
    if by:
        assert charts["Units and tables over a life"].axes[1].images[0].get_array()[6].filled(np.nan) == pytest.approx(
            scars, nan_ok=True
        )


def test_a_replay_lists_each_life_from_its_first_trial_to_its_last(run):
    film, trials = shoot(run), record(run, "trial")
    assert [scene.label.partition(" ")[2] for scene in film.scenes] == [
        f"{life}, trial {number} of 4" for life in (0, 1) for number in (1, 2, 4)
    ]
    returns = [last.returns[0] for clip in film.clips for last in clip.last.values()]
    assert returns == pytest.approx(trials.fitness[[0, 1, 3, 4, 5, 7]].tolist())
