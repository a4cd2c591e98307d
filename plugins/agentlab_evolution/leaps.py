"""Large changes to one row of weights, which can cross a valley where small steps turn back."""

from collections.abc import Callable

import numpy as np

from agentlab import Array, Evaluator, Unit, Wiring
from agentlab_evolution.layers import INPUTS, Fan, find_fans, second_moments

# Each leap draws its own size between these, evenly on a log scale.
_JOLTS, _SLOPES, _PUSHES = (1.0, 12.0), (2.0, 10.0), (2.0, 12.0)
_SHARE_OF_SWITCHES, _SHARE_WITH_TWO_INPUTS = 0.75, 0.3
# The mean and the SD of a threshold, in SDs of its input. So most switches are off most of the time.
_THRESHOLDS = 0.7, 0.7
# The push that it takes to turn a unit round. It is capped, so that one switch after another cannot grow without end.
_LEAST_DRIVE, _MOST_DRIVE = 2.0, 30.0

_SEMIFINALISTS, _SEMIFINALS, _FINALS = 6, 4, 12
_LEAST_T, _LEAST_GAIN = 3.0, 0.01
# What it costs to choose among leaps, beyond one evaluation of each.
FURTHER_EVALUATIONS = 1 + (1 + _SEMIFINALISTS) * _SEMIFINALS + 3 * _FINALS

# Evaluates rows. Those with equal numbers meet the same trials, and strangers are drawn from so many of the first.
Score = Callable[[Array, Array, int], Array]


def propose(lab: Evaluator, weights: Array, count: int, generation: int) -> Array:
    """`count` rows: switches, if the network has a hidden layer to put them in, and jolts to all the weights."""
    rng, fans = lab.rng("leaps", generation), find_fans(lab.wiring)
    rows = jolted = np.tile(weights, (count, 1))
    if layer := _first_layer(lab.wiring, fans):
        switched, jolted = np.split(rows, [round(_SHARE_OF_SWITCHES * count)])
        moments = second_moments(lab, fans, weights, f"leaps of generation {generation}")
        (bias, units), chosen = layer, rng.integers(layer[1].rows, size=len(switched))
        for name, fan in fans.items():
            if units.name in fan.channels:
                _push(switched, fan, moments[name], units, chosen, name != bias, rng)
        _detect(switched, fans[bias], moments[bias], chosen, rng)
    jolted += _sizes(_JOLTS, len(jolted), rng) * rng.standard_normal(jolted.shape, np.float32)
    return lab.within_bounds(rows)


def choose(leaps: Array, centre: Array, average: Array, score: Score) -> Array | None:
    """The best of `leaps`, if on fresh trials it is clearly better than the search's `centre` and its `average`.

    It must also gain more than those two differ by, so that a search which is still climbing is left alone. Among
    strangers it must do better both while it is rare and once it is common.
    """

    def race(rows: Array, first: int, heats: int, residents: int) -> Array:
        numbers = np.repeat(first + np.arange(heats), len(rows))
        return score(np.tile(rows, (heats, 1)), numbers, residents).reshape(heats, -1)

    tried = race(np.vstack([centre, leaps]), 0, 1, 1)[0, 1:]
    rows = np.vstack([centre, leaps[np.argsort(-tried, kind="stable")[:_SEMIFINALISTS]]])
    if not (best := race(rows, 1, _SEMIFINALS, 1).mean(0).argmax()):
        return None
    scores = race(np.stack([rows[best], centre, average]), 1 + _SEMIFINALS, _FINALS, 3)
    gains = scores[:, :1] - scores[:, 1:]
    gain, error = gains.mean(0), gains.std(0, ddof=1) / np.sqrt(_FINALS)
    trifle = _LEAST_GAIN * min(abs(scores.mean()), tried.std())
    return rows[best] if (gain > _LEAST_T * error).all() and gain.min() > max(np.ptp(gain), trifle) else None


def _sizes(limits: tuple[float, float], count: int, rng: np.random.Generator) -> Array:
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), (count, 1)))


def _first_layer(wiring: Wiring, fans: dict[str, Fan]) -> tuple[str, Unit] | None:
    """The bias of the hidden layer that reads the inputs, and the channel from which the next layer reads it."""
    read = {name for fan in fans.values() for name in fan.channels}
    for bias, fan in fans.items():
        for units in wiring.of(Unit):
            if INPUTS in fan.channels and units.name in read and units.rows == len(fan.places):
                return bias, units
    return None


def _push(
    rows: Array, fan: Fan, moments: Array, units: Unit, chosen: Array, is_next: bool, rng: np.random.Generator
) -> None:
    """Has each row's chosen unit push the next layer hard when it fires, and leave its own layer alone.

    Its former mean effect goes into the biases, so while it rests the network acts much as it did.
    """
    weights, columns = rows[0, fan.places], fan.channels[units.name][chosen]
    drive = min(_LEAST_DRIVE + np.sqrt(abs((weights @ moments * weights).sum(1).mean())), _MOST_DRIVE)
    own = np.arange(len(rows))[:, None], fan.places[:, columns].T
    pushes = is_next * drive * _sizes(_PUSHES, len(rows), rng) * rng.standard_normal(own[1].shape)
    at_rest = units.low if np.isfinite(units.low) else 0
    rows[:, fan.places[:, 0]] += rows[own] * moments[0, columns, None] - pushes * at_rest
    rows[own] = pushes


def _detect(rows: Array, fan: Fan, moments: Array, chosen: Array, rng: np.random.Generator) -> None:
    """Has each row's chosen unit fire only past a threshold of one input, or of two together. Any input may serve."""
    count, mean, inputs = len(rows), moments[0], fan.channels[INPUTS]
    sd = np.sqrt((moments.diagonal() - mean * mean).clip(0))
    varying, weights = inputs[sd[inputs] > 1e-4], np.zeros((count, len(mean)))
    for is_used in (True, rng.random(count) < _SHARE_WITH_TWO_INPUTS) if len(varying) else ():
        columns = rng.choice(varying, count)
        weights[np.arange(count), columns] += is_used * rng.choice([-1, 1], count) / sd[columns]
    weights[:, 0] = -weights @ mean - rng.normal(*_THRESHOLDS, count)
    rows[np.arange(count)[:, None], fan.places[chosen]] = _sizes(_SLOPES, count, rng) * weights
