import pytest

import agentlab
from agentlab.cli.main import main
from support import FEAR


@pytest.fixture
def trained():
    return agentlab.sweep(*FEAR, "learner.mutation=0.01,0.1", "seed=3,4", "hydra.sweep.dir=trained")


def conditions(sweep):
    return [(run.config["lesion"], run.config["control"]["name"]) for run in sweep.runs]


def test_every_champion_of_a_sweep_is_tested_beside_its_intact_self(trained):
    assert main(["test", "trained", "lesion=[fear]", "hydra.run.dir=tested"]) == 0
    tested = agentlab.load("tested")
    assert conditions(tested) == [(["fear"], "none"), ([], "none")] * 4
    for source, lesioned, intact in zip(trained.runs, tested.runs[::2], tested.runs[1::2], strict=True):
        assert intact.test == source.test
        assert lesioned.champions.tobytes() == source.champions.tobytes()
        assert lesioned.config["seed"] == source.config["seed"]
        assert lesioned.config["learner"]["mutation"] == source.config["learner"]["mutation"]
    assert tested.runs[-2].test == agentlab.retest("trained/3", "lesion=[fear]").test
    assert tested.results["learner.mutation"].tolist() == [0.01] * 4 + [0.1] * 4


def test_an_intact_condition_is_added_once_and_only_where_it_is_missing():
    agentlab.sweep(*FEAR, "hydra.sweep.dir=one")
    assert conditions(agentlab.retest("one", "lesion=[],[fear]")) == [([], "none"), (["fear"], "none")]
    both = agentlab.retest("one", "lesion=[fear]", "control=none,constant", "hydra.sweep.dir=one/inside")
    assert conditions(both) == [(["fear"], "none"), (["fear"], "constant"), ([], "none")]
    assert conditions(agentlab.retest("one")) == [([], "none")]


def test_unfinished_jobs_are_left_out_and_counted(trained):
    (trained.runs[1].folder / "result.json").unlink()
    with pytest.warns(UserWarning, match="1 of the 4 jobs"):
        assert [run.config["seed"] for run in agentlab.retest("trained").runs] == [3, 3, 4]
