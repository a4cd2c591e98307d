"""Things that people write. Each must compile, and give what Python gives with the real NumPy."""

import textwrap

import numpy as np

from probes import define, lab_of, outputs

ABOVE = """
import functools

Side = IntEnum("Side", {"LEFT": 0, "RIGHT": 1})
halve = functools.partial(np.multiply, 0.5)

@functools.cache
def table(size):
    return np.fft.fft(np.arange(size)).real
"""
IDIOMS = [
    "Side(int(v[0] > 0)).value + (Side(int(a) % 2) == Side.RIGHT) + halve(a) + table(3)[int(a) % 3]",
    "best = None\nfor i in range(3):\n    if best is None or v[i] > v[best]:\n        best = i\nbest",
    "best, bv = -1, -math.inf\nfor i, x in enumerate(v):\n    if x > bv:\n        best, bv = i, x\nbest",
    "e = np.exp((v - v.max()) / self.rate)\np = e / e.sum()\nnp.random.choice(len(p), p=p)",
    "r, c = divmod(int(a), 4)\ntick.table[r][c] += 1\ntick.table.sum()",
    "r, c = np.unravel_index(np.argmax(tick.table), tick.table.shape)\nr + c",
    "x, y = v[:2]\nmath.atan2(y, x) % (2 * math.pi)",
    "pos = tuple(v.astype(int) % 3)\ntick.table[pos[:2]]",
    "d = v / (np.linalg.norm(v) + 1e-8)\nd @ d",
    "tick.table *= 0.9\ntick.table[1] += self.rate * np.ones(4)\ntick.table.mean()",
    "tick.table[:, 0] = v\n(tick.table.T @ v)[0]",
    "np.eye(3)[int(a) % 3] @ v",
    "onehot = np.zeros(4)\nonehot[int(a) % 4] = 1\nonehot.argmax()",
    "np.maximum(v, 0, out=v)\nv.sum()",
    "np.sum(v**2, axis=-1, keepdims=True)[0]",
    "w = [0.0] * 5\nw[int(a) % 5] = 2\nsum(w)",
    "w = []\nfor x in v:\n    if x > 0:\n        w.append(x)\nlen(w)",
    "state = 'hungry' if a > 3 else 'full'\n1 if state == 'hungry' else 2",
    "np.nan_to_num(a / tick.wrong, posinf=1)",
    "1 / (1 + np.exp(-v)).mean()",
    "np.linspace(0, 1, 5)[int(a) % 5] + np.arange(3)[1]",
    "np.linspace(0, a, 5).sum()",
    "np.ones(3) @ np.full(3, a)",
    "np.tile(v, 2).sum() + np.repeat(v, 2).sum()",
    "np.flip(v)[0] + np.dot(a, 2)",
    "max(v, default=0)",
    "min(np.linalg.norm(v[:2] - np.array(p)) for p in [(0, 1), (2, 3)])",
    "np.linalg.norm(tick.table[:, :2] - v[:2], axis=1).argmin()",
    "np.random.poisson(2)",
    "np.random.uniform(-1, 1, size=2).sum() + np.random.randint(0, 3, size=2).sum()",
    "np.random.normal(size=(2, 2))[0, 0]",
    "np.float32(a) + np.float64(a) + float(np.int32(a)) + np.zeros(2, dtype=np.float32)[0] + np.zeros(2, np.int32)[0]",
    "match int(a):\n    case 7:\n        k = 1\n    case _:\n        k = 2\nk",
    "pow(a, 2) + math.pow(a, 2) + np.power(a, 2) + math.exp(-a) + math.sqrt(a) + math.fabs(-a) + math.tanh(a)",
    "np.average(v, weights=[1, 2, 3]) + np.ptp(v)",
    "np.heaviside(a, 0) + np.logaddexp(a, 1)",
    "np.count_nonzero(v > 0) + (v > 0).sum() + (v > 0).mean() + np.isin(a, [7, 8])",
    "g = {'a': a, 'b': 2}\nsum(g.values()) + g['a'] + g.get('c', 1)",
    "n = 0\nwhile True:\n    n += 1\n    if np.random.rand() < 0.3:\n        break\nn",
    "np.searchsorted(np.cumsum(np.abs(v)), a / 2) + np.digitize(a, [1, 5, 9])",
    "first, *rest = v\nfirst + sum(rest)",
    "math.factorial(3) + math.comb(int(a), 2) + math.gcd(int(a), 14)",
    "np.cross(v, v[::-1])[0]",
    "np.atleast_1d(a)[0] + np.asarray(v, dtype=float).T[0] + np.vstack([v, v])[1, 1]",
    "sum(map(abs, v)) + sorted([a, 1, 3])[1]",
    "t = np.minimum(1, v / 2)\nt[t < 0] *= 2\nt.sum()",
    "np.where(v > 0, np.log(np.abs(v)), -1).sum() + np.argsort(-v)[0] + np.fmax(a, 1) + np.nanmean(v)",
    "random.choices([1, 2], weights=[1, 3])[0] + np.random.choice([-1, 1])",
]


def test_each_idiom_compiles_and_agrees_with_python():
    methods = []
    for number, idiom in enumerate(IDIOMS):
        *lines, last = f"tick.v = np.random.permutation(3) * 2 - 1.5\na, v = tick.a, tick.v\n{idiom}".splitlines()
        body = textwrap.indent("\n".join([*lines, f"return {last}"]), "    ")
        methods.append(f"def idiom{number}(self, tick):\n{body}\n")
    calls = "\n".join(f"tick.out[{number}] = self.idiom{number}(tick)" for number in range(len(IDIOMS)))
    define(calls, len(IDIOMS), ABOVE, "\n".join(methods))
    assert lab_of().ways[0]["way"] == "lanes", lab_of().slower_ways
    compiled, plain = (outputs(lab_of(each), 20).T for each in ("auto", "python"))
    for idiom, ours, expected in zip(IDIOMS, compiled, plain, strict=True):
        np.testing.assert_allclose(ours, expected, 1e-7, 1e-12, err_msg=idiom)
