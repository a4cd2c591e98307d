"""Lives whole lives, in pieces of bounded memory, and adds up their results."""

from collections.abc import Callable

import numpy as np

from agentlab.engine.declarations import RESULTS
from agentlab.engine.engine import Engine
from agentlab.engine.storage import TAMPERED, Report
from agentlab.engine.work import Endowment, Lives
from agentlab.experiment.parallel.threads import live_on_all_cores
from agentlab.model.protocols import Outcomes
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

# A piece holds about this many numbers, and takes about this many steps at most, so that Ctrl-C is soon heard.
_NUMBERS_IN_A_PIECE, _STEPS_IN_A_PIECE, _FEWEST_IN_A_PIECE = 2**20, 2**28, 256


def live(
    engine: Engine,
    threads: int,
    shape: tuple[int, int],
    describe: Callable[[slice, slice], tuple[Lives, Endowment]],
    each_life: bool = False,
    endings: Array | None = None,
) -> Outcomes:
    """`shape` is (rows of weights, lives of each), and `describe` gives any rectangle of that grid.

    With `each_life`, every life becomes a row of the outcomes, with its own course by age. `endings`, if it is given,
    is filled with each life's traits, as (row of weights, life, trait).
    """
    assembly, reports = engine.assembly, engine.assembly.storage.reports
    lifetime, sizes, width = assembly.options.lifetime, assembly.storage.sizes, engine.backend.width
    is_total = np.array([total for report in reports for total in report.totals])
    shaped = [name == "shaped" for report in reports for name in report.names]
    numbers = sizes["results"] + sizes["inherited"] + engine.variation.size
    by_steps = max(_STEPS_IN_A_PIECE // (lifetime * assembly.roster.agents[0].wiring.max_steps), _FEWEST_IN_A_PIECE)
    most = max(min(_NUMBERS_IN_A_PIECE // numbers, by_steps), width * threads)
    rows_at_once = max(most // (shape[1] if each_life else max(shape[1], width)), 1)
    by_life, course = np.empty((*shape, len(is_total))), (lifetime, len(is_total))
    own_curves = each_life and lifetime > 1
    curves: Array = (
        np.empty((len(is_total), *shape, lifetime), np.float32) if own_curves else np.zeros((2, shape[0], *course))
    )
    for row in range(0, shape[0], rows_at_once):
        for first in range(0, shape[1], most):
            piece = slice(row, min(row + rows_at_once, shape[0])), slice(first, min(first + most, shape[1]))
            seating, work = engine.pack(*describe(*piece), keeps_results=True, keeps_traits=endings is not None)
            live_on_all_cores(engine, work, threads)
            results = _by_age(work.results, reports)
            sums, counts = map(seating.unpack, _defined(results, axis=1))
            if not (np.isfinite(sums[..., shaped]) & (counts[..., shaped] == lifetime)).all():
                raise UserError(
                    "A trial's return is not finite: a weight, feeling, output or reward became NaN or infinite. "
                    "`agentlab check` looks for the part at fault."
                )
            if endings is not None:
                endings[piece] = seating.unpack(work.endings)
            by_life[piece] = _divided(sums, np.where(is_total, np.minimum(counts, 1), counts))
            if own_curves:
                for number, own in enumerate(curves):
                    own[piece] = seating.unpack(results[:, :, number].astype(np.float32))
            elif lifetime > 1:
                with np.errstate(invalid="ignore"):
                    curves[:, piece[0]] += _defined(seating.unpack(results), axis=1)
    found = _named(by_life.reshape(-1, 1, len(is_total)) if each_life else by_life, engine)
    means = np.moveaxis(curves.reshape(len(is_total), -1, lifetime), 0, -1) if own_curves else _divided(*curves)
    by_age = _named(means, engine) if lifetime > 1 else {}
    by_age.pop(TAMPERED, None)
    tampered, (fitness, shaped_return, length) = bool(np.any(found.pop(TAMPERED, 0))), map(found.pop, RESULTS)
    return Outcomes(fitness, length, found, shaped_return, by_age, tampered)


def _by_age(results: Array, reports: list[Report]) -> Array:
    """From (block, row, lane) to (block, age, result, lane)."""
    blocks, _, lanes = results.shape
    pieces = [results[:, slot.span].reshape(blocks, *slot.shape, lanes) for *_, slot in reports]
    return np.concatenate(pieces, 2) if len(pieces) > 1 else pieces[0]


def _named(columns: Array, engine: Engine) -> Arrays:
    """With several players, a plain name is the mean over those who have that result, and `player1.NAME` is one's."""
    names = [(report.player, name) for report in engine.assembly.storage.reports for name in report.names]
    found = dict(zip(names, np.moveaxis(columns, -1, 0), strict=True))
    if not engine.assembly.roster.players:
        return {name: values for (_, name), values in found.items()}
    means = {
        name: _divided(*_defined(columns[..., [own == name for _, own in names]], axis=-1))
        for name in dict.fromkeys(name for _, name in names)
    }
    seated = ((player, name) for player, name in names if player is not None and name != TAMPERED)
    return means | {f"player{player}.{name}": found[player, name] for player, name in seated}


def _defined(values: Array, axis: int) -> Array:
    """The sums and the counts of what is not NaN."""
    with np.errstate(invalid="ignore"):  # of infinities with both signs
        sums = values.sum(axis, float)
        if np.isnan(sums).any():
            return np.stack([np.nansum(values, axis, float), (values == values).sum(axis)])
    return np.stack([sums, np.full_like(sums, values.shape[axis])])


def _divided(sums: Array, counts: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return sums / counts
