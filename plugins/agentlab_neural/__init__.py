"""Networks of one hidden layer."""

from typing import Literal

import numpy as np
from pydantic import Field

from agentlab import Array, Controller, Declaration, Part, Tick, Unit, Weights, Wiring, hookimpl
from agentlab.ops import dense, logistic

_BOUNDS = {"logistic": (0.0, 1.0), "relu": (0.0, float("inf")), "tanh": (-1.0, 1.0)}


class FeedForward(Controller):
    """One hidden layer, and logistic outputs."""

    option = "ann"
    precision = "float32"

    hidden: int = Field(20, ge=1, le=4096, description="hidden units")
    activation: Literal["logistic", "relu", "tanh"] = Field("logistic", description="of the hidden units")

    def channels(self, wiring: Wiring) -> list[Declaration]:
        inputs, outputs = len(wiring.inputs), len(wiring.outputs)
        return [
            Unit("hidden", *_BOUNDS[self.activation], self.hidden),
            Weights("hidden_bias", (self.hidden,)),
            Weights("output_bias", (outputs,)),
            Weights("input_weights", (self.hidden, inputs), reads="inputs", bias="hidden_bias"),
            Weights("output_weights", (outputs, self.hidden), reads="hidden", bias="output_bias"),
        ]

    def act(self, tick: Tick) -> None:
        drive = np.empty(self.hidden)
        dense(drive, tick.hidden_bias, tick.input_weights, tick.inputs)
        self._fire(tick, drive)

    def _fire(self, tick: Tick, drive: Array) -> None:
        if self.activation == "relu":
            tick.hidden = np.maximum(drive, 0)
        else:
            tick.hidden = np.tanh(drive) if self.activation == "tanh" else logistic(drive)
        output_drive = np.empty(len(tick.outputs))
        dense(output_drive, tick.output_bias, tick.output_weights, tick.hidden)
        tick.outputs = logistic(output_drive)


class Recurrent(FeedForward):
    """One hidden layer, fully connected to itself, and logistic outputs."""

    option = "rnn"

    def channels(self, wiring: Wiring) -> list[Declaration]:
        recurrent = Weights("recurrent_weights", (self.hidden, self.hidden), reads="hidden", bias="hidden_bias")
        return [*super().channels(wiring), recurrent]

    def act(self, tick: Tick) -> None:
        drive = np.empty(self.hidden)
        dense(drive, tick.hidden_bias, tick.input_weights, tick.inputs, tick.recurrent_weights, tick.hidden)
        self._fire(tick, drive)


class Actor(FeedForward):
    """The exploration study's actor: 64 rectified hidden units."""

    option = "actor"

    hidden: int = Field(64, ge=1, le=4096, description="hidden units")
    activation: Literal["logistic", "relu", "tanh"] = Field("relu", description="of the hidden units")


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    """The controllers `ann`, `rnn` and `actor`."""
    return [FeedForward, Recurrent, Actor]
