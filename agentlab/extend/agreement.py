"""Holds the compiled engine to Python, stage by stage from the same state, so that rounding cannot grow."""

from collections.abc import Callable

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_TRIALS, _STEPS_COMPARED, _LONGEST_WAIT = 5, 40, 20_000
_STATE = ("tick.trial_rows", "tick.lifetime_rows")
_NUDGES = 16


def hold_to_python(lab: Lab, weights: Array) -> None:
    """Compares birth, the first steps, and the step that ends each trial. Raises `UserError` at a difference."""
    plain_lab, rounding_lab = lab.changed(engine="python"), lab.changed(engine="python")
    rounding_lab.engine.dtype = np.float32
    compiled, plain, rounding = (each.batch(weights, _TRIALS) for each in (lab, plain_lab, rounding_lab))
    names = _row_names(lab)
    tolerance = 1e-3 if compiled["reward"].dtype == np.float32 else 1e-8

    def compare(stage: str, before: Array | None, ours: Array, chosen: Array) -> None:
        def in_python(state: Array, batch: Batch = plain) -> Array:
            _set_state(batch, state, chosen)
            getattr(batch, stage)()
            return _state(batch)

        theirs = _state(plain) if before is None else in_python(before)
        differs = ~np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True) & chosen[:, None]
        if differs.any() and before is not None and tolerance > 1e-6:
            # Python with channels of float32 may side with the lanes.
            differs &= ~np.isclose(ours, in_python(before, rounding), tolerance, tolerance, equal_nan=True)
            differs &= ~_close_calls(in_python, before, theirs, lab.rng("nudges"), tolerance)
        for trial, row in np.argwhere(differs)[:1]:
            raise UserError(
                f"after {stage}, '{names[row]}' is {ours[trial, row]:.7g} compiled and {theirs[trial, row]:.7g} in "
                "Python. If the part needs double precision, use engine=scalar"
            )

    compare("reset", None, _state(compiled), np.ones(len(weights) * _TRIALS, bool))
    for step in range(_LONGEST_WAIT):
        if not (running := compiled["running"] > 0).any():
            return
        stages = []
        for stage in ("perceive", "act", "respond"):
            before = _state(compiled)
            getattr(compiled, stage)()
            stages.append((stage, before, _state(compiled)))
        chosen = running if step < _STEPS_COMPARED else running & (compiled["running"] == 0)
        for stage, before, after in stages if chosen.any() else ():
            compare(stage, before, after, chosen)


def _close_calls(
    run: Callable[[Array], Array], state: Array, result: Array, rng: np.random.Generator, tolerance: float
) -> Array:
    """The values that Python itself gives otherwise when the state is nudged by as much as float32 rounds it."""
    moved = np.zeros(result.shape, bool)
    for _ in range(_NUDGES):
        nudge = np.where(state == np.rint(state), 0, rng.uniform(-1e-6, 1e-6, state.shape))
        moved |= ~np.isclose(run(state * (1 + nudge)), result, tolerance / 2, tolerance / 2, equal_nan=True)
    return moved


def _state(batch: Batch) -> Array:
    return np.hstack([batch[name] for name in _STATE], dtype=float)


def _set_state(batch: Batch, state: Array, chosen: Array) -> None:
    for name, values in zip(_STATE, np.hsplit(state, [batch[_STATE[0]].shape[1]]), strict=True):
        batch[name] = values
    batch["running"] = chosen


def _row_names(lab: Lab) -> dict[int, str]:
    assembly = lab.engine.assembly
    first = assembly.slots["trial_rows"].offset
    slots = [
        (name, slot) for name, slot in (*assembly.slots.items(), *assembly.channels.items()) if slot.space == "frame"
    ]
    widest_first = sorted(slots, key=lambda entry: -entry[1].size)
    return {row - first: name for name, slot in widest_first for row in range(slot.offset, slot.span.stop)}
