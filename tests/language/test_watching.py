"""`agentlab check` names a line where a NaN or an overflow decides a branch, and lets those be that are meant."""

import re
from pathlib import Path

import numpy as np
import pytest

from agentlab import UserError
from agentlab.extend.rules import finite_decisions
from probes import define, lab_of

GOING_ON = "tick.terminated = False\n"
# The line marked 1 is where it arises, and that marked 2 where it decides.
FAULTS = [
    ("a NaN", "odds = np.exp(v * 1000)\np = odds / odds.sum()  # 1\nnp.random.random() < p[2]  # 2"),
    ("a NaN", "share = tick.wrong / tick.correct  # 1\nmax(0, share)  # 2"),
    ("a NaN", "tick.table[0] /= tick.wrong  # 1\ntick.table[0].argmax()  # 2"),
    ("a NaN", "late = np.sqrt(700 - tick.step)  # 1\n1 if late else 0  # 2"),
    ("an overflow", "tick.a *= 10  # 1\ntick.a > 5  # 2"),
    ("an overflow", "large = np.exp(a * 1000)  # 1\nlarge > 2 * large + len(f'{a}')  # 2"),
]
MEANT = [
    "best = -math.inf\nfor x in v:\n    best = x if x > best else best\nbest",
    "np.argmax(np.where(v > 0, np.log(v), -np.inf)) + (a / tick.wrong > 1) + (np.log(tick.wrong) < 0)",
    "last = math.nan\nlast += 1\n(last > 0) + (1 / (1 + np.exp(a * 1000)) > 0)",
    "share = tick.wrong / tick.correct\nitems = [1]\nitems += [2]\nnp.isnan(share) or share != share or share > 0",
]


@pytest.mark.parametrize(("fault", "body"), FAULTS)
def test_a_decision_by_what_is_not_finite_is_named(fault, body):
    file = define(GOING_ON + body)["last_line"].partition(",")[0]
    lines = Path(file).read_text().splitlines()
    arises, decides = (1 + np.flatnonzero([line.endswith(mark) for line in lines])[0] for mark in ("# 1", "# 2"))
    with pytest.raises(
        UserError, match=rf"line {decides}: {fault} decides .* at \S+{re.escape(file)}, line {arises}\."
    ):
        finite_decisions(lab_of("auto", "environment.most_steps=1000"))


@pytest.mark.parametrize("body", MEANT)
def test_what_is_meant_or_decides_nothing_passes(body):
    define(body)
    assert finite_decisions(lab_of()) is None
