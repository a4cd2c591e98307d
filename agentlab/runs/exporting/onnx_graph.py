"""One step of an agent's network as an ONNX model. Importing it loads the ONNX packages."""

import math

import numpy as np
import onnxruntime

from agentlab.engine.declarations import NOISE, TICK_NAMES
from agentlab.engine.noise import EDGE
from agentlab.experiment.controller_code import PERSONAL
from agentlab.experiment.differentiable import Acting
from agentlab.experiment.lab import Lab
from agentlab.graph.in_onnx import serialised
from agentlab.graph.tensors import ANY, Tensor
from agentlab.model.channels import Motor
from agentlab.support.arrays import Array, Arrays

PLAIN = "plain_outputs"  # of a champion that has kept its noise


def file_name(name: str) -> str:
    """Of a channel that the controller reads."""
    return f"tick.{name}" if name in TICK_NAMES else name


def model_of(
    lab: Lab, champion: Array, network: Acting, gains: Array, held: tuple[Array, Array], metadata: dict[str, str]
) -> bytes:
    """From the inputs and each channel that the controller reads, to the outputs and its next memory.

    Each input is first multiplied by its gain. `held` has the value at which a lesion holds each input and each output,
    or NaN.
    """
    blocks = lab.wiring.split(np.asarray(champion)[0])
    weights = {name: Tensor.of(block) for name, block in blocks.items()}
    evolved = lab.evolved(champion[0])
    own = {setting.key: evolved[gene.key] for gene in lab.genes for setting in gene.settings}
    own |= {key: each.flat[0] for key, each in lab.settings_of(champion).items()}
    weights[PERSONAL] = Tensor.of(network.personal({key: np.array([value]) for key, value in own.items()}).ravel())
    inputs = _hold(Tensor.given("inputs", len(gains), ANY) * Tensor.of(gains), held[0])
    channels = {name: Tensor.given(file_name(name), math.prod(shape), ANY) for name, shape in network.reads.items()}
    outputs, memory = network.step(weights, network.scaled(weights, inputs), channels)
    forms = {"outputs": outputs}
    if NOISE in blocks and blocks[NOISE].any():
        is_choice = [motor.choice for motor in lab.wiring.of(Motor) for _ in motor.labels]
        forms = {"outputs": _with_noise(outputs, weights[NOISE], Tensor.of(is_choice)), PLAIN: outputs}
    first, *others = ({name: (_hold(each, held[1]), (each.rows,))} for name, each in forms.items())
    results = first | {f"next_{name}": (memory[name], network.reads[name]) for name in network.memory} | dict(*others)
    shapes = {"inputs": gains.shape} | {file_name(name): shape for name, shape in network.reads.items()}
    return serialised(shapes, results, metadata)


def _with_noise(outputs: Tensor, noise: Tensor, is_choice: Tensor) -> Tensor:
    """As `agentlab.with_noise` has it."""
    inside, gumbel = outputs.clip(EDGE, 1 - EDGE), -(-Tensor("uniform", outputs.shape).apply("log")).apply("log")
    drawn = (inside / (1 - inside)).apply("log") + noise * is_choice.select(gumbel, Tensor("normal", outputs.shape))
    return (noise > 0).select(drawn.apply("logistic"), outputs)


def _hold(values: Tensor, held: Array) -> Tensor:
    return values if np.isnan(held).all() else Tensor.of(np.isnan(held)).select(values, Tensor.of(np.nan_to_num(held)))


def run_in_onnxruntime(model: bytes, given: Arrays) -> Arrays:
    """The model's outputs by name, for inputs by name."""
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    feed = {each.name: given[each.name].astype(np.float32) for each in session.get_inputs()}
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feed), strict=True))
