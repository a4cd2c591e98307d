"""Generalised advantage estimation (Schulman et al. 2016)."""

from agentlab.graph import Tensor


def advantages(surprises: Tensor, decays: Tensor) -> Tensor:
    """For each of (step, lane): its surprise, plus its decay times the advantage of the step after it.

    Each round doubles the number of steps that are summed, so a long rollout takes only a few.
    """
    reach = 1
    while reach < surprises.rows:
        beyond = Tensor.of(0).stretched(reach, surprises.columns)
        later_surprises, later_decays = (Tensor.join([each[reach:], beyond]) for each in (surprises, decays))
        surprises, decays, reach = surprises + decays * later_surprises, decays * later_decays, 2 * reach
    return surprises
