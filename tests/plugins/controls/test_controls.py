import numpy as np

import agentlab
from support import EXPLORATION, random_weights


def record(control):
    lab = agentlab.compose(*EXPLORATION, f"control={control}")
    seen = lab.record(random_weights(lab, sd=0.3), 200, ["felt", "feelings_before", "first_correct", "outputs", "rate"])
    return {name: values.reshape(20, 200) for name, values in seen.items()}


def test_constant():
    assert set(record("constant")["felt"].ravel()) == {0.5}


def test_outcome():
    seen = record("outcome")
    assert np.array_equal(seen["felt"], seen["first_correct"])


def test_disconnected():
    seen = record("disconnected")
    assert set(seen["rate"].ravel()) == {0.5}
    assert seen["outputs"].std() > 0.001


def test_yoked_feelings_are_alike_but_unrelated():
    seen = record("yoked")
    felt, own = seen["felt"].ravel(), seen["feelings_before"].ravel()
    assert abs(np.corrcoef(felt, own)[0, 1]) < 0.06
    np.testing.assert_allclose([felt.mean(), felt.std()], [own.mean(), own.std()], atol=0.03)


def test_a_rehearsal_says_nothing_of_the_danger_to_come():
    lab = agentlab.compose("+experiment=fear", "control=yoked")
    weights = random_weights(lab, sd=0)
    lab.wiring.split(weights[0])["output_bias"][:] = [0.1, 0.3, 5, -5]  # drift, and store everything
    seen = lab.testing.record(weights, 600, ["felt", "fear", "dangerous"])
    dangerous = seen["dangerous"][0]
    assert np.corrcoef(seen["fear"][400], dangerous)[0, 1] > 0.5
    assert abs(np.corrcoef(seen["felt"][400, :, 1], dangerous)[0, 1]) < 0.15
