import numpy as np
import pytest

import agentlab
from agentlab.extend.bench import Bench
from support import random_weights

agentlab.register(Bench)


def record(*overrides, names):
    lab = agentlab.compose("environment=_bench", *overrides)
    recorded = lab.record(random_weights(lab), 12, names)
    longest = recorded["running"].sum(0).argmax()
    return {name: values[recorded["running"][:, longest], longest].astype(float) for name, values in recorded.items()}


def test_joy_and_distress_are_the_halves_of_a_td_error():
    seen = record("affect=joy", names=["senses", "reward", "joy", "distress"])
    features, value, errors = np.column_stack([seen["senses"], np.ones(len(seen["joy"]))]), np.zeros(4), [0]
    for before, after, reward in zip(features, features[1:], seen["reward"], strict=False):
        errors.append(reward + 0.9 * value @ after - value @ before)
        value += 0.1 * errors[-1] * before / (before @ before)
    errors[-1] = (
        seen["reward"][-1] - value @ features[-1]
    )  # the last step ends the trial, so its outcome is felt at once
    np.testing.assert_allclose(seen["joy"], np.clip(errors, 0, None), atol=1e-4)
    np.testing.assert_allclose(seen["distress"], -np.clip(errors, None, 0), atol=1e-4)
    assert min(errors) < 0 < max(errors)


@pytest.mark.parametrize("on", ["level", "change"])
def test_drive_is_the_distance_from_the_setpoint_and_is_charged(on):
    names = ["energy", "integrity", "drive", "feelings_before", "reward", "cue", "answer", "wrong"]
    seen = record("affect=homeostasis", *["affect.homeostasis.reward_on=change"] * (on == "change"), names=names)
    np.testing.assert_allclose(
        seen["drive"], ((0.8 - seen["energy"]) ** 4 + (0.8 - seen["integrity"]) ** 4) ** (1 / 3), atol=1e-5
    )
    assert seen["integrity"][0] == pytest.approx(0.8 - 0.1 * seen["wrong"][0])
    reduction = (on == "change") * seen["feelings_before"][:, 2] - seen["drive"]
    np.testing.assert_allclose(seen["reward"], 1 - np.abs(seen["answer"] - seen["cue"][:, 0]) + reduction, atol=1e-5)
    assert np.abs(reduction).max() > 0.01


def test_a_feeling_can_go_only_to_the_record():
    lab = agentlab.compose("environment=_bench", "affect=homeostasis", "affect.homeostasis.to_input=[drive]")
    assert lab.wiring.felt == ["drive"]
    assert "energy" in lab.wiring
