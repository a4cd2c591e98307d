"""Functions of NumPy, SciPy and Python, written in the language of parts so that the compiler can read them.

Python never runs these. Each takes only the arguments that it implements, under the original's names and in its order,
so any other call is refused and the original is run instead. What the original raises an error for, it `require`s.
"""

from agentlab.language.library import ordering, reductions, scipy, shapes
from agentlab.language.library.algebra import dense, dot, matmul
from agentlab.language.library.elementwise import with_out
from agentlab.language.library.python import best
from agentlab.language.library.registry import METHODS, STAND_INS, stand_in

__all__ = [
    "METHODS",
    "STAND_INS",
    "best",
    "dense",
    "dot",
    "matmul",
    "ordering",
    "reductions",
    "scipy",
    "shapes",
    "stand_in",
    "with_out",
]
