"""Functions of NumPy and of Python, written in the language of parts so that the compiler can read them."""

from agentlab.language.library import elementwise, python
from agentlab.language.library.reductions import dense, dot, with_its_axis
from agentlab.language.library.registry import METHODS, STAND_INS, cannot_compile
from agentlab.language.library.shapes import nonzero, put_at, put_where

__all__ = [
    "METHODS",
    "STAND_INS",
    "cannot_compile",
    "dense",
    "dot",
    "elementwise",
    "nonzero",
    "put_at",
    "put_where",
    "python",
    "with_its_axis",
]
