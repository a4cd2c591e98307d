"""What the plain operations of a program give when their operands are known, for passes that fold constants."""

import operator
from collections.abc import Callable

import numpy as np

FOLDED: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negate": operator.neg,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "abs": abs,
    "minimum": lambda *pair: np.minimum(*pair).item(),
    "maximum": lambda *pair: np.maximum(*pair).item(),
}
