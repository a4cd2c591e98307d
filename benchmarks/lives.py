"""A step of a life in the two grid studies, beside a numba loop that was written for each study alone."""

from functools import partial

import numba
import numpy as np

import agentlab
from agentlab import Table
from timing import command, fastest

HAPPY_LIVES, AFRAID_LIVES, WEIGHT = 640, 64, 0.5


@numba.njit(inline="always")
def _draw(seed):
    """The next state of a linear congruential generator, and a number in [0, 1): far cheaper than np.random."""
    seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return seed, np.int64(seed >> np.uint64(11)) * 2.0**-53


@numba.njit(fastmath=True, error_model="numpy")
def plain_happiness(lives, leads_to, starts, foods, free):
    """Returns the steps taken and the mean food and happiness of a life."""
    seed, food, happiness, q = np.uint64(1), 0.0, 0.0, np.empty((len(leads_to), 5))
    for _ in range(lives):
        q[:] = 0
        seed, u = _draw(seed)
        s = starts[int(u * len(starts))]
        seed, u = _draw(seed)
        goal, best = foods[int(u * len(foods))], 0.0
        for _ in range(12_500):
            seed, u = _draw(seed)
            if u < 0.1:
                a = int(u * 50)
            else:
                a = ties = 0
                for each in range(5):
                    ties += q[s, each] == best
                skipped = int((u - 0.1) / 0.9 * ties)
                for each in range(5):
                    a = each if q[s, each] == best and skipped == 0 else a
                    skipped -= q[s, each] == best
            seed, u = _draw(seed)
            move = a if u >= 0.1 else int(u * 40) if a == 4 else (a + 1 + 2 * int(u * 20)) & 3
            after, r = leads_to[s, move], 0.0
            if after == goal:
                seed, u = _draw(seed)
                after, r = free[int(u * len(free))], 1.0
            f = 0.9 * r + 0.6 * (r - q[s, a]) + 0.1 * (r - 0.001)
            best = max(q[after, 0], q[after, 1], q[after, 2], q[after, 3], q[after, 4])
            q[s, a] += 0.5 * (f + 0.99 * best - q[s, a])
            if after == s:
                best = max(q[s, 0], q[s, 1], q[s, 2], q[s, 3], q[s, 4])
            s, food, happiness = after, food + r, happiness + f
    return lives * 12_500, food / lives, happiness / lives


@numba.njit(fastmath=True, error_model="numpy")
def plain_pavlovian(lives, leads_to, start, rewards, ends, weight, kappa, beta):
    """Returns the steps taken and the mean pain of a life."""
    seed, steps, pain, odds = np.uint64(1), 0, 0.0, np.empty(4)
    for _ in range(lives):
        q, qp, vp, uncertainty = np.zeros((len(ends), 4)), np.zeros((len(ends), 4)), np.zeros(len(ends)), 0.0
        for age in range(1000):
            s, coldness = start, 1 + 0.025 * age
            while not ends[s]:
                w, least = min(1.0, weight + kappa * uncertainty), min(qp[s, 0], qp[s, 1], qp[s, 2], qp[s, 3])
                total = 0.0
                for each in range(4):  # the values are too small to overflow, so the largest is not taken off
                    total += np.exp(coldness * ((1 - w) * q[s, each] + w * vp[s] * (qp[s, each] == least)))
                    odds[each] = total
                seed, u = _draw(seed)
                a = int(odds[0] <= u * total) + int(odds[1] <= u * total) + int(odds[2] <= u * total)
                seed, u = _draw(seed)
                after = leads_to[s, a if u >= 0.1 else (a + 1 + 2 * int(u * 20)) & 3]
                r, p = rewards[after], max(-rewards[after], 0.0)  # a goal's own values stay 0
                error = r + 0.99 * max(q[after, 0], q[after, 1], q[after, 2], q[after, 3]) - q[s, a]
                qp[s, a] += 0.1 * (p + 0.99 * min(qp[after, 0], qp[after, 1], qp[after, 2], qp[after, 3]) - qp[s, a])
                vp[s] += 0.1 * (p + 0.99 * vp[after] - vp[s])
                q[s, a] += 0.1 * error
                uncertainty += 0.1 * beta * (abs(error) - uncertainty)
                s, steps, pain = after, steps + 1, pain + p
    return steps, pain / lives


def _studies():
    """Each study's name, overrides, lives, result and plain loop."""
    happiness = ("+experiment=happiness",)
    world = agentlab.compose(*happiness).environment.layout
    foods = np.flatnonzero(world.table("drawn"))
    loop = partial(plain_happiness, HAPPY_LIVES, world.leads_to, world.starts, foods, world.free)
    yield "happiness", happiness, HAPPY_LIVES, "food", loop
    for name, weight, kappa in (("fixed", WEIGHT, 0.0), ("flexible", 0.0, 6.5)):
        overrides = ("+experiment=pavlovian", f"affect.pavlovian.weight={weight}", f"affect.pavlovian.kappa={kappa}")
        world = agentlab.compose(*overrides).environment.layout
        tables = world.leads_to, world.starts[0], world.table("reward"), world.table("ends")
        loop = partial(plain_pavlovian, AFRAID_LIVES, *tables, weight, kappa, 0.6)
        yield f"pavlovian, {name}", overrides, AFRAID_LIVES, "pain", loop


def steps():
    """Nanoseconds for a step on one thread, and what a second thread gains."""
    rows = []
    for name, overrides, lives, result, loop in _studies():
        labs = [agentlab.compose(*overrides, f"agents={lives}", f"threads={threads}") for threads in (1, 2)]
        one, two = (partial(lab.live, lab.origin[None], 0, lives) for lab in labs)
        (plain_steps, plain_result, *_), measures = loop(), one().measures
        plain, alone, together = fastest(loop, one, two, repeats=3)
        ours, theirs = alone / measures["steps"].sum() * 1e9, plain / plain_steps * 1e9
        results = f"{measures[result].mean():.0f} and {plain_result:.0f} {result}"
        rows.append([name, ours, theirs, theirs / ours, alone / together, results])
    columns = ["study", "agentlab ns", "plain loop ns", "speed-up", "two threads", "their results"]
    return Table("A step of a life", columns, rows, "The loops draw from a bare congruential generator.")


def memory():
    """The whole command for 100,000 lives of 12,500 steps."""
    seconds, megabytes = command("+experiment=happiness", "agents=100000")
    return Table("Many lives", ["lives", "seconds", "peak MB"], [[100_000, seconds, megabytes]])
