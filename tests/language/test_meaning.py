"""A part means what Python does with it for one trial."""

import math

import numpy as np
import pytest
from scipy import special

from agentlab import UserError
from probes import ENGINES, WAYS, define, lab_of, outputs
from seeds import seeds

V = np.array([1.0, -2.0, 3.0])
LINES = {
    "1 if self.rate == 0.1 and self.limit <= 0.3 else 0": 1,
    "sum(1 for _ in range(int(1 / self.rate)))": 10,
    "(a > 1) + (a > 2) + (a > 3)": 3,
    "(v[0] > 0) + (np.sum(v) > 0)": 2,
    "(a > 1) - (a > 9)": 1,
    "tick.correct | (a > 1)": 1,
    "~self.flag | (a < 0)": 0,
    "np.where(~(a > 1), 5, 6)": 6,
    "a // 0.1": 7 // 0.1,
    "a % 0.1": 7 % 0.1,
    "-a // 2 + -int(a) % 3": -4 + 2,
    "np.maximum(0, a * math.nan)": math.nan,
    "max(0, a * math.nan)": 0,
    "np.where(tick.wrong > 0, 1 / tick.wrong, 4)": 4,
    "a / tick.wrong": math.inf,
    "round(a / 2) + round(a / 2 - 1) + round(a / 3, 1)": 4 + 2 + 2.3,
    "2 ** -a + a**2 + a**0.5": 2**-7 + 49 + 7**0.5,
    "math.atan2(a, -1) + math.log(a, 2) + math.erf(1 / a)": math.atan2(7, -1) + math.log2(7) + math.erf(1 / 7),
    "math.dist(v, (0, 0, 1)) + math.hypot(a, 24)": 3 + 25,
    "np.linalg.norm(v, 1) + v.std() + np.mean(np.exp(v))": 6 + V.std() + np.exp(V).mean(),
    "np.interp(a, [0, 5, 9], [1, 2, 6]) + np.median(v)": 4 + 1,
    "tick.grid[a - 6, a - 5] + tick.grid[1].sum() + tick.grid.ravel()[a - 2]": 5 + 12 + 5,
    "np.outer(v, v).sum(axis=0) @ v + tick.grid.max(1)[0]": np.outer(V, V).sum(0) @ V + 2,
    "np.concatenate([v, [a], v[:1]])[-2] + np.append(v, 9).size": 7 + 4,
    "v[v > 0].sum() + len(np.flatnonzero(v < 3)) + np.where(v == v.max())[0][0]": 4 + 2 + 2,
    "max(range(3), key=lambda i: -v[i]) + {7: 10, 8: 20}[int(a)]": 1 + 10,
    "sum(i * x * y for i, (x, y) in enumerate(zip(v, reversed(v))))": 4 + 6,
    "(int(a), 1) in [(2, 1), (7, 1)] and a not in (1, 2)": 1,
    "sum(r * c for r in range(3) for c in (1, a) if r != 1)": 16,
}


@pytest.mark.parametrize("engine", ENGINES)
def test_single_lines(engine):
    define(f"({', '.join(LINES)})", len(LINES))
    lab = lab_of(engine)
    assert lab.ways[0] == {"part": "environment=_probe", "way": WAYS[engine], "reason": ""}
    found = dict(zip(LINES, outputs(lab)[-1].tolist(), strict=True))
    assert found == pytest.approx(LINES, rel=1e-12, nan_ok=True)


PROGRAMS = {
    "a number is not shared": ("new = a * 1.0; old = new; new += 1\nnew - old", 1),
    "a channel assigned anew leaves the old array": ("old = tick.v\ntick.v = v + 1\n(tick.v - old).sum()", 3),
    "on some paths only": ("old = tick.v\nif a > 1:\n    tick.v = v + 1\n(tick.v - old).sum()", 3),
    "a channel changed in place is shared": ("old = tick.v\ntick.v += 1\n(tick.v - old).sum()", 0),
    "a row is a view": ("row = tick.table[a - 5]\nrow[a - 4] += 2\nfloat(tick.table[2, 3])", 2),
    "a group is a view": ("tick.v[1] = 5\ntick.a = 6\nsum(tick.signals[:3]) + tick.observations[0]", 15),
    "a constant is not": ("total = tick.grid[1, 0]\ntotal += a\ntotal + tick.grid[1, 0]", 13),
    "lists": ("items = []\nfor i in range(6):\n    items.append(a * i)\nitems[0] = 1\nsum(items)", 106),
    "nested functions": ("def twice(x, by=2):\n    return by * x + a\ntwice(1) + twice(1, by=3)", 19),
    "a loop's last values": ("for i in range(9):\n    last = i\n    if i >= a:\n        break\nlast + i", 14),
    "arrays of whole numbers stay whole": ("counts = np.array([1, 2])\ncounts[0] = a / 2\ncounts.sum()", 5),
    "a long array is read whole before it is written": ("w = np.arange(8.0) * a\nw[:] = w[::-1] + 1\nw[7]", 1),
    "a long result keeps its own name": ("u = np.zeros(8)\nw = np.arange(8) + a\nu[:] = w\nu[1] + w[2]", 17),
    "a long channel leaves the old array": ("old = tick.table\ntick.table = np.ones((3, 4)) * a\nold.sum()", 0),
    "a side that no trial takes has no errors": ("if a < 0:\n    tick.v[int(1 / self.rate)] = 5\nv.sum()", 2),
    "an early result is kept": (
        "def f():\n    if a > 1:\n        if a > 6:\n            return 3\n        return 4\n    return 5\nf()",
        3,
    ),
    "the first NaN is the largest": ("np.argmax(np.array([1, a * math.nan, 9, math.nan, 2]))", 1),
    "a whole number stays whole": ("n = 6\nif a < 0:\n    n = a > 1\nint(n) & 2", 2),
    "a list of arrays gives arrays": ("((np.ones(2), np.zeros(2))[a < 0] * 3)[1] + ([v, v][a > 0] * 2)[2]", 9),
    "a list that grows under another name": ("x = []\nt = (x,)\nif a > 1:\n    x.append(a)\nlen(t[0])", 1),
    "a list plus an array": ("place = [a, 0.0]\nplace += np.array([1.0, 2.0])\nplace[0] + len(place)", 10),
    "None on some paths": ("best = None\nfor i in range(9):\n    if i > a:\n        best = i\nbest or -1", 8),
    "numbers have NumPy's methods": ("np.mean(v * 3).round(1) + v.sum().item() + a.clip(0, 1)", 5),
    "truth values out of an array add up": ("p, q, r = v > 0\np + r + max(x + x for x in v > 0)", 4),
    "floats as indices": ("v[np.abs(v) - 1].sum() + round(np.where(a > 0, 1.2, 0))", 3),
    "a pattern with a dot": ("match a:\n    case math.pi:\n        k = 1\n    case _:\n        k = 2\nk", 2),
    "channels by name": ("setattr(tick, 'a', 2)\ngetattr(tick, 'a') + hasattr(tick, 'b') + getattr(tick, 'b', 3)", 5),
    "Python rounds the exact value": ("round(a / 20, 1)", 0.3),
    "a size from a float setting": ("len(np.zeros(int(1 / self.rate)))", 10),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_short_programs(name):
    define(PROGRAMS[name][0])
    assert lab_of().ways[0]["way"] == "lanes"
    assert [outputs(lab_of(engine))[-1, 0] for engine in ENGINES] == [PROGRAMS[name][1]] * 3


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(tick.v + self.renew(tick)).sum()", 2),
        ("float(tick.v.dot(np.ones(3) + self.renew(tick)))", 2),
        ("tick.v[self.renew(tick)] = 50\nsum(tick.v)", 27),
        ("(self.renew(tick) + tick.v).sum()", 27),
    ],
)
def test_an_operand_keeps_the_old_array_when_a_helper_assigns_the_channel(body, expected):
    define(body, fields="def renew(self, tick):\n    tick.v = np.full(3, 9.0)\n    return 0")
    assert [outputs(lab_of(engine))[-1, 0] for engine in ENGINES] == [expected] * 3


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("rows = [[0, 0], [0, 0]]\nrow = rows[1]\nrow[a > 0] = 5\nrows[1][1]", 5),
        ("x = y = [0, 0]\nx[a > 0] = 5\ny[1]", 5),
        ("rows = [[0]]\nfor i in range(3):\n    if i > a - 7:\n        break\n    rows[0][0] += 1\nrows[0][0]", 1),
        ("stack = [1, 2, 3]\nsum([stack.pop() for x in v if x > 0])", 5),
    ],
)
def test_a_list_is_one_object_under_all_its_names(body, expected):
    define(body)
    assert outputs(lab_of())[0, 0] == expected


def test_settings_of_every_sort_and_inherited_methods():
    above = """
        class Mode(Enum):
            CALM = "calm"
            WILD = "wild"

        class Point(NamedTuple):
            x: float
            y: float
    """
    fields = """
        mode: Mode = Mode.WILD
        moves: list[tuple[int, int]] = [(0, 1), (5, 6)]
        names: dict[str, float] = {"food": 2.5}

        def reward_of(self, tick):
            return super().needs() == () and self.twice(tick.a)

        @staticmethod
        def twice(x):
            return 2 * x
    """
    body = "(self.mode is Mode.WILD, self.moves[a - 6][1], self.names['food'], self.reward_of(tick), Point(a, 1).x)"
    define(body, 5, above, fields)
    assert lab_of().ways[0]["way"] == "lanes"
    assert [outputs(lab_of(engine))[0].tolist() for engine in ENGINES] == [[1, 6, 2.5, 14, 7]] * 3


@pytest.mark.parametrize("cpu", [None, "generic"])
def test_functions_in_float64_are_numpys_to_a_few_units_in_the_last_place_and_alike_in_lanes_and_out(cpu, monkeypatch):
    if cpu:  # which has no fused multiply and add
        monkeypatch.setenv("NUMBA_CPU_NAME", cpu)
    functions = (np.exp, np.expm1, np.log, np.log1p, np.tanh, np.sin, np.cos)
    define(f"({', '.join(f'np.{each.__name__}(a)' for each in functions)}, a % 0.3, a // 0.3)", len(functions) + 2)
    for seed in seeds(1):
        rng, edges = (
            np.random.default_rng(seed),
            [0, 1, -1, np.inf, -np.inf, np.nan, 709.78, 709.79, -708.5, -745, -746],
        )
        quarter_turns = rng.integers(-(2**19), 2**19, 1000) // 2 ** rng.integers(19, size=1000) * (np.pi / 2)
        spread = [rng.normal(size=3000) * 10 ** rng.uniform(-size, size, 3000) for size in (1, 8, 300)]
        values = np.concatenate([edges, [5e-324], quarter_turns, 1 + spread[1], rng.uniform(-750, 750, 3000), *spread])
        found = []
        for lab in map(lab_of, ("auto", "scalar")):
            batch = lab.batch(np.zeros((1, lab.wiring.weight_count)), len(values))
            batch["a"] = values
            batch.respond()
            found.append(batch["out"])
        np.testing.assert_array_equal(*found)
        with np.errstate(all="ignore"):
            expected = np.transpose([*(each(values) for each in functions), values % 0.3, values // 0.3])
        np.testing.assert_allclose(found[0], expected, 4 * 2.0**-52, 1e-323)


def test_vector_functions_are_as_exact_as_float32():
    define("(np.log(a), np.sin(a), np.cos(a), np.tanh(a), np.exp(a))", 5, fields='precision = "float32"')
    lab, rng = lab_of(), np.random.default_rng(0)
    values = np.float32([0, 1, np.inf, np.nan, 1e-42, *rng.normal(size=3000) * 10 ** rng.uniform(-6, 5, 3000)])
    batch = lab.batch(np.zeros((1, lab.wiring.weight_count)), len(values))
    batch["a"] = values
    batch.respond()
    with np.errstate(all="ignore"):
        expected = np.float32([f(values.astype(float)) for f in (np.log, np.sin, np.cos, np.tanh, np.exp)]).T
    expected[values > 88, 4] = np.inf
    np.testing.assert_allclose(batch["out"][:, :4], expected[:, :4], rtol=2e-6, atol=2e-7)
    np.testing.assert_allclose(batch["out"][:, 4], expected[:, 4], rtol=1e-5, atol=1e-37)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("line", ["v[a]", "tick.table[1, -a] = 1", "(1, 2)[int(a)]", "v[a / 4]", "v[3]"])
def test_a_bad_index_names_its_line(line, engine):
    place = define(line)["last_line"]
    with pytest.raises(UserError, match=place):
        outputs(lab_of(engine))


@pytest.mark.parametrize("engine", ENGINES)
def test_logistic_keeps_its_digits_over_the_whole_range(engine):
    points = [-800, -708, -300, -88, -1e-9, 0, 20, 36, 800]
    define(f"logistic(np.array({points}) + 0 * a)", len(points))
    np.testing.assert_allclose(outputs(lab_of(engine))[0], special.expit(points), 1e-15)


def test_a_trial_that_does_not_take_a_branch_cannot_fail_in_it():
    define("index = np.random.randint(6)\nv[index] / 2 if index < 3 else math.sqrt(index - 3)")
    assert set(outputs(lab_of(), 100)[:, 0].round(2)) == {0.5, -1, 1.5, 0, 1, 1.41}
