"""What the reader makes of a method: its checks, its loops, its properties, and the facts that it rests on."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import special

from agentlab import UserError
from agentlab.language.facts import Facts
from agentlab.language.program import Check, Compute, Loop, Slot, Store, Unsupported, walk
from agentlab.language.reader import CONFUSED, Reader
from agentlab.language.ssa.intervals import Interval, decide, of_result
from agentlab.language.values import TickValue
from probes import define, lab_of, outputs

SLOTS = {"a": Slot("frame", 0), "v": Slot("frame", 1, (3,), True), "out": Slot("frame", 4, (1,), True)}


def read(body, **more):
    scope = define(body, **more)
    reader = Reader(parts := [scope["Probe"]()], Facts())
    statements = list(walk(reader.read(0, "respond", TickValue("probe", SLOTS))))
    floats = [[each.path[-1] for each in own] for own in (reader.facts.floats, reader.facts.fixed_floats)]
    return SimpleNamespace(
        statements=statements, data=floats[0], fixed=floats[1], holds=lambda: reader.facts.hold(parts), scope=scope
    )


def test_whole_numbers_are_exact_below_two_to_the_53():
    lines = {
        "int(a) ** 18 % 1000": 7**18 % 1000,
        "math.factorial(int(a) * 2) % 11": 0,
        "(int(a) * 2**20 * 2**20 * 2**10 + 1) % 2": 1,
        "(int(a) + (2**53 - 8)) // 3 % 10": (2**53 - 1) // 3 % 10,
        "fibonacci(int(a) + 70) % 1000": 5527939700884757 % 1000,
        "int(a) << 40 | 5": 7 << 40 | 5,
        "1 / (int(a) * 0 * -1)": np.inf,
    }
    above = "def fibonacci(n):\n    x, y = 0, 1\n    for _ in range(n - 1):\n        x, y = y, x + y\n    return y"
    define(f"({', '.join(lines)})", len(lines), above)
    assert lab_of().ways[0]["way"] == "lanes"
    assert [outputs(lab_of(engine))[0].tolist() for engine in ("auto", "scalar")] == [list(lines.values())] * 2


@pytest.mark.parametrize(
    "body",
    [
        "int(a) ** 19",
        "int(a) << 51",
        "n = int(a)\nfor _ in range(60):\n    n += n\nn",
        "n = int(a) + (2**53 - 20)\nfor _ in range(int(a) * 9):\n    n += 1\nn",
        "n = 3 if a > 0 else 0.5\nfor _ in range(40):\n    n *= 3\nn % 2",
        "int(a * 1e17)",
    ],
)
def test_a_whole_number_past_two_to_the_53_stops_the_run(body):
    define(body)
    with pytest.raises(UserError, match=r"probe\d+.py, line \d+: .*2\*\*53"):
        outputs(lab_of())


def test_the_bounds_of_whole_numbers_hold():
    functions = {
        "add": "x + y",
        "subtract": "x - y",
        "multiply": "x * y",
        "minimum": "min(x, y)",
        "maximum": "max(x, y)",
    }
    functions |= {"floor_divide": "x // y", "modulo": "x % y", "and": "x & y", "or": "x | y", "xor": "x ^ y"}
    functions |= {"shift_left": "x << y", "shift_right": "x >> y", "negate": "-x", "abs": "abs(x)"}
    for ends in np.sort(np.random.default_rng(0).integers(-9, 10, (200, 2, 2))).tolist():
        first, second = (Interval(*each) for each in ends)
        pairs = [(x, y) for x in range(first.low, first.high + 1) for y in range(second.low, second.high + 1)]
        for name, text in functions.items():
            function, bounds = eval(f"lambda x, y: {text}"), of_result(name, first, second if "y" in text else first)
            valid = (
                [(x, y) for x, y in pairs if (y >= 0 or "shift" not in name) and (y or text[2] not in "/%")]
                if "y" in text
                else pairs
            )
            assert all(bounds.low <= function(*pair) <= bounds.high for pair in valid), (name, ends)
        for symbol in ("<", "<=", ">", ">=", "==", "!="):
            outcomes = set(map(eval(f"lambda pair: pair[0] {symbol} pair[1]"), pairs))
            assert decide(symbol, first, second) is None or {decide(symbol, first, second)} == outcomes


def test_what_the_bounds_prove_is_not_checked_and_what_is_not_used_is_not_kept():
    found = read(
        "unused = np.exp(v)\ncount = 0\nfor i in range(50):\n    count += v[i % 3] > np.random.randint(5)\n"
        "v[np.random.randint(3)] + count"
    )
    assert not any(isinstance(each, Check) or getattr(each, "operation", "") == "exp" for each in found.statements)


@pytest.mark.parametrize(
    ("body", "endless"),
    [
        ("while a > 0:\n    a -= 1\na", 1),
        ("sum(i for i in range(int(a)))", 1),
        ("sum(i for i in range(int(a) % 90)) + sum(v[v > 0]) + sum(range(3, min(int(a), 500)))", 0),
        ("np.random.randint(5) + np.random.gamma(a) + np.random.binomial(a, 0.5) + np.sort(np.tile(v, 3))[0]", 0),
    ],
)
def test_only_a_loop_that_may_never_end_has_a_place(body, endless):
    places = [each.place for each in read(body).statements if isinstance(each, Loop)]
    assert places
    assert [place.file.endswith(".py") for place in places if place] == [True] * endless


def test_only_the_floats_that_decide_a_size_are_fixed():
    found = read("x = self.limit * a\nx + np.zeros(int(1 / self.rate)).size * self.gain", fields="gain: float = 2.0")
    assert (found.fixed, found.data) == (["rate"], ["limit", "gain"])
    assert read("self.rate * a").fixed == []


PROPERTIES = """
    @property
    def luck(self):
        return coin()

    @property
    def doubled(self):
        return 2 * self.rate

    @property
    def table(self):
        return np.outer(np.arange(20), np.arange(20))

    @property
    def bessel(self):
        return float(special.jv(len(f"{self.rate}"), 1))

    @property
    def by_scipy(self):
        return stats.norm.rvs()

    @property
    def unreadable_luck(self):
        return float(f"{coin()}")
"""
ABOVE = "from scipy import special, stats\n\ndef coin():\n    return np.random.random()"


def test_a_float_setting_flows_through_a_property_and_a_table_is_made_once():
    found = read("self.doubled + self.table[int(a), 2]", above=ABOVE, fields=PROPERTIES)
    assert (found.data, found.fixed) == (["rate"], [])
    assert any(isinstance(each, Compute) and each.operands[0] == 2.0 for each in found.statements)
    assert sum(isinstance(each, Store) for each in found.statements) == 1


@pytest.mark.parametrize(("name", "way"), [("luck", "lanes"), ("by_scipy", "python"), ("unreadable_luck", "python")])
def test_a_property_that_draws_is_keyed_and_fresh_each_time(name, way):
    define(f"(self.{name}, self.{name})", 2, ABOVE, PROPERTIES)
    state = np.random.get_state()[1:3]
    assert lab_of().ways[0]["way"] == way
    drawn = outputs(lab_of(), 10)
    assert len(np.unique(drawn)) == 20
    assert np.array_equal(drawn, outputs(lab_of("python"), 10))
    np.testing.assert_equal(np.random.get_state()[1:3], state)


def test_a_property_that_cannot_be_read_and_draws_nothing_is_worked_out_once():
    define("self.bessel", 1, ABOVE, PROPERTIES)
    assert lab_of().ways[0]["way"] == "lanes"
    found = [outputs(lab_of("auto", f"environment.rate={rate}"))[0, 0] for rate in (0.1, 0.125)]
    assert found == pytest.approx(special.jv([3, 5], 1))


EDITS = {
    "FRAME['pay'][1]": "FRAME.loc[1, 'pay'] = 5",
    "FRAME.loc[0, 'pay'] + len(FRAME)": "FRAME.loc[2] = [7]",
    "np.asarray(FRAME)[int(a) % 2, 0]": "FRAME['pay'] *= 2",
    "FRAME.pay.values[int(a) % 2]": "FRAME.iloc[0, 0] = 9",
    "QUEUE[0]": "QUEUE.rotate()",
    "NESTED['list'][0].pay": "NESTED['list'][0].pay = 2",
    "shared()[int(a) % 2]": "shared()[0] = 3",
    "scaled(a)": "scaled.keywords['by'] = 3",
    "times(a)": "times.__kwdefaults__['by'] = 3",
}
OBJECTS = """
    import collections, functools, threading, types
    import pandas as pd

    FRAME, QUEUE = pd.DataFrame({"pay": [1.0, 2.0]}), collections.deque([1, 2])
    NESTED = {"list": [types.SimpleNamespace(pay=1, lock=threading.Lock())]}

    @functools.cache
    def shared():
        return np.zeros(2)

    def times(x, *, by=2):
        return x * by

    scaled = functools.partial(times, by=2)
"""


@pytest.mark.parametrize("line", EDITS)
def test_an_edit_in_place_is_noticed(line):
    found = read(line, above=OBJECTS)
    assert found.holds()
    exec(EDITS[line], found.scope)
    assert not found.holds()


def test_an_edited_frame_gives_a_new_kernel():
    frame = define("FRAME['pay'][1]", above=OBJECTS)["FRAME"]
    assert isinstance(frame, pd.DataFrame)
    before, frame.loc[1, "pay"] = outputs(lab_of())[0, 0], 5
    assert (before, outputs(lab_of())[0, 0]) == (2, 5)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("x = np.asarray(SHARED)\nx[0] += 1\n0", "does not own|changes"),
        ("def f(n):\n    return 1 if n < 2 else f(n - 1) + f(n - 2)\nf(a)", "calls itself"),
        ("sum(x * y for x in range(2) for y in np.random.rand(2))", "draws"),
        ("def f():\n    return 'far' if a > 1 else 2\nf() is None", "`is`"),
        ("np.random.choice(3, 1, True, None, 5)", "arguments"),
        ("f = lambda **named: 1\nf(**{1: a})", CONFUSED),
    ],
)
def test_what_cannot_be_read_is_left_to_python_with_a_reason(body, reason):
    with pytest.raises(Unsupported, match=rf"probe\d+.py, line \d+: .*({reason})"):
        read(body, above="SHARED = np.zeros(2)")
