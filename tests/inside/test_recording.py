from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import inside_task
from agentlab import UserError
from agentlab.cli.main import main
from agentlab.report import inside
from agentlab.report.replay import write_replay
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.exporting import recording
from agentlab.runs.exporting.recording import record
from inside_task import ONSET, Corridor, corridor
from support import EXPLORATION, refusal, run_in


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return corridor(tmp_path_factory.mktemp("recording") / "run", "affect.alarm.reward_weight=2")


def test_the_table_of_trials_is_the_test(run):
    trials = record(run, "trial")
    assert trials.trial.tolist() == list(range(120))
    for name in ("fitness", "shaped", "length", "shocks", "luck"):
        assert trials[name].to_numpy() == pytest.approx(run.test_arrays[name][0], rel=1e-5)
    assert trials["mean.alarm"].to_numpy() == pytest.approx(trials.risky * sum(range(15)) / 10 / 20)


def test_the_table_of_steps_has_each_step_that_was_taken_in_order(run):
    steps, lengths = record(run.folder, trials=7), run.test_arrays["length"][0, :7].astype(int)
    assert [*zip(steps.trial, steps.step, strict=True)] == [(t, s) for t in range(7) for s in range(lengths[t])]
    assert steps.alarm.to_numpy() == pytest.approx(steps.risky * np.maximum(steps.step - ONSET + 1, 0) / 10)
    returns = steps.groupby("trial").reward.sum().to_numpy()
    assert returns == pytest.approx(run.test_arrays["shaped"][0, :7], rel=1e-5)
    assert {"noise.1", "hidden.7", "walk", "felt.alarm"} <= set(steps)


@pytest.mark.parametrize("values", [1000, 5000])
def test_the_size_of_the_pieces_changes_nothing(run, monkeypatch, values):
    whole = record(run, trials=7)
    monkeypatch.setattr(recording, "_VALUES_AT_ONCE", values)
    pieces = list(recording.Recording(run, "step", None, 7, None).frames())
    assert max(piece.size for piece in pieces) <= values
    pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), whole)


def test_each_agent_of_a_cohort_is_its_own(monkeypatch):
    cohort = run_in("run", *EXPLORATION)
    monkeypatch.setattr(recording, "_TRIALS_AT_ONCE", 4)
    trials = record(cohort, "trial").pivot(index="agent", columns="trial", values="shaped")
    assert trials.to_numpy() == pytest.approx(cohort.test_arrays["shaped"], abs=1e-4)


def test_the_command_writes_the_same_tables(run, capsys):
    assert main(["record", str(run.folder), "--channels", "alarm,hidden.3"]) == 0
    assert "20 of 120 trials" in capsys.readouterr().out
    for by in ("step", "trial"):
        written = pd.read_csv(run.folder / f"{by}s.csv")
        pd.testing.assert_frame_equal(written, record(run, by, ["alarm", "hidden.3"]), check_dtype=False)
    assert list(pd.read_csv(run.folder / "steps.csv")) == ["agent", "trial", "step", "alarm", "hidden.3"]


def test_what_cannot_be_recorded_is_refused_before_anything_is_written(capsys):
    run = corridor("run")
    assert "Did you mean 'alarm'" in refusal(capsys, "record", "run", "--channels", "alarn")
    assert "1 to 120" in refusal(capsys, "record", "run", "--trials", "121")
    assert [path.name for path in Path("run").glob("*.csv")] == ["metrics.csv"]
    with pytest.raises(UserError, match="Did you mean 'step'"):
        record(run, "steps")


def test_trials_that_changed_code_would_give_are_not_passed_off_as_the_runs(monkeypatch):
    run = corridor("run")
    monkeypatch.setattr(Corridor, "draw", lambda self, tick, canvas: canvas.circle(0, 0, 1))
    assert (len(record(run, "trial")), write_replay(run).caveats) == (120, [])
    monkeypatch.setattr(inside_task, "ONSET", 3)
    with pytest.raises(UserError, match="environment=corridor changed"):
        record(run)
    assert "environment=corridor changed" in write_replay(run).caveats[0]
    ((sentence,),) = (section.items for section in inside.sections(group_runs([run])))
    assert "environment=corridor changed" in sentence
