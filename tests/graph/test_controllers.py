"""The graph of a controller against the controller itself, as Python runs it."""

import re
from pathlib import Path

import numpy as np
import pytest

import agentlab
import strange_controllers
from agentlab.graph import Machine, Tensor, gradient
from agentlab.graph.in_onnx import serialised
from agentlab.graph.tensors import ANY, in_order
from agentlab.runs.exporting.onnx_graph import run_in_onnxruntime
from support import random_weights

TRIALS, STEPS = 7, 4


def composed(controller, *overrides):
    strange_controllers.register()
    return agentlab.compose("environment=_wander", f"controller={controller}", "engine=python", *overrides)


def lived(lab, row, network):
    """The outputs of each step, and what the controller read in it. Its actions are fixed, as a gradient takes them."""
    batch, steps = lab.batch(row, TRIALS), []

    def read(names):
        ticks = [batch.tick(trial, lab.controller) for trial in range(TRIALS)]
        return {name: np.array([np.ravel(getattr(tick, name)) for tick in ticks], float).T for name in names}

    for step in range(STEPS):
        batch.perceive()
        before = read(["inputs", *network.reads])
        batch.act()
        outputs, batch["tick.outputs"] = batch["tick.outputs"], np.tile([0.1, 0.9], (TRIALS, 1))
        batch.respond()
        steps.append((outputs.T, before, read(network.outcomes) | {"step": np.full((1, TRIALS), step)}))
    return np.concatenate([outputs for outputs, *_ in steps]), steps


@pytest.mark.parametrize(
    "overrides",
    [
        ("_branching",),
        ("_by_hand",),
        ("_attending",),
        ("_hebbian", "lesion=[rates.2:0.3,synapses.7]"),
        ("_rewarded",),
        ("rnn", "controller.hidden=3", "lesion=[hidden.1]"),
    ],
    ids=lambda overrides: overrides[0],
)
def test_outputs_and_gradients_through_a_trial(overrides):
    lab = composed(*overrides)
    network, row = lab.networks()[0], random_weights(lab, sd=0.5)
    wanted, steps = lived(lab, row, network)
    weights = Tensor.given("row", row.size).blocks(lab.wiring.weights.values())
    memory, outputs = network.at_start(weights, TRIALS), []
    for _, *channels in steps:
        before, after = ({name: Tensor.of(values) for name, values in each.items()} for each in channels)
        output, memory = network.step(weights, before["inputs"], before | memory, after)
        outputs.append(output)
    shares = np.random.default_rng(1).normal(0, 1, wanted.shape)
    graph = {
        "outputs": Tensor.join(outputs),
        "slope": gradient(Tensor.join(outputs) * Tensor.of(shares), weights.values()),
    }
    found = {name: np.zeros(each.shape, np.float32) for name, each in graph.items()}
    Machine().compile(graph)(found | {"row": row.T})()
    np.testing.assert_allclose(found["outputs"], wanted, atol=1e-5)

    for name in lab.wiring.weights:
        direction = np.zeros_like(row)
        lab.wiring.split(direction)[name][:] = lab.wiring.split(random_weights(lab, sd=1e-6, seed=2))[name]
        low, high = row - direction, row + direction
        change = ((lived(lab, high, network)[0] - lived(lab, low, network)[0]) * shares).sum()
        assert abs(change) > 1e-9
        assert (high.astype(float) - low) @ found["slope"] == pytest.approx(change, rel=2e-3), name

    _, before, after = steps[-1]
    given = {name: Tensor.given(name, len(values), ANY) for name, values in before.items()}
    constants = {name: Tensor.of(block) for name, block in lab.wiring.split(row[0]).items()}
    output = network.step(constants, given["inputs"], given, after)[0] if not network.outcomes else None
    if output:
        model = serialised({name: (len(values),) for name, values in before.items()}, {"outputs": (output, (2,))}, {})
        in_onnx = run_in_onnxruntime(model, {name: values.T for name, values in before.items()})["outputs"]
        np.testing.assert_allclose(in_onnx.T, wanted[-2:], atol=1e-5)


@pytest.mark.parametrize(("controller", "products"), [("_by_hand", 1), ("_attending", 3), ("_hebbian", 2)])
def test_loops_over_numbers_become_matrix_products(controller, products):
    lab = composed(controller)
    network = lab.networks()[0]
    weights = Tensor.given("row", lab.wiring.weight_count).blocks(lab.wiring.weights.values())
    channels = {name: Tensor.given(name, int(np.prod(shape)), 9) for name, shape in network.reads.items()}
    tensors = in_order([network.step(weights, Tensor.given("inputs", 5, 9), channels)[0]])
    assert sum(each.operation == "product" for each in tensors) == products
    assert network.readouts == ["out_of"]


@pytest.mark.parametrize(
    ("controller", "reason"),
    [
        ("_spiking", "'into' act only through a comparison"),
        ("_restless", "draws a random number"),
        ("_settling", "turns cannot be counted"),
        ("_foreign", "Python runs its act"),
    ],
)
def test_a_refusal_names_the_line(controller, reason):
    with pytest.raises(agentlab.UserError, match=reason) as caught:
        composed(controller, "learner=ppo")
    file, line = re.search(r": (\S+\.py), line (\d+)", str(caught.value)).groups()
    assert Path(file).read_text("utf-8").splitlines()[int(line) - 1].endswith("# at fault")


def test_weights_that_act_only_at_birth_are_refused():
    with pytest.raises(agentlab.UserError, match="trait 'bias' from weights"):
        composed("_inborn", "learner=ppo")
