"""One step of an agent's network as an ONNX model. Importing it loads torch and the ONNX packages."""

import logging
import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from agentlab.experiment.differentiable import Differentiable
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError


class Graph(torch.nn.Module):
    """From the inputs and each channel that the controller reads, to the outputs and its next memory.

    Args:
        controller: The controller in torch.
        wiring: The experiment's.
        row: The agent's weights.
        gains: What each input is multiplied by first.
        held_inputs: The value at which a lesion holds each input, or NaN.
        held_outputs: The same for each output.
    """

    def __init__(
        self,
        controller: Differentiable,
        wiring: Wiring,
        row: Array,
        gains: Array,
        held_inputs: Array,
        held_outputs: Array,
    ) -> None:
        super().__init__()
        self._controller, self._gains, self._held = (
            controller,
            _tensor(gains),
            [_lesion(held_inputs), _lesion(held_outputs)],
        )
        self._weights = {name: _tensor(block) for name, block in wiring.split(np.asarray(row)).items()}

    def forward(self, inputs: Tensor, channels: list[Tensor]) -> tuple[Tensor, ...]:
        """`channels` are those of the controller's `reads`, in order."""
        controller = self._controller
        scaled = controller.scaled(self._weights, _hold(inputs * self._gains, self._held[0]))
        outputs, memory = controller.step(self._weights, scaled, dict(zip(controller.reads, channels, strict=True)))
        return _hold(outputs, self._held[1]), *(memory[name] for name in controller.memory)

    def serialised(self, metadata: dict[str, str]) -> bytes:
        """The content of the file, for any number of trials at once."""
        reads, memory = self._controller.reads, self._controller.memory
        examples = torch.zeros(2, len(self._gains)), [torch.zeros(2, *shape) for shape in reads.values()]
        each_trial = {0: torch.export.Dim("trial")}
        # The exporter remarks on its own insides, and on optional packages that are of no use here.
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            try:
                program = torch.onnx.export(
                    self.eval(),
                    examples,
                    input_names=["inputs", *reads],
                    output_names=["outputs", *(f"next_{name}" for name in memory)],
                    dynamic_shapes=(each_trial, [each_trial] * len(reads)),
                    dynamo=True,
                    verbose=False,
                )
            except torch.onnx.OnnxExporterError as error:
                cause = str(error.__cause__ or error).strip().partition("\n")[0]
                raise UserError(
                    f"torch cannot turn this controller's act_in_torch into ONNX: {cause} "
                    "Use tensor operations only, with torch.where in place of an `if` on a tensor."
                ) from None
        assert program
        model = program.model_proto
        for entry in (*model.graph.node, *model.graph.value_info, *model.graph.initializer, model.graph):
            del entry.metadata_props[:]  # tracebacks, with the paths of this machine
        onnx.helper.set_model_props(model, metadata)
        return model.SerializeToString()


def run_in_onnxruntime(model: bytes, given: Arrays) -> Arrays:
    """The model's outputs by name, for inputs by name."""
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    feed = {each.name: given[each.name].astype(np.float32) for each in session.get_inputs()}
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feed), strict=True))


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _lesion(held: Array) -> tuple[Tensor, Tensor] | None:
    return None if np.isnan(held).all() else (torch.tensor(np.isnan(held)), _tensor(np.nan_to_num(held)))


def _hold(values: Tensor, lesion: tuple[Tensor, Tensor] | None) -> Tensor:
    return values.where(*lesion) if lesion else values
