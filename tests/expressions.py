"""Runs many expressions in one kernel, each on many inputs, and says where any differs from CPython and NumPy."""

import itertools
import re
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import agentlab
from agentlab.language.facts import Facts
from agentlab.language.program import Slot, Unsupported
from agentlab.language.reader import CONFUSED, Reader
from agentlab.language.values import TickValue
from library_cases import FILLERS, FLOATS, INTEGERS, TRUTHS
from seeds import MINUTES

SHAPES = FLOATS | INTEGERS | TRUTHS
ROWS, LONGEST = 30 if MINUTES else 9, 200
# Where the manual says that compiled code stops, and Python would go on.
STOPS = "too large for compiled whole|cannot be made a whole number|has no place in sorted|compiled, np.bincount"
_FILES = itertools.count()
_HEAD = f"""
import collections, math, operator, random

import numpy as np
from scipy import special, stats

from agentlab import Action, Environment, Observation, Signal
from agentlab.language.intrinsics import type_of
from agentlab.ops import dense, light_up, logistic, set_bit

COUNTS, DEFAULTS = collections.Counter([1, 1, 2]), collections.defaultdict(int)
PAY, MAP = {{0: 1, 1: -2, 3: 4}}, ["#.G", "..#"]


def write(out, result):
    "The type, the number of axes, their lengths and then the elements."
    out[:] = 0
    out[0], out[1] = (bool, int, float).index(type_of(result)) * (np.size(result) > 0), np.ndim(result)
    for axis, length in enumerate(np.shape(result)):
        out[2 + axis] = length
    out[8 : 8 + np.size(result)] = np.ravel(result)


class Cases(Environment):
    option = "_cases"

    @property
    def max_steps(self):
        return 10**6

    def channels(self, wiring):
        given = [Signal(name, size=math.prod(shape)) if shape else Signal(name) for name, shape in {SHAPES}.items()]
        return [Observation("which"), Action("unused", 0, 1), Signal("out", size={LONGEST}), *given]
"""


class Case(NamedTuple):
    text: str
    group: str


def expand(templates, rng):
    """Every choice in braces, each with fillers drawn at random."""
    for template in templates.strip().splitlines():
        pieces = re.split(r"\{(.*?)\}", template)
        for chosen in itertools.product(
            *(piece.split("|") if odd % 2 else [piece] for odd, piece in enumerate(pieces))
        ):
            yield re.sub(rf"\b({'|'.join(FILLERS)})\b", lambda word: str(rng.choice(FILLERS[word[0]])), "".join(chosen))


def inputs(rng, group):
    """A third of the rows are full of ties, a third have none, and a third have NaN and infinities too."""
    given = {}
    for name, shape in SHAPES.items():
        size = (ROWS, *shape)
        ties, kind = rng.integers(-4, 7, size) / 2, np.arange(ROWS).reshape(-1, *[1] * len(shape)) % 3
        values = np.where(kind == 0, ties, rng.normal(0.5, 2, size))
        odd = [np.nan, np.inf, -np.inf, 0.0]
        odd += [1e-300, -1e-9, 1e300, 709.5, -745.0, 1e15 + 0.5, 2.675, 1e22] * (group == "PRECISE")
        is_odd = (kind == 2) & (rng.random(size) < (0.3 if shape else 0.7)) & (group != "FINITE")
        given[name] = np.where(is_odd, rng.choice(odd, size), values)
        if name not in FLOATS:
            given[name] = rng.integers(-3, 5, size) if name in INTEGERS else rng.integers(0, 2, size)
    return given


def _method(number, text):
    *lines, result = text.split("; ")
    used = [name for name in SHAPES if re.search(rf"\b{name}\b", text)]
    casts = dict.fromkeys(INTEGERS, "int") | dict.fromkeys(TRUTHS, "bool")
    reads = [
        f"{name} = np.asarray(tick.{name}.reshape({SHAPES[name]}), {casts.get(name, 'float')})"
        if SHAPES[name]
        else f"{name} = {casts.get(name, 'float')}(tick.{name})"
        for name in used
    ]
    body = "".join(f"        {line}\n" for line in [*reads, *lines, f"write(tick.out, {result})"])
    return f"\n    def case{number}(self, tick):\n{body}"


def define(cases):
    calls = "".join(f"        if tick.which == {n + 1}:\n            self.case{n}(tick)\n" for n in range(len(cases)))
    source = _HEAD + "".join(_method(number, case.text) for number, case in enumerate(cases))
    path = Path(f"cases{next(_FILES)}.py").resolve()
    path.write_text(source := f"{source}\n    def respond(self, tick):\n{calls}        pass\n")
    exec(compile(source, path, "exec"), scope := {"__name__": path.stem})
    return scope["Cases"]


def refusals(cases):
    """For each case, why it does not compile, or None."""
    part, offsets = define(cases)(), itertools.count(0, LONGEST)
    slots = {name: Slot("frame", next(offsets), shape, True) for name, shape in (SHAPES | {"out": (LONGEST,)}).items()}
    for number in range(len(cases)):
        try:
            Reader([part], Facts()).read(0, f"case{number}", TickValue("cases", slots))
            yield None
        except Unsupported as error:
            yield error.reason


def in_plain_python(part, number, given):
    """For each row, what is written or else the error. Where the manual says so, floats divide as NumPy's do."""

    def run(row, scalar):
        values = {name: each[row].astype(float) if SHAPES[name] else scalar(each[row]) for name, each in given.items()}
        tick = SimpleNamespace(out=np.zeros(LONGEST), **values)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            getattr(part, f"case{number}")(tick)
        return tick.out

    for row in range(ROWS):
        try:
            yield run(row, float)
        except Exception as error:
            yield error


def in_an_engine(batch, number, given, expected):
    """As `in_plain_python`. Rows run side by side, but for those that stop the run."""

    def run(rows):
        for name, values in given.items():
            batch[name] = values.reshape(batch[name].shape)
        batch["which"] = np.where(np.isin(np.arange(ROWS), rows), number + 1, 0)
        batch["tick.step"] = np.zeros(ROWS)
        try:
            with warnings.catch_warnings(action="ignore"):
                batch.respond()
        except Exception as error:
            return {rows[0]: error} if len(rows) == 1 else run(rows[::2]) | run(rows[1::2])
        return {row: batch["out"][row] for row in rows}

    failing = [row for row, each in enumerate(expected) if isinstance(each, Exception)]
    groups = [[row for row in range(ROWS) if row not in failing], *([row] for row in failing[-3:])]
    return {row: found for rows in groups if rows for row, found in run(rows).items()}


def _is_allowed_to_go_on(error, case):
    """Dividing floats by zero, and a power that overflows or is complex, give what NumPy gives."""
    words = "float div|division by zero|float mod|float floor|negative power|Numerical result|complex|divmod"
    return bool(re.search(words, str(error))) and "random" not in case.text


def _agree(found, expected, case):
    if isinstance(found, Exception):
        return isinstance(expected, Exception) or bool(re.search(STOPS, str(found)))
    if isinstance(expected, Exception):
        return _is_allowed_to_go_on(expected, case)
    if case.group == "DRAWS":
        return np.array_equal(found[:8], expected[:8])
    return np.allclose(found, expected, 1e-11, 1e-300 if case.group == "PRECISE" else 1e-11, equal_nan=True)


def _shown(result):
    return repr(result) if isinstance(result, Exception) else np.trim_zeros(result, "b").tolist()


def faults(cases, rng, engines, per_kernel=40):
    """A line for each case that compiles and should not, or the reverse, or in which an engine differs from Python."""
    plain, compiled = define(cases)(), []
    for number, (case, reason) in enumerate(zip(cases, refusals(cases), strict=True)):
        given = inputs(rng, case.group)
        expected = list(in_plain_python(plain, number, given))
        is_valid = not all(isinstance(each, Exception) for each in expected)
        if reason is None:
            compiled.append((case, given, expected))
        is_valid &= "arrays of truth values" not in (reason or "")  # NumPy works on these in int8
        if CONFUSED in (reason or "") or (reason is None if case.group == "IN_PYTHON" else reason and is_valid):
            yield f"{case.text}: {reason or 'it compiles'}"
    for start in range(0, len(compiled), per_kernel):
        yield from _differences(compiled[start : start + per_kernel], engines)


def _differences(entries, engines):
    agentlab.register(define([case for case, _, _ in entries]))
    first = {}
    for engine in engines:
        lab = agentlab.compose("environment=_cases", "controller.hidden=1", f"engine={engine}")
        assert engine == "python" or lab.ways[0]["way"] != "python", lab.ways[0]
        batch = lab.batch(np.zeros((1, lab.wiring.weight_count)), ROWS)
        for number, (case, given, expected) in enumerate(entries):
            for row, found in in_an_engine(batch, number, given, expected).items():
                wanted, agrees = expected[row], _agree(found, expected[row], case)
                if agrees and case.group == "DRAWS":
                    wanted = first.setdefault((number, row), found)
                    agrees = _agree(found, wanted, case._replace(group="")) or _agree(
                        wanted, found, case._replace(group="")
                    )
                if not agrees:
                    used = {name: given[name][row].tolist() for name in SHAPES if re.search(rf"\b{name}\b", case.text)}
                    yield f"{case.text} with {used}: {engine} gives {_shown(found)}, not {_shown(wanted)}"
                    break
