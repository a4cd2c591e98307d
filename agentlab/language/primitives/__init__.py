"""The functions that the compiler knows by itself. All others are read from their source, or from `library`."""

from agentlab.language.primitives import arrays, networks, numbers, python
from agentlab.language.primitives.registry import PRIMITIVES, Instead

__all__ = ["PRIMITIVES", "Instead", "arrays", "networks", "numbers", "python"]
