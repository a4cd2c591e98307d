"""Runs a few lines as the `respond` of an environment, in each engine."""

import itertools
import textwrap
from pathlib import Path

import numpy as np

import agentlab

ENGINES = ("auto", "scalar", "python")
WAYS = dict(zip(ENGINES, ("lanes", "scalar", "python"), strict=True))
_FILES = itertools.count()
_SOURCE = """\
import math
import random
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np

from agentlab import *
from agentlab.ops import *

{above}

class Probe(Environment):
    option = "_probe"
    rate: float = 0.1
    limit: float = 0.3
    flag: bool = True
    most_steps: int = 1
{fields}

    @property
    def max_steps(self):
        return self.most_steps

    def channels(self, wiring):
        tables = [State("table", size=(3, 4)), Constant("grid", np.arange(6).reshape(2, 3))]
        signals = [Signal("v", size=3), Signal("out", size={size})]
        return [Observation("a"), Action("unused", 0, 1), *signals, *tables, {more}]

    def reset(self, tick):
        tick.a, tick.v, tick.terminated = 7, (1, -2, 3), True

    def respond(self, tick):
        a, v = tick.a, tick.v
{body}
"""


def define(body, size=1, above="", fields="", more=""):
    """Registers the environment, and returns its module's names. Its last line of `body` may be just an expression."""
    *lines, last = textwrap.dedent(body).strip().splitlines()
    lines.append(last if last.startswith((" ", "tick.")) else f"tick.out = {last}")
    source = _SOURCE.format(
        above=textwrap.dedent(above),
        fields=textwrap.indent(textwrap.dedent(fields), "    "),
        body=textwrap.indent("\n".join(lines), "        "),
        size=size,
        more=more,
    )
    path = Path(f"probe{next(_FILES)}.py").resolve()
    path.write_text(source)
    scope = {"__name__": path.stem}
    exec(compile(source, path, "exec"), scope)
    agentlab.register(scope["Probe"])
    scope["last_line"] = f"{path.name}, line {source.count(chr(10))}"
    return scope


def lab_of(engine="auto", *overrides):
    return agentlab.compose("environment=_probe", "controller.hidden=1", f"engine={engine}", *overrides)


def outputs(lab, trials=3):
    return lab.record(np.zeros((1, lab.wiring.weight_count)), trials, ["out"])["out"][0]
