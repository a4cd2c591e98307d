"""Each partial derivative against a central difference."""

import math
import operator
import re

import numpy as np
import pytest

from agentlab.language.partials import PARTIALS, Number
from support import ROOT

FUNCTIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
FUNCTIONS |= {"negate": operator.neg, "modulo": operator.mod}
FUNCTIONS |= {"logistic": lambda x: 1 / (1 + math.exp(-x)), "select": lambda holds, a, b: a if holds else b}
DOMAINS = {"acosh": (1.1, 4), "pow": (0.1, 3)} | dict.fromkeys(("asin", "acos", "atanh", "log1p"), (-0.9, 0.9))
DOMAINS |= dict.fromkeys(("sqrt", "log", "log2", "log10"), (0.1, 4))


class Plain(Number):
    def __init__(self, value):
        self.value = float(value)

    def __float__(self):
        return self.value

    def compute(self, operation, *operands):
        function = FUNCTIONS.get(operation) or getattr(np, operation, None) or getattr(math, operation)
        return Plain(function(*map(float, operands)))


@pytest.mark.parametrize("operation", [name for name, partials in PARTIALS.items() if any(partials)])
def test_a_partial_is_the_slope(operation):
    partials, rng = PARTIALS[operation], np.random.default_rng(0)
    for turn in range(20):
        point = rng.uniform(*DOMAINS.get(operation, (-4, 4)), len(partials))
        point[0] = turn % 2 if operation == "select" else point[0]
        for partial, step in zip(partials, 1e-6 * np.eye(len(point)), strict=True):
            if partial:
                low, out, high = (Plain(0).compute(operation, *point + sign * step) for sign in (-1, 0, 1))
                slope = float(high - low) / 2e-6
                assert float(partial(out, *map(Plain, point))) == pytest.approx(slope, rel=1e-6, abs=1e-8)


def test_every_operation_that_the_reader_names_has_an_entry():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "agentlab/language").rglob("*.py"))
    named = set(re.findall(r'(?:compute\(|_function, |_extreme, )"(\w+)"', source))
    assert len(named) > 10
    assert named <= PARTIALS.keys()
