"""The fused kernel, the stepped driver and a plain reference, step by step."""

import os
import subprocess
import sys

import numpy as np
import pytest

import agentlab
from agentlab.discovery.registry import registry
from fear_reference import Trial
from support import ROOT, random_weights

ODD = ("learner.trials=7", "controller.hidden=13", "body.retina_size=5")
CASES = {
    "default": ("protocol=paper", "arch=rnn"),
    "released": ("protocol=released", "arch=rnn_notime"),
    "odd": ("protocol=paper", "arch=rnn", *ODD, "environment.shock=7"),
    "colour": ("protocol=released", "arch=ann_color", "environment.flat_reward=0.5"),
    "mixed": (
        "environment.light_share=0.5",
        "environment.light_per_stimulus=true",
        "environment.dangerous_board_mix=0.75",
        "environment.safe_board_mix=0.25",
        "environment.stimuli=12",
    ),
    "scalar": ("protocol=released", "arch=rnn", *ODD, "engine=scalar"),
    "double": ("protocol=paper", "arch=rnn"),
}


def references(lab, batch):
    board, body = lab.environment, lab.body
    harmful = batch["harmful"]
    columns = np.broadcast_arrays(batch["stimulus_x"], batch["stimulus_y"], batch["luminance"], harmful)
    options = {"size": body.retina_size, "clock": body.clock, "shock": board.shock, "flat": board.flat_reward}
    released = lab.config["learner"]["name"] == "steady_ga"
    return [
        Trial(released, stimuli, np.zeros(lab.controller.hidden), **options)
        for stimuli in np.stack(columns, 2).astype(float)
    ]


@pytest.mark.parametrize("genes", [False, True], ids=["floats", "genes"])
@pytest.mark.parametrize("case", CASES)
def test_every_step_agrees(case, genes, monkeypatch):
    """The reference follows the product's gaze and hidden state, so that rounding cannot grow."""
    for kind, option in (("environment", "board"), ("body", "icub"), ("controller", "rnn")) * (case == "double"):
        monkeypatch.setattr(registry().parts[kind][option], "precision", "float64")
    lab = agentlab.compose("+experiment=fear", *CASES[case])
    weights = random_weights(lab, seed=3)
    blocks = lab.wiring.split(weights[0])
    blocks["output_weights"] -= blocks["output_weights"].mean(1, keepdims=True)  # keeps it roaming and pressing
    if genes:
        weights[:] = np.round(weights * 25.6).clip(-128, 127) / 25.6
    blocks = lab.wiring.split(weights[0].astype(float))
    batch = lab.batch(weights, 7)
    trials, totals, close_calls = references(lab, batch), np.zeros(7), set()
    while batch["running"].any():
        batch.perceive()
        batch.act()
        batch.respond()
        seen = {
            name: batch[name] for name in ("inputs", "outputs", "hidden", "reward", "terminated", "gaze_x", "gaze_y")
        }
        for index, trial in enumerate(trials):
            if trial.over or index in close_calls:
                continue
            now = {name: values[index].astype(float) for name, values in seen.items()}
            expected = trial.sense()
            assert trial.margin < 1e-4 or np.allclose(now["inputs"], expected, 0, 1e-5)
            assert np.allclose(now["outputs"], trial.think(blocks, now["inputs"]), 0, 2e-5)
            assert np.allclose(now["hidden"], trial.hidden, 0, 1e-5)
            reward = trial.act(now["outputs"])
            if trial.margin < 1e-4:
                close_calls.add(index)
                continue
            assert np.allclose([now["reward"], now["gaze_x"], now["gaze_y"]], [reward, *trial.gaze], 0, 1e-4)
            assert now["terminated"] == trial.over
            trial.hidden, trial.gaze = now["hidden"], np.array([now["gaze_x"], now["gaze_y"]])
            totals[index] += reward

    assert len(close_calls) <= 1
    assert {correct for trial in trials for _, correct in trial.actions} == {True, False}
    fused = lab.test(weights, 7)
    assert np.array_equal(fused.fitness[0], batch["fitness"])
    for index, trial in enumerate(trials):
        if index not in close_calls:
            assert fused.fitness[0, index] == pytest.approx(totals[index], abs=1e-4)
            assert fused.length[0, index] == trial.k
            assert np.nansum([fused.measures[name][0, index] for name in ("SS", "SD")]) == sum(
                stored for stored, _ in trial.actions
            )


@pytest.mark.parametrize("cpu", ["generic", "haswell"])
def test_without_avx512(cpu):
    if cpu == "haswell" and not np._core._multiarray_umath.__cpu_features__.get("AVX2"):
        pytest.skip("this CPU cannot run Haswell code")
    features = {"generic": "", "haswell": "+avx2,+fma"}[cpu]
    env = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    narrow_and_wide = ("-k", "odd or default")
    arguments = [sys.executable, "-m", "pytest", "-n0", "-q", __file__, *narrow_and_wide, "-p", "no:cacheprovider"]
    done = subprocess.run(arguments, env=env, cwd=ROOT, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout + done.stderr
