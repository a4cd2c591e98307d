import tracemalloc

import numpy as np
import pytest

import agentlab
from agentlab import Table, Unit, UserError
from agentlab.cli.main import main
from agentlab.report import Chart, inside
from agentlab.report.inside.activity import sample_activity
from agentlab.report.inside.courses import follow
from agentlab.report.inside.sample import Sample
from agentlab.report.inside.split import find_split
from agentlab.runs.comparing.groups import group_runs
from inside_task import ONSET, corridor
from support import run_in


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return corridor(tmp_path_factory.mktemp("inside") / "run")


def items(runs, by=None):
    found = [item for section in inside.sections(group_runs(runs), by) for item in section.items]
    titled = {item.title: item for item in found if isinstance(item, Chart | Table)}
    return titled | {"text": " ".join(item for item in found if isinstance(item, str))}


def curves(chart, name):
    (axis,) = (axis for axis in chart.figure.axes if axis.get_ylabel() == name)
    return {line.get_label(): line.get_ydata() for line in axis.lines if not line.get_label().startswith("_")}


ALARM = np.maximum(np.arange(30) - ONSET + 1, 0) / 10


def test_a_feeling_is_averaged_over_the_trials_that_are_still_running(run):
    curve = items([run])["Feelings and traits over a trial"].figure.axes[0].lines[0].get_ydata()
    risky = (run.test_arrays["shocks"][0, :64] > 0).mean()
    assert curve == pytest.approx(np.where(np.arange(30) < 20, risky * ALARM, 0))


@pytest.mark.parametrize(("by", "safe", "risky"), [("risky", 0, 1), ("shocks", 0, 14), ("length", 30, 20)])
def test_a_signal_or_a_measure_splits_the_trials_and_is_decoded_once_it_is_felt(run, by, safe, risky):
    found = items([run], by)
    lines = curves(found["Feelings and traits over a trial"], "alarm")
    assert lines[f"{by} = {safe}"].tolist() == [0] * 30
    np.testing.assert_allclose(lines[f"{by} = {risky}"], np.where(np.arange(30) < 20, ALARM, np.nan), 1e-6)
    assert [row[2] > 0.8 for row in found["Decoding by step"].rows] == [step > ONSET for step in range(20)]
    assert f"highest at step {ONSET + 1}: 1.00" in found["text"]


def test_what_the_agent_cannot_sense_is_not_decoded_and_a_number_is_split_at_its_median(run):
    found = items([run], "luck")
    assert "cannot be decoded" in found["text"]
    median = np.median(run.test_arrays["luck"])
    assert list(curves(found["Feelings and traits over a trial"], "alarm")) == [f"luck {s} {median:.4g}" for s in "≤>"]


@pytest.mark.parametrize("by", ["noise.0", "noise.1"], ids=["drawn before the action", "drawn after it"])
def test_a_signal_that_changes_is_taken_as_the_agent_met_it(run, by):
    assert min(row[2] for row in items([run], by)["Decoding by step"].rows) > 0.8


def test_selectivity_stands_beside_each_units_own_lesion():
    run = corridor("run")
    assert main(["scan", "run"]) == 0
    found = items([run], "risky")
    assert "Selectivity beside the lesion scan" in found
    rows = found["Selectivity of each unit"].rows
    most = min(rows, key=lambda row: row[3] * row[-1].mean)[0]
    assert f"most of all the first: {most} (selectivity" in found["text"]
    axis = found["Selectivity beside the lesion scan"].figure.axes[0]
    boxes = [text.get_window_extent() for text in axis.texts if text.get_text()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8
    unit, *_, effect = rows[0]
    lesioned = agentlab.retest("run", f"lesion=[{unit}]")
    assert effect.mean == pytest.approx(lesioned.test["fitness"] - run.test["fitness"], abs=1e-5)


@pytest.mark.parametrize(("by", "hint"), [("riskey", "Did you mean 'risky'"), ("noise", "noise.0 to noise.1")])
def test_a_name_that_is_not_one_number_is_refused(run, by, hint):
    with pytest.raises(UserError, match=hint):
        items([run], by)


def test_too_few_trials_get_a_sentence_in_place_of_a_decoder():
    found = items([corridor("run", "test.trials=12")], "risky")
    assert "more test.trials" in found["text"]
    assert "Decoding by step" not in found


def test_the_shipped_champion_learns_of_the_danger_in_the_second_half_of_a_trial():
    found = items([run_in("run", "+experiment=champion")], "dangerous")
    accuracy = {row[0]: row[2] for row in found["Decoding by step"].rows}
    assert max(accuracy[step] for step in range(0, 600, 20)) < 0.57  # chance, and three standard errors
    assert accuracy[760] > 0.93


def test_memory_does_not_grow_with_the_length_of_a_trial():
    peaks = []
    for steps in (300, 3000):
        sample = Sample.of(corridor(f"run{steps}", f"environment.steps={steps}", "test.trials=60"), 60)
        watched = list(sample.lab.wiring.of(Unit))
        sample.batch()
        tracemalloc.start()
        split = find_split([sample], "risky")
        follow(sample, watched, split)
        sample_activity(sample.run, split)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6  # the units of every step would be 5 MB more
