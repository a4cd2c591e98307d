"""Each agent beside a plain loop that is fed the same actions and outcomes, and learns right after each step."""

import numpy as np
import pytest

import agentlab
from agentlab import UserError
from support import run_in

ROWS, COLUMNS = 3, 4
MAP = "environment.map=[S.x.,.x..,..xG]"
PAVLOVIAN = ("+experiment=pavlovian", MAP, "lifetime=30", "agents=1")
HAPPINESS = ("+experiment=happiness", "environment.map=[S.x.,.#.F,...G]", "environment.steps=40", "lifetime=30")


def life(lab, *names):
    """Each step of one life: the age, the state, the action, the reward, the next state, and the named channels."""
    batch = lab.batch(lab.origin[None], 1)

    def state():
        return int(batch["row"][0] * COLUMNS + batch["column"][0])

    for age in range(lab.lifetime):
        if age:
            batch.next_trial()
        while batch["running"][0]:
            before = state()
            batch.step()
            after = None if batch["terminated"][0] else state()
            outcome = age, before, int(batch["move"][0]), batch["task_reward"][0], after
            yield *outcome, *(batch[name][0] for name in names)


def ahead(table, state, choose=lambda value: value):
    return 0.0 if state is None else choose(table[state])


def epsilon_greedy(values, epsilon):
    best = np.flatnonzero(values == values.max())
    return [epsilon / len(values) + (1 - epsilon) / len(best) * (action in best) for action in range(len(values))]


@pytest.mark.parametrize(("weight", "kappa"), [(0.5, None), (None, None), (0.2, 3.0)])
def test_pavlovian_fear_follows_the_papers_equations(weight, kappa):
    settings = [f"affect.pavlovian.{key}={value or 'null'}" for key, value in (("weight", weight), ("kappa", kappa))]
    lab = agentlab.compose(*PAVLOVIAN, *settings)
    (v, vp), (q, qp), u = np.zeros((2, ROWS * COLUMNS)), np.zeros((2, ROWS * COLUMNS, 4)), 0.0
    for age, s, a, r, after, chances, caution in life(lab, "chances", "caution"):
        w = min(1, 6.5 * u) if weight is None else min(1, weight + (kappa or 0) * u)
        preference = (1 - w) * (q[s] - v[s]) + w * vp[s] * (qp[s] == qp[s].min())
        odds = np.exp(preference * (1 + 0.025 * age))
        assert caution == pytest.approx(w, abs=1e-12)
        assert chances == pytest.approx(odds / odds.sum(), abs=1e-9)
        p, error = max(-r, 0), r + 0.99 * ahead(q, after, max) - q[s, a]
        v[s] += 0.1 * (r + 0.99 * ahead(v, after) - v[s])
        vp[s] += 0.1 * (p + 0.99 * ahead(vp, after) - vp[s])
        qp[s, a] += 0.1 * (p + 0.99 * ahead(qp, after, min) - qp[s, a])
        q[s, a] += 0.1 * error
        u += 0.1 * 0.6 * (abs(error) - u)
    assert vp.max() > 0.1
    assert q.max() > 0.5


@pytest.mark.parametrize("discount", [0, 0.4])
def test_happiness_takes_the_place_of_the_reward(discount):
    lab = agentlab.compose(*HAPPINESS, f"affect.happiness.discount={discount}", "affect.happiness.aspiration=0.05")
    q, total, endings, steps = np.zeros((ROWS * COLUMNS, 5)), 0.0, set(), life(lab, "chances", "running")
    for _, s, a, r, after, chances, running in steps:
        assert chances == pytest.approx(epsilon_greedy(q[s], 0.1), abs=1e-9)
        f = 0.9 * r + 0.6 * (r + discount * ahead(q, after, max) - q[s, a]) + 0.1 * (r - 0.05)
        total += f - (not running) * 0.6 * discount * ahead(q, after, max)  # the last look leaves the results alone
        q[s, a] += 0.5 * (f + 0.99 * ahead(q, after, max) - q[s, a])
        endings |= set() if running else {after is None}
    assert endings == {True, False}
    assert lab.test(lab.origin[None], 1).measures["happiness"].item() == pytest.approx(total)


@pytest.mark.parametrize("one_hot", [False, True])
def test_without_feelings_it_is_q_learning(one_hot):
    plain = (*PAVLOVIAN, "affect=none", "controller.policy=epsilon_greedy", "controller.epsilon=0.5")
    lab, q, surplus = agentlab.compose(*plain), np.zeros((ROWS * COLUMNS, 4)), []
    for age, s, a, r, after, chances, table in life(lab, "chances", "q_values"):
        assert chances == pytest.approx(epsilon_greedy(q[s], 0.5 / (1 + 0.025 * age)))
        surplus.append(np.eye(4)[a] - chances)
        q[s, a] += 0.1 * (r + 0.99 * ahead(q, after, max) - q[s, a])
        assert after is not None or table == pytest.approx(q)
    assert np.abs(np.mean(surplus, 0)).max() < 1.5 / np.sqrt(len(surplus))
    other = agentlab.compose(*plain, f"environment.one_hot={one_hot}")
    assert other.test(other.origin[None], 1).measures["steps"].item() == len(surplus)


def results(*overrides, lives=6):
    lab = agentlab.compose(*overrides)
    return {name: values.tolist() for name, values in lab.test(lab.origin[None], lives).measures.items()}


@pytest.mark.parametrize("study", [PAVLOVIAN, HAPPINESS])
def test_lives_side_by_side_are_those_of_one_at_a_time_bit_for_bit(study):
    labs = [agentlab.compose(*study, "agents=32", more) for more in ("engine=scalar", "threads=1", "threads=4")]
    assert [lab.engine.backend.width > 1 for lab in labs] == [False, True, True]
    alone, *others = (lab.live(lab.origin[None], 0, 32)[:5] for lab in labs)
    np.testing.assert_equal(others, [alone, alone])


def test_fear_acts_only_through_what_is_felt():
    afraid = (*PAVLOVIAN, "affect.pavlovian.weight=0.7")
    fearless = results(*PAVLOVIAN, "affect.pavlovian.weight=0")
    assert results(*afraid) != fearless
    assert results(*afraid, "lesion=[pavlovian]") == fearless
    assert results(*afraid, "control=constant", "control.value=0") == fearless


def test_an_agent_that_cannot_feel_happiness_learns_nothing():
    def food(*overrides):
        return np.mean(results("+experiment=happiness", *overrides)["food"])

    assert food("lesion=[happiness]") == food("control=constant", "control.value=0") == food("controller.rate=0") < 40
    assert food() > 250 > 40 > food("lesion=[chances]") > 0


def test_the_happiness_study_gives_what_a_plain_loop_of_its_description_does(tmp_path):
    run = run_in(tmp_path / "run", "+experiment=happiness", "agents=150")
    assert run.test["food"] == pytest.approx(345, abs=3 * 46 / 150**0.5)
    assert run.test["happiness"] == pytest.approx(-18, abs=2)


def test_it_learns_a_discrete_gymnasium_task():
    task = ("environment.id=FrozenLake-v1", "+environment.options.is_slippery=false")
    lab = agentlab.compose("+experiment=gym", *task, "controller=tabular", "learner=none", "lifetime=400")
    assert lab.test(lab.origin[None], 2).by_age["fitness"][0, -50:].mean() > 0.7


def test_each_combination_of_several_codes_has_a_row_of_its_own():
    lab = agentlab.compose("+experiment=gym", "environment.id=Blackjack-v1", "controller=tabular", "learner=none")
    batch = lab.batch(lab.origin[None], 20)
    seen = [code.argmax(1) for code in np.split(batch["observation"], [32, 43], axis=1)]
    batch.step()
    assert batch["last_state"].tolist() == np.ravel_multi_index(seen, (32, 11, 2)).tolist()


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (("+experiment=gym", "environment.id=CartPole-v1", "controller=tabular"), "is continuous"),
        (("+experiment=conditioning", "controller=tabular"), "one Choice"),
        (("environment=grid", "affect=happiness"), "needs the channels q_values"),
        (("+experiment=happiness", "affect=rescorla_wagner"), "no role for the feeling fear"),
        (("+experiment=happiness", "controller.gate=cauton"), "gate=cauton is not felt"),
    ],
)
def test_what_a_table_cannot_use_is_refused(overrides, words):
    with pytest.raises(UserError, match=words):
        agentlab.compose(*overrides)
