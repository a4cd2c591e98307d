"""`playerN.init`: champions as guests, tests among strangers, and statistics that count each champion once."""

import shutil
from itertools import permutations

import numpy as np
import pytest

import agentlab
import doors  # noqa: F401 (registers the parts)
from agentlab import UserError, estimate
from agentlab.report.assemble import write_report
from agentlab.runs.comparing.pairings import Jackknife
from agentlab.runs.store.folder import open_runs
from support import assert_same_run, run_in

SMALL = ("environment=_commons", "learner=ga", "learner.population=4", "learner.trials=2", "test.trials=4")
GIVERS = (*SMALL, "controller=_setter", "evolve=[controller.level]", "learner.generations=0")
NETWORKS = (*SMALL, "controller.hidden=2", "learner.generations=1")


def level(run):
    return run.result["evolved"]["controller.level"]


def test_a_guest_has_its_own_weights_in_any_seat_and_outlasts_its_folder():
    hosts, guest = (run_in(name, *NETWORKS, f"seed={seed}") for seed, name in enumerate(("hosts", "guest")))
    for seat, other in permutations(("player0", "player1")):
        mixed = agentlab.retest("hosts", f"{seat}.init=guest")
        assert mixed.test[f"{seat}.given"] == pytest.approx(guest.test[f"{seat}.given"], rel=1e-6)
        assert mixed.test[f"{other}.given"] == pytest.approx(hosts.test[f"{other}.given"], rel=1e-6)
        assert mixed.champion_id == hosts.champion_id
    assert abs(guest.test["given"] - hosts.test["given"]) > 0.01

    longer = (*NETWORKS[:-1], "player1.init=guest", "schedule_length=3")
    run_in("whole", *longer, "learner.generations=3")
    run_in("cut", *longer, "learner.generations=1")
    shutil.rmtree("guest")
    agentlab.resume("cut", "learner.generations=3")
    assert_same_run("whole", "cut")
    assert agentlab.retest("cut").test["player1.given"] == pytest.approx(guest.test["player1.given"], rel=1e-6)
    with pytest.raises(UserError, match=r"trained without \w+\[.*3"):
        agentlab.retest("hosts", "player1.init=cut", "player1.controller.hidden=3")
    with pytest.raises(UserError, match=r"controller\.activation=logistic"):
        agentlab.retest("hosts", "player1.init=cut", "player1.controller.activation=tanh")


def test_a_guest_keeps_its_evolved_settings_and_the_others_are_paid_their_own_return():
    guest = run_in("guest", *GIVERS, "seed=3")
    lab = agentlab.compose(*GIVERS, "player0.init=guest")
    for relatedness in (0.0, 1.0):
        giver, keeper = lab.outcomes(np.array([[2.5], [-2.5]]), 0, 2, relatedness=relatedness).fitness.mean(1)
        assert (giver, keeper) == pytest.approx((12 * level(guest) - 4, 12 * level(guest)))
    typed = agentlab.retest("guest", "player0.init=guest", "player0.controller.level=1")
    assert (typed.test["player0.given"], typed.test["player1.given"]) == pytest.approx((4, 4 * level(guest)))


def test_a_guest_brings_what_it_has_learnt():
    pair = ("+experiment=dilemma", "environment.rounds=1000", "controller.discount=0", "agents=1")
    run_in("kind", *pair, "affect=kindness")
    frozen = (*pair, "controller.rate=0", "controller.epsilon=0", "agents=3")
    assert agentlab.run(*frozen, "player1.init=kind").test["player0.fitness"] == pytest.approx(3500, abs=60)
    run_in("many", *frozen)
    with pytest.raises(UserError, match="holds 3 agents, and a seat takes one"):
        agentlab.compose(*pair, "player1.init=many")


def test_every_champion_of_a_sweep_meets_every_other_and_counts_once():
    study = agentlab.sweep(*GIVERS, "learner.population=2", "seed=range(4)", "hydra.sweep.dir=study")
    levels = np.array(list(map(level, study.runs)))
    tests = agentlab.retest("study", "player0.init=study", "hydra.sweep.dir=mixed")
    assert len(tests.runs) == 16
    page, sections = write_report([tests.folder])
    tables = {item.title: item for section in sections for item in section.items if isinstance(item, agentlab.Table)}

    pairings = tables["Pairings: player0 a stranger in the test"]
    assert np.array([row[2:] for row in pairings.rows[:4]]) == pytest.approx(4 * (3 * levels[:, None] - levels))
    # A guest's gift depends on the guest alone, so its twelve pairings are worth four champions.
    by_seat = tables["Results by seat"]
    (given,) = (row[by_seat.columns.index("given")] for row in by_seat.rows if "stranger" in row[0] and "0" in row[1])
    assert (given.mean, given.high) == pytest.approx(estimate(4 * levels)[::2])
    changes = [row[5] for row in tables["Difference from the baseline"].rows]
    assert all(change.n == 4 and abs(change.mean) < 1e-9 for change in changes)
    assert "jackknife" in page.read_text()
    assert len({run.pooling_key for run in open_runs(tests.folder)}) == 1


@pytest.mark.parametrize("guests", [range(8), range(20, 28), range(20, 23)])
def test_intervals_over_pairings_cover_the_truth(guests):
    pairs = np.array([(host, guest) for host in range(8) for guest in guests if host != guest])
    rng = np.random.default_rng(0)
    as_host, as_guest = rng.normal(size=(2, 28, 2000)) * np.array([0.5, 1])[:, None, None]
    values = as_host[pairs[:, 0]] + as_guest[pairs[:, 1]] + 0.3 * rng.normal(size=(len(pairs), 2000))
    each = np.array(list(Jackknife(list(map(tuple, pairs.tolist())))(values).values()))
    assert each.mean(0) == pytest.approx(values.mean(0))
    assert 0.935 < np.mean([low < 0 < high for _, low, high, _ in map(estimate, each.T)]) < 0.98
