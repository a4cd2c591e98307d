"""The layers among a row of weights, what flows into them, and changes that move many of their weights together."""

from typing import NamedTuple

import numpy as np

from agentlab import Array, Evaluator, UserError, Weights, Wiring

# Past this, a matrix of inputs by inputs would cost more than it saves.
_MOST_INPUTS = 512
_TRIALS_WATCHED, _STEPS_WATCHED = 16, 2000
INPUTS = "tick.scaled_inputs"


class Fan(NamedTuple):
    """All that feeds one layer.

    Attributes:
        places: In a row of weights, as (unit, the bias and then each input).
        channels: For each channel that the layer reads, its columns of `places`.
    """

    places: Array
    channels: dict[str, Array]


def find_fans(wiring: Wiring) -> dict[str, Fan]:
    """By the name of their bias: the matrices that say what they read, side by side."""
    places = wiring.split(np.arange(wiring.weight_count))
    fans: dict[str, Fan] = {}
    for matrix in wiring.weights.values():
        if matrix.reads or matrix.bias:
            channel, bias = _channel_read_by(matrix, wiring), str(matrix.bias)
            fan = fans.get(bias, Fan(places[bias][:, None], {}))
            if channel not in fan.channels:
                columns = fan.places.shape[1] + np.arange(places[matrix.name].shape[1])
                fans[bias] = Fan(np.hstack([fan.places, places[matrix.name]]), fan.channels | {channel: columns})
    return {bias: fan for bias, fan in fans.items() if fan.places.shape[1] <= 1 + _MOST_INPUTS}


def _channel_read_by(matrix: Weights, wiring: Wiring) -> str:
    sizes = {name: channel.rows for name, channel in wiring.channels.items()} | {"inputs": len(wiring.inputs)}
    bias = wiring.weights.get(str(matrix.bias))
    if bias is None or matrix.shape != (*bias.shape, sizes.get(str(matrix.reads))):
        raise UserError(
            f"{wiring.owners[matrix.name]}: the weights '{matrix.name}' have the shape {matrix.shape}. Give `reads` "
            "as 'inputs' or a channel with a number for each column, and `bias` as weights with one for each row."
        )
    return INPUTS if matrix.reads == "inputs" else str(matrix.reads)


def second_moments(lab: Evaluator, fans: dict[str, Fan], weights: Array, stream: str) -> dict[str, Array]:
    """For each fan, the mean product of every two of its inputs over a few trials. The first input is always 1."""
    batch = lab.batch(weights[None], _TRIALS_WATCHED, stream)
    seen: dict[str, list[Array]] = {name: [] for fan in fans.values() for name in fan.channels}
    for _ in range(_STEPS_WATCHED):
        if not len(running := np.flatnonzero(batch["tick.running"])):
            break
        batch.step()
        for name, steps in seen.items():
            steps.append(batch[name].take(running, 0).reshape(len(running), -1))
    batch.close()
    inputs = {name: np.nan_to_num(np.concatenate(steps).astype(float)) for name, steps in seen.items()}
    tables = {bias: np.hstack([inputs[name] for name in fan.channels]) for bias, fan in fans.items()}
    tables = {bias: np.insert(table, 0, 1, axis=1) for bias, table in tables.items()}
    return {bias: table.T @ table / len(table) for bias, table in tables.items()}


def whitening(moments: Array, power: float) -> Array:
    """A matrix that shortens changes of a unit's weights along the directions in which its inputs are large.

    The constants leave alone a direction with a mean square of 0.15, and keep a silent input's factor finite.
    """
    squares, directions = np.linalg.eigh(moments)
    return (directions * (0.4 + 4 * squares.clip(0)) ** -power @ directions.T).astype(np.float32)


def stretch(weights: Array, fan: Fan, moments: Array, gains: Array, shifts: Array) -> None:
    """Changes `weights` as if each input's distance from its mean grew by `gains`, and it moved by `shifts` SDs."""
    mean = moments[0, 1:]
    moved = shifts * np.sqrt((moments.diagonal()[1:] - mean * mean).clip(0)) - gains * mean
    matrix = weights[..., fan.places[:, 1:]]
    weights[..., fan.places[:, 0]] += (matrix @ moved.astype(np.float32)[..., None])[..., 0]
    weights[..., fan.places[:, 1:]] = matrix * (1 + gains[..., None, :])
