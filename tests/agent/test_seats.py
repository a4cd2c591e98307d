"""`playerN.` on the command line: a seat has its own parts and settings, and shares all else."""

import pytest

import agentlab
from agentlab import UserError
from doors import lives_of
from support import run_in

COMMONS = ("environment=_commons", "controller=_setter", "learner=none", "agents=5")
VAIN = (*COMMONS, "affect=_vanity", "affect._vanity.expressed=true")


def by_seat(results, name, players=2):
    return [results[f"player{player}.{name}"] for player in range(players)]


def seat_settings(*overrides):
    return [agent.members[-2].part.model_dump() for agent in agentlab.compose(*overrides).roster.seats]


def test_a_seat_keeps_every_shared_setting_that_it_does_not_name():
    typed = (*COMMONS, "controller.idle=0.9", "player1.controller.level=1")
    expected = [{"level": 0.2, "idle": 0.9}, {"level": 1.0, "idle": 0.9}]
    assert seat_settings(*typed) == seat_settings(*typed, "player1.controller=_setter") == expected
    assert seat_settings(*typed[:-1], "player1.controller=passive") == [expected[0], {}]


def test_a_test_changes_shared_settings_in_every_seat_but_for_a_seats_own():
    run_in("run", *COMMONS, "player1.controller.idle=0.1", "player1.affect=_vanity")
    assert by_seat(agentlab.retest("run", "controller.level=1").test, "given") == [4, 4]
    own = agentlab.retest("run", "player0.controller.level=0", "player1.affect=none")
    assert by_seat(own.test, "given") == pytest.approx([0, 0.8])
    assert "player1.luck" not in own.test
    assert by_seat(agentlab.retest(own.folder, "controller.level=1").test, "given") == [0, 4]


def test_a_seat_that_names_a_part_keeps_its_settings_when_the_others_lose_it():
    run_in("run", *VAIN, "affect._vanity.expression_gain=0.5", "player1.affect=[_vanity]")
    alone = agentlab.retest("run", "affect=none")
    assert alone.config["player1"]["affect"]["_vanity"]["expression_gain"] == 0.5


def test_a_shared_gene_leaves_a_seats_own_value_alone():
    evolving = (*COMMONS[:2], "environment.players=3", "learner=es", "player2.controller.level=0.25")
    lab = agentlab.compose(*evolving, "evolve=[controller.level,player1.controller.level]")
    results = lab.test([[2.5, -2.5]], 1).measures
    assert by_seat(results, "given", 3) == pytest.approx([4, 0, 1])


def test_a_shared_lesion_or_control_holds_in_the_seats_that_have_the_feeling():
    one_vain = (*COMMONS, "player1.affect=_vanity")
    assert agentlab.compose(*one_vain, "lesion=[vanity]").lesions == ["player1.vanity"]
    assert agentlab.compose(*VAIN, "lesion=[vanity]", "player0.lesion=[]").lesions == ["player1.vanity"]
    assert by_seat(lives_of(agentlab.compose(*VAIN, "lesion=[player1.vanity]")).measures, "sensed")[0].max() == 0
    controlled = agentlab.compose(*one_vain, "control=constant", "control.feelings=[vanity]")
    assert [agent.controlled for agent in controlled.roster.seats] == [[], ["vanity"]]


def test_a_seat_is_swept_resumed_and_tested_beside_its_intact_self():
    study = agentlab.sweep(*VAIN, "player1.affect=none,_vanity", "hydra.sweep.dir=study")
    assert list(study.results["player0.sensed"]) == [0, 2]
    with pytest.raises(UserError, match=r"Changing player1\.affect"):
        agentlab.resume("study/1", "player1.affect=none")
    for manipulation, sensed in (("player1.lesion=[vanity]", 0), ("player1.control=constant", 0.5)):
        tests = agentlab.retest("study/1", manipulation, multirun=True)
        assert list(tests.results["player0.sensed"]) == [sensed, 2]
        assert tests.runs[1].config["player1"] == study.runs[1].config["player1"]


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (["player1.affect=gilt"], "no option affect=gilt. Did you mean 'guilt'"),
        (["player1.afect=guilt"], r"no key player1.afect. Did you mean 'affect'"),
        (["player2.affect=guilt"], "has players 0 to 1"),
        (["player1.controller.rat=1"], "no key player1.controller.rat. Did you mean 'rate'"),
        (["player1.controller.rate=7"], "player1.controller.rate=7: it should be less"),
        (["player1.affect.guilt.strength=3"], "that seat's affects are none"),
        (["player1.affect=guilt", "affect.guilt.strength=3"], "Write player1.affect.guilt.strength"),
        (["player1.affect=guilt", "player1.lesion=[gilt]"], "player1.lesion: .* Did you mean 'guilt'"),
        (["player1.affect=guilt", "lesion=[player0.guilt]"], "player0.lesion: .* no channel 'guilt'"),
        (["player1.environment.game=stag"], "Choose from: affect, body"),
        (["player1=guilt"], "as in player1.affect=NAME"),
    ],
)
def test_a_mistake_in_a_seats_key_is_named(overrides, said):
    with pytest.raises(UserError, match=said):
        agentlab.compose("+experiment=dilemma", *overrides)
