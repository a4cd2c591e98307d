"""Numbers the combinations of an agent's senses, so that a table can have a row for each."""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from agentlab import Motor, Sense, Tick, UserError, Wiring

_MOST_ENTRIES = 10_000_000


class Digit(NamedTuple):
    """One discrete sense: its place among the senses, and its values, which are `low + level / scale`."""

    place: int
    levels: int
    one_hot: bool
    low: float
    scale: float


def find_digits(wiring: Wiring, user: str) -> tuple[Digit, ...]:
    """The senses as the digits of a state's number. `user` is the title of the part that asks."""
    digits, place = [], 0
    for sense in wiring.of(Sense):
        if sense.one_hot:
            starts = accumulate(sense.one_hot, initial=place)
            digits += [Digit(start, size, True, 0.0, 1.0) for start, size in zip(starts, sense.one_hot, strict=False)]
        elif sense.levels and math.isfinite(sense.high - sense.low):
            scale = (sense.levels - 1) / (sense.high - sense.low or 1)
            digits += [Digit(place + each, sense.levels, False, sense.low, scale) for each in range(sense.rows)]
        else:
            raise UserError(
                f"{user} needs senses that it can count, and {sense.name} is continuous. If it takes N evenly spaced "
                "values, declare it with its bounds and levels=N. Otherwise choose a network."
            )
        place += sense.rows
    return tuple(digits)


def table_shape(wiring: Wiring, user: str) -> tuple[int, int]:
    """How many states and actions there are."""
    states, motors = math.prod(digit.levels for digit in find_digits(wiring, user)), list(wiring.of(Motor))
    if len(motors) != 1 or not motors[0].choice:
        raise UserError(f"{user} needs a task whose only action is one Choice. Choose a network for this one.")
    if states * motors[0].rows > _MOST_ENTRIES:
        raise UserError(f"{user} would need a table of over {_MOST_ENTRIES:,} values. Choose a network.")
    return states, motors[0].rows


def state_of(tick: Tick, digits: tuple[Digit, ...]) -> int:
    """The number of the state that the agent senses now."""
    state = 0
    for place, levels, one_hot, low, scale in digits:
        if one_hot:
            level = int(np.argmax(tick.senses[place : place + levels]))
        else:
            level = min(max(int((tick.senses[place] - low) * scale + 0.5), 0), levels - 1)
        state = state * levels + level
    return state
