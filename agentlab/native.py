"""For a plugin that writes machine code of its own with llvmlite, such as a learner's update.

The parts of a trial need none of this, since the engine compiles their Python. `load` compiles, caches and links a
function for the processor that `cpu` describes. The rest append instructions to an `llvmlite.ir.IRBuilder`.
"""

from agentlab.engine.compiled.arithmetic import compute as _compute
from agentlab.engine.compiled.target import Cpu, cpu, load
from agentlab.engine.compiled.vectors import FLOAT, INDEX, INT, Builder, Vector, call, counting, like
from agentlab.language.program import Kind

__all__ = ["FLOAT", "INDEX", "INT", "Cpu", "call", "compute", "counting", "cpu", "like", "load"]


def compute(builder: Builder, operation: str, *values: Vector) -> Vector:
    """A function of vectors of float32, as the engine has it: "sqrt", "abs", "exp", "log", "tanh", "logistic"..."""
    return _compute(builder, operation, Kind.FLOAT, list(values))
