import platform

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import agentlab
from agentlab import Action, Constant, Motor, Observation, Sense, Signal, UserError, ops
from agentlab.engine.streams import threefry
from support import FEAR, assert_same_run, random_weights, run_in

EXPECTED = [
    lambda x: np.exp(x.clip(-87, 87)),
    special.expit,
    np.tanh,
    lambda x: np.log(np.abs(x) + 1),
    lambda x: np.sin(x) * np.cos(x),
    lambda x: np.sqrt(np.abs(x)) + np.floor(x),
    lambda x: np.where((x > 1) | ~(x > -1), x % 3, x // 0.25),
    lambda x: np.array([5, 6, 7])[x.clip(0, 2).astype(int)],
    lambda x: np.abs(x) ** 1.5 - x.clip(-1, 2),
]


@agentlab.register
class Calculator(agentlab.Environment):
    option = "_calculator"

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [
            Observation("x"),
            Action("unused", 0, 1),
            Signal("y", size=9),
            Signal("drawn", size=2),
            Constant("table", [5, 6, 7]),
        ]

    def respond(self, tick):
        x, y = tick.x, tick.y
        y[0], y[1], y[2], y[3] = np.exp(np.clip(x, -87, 87)), ops.logistic(x), np.tanh(x), np.log(abs(x) + 1)
        y[4], y[5] = np.sin(x) * np.cos(x), np.sqrt(abs(x)) + np.floor(x)
        y[6], y[7] = np.where((x > 1) | ~(x > -1), x % 3, x // 0.25), tick.table[int(np.clip(x, 0, 2))]
        y[-1] = abs(x) ** 1.5 - np.clip(x, -1, 2)
        tick.drawn[0], tick.drawn[1] = np.random.random(), np.random.normal()


LABS = {
    engine: agentlab.compose("environment=_calculator", f"engine={engine}") for engine in ("auto", "scalar", "python")
}


@pytest.mark.parametrize("engine", LABS)
@given(st.lists(st.floats(-200, 200, width=32), min_size=1, max_size=20))
def test_operations_agree_with_numpy(engine, values):
    batch = LABS[engine].batch(random_weights(LABS[engine]), len(values))
    batch["x"] = values
    batch.respond()
    expected = np.transpose([function(np.array(values)) for function in EXPECTED])
    np.testing.assert_allclose(batch["y"], expected, rtol=1e-5, atol=1e-6)


def test_draws_are_alike_in_every_engine_and_well_distributed():
    drawn = {
        engine: lab.record(random_weights(lab), 20 if engine == "python" else 5000, ["drawn"])["drawn"][0]
        for engine, lab in LABS.items()
    }
    assert np.array_equal(drawn["auto"][:, 0], drawn["scalar"][:, 0])
    assert np.array_equal(drawn["auto"][:20, 0], drawn["python"][:, 0])
    assert stats.kstest(drawn["auto"][:, 0], "uniform").pvalue > 0.01
    assert stats.kstest(drawn["auto"][:, 1], "norm").pvalue > 0.01


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ((0, 0, 0, 0), (0x6B200159, 0x99BA4EFE)),
        ((0xFFFFFFFF,) * 4, (0x1CB996FC, 0xBB002BE7)),
        ((0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_threefry_gives_the_published_answers(words, answer):
    assert threefry(*words) == answer


@pytest.mark.parametrize("learner", ["ga", "steady_ga", "es"])
def test_results_do_not_depend_on_threads(learner):
    for threads in (1, 3):
        run_in(threads, *FEAR, f"learner={learner}", f"threads={threads}")
    assert_same_run("1", "3")


def test_identical_genomes_share_an_evaluation_only_on_identical_boards():
    lab = agentlab.compose(*FEAR)
    population = random_weights(lab, 3)[[0, 1, 0, 2, 1]]
    assert lab.evaluate(population, 0, 30).tolist() == [lab.evaluate(row[None], 0, 30)[0] for row in population]
    assert len(set(lab.evaluate(population, 0, 30, same_trials=False))) == 5
    assert not np.array_equal(lab.evaluate(population, 0, 30), lab.evaluate(population, 1, 30))


def test_a_weight_that_is_not_finite_cannot_pass():
    lab = agentlab.compose(*FEAR)
    population = random_weights(lab, 3)
    population[1, 0] = np.nan
    with pytest.raises(UserError, match="not finite"):
        lab.evaluate(population, 0, 9)


def test_a_lesion_of_a_unit_with_no_outgoing_weights_changes_nothing():
    lab = agentlab.compose(*FEAR)
    weights = random_weights(lab)
    for name in ("recurrent_weights", "output_weights"):
        lab.wiring.split(weights[0])[name][:, 7] = 0
    intact, idle, busy = (lab.changed(lesion=lesion).test(weights, 100) for lesion in ([], ["hidden.7"], ["hidden.8"]))
    np.testing.assert_equal(idle[:5], intact[:5])
    assert not np.array_equal(busy.fitness, intact.fitness)


@pytest.mark.parametrize("engine", ["auto", "scalar"])
def test_a_clamp_equals_moving_the_weights_into_the_bias(engine):
    lab = agentlab.compose(*FEAR, f"engine={engine}")
    weights = random_weights(lab)
    moved = weights.copy()
    blocks, columns = (
        lab.wiring.split(moved[0]),
        [lab.wiring.inputs.index(name) for name in ("retina.3", "clock", "fear")],
    )
    blocks["hidden_bias"] += blocks["input_weights"][:, columns] @ [0.7, 0.5, 0]
    blocks["input_weights"][:, columns] = 0
    batches = lab.changed(lesion=["retina.3:0.7", "clock:0.5", "fear"]).batch(weights, 9), lab.batch(moved, 9)
    for batch in batches:
        batch.perceive()
        batch.act()
    np.testing.assert_allclose(batches[0]["outputs"], batches[1]["outputs"], atol=1e-5)


@agentlab.register
class Flicker(agentlab.Body):
    """Random lights from the third step on, and a second sense that reads them back."""

    option = "_flicker"
    precision = "float32"

    def channels(self, wiring):
        return [Sense("lights", 0, 1, 10), Sense("echo", size=2), Motor("push")]

    def sense(self, tick):
        flags = np.zeros(2)
        for light in range(10):
            flags[light // 5] = ops.set_bit(flags[light // 5], light % 5, np.random.random() < 0.5)
        if tick.step >= 2:
            ops.light_up(tick.lights, flags, 0.75)
        tick.echo[0] = tick.lights[tick.step % 10]
        tick.echo[1] = tick.inputs[9] + tick.inputs[10]

    def actuate(self, tick):
        tick.gaze_x = 20 * tick.push
        tick.store = tick.echo[1] > 1


FLICKER = ("environment=board", "environment.steps=30", "body=_flicker")


@pytest.mark.parametrize("trials", [5, 40])
def test_lit_senses_read_alike_in_every_engine_and_start_each_trial_dark(trials):
    compiled, plain = (
        agentlab.compose(*FLICKER, f"learner.trials={trials}", f"engine={engine}", "threads=1")
        for engine in ("auto", "scalar")
    )
    weights = random_weights(compiled, 2)
    ours, expected = (lab.record(weights, trials, ["inputs", "outputs"]) for lab in (compiled, plain))
    assert np.array_equal(ours["inputs"], expected["inputs"])
    assert ours["inputs"][2:, :, :10].mean() == pytest.approx(0.375, abs=0.03)
    np.testing.assert_allclose(ours["outputs"], expected["outputs"], atol=1e-5)
    # Here one frame serves trial after trial.
    assert np.array_equal(compiled.test(weights, trials).length, plain.test(weights, trials).length)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does the kernel keep such a sense as bits")
def test_a_lit_sense_cannot_be_overwritten_by_hand():
    lab = agentlab.compose(*FLICKER)
    batch = lab.batch(random_weights(lab), 2)
    for name in ("lights.9", "inputs"):
        with pytest.raises(UserError, match="lesion"):
            batch[name] = batch[name]
    batch["echo"] = [[1, 2], [3, 4]]
    assert batch["echo.1"].tolist() == [2, 4]
