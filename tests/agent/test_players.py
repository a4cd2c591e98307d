"""Several agents in one world: each has its own view, reward, draws and parts, and they sense what the others show."""

import numpy as np
import pytest

import agentlab
from agentlab import UserError
from doors import lives_of

COMMONS = ("environment=_commons", "controller=_setter", "affect=_vanity", "learner=none", "agents=5")
SHOWING = (*COMMONS, "environment.players=3", "affect._vanity.expressed=true")
ENGINES = pytest.mark.parametrize("engine", ["auto", "scalar", "python"])


def by_seat(lab, name):
    results = lives_of(lab).measures
    return [results[f"player{player}.{name}"][0, 0] for player in range(lab.players)]


def with_seat(lab, player, **entries):
    return lab.changed(**{f"player{player}": entries})


@ENGINES
def test_each_player_has_its_own_parts_reward_and_draws(engine):
    lab = agentlab.compose(*COMMONS, "environment.players=3", "controller.level=1", f"engine={engine}")
    lab = with_seat(lab, 2, controller=lab.config["controller"] | {"level": 0.0})
    outcomes = lives_of(lab)
    assert by_seat(lab, "fitness") == [4 * 2, 4 * 2, 4 * 6]
    assert by_seat(lab, "given") == [4, 4, 0]
    assert (outcomes.fitness[0, 0], outcomes.measures["pot"][0, 0]) == (pytest.approx(40 / 3), 8)
    assert by_seat(lab, "luck") == by_seat(lab.changed(engine="auto"), "luck")
    assert len(set(by_seat(lab, "luck"))) == 3


@ENGINES
def test_a_player_that_has_left_neither_acts_earns_nor_shows(engine):
    lab = agentlab.compose(*SHOWING, "controller.level=1", "environment.stay=1", f"engine={engine}")
    assert by_seat(lab, "length") == [1, 4, 4]
    assert by_seat(lab, "fitness") == [5, 5 + 3 * 2, 5 + 3 * 2]
    assert by_seat(lab, "sensed") == [2.5, 3, 2]


@ENGINES
def test_each_senses_the_mean_of_those_that_it_sees(engine):
    overrides = (*SHOWING, f"engine={engine}")
    assert by_seat(agentlab.compose(*overrides), "sensed") == [2.5, 2, 1.5]
    ring = agentlab.compose(*overrides, "environment=_ring", "affect._vanity.expression_gain=0.5")
    assert by_seat(ring, "sensed") == [1, 1.5, 0.5]


def test_expression_can_be_cut_at_the_sender_or_at_the_receiver():
    lab, constant = agentlab.compose(*SHOWING), {"name": "constant", "value": 9.0}
    assert by_seat(with_seat(lab, 1, lesion=["shown_vanity"]), "sensed") == [1.5, 2, 0.5]
    assert by_seat(with_seat(lab, 1, lesion=["others_vanity"]), "sensed") == [2.5, 0, 1.5]
    assert by_seat(with_seat(lab, 1, control=constant), "sensed") == [6, 2, 5]
    assert by_seat(with_seat(lab, 1, control=constant | {"feelings": ["shown_vanity"]}), "sensed") == [6, 2, 5]
    assert by_seat(with_seat(lab, 1, control=constant | {"feelings": ["others_vanity"]}), "sensed") == [2.5, 9, 1.5]


def test_players_vary_apart_and_are_recorded_by_seat():
    lab = agentlab.compose(*COMMONS, "vary={controller.level:{uniform:[0,1]}}")
    own = lab.settings_of(lab.origin[None])
    seen = lab.record(lab.origin[None], 5, ["player0.give", "player1.give"])
    for player in ("player0", "player1"):
        assert np.array_equal(seen[f"{player}.give"][0], own[f"{player}.controller.level"])
    assert not np.array_equal(*own.values())


@pytest.mark.parametrize("relatedness", [0.0, 0.5, 1.0])
def test_an_individual_is_paid_its_own_return_among_kin_and_strangers(relatedness):
    lab = agentlab.compose(*COMMONS[:2], "learner=ga", "evolve=[controller.level]")
    giver, keeper = lab.outcomes(np.array([[2.5], [-2.5]]), 0, 2000, relatedness=relatedness).fitness.mean(1) / 4
    assert giver - keeper == pytest.approx(3 * relatedness - 1, abs=1e-9)
    assert keeper == pytest.approx(3 * (1 - relatedness) / 2, abs=0.12)


def test_each_player_in_a_lineup_has_the_weights_of_its_own_row():
    lab = agentlab.compose("environment=_commons", "controller.hidden=2")
    population = np.zeros((2, lab.wiring.weight_count), np.float32)
    lab.wiring.split(population)["output_bias"][:, 0] = 30, -30
    giver, keeper = lab.outcomes(population, 0, 20, relatedness=0.0).fitness.round(3)
    assert set(zip(giver, keeper, strict=True)) == {(8, 12), (-4, 0)}
    separate = lab.changed(share_weights=False)
    outcomes = separate.test(population.reshape(1, -1), 3)
    assert [outcomes.measures[f"player{seat}.fitness"][0, 0] for seat in (0, 1)] == pytest.approx([-4, 12], abs=1e-5)


def test_too_many_players_and_expression_without_others_are_refused():
    with pytest.raises(UserError, match="1 to 256 players"):
        agentlab.compose(*COMMONS, "environment.players=1000")
    with pytest.raises(UserError, match="needs someone to see it"):
        agentlab.compose("environment=_doors", "affect=_liking", "affect._liking.expressed=true")
