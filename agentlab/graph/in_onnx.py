"""Writes a graph as an ONNX model. Importing it loads the package `onnx`."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from agentlab.graph.tensors import ANY, Tensor, in_order
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_OPSET, _FILE_VERSION, _TRIALS = 18, 8, "trial"
_ALIKE = "abs acos acosh add asin asinh atan atanh ceil cos cosh erf exp floor log pow sin sinh sqrt tan tanh transpose"
_NAMES = {name: name.capitalize() for name in _ALIKE.split()}
_NAMES |= {"subtract": "Sub", "multiply": "Mul", "divide": "Div", "negate": "Neg", "minimum": "Min", "maximum": "Max"}
_NAMES |= {"logistic": "Sigmoid", "rint": "Round", "product": "MatMul", "detach": "Identity"}
_COMPARISONS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"}


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    angle = y.apply("==", 0).select(0, y / x).apply("atan")
    return (x < 0).select(angle + (y < 0).select(-math.pi, math.pi), angle)


# What ONNX lacks, in terms of what it has.
_DEFINITIONS: dict[str, Callable[..., Tensor]] = {
    "!=": lambda a, b: 1 - a.apply("==", b),
    "atan2": _atan2,
    "cbrt": lambda x: x.apply("abs").apply("pow", 1 / 3).apply("copysign", x),
    "copysign": lambda a, b: (b < 0).select(-1, 1) * a.apply("abs"),
    "erfc": lambda x: 1 - x.apply("erf"),
    "exp2": lambda x: x.compute("pow", 2, x),
    "expm1": lambda x: x.apply("exp") - 1,
    "floor_divide": lambda a, b: (a / b).apply("floor"),
    "fmod": lambda a, b: a - b * (a / b).apply("trunc"),
    "log10": lambda x: x.apply("log") / math.log(10),
    "log1p": lambda x: (1 + x).apply("log"),
    "log2": lambda x: x.apply("log") / math.log(2),
    "modulo": lambda a, b: a - b * a.apply("floor_divide", b),
    "trunc": lambda x: (x < 0).select(x.apply("ceil"), x.apply("floor")),
}


class _Writer:
    def __init__(self, first_input: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names: dict[Tensor, str] = {}
        self._trials = self.node("Shape", first_input, end=1)

    def node(self, kind: str, *inputs: str, name: str = "", **attributes: int | str) -> str:
        self.nodes.append(
            helper.make_node(kind, inputs, [name or f"/{len(self.nodes)}"], None, None, None, None, **attributes)
        )
        return self.nodes[-1].output[0]

    def constant(self, values: Array | Sequence[int]) -> str:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        self.constants.append(numpy_helper.from_array(array, f"/constant{len(self.constants)}"))
        return self.constants[-1].name

    def name_of(self, result: Tensor) -> str:
        for tensor in in_order([result]) if result not in self._names else ():
            if tensor not in self._names:
                self._names[tensor] = self._write(tensor, [self._names[source] for source in tensor.sources])
        return self._names[result]

    def _shape(self, tensor: Tensor) -> str:
        sizes = (self._trials if size == ANY else self.constant([size]) for size in tensor.shape)
        return self.node("Concat", *sizes, axis=0)

    def _places(self, name: str, *shape: int) -> str:
        return self.node("Reshape", self.node("Cast", name, to=TensorProto.INT64), self.constant(shape))

    def _write(self, tensor: Tensor, sources: list[str]) -> str:
        match tensor.operation:
            case "given":
                return self.node("Transpose", self.node("Flatten", tensor.name, axis=1))
            case "normal" | "uniform":
                return self.node(
                    f"Random{tensor.operation.title()}Like", self.node("ConstantOfShape", self._shape(tensor))
                )
            case "constant":
                return self.constant(np.asarray(tensor.detail))
            case "select":
                return self.node("Where", self.node("Cast", sources[0], to=TensorProto.BOOL), *sources[1:])
            case "reshape" | "stretch":
                return self.node(
                    "Reshape" if tensor.operation == "reshape" else "Expand", *sources, self._shape(tensor)
                )
            case "join":
                return self.node("Concat", *sources, axis=0)
            case "slice":
                return self.node(
                    "Gather", *sources, self.constant(tensor.detail[0] + tensor.detail[1] * np.arange(tensor.rows))
                )
            case "take":
                return self.node("Gather", sources[0], self._places(sources[1], -1))
            case "scatter":
                zeros = self.node("ConstantOfShape", self._shape(tensor))
                return self.node("ScatterND", zeros, self._places(sources[1], -1, 1), sources[0], reduction="add")
            case name if name in _COMPARISONS:
                return self.node("Cast", self.node(_COMPARISONS[name], *sources), to=TensorProto.FLOAT)
            case name if name in _DEFINITIONS:
                return self.name_of(_DEFINITIONS[name](*tensor.sources))
            case name if name in _NAMES:
                return self.node(_NAMES[name], *sources)
        raise UserError(f"ONNX has no function {tensor.operation}. run.policy() gives the whole agent in Python.")


def serialised(
    inputs: Mapping[str, tuple[int, ...]],
    outputs: Mapping[str, tuple[Tensor, tuple[int, ...]]],
    metadata: dict[str, str],
) -> bytes:
    """The content of a file. Each tensor has a column for each trial, and in the file the shape (trial, *its shape).

    Here alone a graph may have the operations "normal" and "uniform", which draw random numbers.
    """
    writer = _Writer(next(iter(inputs)))
    for name, (tensor, shape) in outputs.items():
        writer.node("Reshape", writer.name_of(tensor.T), writer.constant([0, *shape]), name=name)
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [_TRIALS, *shape]) for name, shape in shapes.items()]
        for shapes in (inputs, {name: shape for name, (_, shape) in outputs.items()})
    )
    graph = helper.make_graph(writer.nodes, "policy", next(ends), next(ends), writer.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_FILE_VERSION, producer_name="agentlab")
    helper.set_model_props(model, metadata)
    return model.SerializeToString()
