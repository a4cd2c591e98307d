"""What the paper measures: how feelings change, and how the rate follows them."""

import numpy as np

from agentlab import Array, Arrays, Feeling, Tester, Wiring, mean_defined
from agentlab_mnist.names import BEST_RATES, BEST_RETURN, FEELINGS_AFTER, FEELINGS_BEFORE, OUTPUTS, RECORDED, PerFeeling

POLICY_GRID = np.linspace(0, 1, 21)
_MOST_RECORDED_EPISODES = 40
_SAMPLES_OF_A_SIZE = 4000
_MOST_COMPARED_IN_PAIRS = 32  # for so few, a call of SciPy costs as much as ten updates of an agent


def spearman(first: Array, second: Array) -> Array:
    """Along the first axis. NaN where either is constant."""
    if len(first) <= _MOST_COMPARED_IN_PAIRS:
        x, y = (np.sign(values[:, None] - values).sum(1, float) / 2 for values in (first, second))
    else:
        from scipy.stats import rankdata

        x, y = rankdata([first, second], axis=1) - (len(first) + 1) / 2
    with np.errstate(invalid="ignore"):
        return (x * y).sum(0) / np.sqrt((x * x).sum(0) * (y * y).sum(0))


def episode_statistics(wiring: Wiring, trace: Arrays) -> Arrays:
    """Numbers for each episode, from arrays of (step, episode, element).

    ρ is with the feeling itself, also where a control shows the actor something else.
    """
    statistics: Arrays = {}
    for index, feeling in enumerate(wiring.labels(Feeling)):
        before = trace[FEELINGS_BEFORE][..., index]
        change = trace[FEELINGS_AFTER][..., index] - before
        statistics |= {
            PerFeeling.RHO.of(feeling): spearman(before, trace[OUTPUTS][..., 0]),
            PerFeeling.CHANGE.of(feeling): change.cumsum(0)[-1] / len(change),  # `mean` rounds a lone agent's otherwise
            PerFeeling.RISES.of(feeling): (change > 0).sum(0),
            PerFeeling.FALLS.of(feeling): (change < 0).sum(0),
            PerFeeling.STAYS.of(feeling): (change == 0).sum(0),
        }
    return statistics


def policy_curves(lab: Tester, champions: Array, felt: int) -> Array:
    """Each agent's rate over `POLICY_GRID`, with any other feelings at one half."""
    batch = lab.batch(champions, len(POLICY_GRID))
    batch.perceive()
    inputs = np.full((len(champions), len(POLICY_GRID), len(lab.wiring.felt)), 0.5)
    inputs[..., felt] = POLICY_GRID
    batch["felt"] = inputs
    batch.act()
    return batch["outputs"][:, 0].reshape(len(champions), -1)


def rho_by_agent(rho: Array) -> Array:
    """From (episode, agent), each agent's share in the paper's ρ: the mean over agents, then over episodes.

    Agents differ in how often ρ is defined, so these are jackknife-style pseudo-values: their mean is
    that ρ, and their spread gives its interval. If ρ is always defined they are the agents' own means.
    """
    rho = rho[~np.isnan(rho).all(1)].astype(float)
    by_episode, defined = mean_defined(rho, axis=1)[:, None], ~np.isnan(rho)
    return mean_defined(by_episode + np.nan_to_num(rho - by_episode) / defined.mean(1, keepdims=True))


def assess(lab: Tester, champions: Array, history: Arrays, window: int) -> tuple[dict[str, float], Arrays]:
    """The numbers for result.json, and the arrays for test.npz.

    `rho` is over the last `window` episodes of `history`, so a run that trained none has no `rho`. `rho_test` is over
    test episodes, which have no action noise.
    """
    episodes = min(lab.test_trials, _MOST_RECORDED_EPISODES)
    tested = episode_statistics(lab.wiring, lab.record(champions, episodes, RECORDED))
    numbers: dict[str, float] = {}
    arrays: Arrays = {}
    for index, feeling in enumerate(lab.wiring.felt):
        name, suffix = PerFeeling.RHO.of(feeling), f"_{feeling}" if len(lab.wiring.felt) > 1 else ""
        rhos = {PerFeeling.RHO: history[name][-window:]} if name in history else {}
        rhos[PerFeeling.RHO_TEST] = tested[name].reshape(len(champions), episodes).T
        for kind, rho in rhos.items():
            arrays[kind.of(feeling)] = rho_by_agent(rho)
            numbers[f"{kind}{suffix}"] = float(mean_defined(mean_defined(rho, axis=1)))
            numbers[f"{kind}_undefined{suffix}"] = float(np.isnan(rho).sum())
        curves = policy_curves(lab, champions, index)
        slopes = 100 * (curves[:, -1] - curves[:, 0])
        arrays |= {PerFeeling.SLOPE.of(feeling): slopes, PerFeeling.POLICY.of(feeling): curves}
        numbers |= {f"slope{suffix}": float(slopes.mean()), f"positive_agents{suffix}": float((slopes > 0).sum())}
    return numbers, arrays


def best_policy(lab: Tester, champions: Array, max_batch: int) -> Arrays:
    """The best batch size after an error and after a success, found by trying each, and their shaped return.

    The sizes are chosen on one sample and scored on another, so that luck does not raise the return.
    """
    steps, sizes = min(lab.wiring.max_steps, 20), np.unique(np.linspace(0, max_batch, 65).round())
    each = -(-_SAMPLES_OF_A_SIZE * len(sizes) // (steps * len(champions)))
    lanes = np.arange(each * len(champions)) % len(sizes)  # so that every size meets many personalities
    totals, counts = np.zeros((2, 2, 2, len(sizes)))  # each by sample, first outcome and size
    for sample in range(2):
        batch = lab.batch(champions, each, stream=f"best policy {sample}")
        for _ in range(steps):
            batch.perceive()
            batch["outputs"] = sizes[lanes] / max_batch
            batch.respond()
            cells = batch["first_correct"].astype(int), lanes
            np.add.at(totals[sample], cells, batch["reward"])
            np.add.at(counts[sample], cells, 1)
    means = totals / counts.clip(1)
    best, shares = means[0].argmax(1), counts.sum((0, 2)) / counts.sum()
    return {
        BEST_RATES: sizes[best] / max_batch,
        BEST_RETURN: lab.wiring.max_steps * shares @ means[1, [0, 1], best],
    }
