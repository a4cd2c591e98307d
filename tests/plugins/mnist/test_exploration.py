import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import agentlab
from agentlab.report import Group
from agentlab_mnist import pool
from agentlab_mnist.analysis import best_policy, rho_by_agent, spearman
from agentlab_mnist.claims import claims, closing_table
from agentlab_mnist.figures import sections
from agentlab_mnist.pool import adulterate
from support import EXPLORATION, ROOT, random_weights, run_in


@pytest.mark.parametrize(("feeling", "sign"), [("surprise", -1), ("pride", 1)])
def test_a_step_follows_the_rules(feeling, sign):
    lab = agentlab.compose(*EXPLORATION, f"affect={feeling}", f"affect.{feeling}.noise=0")
    cohort, rates = lab.cohort(range(600)), np.resize([0, 0.007, 0.008, 0.3, 0.5, 1], 600)
    personality = cohort["lifetime_rows"][:, 0].astype(float)

    def expected(a, c):
        x, y = a - 0.5, c - 0.5
        if feeling == "pride":
            return (100 * personality) ** -((a - 1) ** 2)
        return (0.5 - 2 * x * y * np.cos(2 * personality) - (x * x - y * y) * np.sin(2 * personality)).clip(0, 1)

    cohort.perceive()
    first, confidence, before = cohort["correct"], cohort["confidence"], cohort[feeling]
    assert 0.8 <= confidence.min() < 0.81 < 0.99 < confidence.max() <= 1
    assert np.array_equal(cohort["inputs"], before[:, None])
    np.testing.assert_allclose(before, expected(first, confidence), atol=1e-5)

    cohort["outputs"] = rates
    cohort.respond()
    size = cohort["correct"] + cohort["wrong"]
    assert np.array_equal(size, np.round(64 * rates))
    second = np.where(size > 0, cohort["correct"] / size.clip(1), first)
    np.testing.assert_allclose(cohort[feeling], expected(second, confidence), atol=1e-5)
    np.testing.assert_allclose(cohort["reward"], np.sign(second - first) + sign * (cohort[feeling] - before), atol=1e-6)
    low, high = (1, 10) if feeling == "pride" else np.radians([-20, 20])
    assert np.quantile(personality, [0, 0.5, 1]) == pytest.approx(
        [low, (low + high) / 2, high], abs=0.06 * (high - low)
    )


def test_the_batch_comes_from_the_predicted_class():
    lab = agentlab.compose(*EXPLORATION)
    images = lab.environment.pool("auto")
    images.hit[:] = images.class_start == 0  # only the first class is ever right
    record = lab.record(random_weights(lab, sd=0), 50, ["first_correct", "correct"])
    assert np.array_equal(record["correct"], 32 * record["first_correct"])
    assert 0 < record["first_correct"].mean() < 1


@given(st.integers(1, 500), st.integers(2, 10), st.floats(0, 1))
def test_exactly_the_share_gets_another_label(count, classes, share):
    labels = np.arange(count) % classes
    given_labels = adulterate(labels, classes, share, seed=0)
    assert (given_labels != labels).sum() == round(share * count)
    assert set(given_labels) <= set(range(classes))


def test_the_best_possible_return_is_the_whole_cohorts():
    run = run_in("run", *EXPLORATION, "affect=surprise", "agents=5", "environment.steps=20", "learner.episodes=1")
    each = [best_policy(run.lab, run.champions[k : k + 1], 64)["best_return"] for k in range(5)]
    assert abs(each[0] - np.mean(each)) > 0.6
    assert run.test["best_possible"] == pytest.approx(np.mean(each), abs=0.3)


@pytest.mark.parametrize("steps", [20, 50])
def test_rho_is_spearmans_and_undefined_for_a_constant(steps):
    first, second = np.random.default_rng(0).integers(0, 6, (2, steps, 5))
    second[:, 4] = 3
    expected = [spearmanr(first[:, k], second[:, k]).statistic for k in range(4)]
    np.testing.assert_allclose(spearman(first, second), [*expected, np.nan])


def test_the_agents_shares_average_to_the_papers_rho():
    rho = np.array([[0.2, 0.4, 0.9], [0.1, np.nan, 0.5], [np.nan] * 3])
    assert rho_by_agent(rho).mean() == pytest.approx((0.5 + 0.3) / 2)
    assert rho_by_agent(rho[:1]) == pytest.approx(rho[0])


def test_the_results_come_from_the_recorded_agents():
    run = agentlab.run(*EXPLORATION, "environment.rho_window=2")
    blocks = run.lab.wiring.split(run.champions.astype(float))

    def rate(feeling):
        hidden = (blocks["input_weights"][..., 0] * feeling + blocks["hidden_bias"]).clip(0)
        return 1 / (1 + np.exp(-(blocks["output_weights"][:, 0] * hidden).sum(1) - blocks["output_bias"][:, 0]))

    assert run.test["slope"] == pytest.approx(100 * (rate(1) - rate(0)).mean(), abs=1e-3)
    assert run.test["rho"] == pytest.approx(np.nanmean(run.history["rho.surprise"][1:], 1).mean())
    assert np.all(sum(run.history[f"{name}.surprise"] for name in ("rises", "falls", "stays")) == 20)
    assert run.test_arrays["best_rates"][1] == 0 < run.test_arrays["best_rates"][0]


def test_training_and_test_episodes_have_a_rho_each():
    run = run_in("run", *EXPLORATION)
    again, steps = agentlab.retest("run"), run.lab.record(run.champions, 10, ["feelings_before", "outputs"])
    pairs = zip(steps["feelings_before"][..., 0].T, steps["outputs"][..., 0].T, strict=True)
    assert run.test["rho_test"] == pytest.approx(np.mean([spearmanr(*pair).statistic for pair in pairs]))
    assert run.test["rho"] != run.test["rho_test"]
    assert again.test == {name: value for name, value in run.test.items() if name not in ("rho", "rho_undefined")}
    assert [row[0] for row in closing_table(again).rows if "ρ" in row[0]] == ["surprise: ρ in test"]


def cells(run):
    return {row[0]: row[1:] for row in closing_table(run).rows}


def test_the_papers_return_is_the_shaped_one_in_either_format():
    new, old = agentlab.run(*EXPLORATION), agentlab.Run(ROOT / "tests/fixtures/format1/exploration")
    assert new.test["shaped"] != new.test["fitness"]
    assert cells(new)["shaped test return"][0].mean == pytest.approx(new.test["shaped"])
    assert cells(old)["shaped test return"][0].mean == pytest.approx(5.85782)
    assert cells(old)["surprise: ρ in training"][0].mean == pytest.approx(old.test["rho"])


@pytest.mark.parametrize(("is_mnist", "adulterated"), [(True, 0.5), (True, 0.2), (False, 0.5)])
def test_published_figures_stand_only_beside_the_papers_data(is_mnist, adulterated, monkeypatch):
    answers = pool.predictions(agentlab.compose(*EXPLORATION).environment.task, "cpu")
    monkeypatch.setattr(pool, "predictions", lambda task, device: answers | {"is_mnist": np.array(is_mnist)})
    run = agentlab.run(*EXPLORATION, f"task.adulterated={adulterated}")
    groups = [Group({}, [run])]
    chart = sections(groups)[0].items[-1]
    shown = [
        cells(run)["classifier accuracy"][1:2] == [0.992],
        "published" in closing_table(run).columns,
        any("0.461" in claim or "15.4" in claim for claim in claims(groups)),
        any("published" in line.get_label() for line in chart.figure.axes[0].lines),
    ]
    assert shown == [is_mnist and adulterated == 0.5] * 4


@pytest.mark.parametrize(
    ("option", "inputs"), [("pride_surprise", ["pride", "surprise"]), ("pride_surprise_mix", ["mix"])]
)
def test_both_feelings_together(option, inputs):
    lab = agentlab.compose(*EXPLORATION, f"affect={option}")
    cohort = lab.cohort(range(5))
    cohort.perceive()
    both = np.column_stack([cohort["pride"], cohort["surprise"]])
    assert lab.wiring.inputs == inputs
    np.testing.assert_allclose(cohort["inputs"], both if len(inputs) == 2 else both.mean(1, keepdims=True), atol=1e-6)
