"""Has Python take steps again from the state that compiled code was in, so that rounding cannot grow."""

from collections.abc import Callable

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.extend.watching import watching
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError

_TRIALS, _STEPS_COMPARED, _LONGEST_WAIT = 5, 40, 20_000
_STATE = ("tick.trial_rows", "tick.lifetime_rows")
_NUDGES = 16
_LIVES_WATCHED, _TRIALS_WATCHED, _STEPS_WATCHED, _STEPS_WATCHED_IN_PYTHON = 2, 200, 2000, 100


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
        # The engine keeps copies of some channels, whose names would mean nothing to the part's author.
        found = sorted(
            np.argwhere(differs).tolist(), key=lambda at: assembly.name_of(rows[at[1]]) not in lab.recordable
        )
        for trial, row in found[:1]:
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


def watch_decisions(lab: Lab, weights: Array) -> None:
    """Raises `UserError` if a NaN or an overflow decides a branch.

    Only Python can be watched, and it is slow. So compiled code goes ahead, and Python takes some of its steps again:
    the first few, ever fewer of the later ones, and those in which a value stopped being finite.
    """
    with watching() as watch:
        plain = lab.changed(engine="python").batch(weights, _LIVES_WATCHED)
        scout = plain if lab.engine.uses_python else lab.batch(weights, _LIVES_WATCHED)
        trials_left, surprises_left = min(lab.engine.assembly.options.lifetime, _TRIALS_WATCHED) - 1, _STEPS_COMPARED
        for step in range(_STEPS_WATCHED_IN_PYTHON if scout is plain else _STEPS_WATCHED):
            if not (running := scout["running"] > 0).any():
                if not trials_left:
                    break
                plain["running"], trials_left = 0, trials_left - 1
                for batch in {scout, plain}:
                    batch.next_trial()
                continue
            before = _state(scout)
            scout.step()
            is_surprise = surprises_left and (np.isfinite(before) > np.isfinite(_state(scout))).any()
            surprises_left -= bool(is_surprise)
            # These are the steps whose number has no more than three binary digits before its zeros.
            if scout is not plain and (is_surprise or step % (1 << max(step.bit_length() - 3, 0)) == 0):
                _set_state(plain, before, running)
                plain.step()
            if watch.complaint:
                break
    if watch.complaint:
        raise UserError(watch.complaint)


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
