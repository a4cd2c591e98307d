"""Writes random methods in the language of parts.

Every number is a small multiple of 1/8, so sums are exact in any order and no comparison is a close call.
"""

HEAD = """
import math
import random
from enum import IntEnum

import numpy as np

from agentlab import Action, Environment, Observation, Signal


class Pay(IntEnum):
    NOTHING = 0
    FOOD = 3


PAYS = {0: 1.5, 2: -1}
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


def bounded(value):
    return value % 16 - 8


class Generated(Environment):
    option = "_generated"
    rate: float = 0.1
    flag: bool = True
    costs: tuple[float, ...] = (0.5, -1.0, 2.0)
    order: list[int] = [2, 0, 1]
    pay: Pay = Pay.FOOD
    most_steps: int = 1

    @property
    def max_steps(self):
        return self.most_steps

    @property
    def coin(self):
        return np.random.randint(2) * self.costs[0]

    def first_above(self, values, limit):
        for place, value in enumerate(values):
            if value > limit:
                return place
        return None

    def channels(self, wiring):
        signals = [Signal("b"), Signal("c"), Signal("u", size=3), Signal("v", size=3), Signal("w", size=6)]
        return [Observation("a"), Action("unused", 0, 1), *signals, Signal("t", size=(3, 4))]
"""
CHANNELS = {"a": (), "b": (), "c": (), "u": (3,), "v": (3,), "w": (6,), "t": (3, 4)}


class Writer:
    def __init__(self, rng):
        self.rng, self.helpers, self.loops = rng, [], 0

    def pick(self, *templates, depth):
        """Fills a template's fields. At depth 0 only the templates without any are left."""
        text = self.rng.choice([each for each in templates if depth > 0 or "{" not in each])
        fields = {"{n}": self.number, "{c}": self.condition, "{v}": self.vector}
        fields |= {f"{{{size}}}": lambda depth, size=size: self.index(size, depth) for size in (3, 4, 6)}
        while found := [(text.index(field), field) for field in fields if field in text]:
            field = min(found)[1]
            text = text.replace(field, fields[field](depth - 1), 1)
        return text

    def index(self, size, depth):
        if depth < 0 or self.rng.random() < 0.3:
            return str(self.rng.randrange(-size, size))
        return f"int({self.number(depth)}) % {size}"

    def number(self, depth):
        calls = [f"self.{name}(tick, {{n}})" for name in self.helpers]
        return self.pick(
            *("tick.a", "tick.b", "tick.c", "x", "y", "k", "2", "-3", "0.5", "1.25", "self.pay", "Pay.FOOD.value"),
            *("np.random.randint(5)", "random.randint(1, 3)", "int(1 / self.rate)", "len(tick.w)"),
            *("({n} + {n})", "({n} - {n})", "({n} * int({n}) % 8)", "(-{n})", "({n} // 2)", "({n} % 1.5)"),
            *("min({n}, {n})", "max({n}, {n}, {n})", "abs({n})", "round({n})", "int({n})", "float({n})"),
            *(
                "math.floor({n})",
                "math.ceil({n})",
                "math.copysign({n}, {n} + 1 / 16)",
                "(round(math.sin({n}) * 4) / 4)",
            ),
            *("round(math.hypot({n}, 1 / 64) + 1 / 32)", "({n} if {c} else {n})", "({n} or {n})", "({n} and {n})"),
            *("(int({c}) + int({c}))", "float({v}[{3}])", "float(tick.w[{6}])", "float(tick.t[{3}, {4}])"),
            *("float(tick.t[{3}][{4}])", "self.costs[{3}]", "self.order[{3}]", "MOVES[{4}][1]", "float(np.sum({v}))"),
            *("float({v}.max())", "float(np.min({v}))", "int(np.argmax({v}))", "float(np.dot({v}, np.round({v})) % 8)"),
            *("float(tick.w[: 1 + {3} % 3].sum())", "sum(i for i in range(4) if i < {n})", "float(max(tick.t[{3}]))"),
            *("len([e for e in {v} if e > 0])", "float(np.clip({n}, -1, 2))", "float(np.sign({n}))", *calls),
            *(
                "self.coin",
                "(self.first_above({v}, {n}) or -1)",
                "float(tick.t[{3} :, : {4}].sum())",
                "(k ** 2 >> 1 & 7)",
            ),
            *("sorted(range(3), key=lambda i: (tick.u[i], -i))[{3}]", "float(tick.w[tick.w > {n}].sum())"),
            *("sum(i * j for i in range(3) for j in range(i) if j < {n})", "PAYS.get(k, x)", "round({n} / 1, 3)"),
            *("float(tick.t.reshape(2, 3, 2).max(axis=(0, 2))[{3}])", "[x, y, 1][{3}]", "(k, x, y).index(y)"),
            depth=depth,
        )

    def condition(self, depth):
        return self.pick(
            *("self.flag", "(self.rate == 0.1)", "(tick.a > 0)", "(x < y)", "(np.random.rand() < 0.5)"),
            *("({n} < {n})", "({n} >= {n})", "({n} == {n})", "({n} != {n})", "({n} < {n} <= {n})", "(not {c})"),
            *("({c} and {c})", "({c} or {c})", "({c} & {c})", "({c} | {c})", "bool({n})", "(int({n}) in (0, 2))"),
            *("bool(np.any({v} > 1))", "all(e < 4 for e in {v})", "(self.first_above({v}, 1) is None)"),
            *("((k, {n}) < (1, {n}))", "(('ab', 'cd', 'ef')[{3}][k % 2] in 'ade')"),
            depth=depth,
        )

    def vector(self, depth):
        return self.pick(
            *(
                "tick.u",
                "tick.v",
                "p",
                "q",
                "tick.w[1:4]",
                "tick.w[::2]",
                "tick.u[::-1]",
                "np.zeros(3)",
                "np.arange(3.0)",
            ),
            *("({v} + {v})", "({v} - {n})", "(2 * {v})", "(-{v})", "np.abs({v})", "np.clip({v}, -1, 2)", "{v}.copy()"),
            *("np.maximum({v}, {v})", "np.where({v} > 0, {v}, {n})", "np.array([{n}, {n}, 0.5])", "tick.t[:, {4}]"),
            *("tick.t[{3}, 1:]", "({v} if {c} else {v})", "np.cumsum({v})", "(tick.t[:, :3] @ np.sign({v}))"),
            *("np.roll({v}, 1)", "np.sort({v})", "np.floor({v})", "tick.w[[{6}, 0, {6}]]", "np.roll({v}, {4})"),
            *("np.delete(tick.t[{3}], {4})", "tick.t[[0, 1, 2], {4}]", "np.append({v}[1:], {n})", "tick.t.min(1)"),
            depth=depth,
        )

    def block(self, depth, ending, in_loop=False):
        return [line for _ in range(self.rng.randint(1, 3)) for line in self.statement(depth, ending, in_loop)]

    def statement(self, depth, ending, in_loop):
        def indented(*lines):
            return ["    " + line for line in lines]

        def nested(in_loop=in_loop):
            return indented(*self.block(depth - 1, ending, in_loop))

        kind = self.rng.choice(["simple"] * 4 + ["if", "if", "for", "while", "leave"] * (depth > 0))
        if kind == "if":
            more = [f"elif {self.condition(1)}:", *nested()] * self.rng.randint(0, 1)
            return [f"if {self.condition(2)}:", *nested(), *more, *["else:", *nested()] * self.rng.randint(0, 1)]
        if kind == "for":
            source = self.pick(
                "range(2)", "range(6)", "range({4})", "range({3}, 5, 2)", "{v}.copy()", "self.costs", depth=2
            )
            return [f"for y in {source}:", *indented("y = float(y)"), *nested(True)]
        if kind == "while":
            self.loops += 1
            turns = f"turns{self.loops}"
            head = [f"{turns} = 0", f"while {turns} < 4 and {self.condition(1)}:", *indented(f"{turns} += 1")]
            return [*head, *nested(True), *["else:", *nested()] * (self.rng.random() < 0.2)]
        if kind == "leave":
            ways = [self.pick(ending, depth=1), *["break", "continue"] * in_loop * 2]
            return [f"if {self.condition(1)}:", *indented(self.rng.choice(ways))]
        return [
            self.pick(
                *("x = bounded({n})", "y = bounded({n})", "x, y = y, bounded({n})", "k = int({n}) % 7", "k += 1"),
                *(
                    "tick.a = bounded({n})",
                    "tick.b += {n} % 2",
                    "tick.c = {c} + 0.5",
                    "tick.b, tick.c = tick.c, tick.b",
                ),
                *("tick.u = bounded({v})", "tick.v += {v} % 2", "tick.u, tick.v = tick.v, tick.u", "tick.u[:] = {n}"),
                *("tick.v[{3}] = bounded({n})", "tick.w[{6}] += 1", "tick.t[{3}, {4}] = bounded({n})"),
                *("tick.t[{3}][1:] = bounded({v})", "tick.w[2:5] = bounded({v})", "tick.w[1:] = tick.w[:-1]"),
                *("p = bounded({v})", "q = bounded({v})", "p, q = q, p", "tick.u[tick.u > 2] = 0"),
                *("tick.w[[{6}, {6}]] += 1", "tick.t[tick.t > {n}] -= 1", "tick.t[: {3}, {4} :] = {n} % 2"),
                *(
                    "r[{3}] = {n} % 2",
                    "r[1] += 1",
                    "o = None if {c} else {4}",
                    "x = x if o is None else float(tick.t[0, o])",
                ),
                *("p = {v}", "q[{3}] = {n} % 4") * (self.rng.random() < 0.3),
                depth=3,
            )
        ]

    def method(self, name, arguments, ending):
        start = ["k, p, q, o = 1, np.ones(3), tick.v * 2, None", "r = [0, 0, 0]"]
        start += ["y = tick.b" if "x" in arguments else "x, y = tick.c, 0"]
        body = [
            *start,
            *self.block(2, ending),
            *self.block(2, ending),
            "tick.w[:3] += p % 2 - q % 2",
            "tick.c += (x + y + k + r[0] - r[1]) % 4",
        ]
        return [f"def {name}({arguments}):", *("    " + line for line in [*body, self.pick(ending, depth=1)]), ""]


def write_part(rng):
    writer = Writer(rng)
    lines = writer.method("helper", "self, tick, x", "return bounded({n})")
    writer.helpers.append("helper")
    lines += writer.method("respond", "self, tick", "return")
    return HEAD + "\n" + "\n".join("    " + line for line in lines)
