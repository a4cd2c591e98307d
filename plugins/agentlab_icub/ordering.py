"""Keeps the stimuli roughly in order of their distance from the gaze, for speed."""

from agentlab import Tick


def distance_squared(tick: Tick, stimulus: int) -> float:
    """From the gaze."""
    return float((tick.stimulus_x[stimulus] - tick.gaze_x) ** 2 + (tick.stimulus_y[stimulus] - tick.gaze_y) ** 2)


def bring_nearest_first(tick: Tick) -> None:
    """One pass of a bubble sort.

    It puts the only possible target first, and keeps the visible stimuli in the first few places, so that the retina
    can pass over the others in all trials at once.
    """
    count = len(tick.stimulus_x)
    nearest = distance_squared(tick, count - 1)
    for index in range(count - 1, 0, -1):
        before = distance_squared(tick, index - 1)
        if nearest < before:
            for values in (tick.stimulus_x, tick.stimulus_y, tick.harmful, tick.luminance):
                if len(values) > 1:
                    values[index - 1], values[index] = values[index], values[index - 1]
        nearest = min(nearest, before)
