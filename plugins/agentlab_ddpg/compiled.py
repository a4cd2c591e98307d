"""Runs plans on the CPU, as machine code that is compiled for their sizes."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agentlab import Array, Arrays, native
from agentlab_ddpg.plan import CACHE_LINE, STATE, Plan, Runner
from agentlab_ddpg.translation import TABLE, spare_size, translate

_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)  # other threads run meanwhile


def _aligned(size: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    memory = np.empty(size + CACHE_LINE, np.float32)
    return memory[-memory.ctypes.data // 4 % CACHE_LINE :]


def _load(plan: Plan) -> tuple[int, Any]:
    return native.load(
        repr(plan.steps),
        lambda: translate(native.cpu(), plan),
        "plan",
        package=Path(__file__).parent,
        what="DDPG, once for these networks",
        optimise=False,
    )


class Compiled:
    """Some plans, each as a function of machine code."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans, self._code = plans, [_load(plan) for plan in plans]
        self._functions = [_FUNCTION(address) for address, _ in self._code]
        self._bound: dict[int, tuple[Arrays, list[Runner]]] = {}  # holding a state keeps its id its own

    @contextmanager
    def on(self, state: Arrays) -> Iterator[list[Runner]]:
        """A function for each plan, which works on the agents of `state` in place."""
        if id(state) not in self._bound:
            pairs = zip(self._functions, self._plans, strict=True)
            self._bound[id(state)] = state, [_Bound(self._code, function, plan, state) for function, plan in pairs]
        yield self._bound[id(state)][1]


class _Bound:
    """Holds every array whose address the code uses, and the code's owner, so that none is freed under it."""

    def __init__(self, owner: object, function: Any, plan: Plan, state: Arrays) -> None:
        self._owner, self._function, self._count = owner, function, len(state[STATE[0]])
        self._own: Arrays = {
            name: np.zeros((self._count, plan.sizes[name]), np.float32) for name in ("given", "result")
        }
        self._own |= {name: state[name] for name in STATE} | {"live": np.zeros(self._count, bool)}
        self._shared = {
            "scratch": _aligned(plan.sizes["scratch"]),
            "spare": _aligned(spare_size(plan)),
            "numbers": np.array(plan.numbers, np.float32),
        }
        arrays = self._own | self._shared
        places = [(arrays[name].ctypes.data, arrays[name].strides[0] * (name in self._own)) for name in TABLE]
        self._table = np.array(places, np.int64)
        self._address = self._table.ctypes.data

    def __call__(self, given: Array, live: Array) -> Array:
        self._own["given"][:], self._own["live"][:] = given.reshape(self._count, -1), live
        self._function(self._address, self._count)
        return self._own["result"].copy()
