import numpy as np
import pytest
from scipy.stats import hypergeom, kstest, mannwhitneyu, norm, permutation_test, rankdata
from sklearn.metrics import roc_auc_score

from agentlab.report.inside import coding
from agentlab.report.inside.activity import Activity
from agentlab.report.inside.ranks import rank_sum_test


def activity(values, classes):
    classes = np.broadcast_to(classes, values.shape[:2]).copy()
    return Activity([f"unit.{index}" for index in range(values.shape[2])], np.arange(len(values)), values, classes)


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_the_decoder_comes_close_to_the_best_possible_however_rare_a_class_is(share):
    rng = np.random.default_rng(0)
    classes, gaps = (rng.random(2000) < share).astype(int), np.array([0, 1, 3])
    values = rng.normal(size=(3, 2000, 5))
    values[..., 0] += gaps[:, None] * classes
    decoded = coding.decode(activity(values, classes), rng)
    assert decoded.accuracy == pytest.approx(norm.cdf(gaps / 2), abs=0.05)  # three standard errors
    assert decoded.shuffled.mean(1) == pytest.approx(0.5, abs=0.005)
    assert (decoded.p <= 0.05).tolist() == [False, True, True]


def test_the_middle_one_of_three_ordered_classes_is_not_lost():
    rng, classes = np.random.default_rng(0), np.arange(600) % 3
    values = rng.normal(size=(1, 600, 4)) + 4 * classes[:, None] * [1, 0, 0, 0]
    assert coding.decode(activity(values, classes), rng).accuracy == pytest.approx(1 - 4 / 3 * norm.sf(2), abs=0.02)


def test_more_units_than_trials_cannot_be_fitted_to_the_trials_that_score_them():
    rng = np.random.default_rng(1)
    decoded = coding.decode(activity(rng.normal(size=(8, 60, 200)), np.arange(60) % 3), rng)
    assert decoded.accuracy.mean() == pytest.approx(1 / 3, abs=0.06)


def test_on_noise_the_true_classes_are_one_more_shuffle_and_many_steps_do_not_make_a_finding():
    rng = np.random.default_rng(2)
    decoded = coding.decode(activity(rng.normal(size=(80, 60, 4)), np.arange(60) % 2), rng)
    uncorrected = (decoded.shuffled >= decoded.accuracy[:, None]).mean(1)
    assert kstest(uncorrected, "uniform").pvalue > 0.01
    assert uncorrected.min() < 0.05 < decoded.p.min()


def test_the_best_of_many_steps_does_not_make_noise_selective():
    rng = np.random.default_rng(2)
    units = coding.selectivity(activity(rng.normal(size=(30, 60, 400)), np.arange(60) % 2), rng)
    assert units.strength.mean() == pytest.approx(0, abs=0.035)
    assert units.p.min() > 0.05


def test_a_clock_does_not_seem_to_code_the_class_whose_trials_end_early():
    rng, kinds = np.random.default_rng(3), np.arange(200) % 2
    running = np.arange(10)[:, None] < np.where(kinds, 5, 10)
    clock = activity(np.cumsum(running, 0)[..., None] * 1.0, np.where(running, kinds, -1))
    decoded, units = coding.decode(clock, rng), coding.selectivity(clock, rng)
    assert decoded.accuracy[:5].tolist() == [0.5] * 5
    assert np.isnan(decoded.accuracy[5:]).all()
    assert (decoded.p[:5] == 1).all()
    assert (units.strength[0], units.p[0]) == (0, 1)


def test_selectivity_is_the_area_under_the_roc_curve_at_a_units_best_step():
    rng = np.random.default_rng(4)
    classes, values = rng.integers(0, 2, 3000), rng.normal(size=(3, 3000, 2))
    values[1, :, 0] += classes
    values[2, :, 1] -= 2 * classes
    units = coding.selectivity(activity(values, classes), rng)
    assert (units.preferred.tolist(), units.step.tolist()) == ([1, 0], [1, 2])
    assert units.strength == pytest.approx(2 * norm.cdf(np.array([1, 2]) / np.sqrt(2)) - 1, abs=0.05)
    assert units.difference == pytest.approx([1, 2], abs=0.15)
    tied = values.round()
    expected = [[2 * roc_auc_score(classes, unit) - 1 for unit in moment.T] for moment in tied]
    assert coding.preference_map(activity(tied, classes), 2)[:, 1] == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("size", "active", "hits"), [(10, 1, 1), (12, 9, 4), (490, 30, 30)])
def test_a_sparse_unit_gets_the_exact_chance_of_its_activity(size, active, hits):
    own, others = np.arange(size) < hits, np.arange(500 - size) < active - hits
    assert rank_sum_test(own, others)[1] == pytest.approx(hypergeom.sf(hits - 1, 500, active, size))


def test_the_rank_sum_test_agrees_with_permutations_and_keeps_a_tiny_p():
    rng = np.random.default_rng(0)
    for size in (8, 60):
        own, others = (np.maximum(rng.normal(shift, size=count), 0) for shift, count in ((0.1, size), (-0.3, 200)))
        ranks = np.split(rankdata(np.concatenate([own, others])), [size])
        dealt = permutation_test(ranks, lambda own, _, axis: own.sum(axis), alternative="greater", rng=rng)
        assert rank_sum_test(own, others)[1] == pytest.approx(dealt.pvalue, abs=4 * np.sqrt(dealt.pvalue / 9999) + 1e-3)
    own, others = rng.normal([[9], [0]], size=(2, 250)).astype(np.float32)
    expected = mannwhitneyu(own.astype(float), others.astype(float), alternative="greater").pvalue
    assert 1e-90 < expected < 1e-80
    assert rank_sum_test(own, others) == pytest.approx((1, expected), rel=1e-6, abs=0)


def test_components_leave_out_trials_that_have_ended():
    values = np.random.default_rng(5).normal(size=(4, 100, 5)) * [5, 3, 1, 0.1, 0.1]
    classes = np.zeros((4, 100), int)
    classes[2:, :50], values[2:, :50] = -1, 1e6
    variances = np.linalg.eigvalsh(np.cov(values[classes == 0].T))[::-1]
    found = coding.components(activity(values, classes))
    assert found.shares == pytest.approx(variances[:3] / variances.sum())
    assert np.nanvar(found.scores, axis=(0, 1), ddof=1) == pytest.approx(variances[:3])
