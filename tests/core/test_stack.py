"""Temporary arrays may be larger, all together, than a thread's stack."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import agentlab
from agentlab import Action, Observation, Signal
from support import random_weights


def blurred(field):
    return (field[::-1] + field * 3) / 4 + 1


@agentlab.register
class Field(agentlab.Environment):
    option = "_field"

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [Observation("x"), Action("unused", 0, 1), Signal("field", size=4096)]

    def respond(self, tick):
        tick.field[:] = blurred(blurred(blurred(tick.field)))


@pytest.mark.parametrize(("engine", "way"), [("auto", "lanes"), ("scalar", "scalar")])
def test_large_temporary_arrays_fit_in_a_small_stack(engine, way):
    lab = agentlab.compose("environment=_field", f"engine={engine}")
    assert lab.ways[0]["way"] == way
    start = np.random.default_rng(0).integers(-9, 9, (20, 4096)).astype(float)
    batch = lab.batch(random_weights(lab), 20)
    batch["field"] = start
    usual = threading.stack_size(2**19)
    try:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(batch.respond).result()
    finally:
        threading.stack_size(usual)
    np.testing.assert_array_equal(batch["field"], [blurred(blurred(blurred(each))) for each in start])
