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
    compiled, plain = (each.batch(weights, _TRIALS) for each in (lab, lab.changed(engine="python")))
    assembly, plan = lab.engine.assembly, lab.engine.plan
    rows = np.concatenate([assembly.locate(name) for name in _STATE])
    tolerance = 1e-3 if plan and plan.in_lanes and plan.uses_float32 else 1e-8

    def compare(stage: str, before: Array | None, ours: Array, chosen: Array) -> None:
        def in_python(state: Array, batch: Batch = plain) -> Array:
            _set_state(batch, state, chosen)
            getattr(batch, stage)()
            return _state(batch)

        theirs = _state(plain) if before is None else in_python(before)
        differs = ~np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True) & chosen[:, None]
        if differs.any() and before is not None and tolerance > 1e-6:
            differs &= ~_close_calls(in_python, before, theirs, lab.rng("nudges"), tolerance)
        for trial, row in np.argwhere(differs)[:1]:
            raise UserError(
                f"after {stage}, '{assembly.name_of(rows[row])}' is {ours[trial, row]:.7g} compiled and "
                f"{theirs[trial, row]:.7g} in Python"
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
