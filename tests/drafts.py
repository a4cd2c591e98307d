"""Models as their authors would first write them. Each pays a summary of what it has learnt."""

import itertools
import math
import random
from collections import namedtuple
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from scipy.special import expit, logsumexp, softmax

from agentlab import Action, Environment, Observation, State


class Draft(Environment):
    @property
    def max_steps(self):
        return 6

    def channels(self, wiring):
        return [
            Observation("blank"),
            Action("push", 0, 1),
            *(State(k, size=v) if v else State(k) for k, v in self.sizes()),
        ]


class SoftmaxLearner(Draft):
    beta: float = 3.0
    rates: tuple[float, float] = (0.3, 0.1)
    stickiness: float = 0.2

    def sizes(self):
        return [("q", 4), ("last", 0)]

    def respond(self, tick):
        p = softmax(self.beta * tick.q + self.stickiness * np.eye(4)[int(tick.last)])
        arm = np.random.choice(4, p=p)
        error = np.random.binomial(1, [0.2, 0.4, 0.6, 0.8][arm]) - tick.q[arm]
        tick.q[arm] += self.rates[bool(error < 0)] * error
        tick.q[np.arange(4) != arm] *= 0.95
        tick.last, tick.reward = arm, -np.sum(p * np.log(p))


class TwoStep(Draft):
    w: float = 0.5

    def sizes(self):
        return [("first", 2), ("second", (2, 2))]

    @property
    def transitions(self):
        return np.array([[0.7, 0.3], [0.3, 0.7]])

    def respond(self, tick):
        net = self.w * self.transitions @ tick.second.max(axis=1) + (1 - self.w) * tick.first
        a = int(np.random.rand() < expit(4 * (net[1] - net[0])))
        s = np.random.choice(2, p=self.transitions[a])
        b = np.argmax(tick.second[s] + np.random.gumbel(size=2))
        tick.second[s, b] += 0.5 * (np.random.rand() - tick.second[s, b])
        tick.first[a] += 0.5 * (tick.second[s][b] - tick.first[a])
        tick.reward = net.sum()


class Thompson(Draft):
    def sizes(self):
        return [("counts", (3, 2))]

    def respond(self, tick):
        arm = np.argmax(np.random.beta(tick.counts[:, 0] + 1, tick.counts[:, 1] + 1))
        tick.counts[arm, 0 if random.random() < 0.3 * arm else 1] += 1
        pulls = tick.counts.sum(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            bonus = np.where(pulls > 0, np.sqrt(2 * np.log(tick.step + 1) / pulls), np.inf)
        tick.reward = arm + bonus.min()


class GridFilter(Draft):
    def sizes(self):
        return [("belief", 101)]

    def reset(self, tick):
        tick.belief = np.ones(101) / 101

    def respond(self, tick):
        grid = np.linspace(-3, 3, 101)
        prior = np.convolve(tick.belief, [0.1, 0.8, 0.1], mode="same")
        posterior = prior * stats.norm.pdf(np.random.normal(1, 1), loc=grid, scale=1)
        posterior /= posterior.sum()
        low, high = grid[np.searchsorted(np.cumsum(posterior), [0.05, 0.95])]
        tick.belief, tick.reward = posterior, high - low + stats.entropy(posterior, prior)


class HiddenMarkov(Draft):
    hazard: float = 0.1

    def sizes(self):
        return [("log_belief", 3)]

    @property
    def transitions(self):
        matrix = np.full((3, 3), self.hazard / 2)
        np.fill_diagonal(matrix, 1 - self.hazard)
        return matrix

    def respond(self, tick):
        seen = np.random.multinomial(5, np.random.dirichlet([1, 2, 3]))
        joint = logsumexp(tick.log_belief[:, None] + np.log(self.transitions), axis=0) + seen * np.log([0.5, 0.3, 0.2])
        tick.log_belief = joint - logsumexp(joint)
        tick.reward = np.exp(tick.log_belief) @ np.arange(3)


class Kalman(Draft):
    noise: float = 0.5

    def sizes(self):
        return [("mean", 2), ("covariance", (2, 2))]

    def reset(self, tick):
        tick.covariance = np.identity(2)

    def respond(self, tick):
        move, see, noise = np.array([[1, 0.1], [0, 1]]), np.array([[1.0, 0]]), np.diag([self.noise])
        mean, covariance = move @ tick.mean, move @ tick.covariance @ move.T + 0.01 * np.eye(2)
        gain = covariance @ see.T @ np.linalg.inv(see @ covariance @ see.T + noise)
        seen = see @ np.random.multivariate_normal([1, 0], np.eye(2))
        tick.mean = mean + gain @ (seen - see @ mean)
        tick.covariance = (np.eye(len(mean)) - gain @ see) @ covariance
        tick.reward = np.trace(tick.covariance) + np.log(np.linalg.det(tick.covariance)) + tick.mean[0]


class Particles(Draft):
    def sizes(self):
        return [("particles", 30)]

    def respond(self, tick):
        moved = tick.particles + np.random.randn(*tick.particles.shape)
        weights = np.exp(-0.5 * (moved - 1) ** 2)
        tick.particles = np.random.choice(moved, size=len(moved), p=weights / np.sum(weights))
        tick.reward = np.percentile(tick.particles, 90) - np.average(moved, weights=weights)


class ChangePoints(Draft):
    def sizes(self):
        return [("runs", 8), ("recent", 5)]

    def reset(self, tick):
        tick.runs[0] = 1

    def respond(self, tick):
        tick.recent = np.append(tick.recent[1:], np.random.laplace())
        grown = np.concatenate([[0.1 * tick.runs.sum()], 0.9 * tick.runs[:-1]])
        tick.runs = grown / grown.sum()
        seen = tick.recent[-min(tick.step + 1, 5) :]
        tick.reward = np.dot(seen, 0.8 ** np.arange(len(seen))[::-1]) + (seen.std() if len(seen) > 1 else 0)


class Oja(Draft):
    def sizes(self):
        return [("weights", (4, 6))]

    def reset(self, tick):
        tick.weights = np.random.normal(0, 0.1, tick.weights.shape)

    def respond(self, tick):
        before = (np.random.rand(6) < 0.5).astype(np.float32)
        after = np.tanh(tick.weights.dot(before))
        after[np.argsort(after)[:-2]] = 0
        tick.weights += 0.1 * (np.outer(after, before) - after[:, np.newaxis] ** 2 * tick.weights)
        tick.weights /= np.linalg.norm(tick.weights, axis=1, keepdims=True).clip(min=1e-8)
        tick.reward = np.abs(tick.weights).mean()


class Hopfield(Draft):
    def sizes(self):
        return [("weights", (8, 8))]

    def respond(self, tick):
        pattern = np.random.choice([-1, 1], size=8)
        tick.weights += np.outer(pattern, pattern) / 8 * (1 - np.eye(8))
        state = pattern * np.where(np.random.rand(8) < 0.2, -1, 1)
        for _ in range(10):
            old = state.copy()
            for unit in np.random.permutation(8):
                state[unit] = 1 if tick.weights[unit] @ state >= 0 else -1
            if np.array_equal(old, state):
                break
        tick.reward = np.mean(state == pattern)


class Traces(Draft):
    def sizes(self):
        return [("q", (5, 3, 2, 4)), ("trace", (5, 3, 2, 4))]

    def respond(self, tick):
        q, trace = tick.q, tick.trace
        state = tuple(np.random.randint(n) for n in q.shape[:-1])
        action = random.choice(np.flatnonzero(q[state] == q[state].max()))
        trace *= 0.9
        trace[(*state, action)] = 1
        q += 0.2 * (1 - q[state + (action,)]) * trace  # noqa: RUF005
        tick.reward = q.max(axis=-1).mean(axis=(0, 1)).sum()


class Successors(Draft):
    def sizes(self):
        return [("counts", (4, 4))]

    def respond(self, tick):
        tick.counts[tuple(np.random.randint(4, size=2))] += 1
        moves = (tick.counts + 1) / (tick.counts + 1).sum(axis=1)[:, None]
        values = np.zeros(4)
        while True:
            new = np.array([0, 0, 0, 1]) + 0.5 * np.einsum("ij,j->i", moves, values)
            if np.allclose(new, values, atol=1e-6):
                break
            values = new
        tick.reward = (
            values[0] + np.linalg.solve(np.eye(4) - 0.5 * moves, np.ones(4))[0] + np.linalg.matrix_power(moves, 3)[0, 0]
        )


class PublicGoods(Draft):
    people: int = 5

    def sizes(self):
        return [("wealth", self.people)]

    def respond(self, tick):
        given = np.random.uniform(0, 1, self.people).round(1)
        tick.wealth += 1.6 * given.mean() - given
        gaps = tick.wealth[:, None] - tick.wealth[None, :]
        envy = [np.maximum(np.delete(tick.wealth, me) - tick.wealth[me], 0).mean() for me in range(self.people)]
        richest = sorted(range(self.people), key=lambda i: tick.wealth[i], reverse=True)[:2]
        tick.wealth[richest] -= 0.1
        tick.reward = np.abs(gaps).sum() + sum(envy) + np.argsort(np.argsort(given, kind="stable"))[0]


PAYOFFS = {("C", "C"): (3, 3), ("C", "D"): (0, 5), ("D", "C"): (5, 0), ("D", "D"): (1, 1)}


class Tournament(Draft):
    def sizes(self):
        return [("trust", (4, 4)), ("scores", 4)]

    def move(self, tick, me, other):
        return "C" if np.random.logistic(tick.trust[me, other]) > 0 else "D"

    def respond(self, tick):
        for i, j in itertools.combinations(range(4), 2):
            mine, theirs = self.move(tick, i, j), self.move(tick, j, i)
            tick.scores[[i, j]] += PAYOFFS[mine, theirs]
            tick.trust[i, j] += 1 if theirs == "C" else -1
        a, b = random.sample(range(4), 2)
        tick.reward = tick.scores[a] - tick.scores[b]


class Contagion(Draft):
    def sizes(self):
        return [("mood", 6), ("places", (6, 2))]

    def respond(self, tick):
        tick.places += np.random.normal(size=(6, 2))
        distances = np.sqrt(((tick.places[:, None] - tick.places) ** 2).sum(-1))
        for me in range(6):
            near = [other for other in range(6) if other != me and distances[me, other] < 2]
            if near:
                tick.mood[me] += 0.3 * (np.mean([tick.mood[other] for other in near]) + 1)
        votes = np.bincount((tick.mood > 0.5).astype(int), minlength=2)
        tick.reward = (
            votes.argmax()
            + sum(distances[i, j] for i in range(6) for j in range(i))
            + distances[np.triu_indices(6, 1)].min()
        )


class Prospect(Draft):
    curvature: float = 0.88

    def sizes(self):
        return []

    def utility(self, x):
        return x**self.curvature if x >= 0 else -2.25 * (-x) ** self.curvature

    def respond(self, tick):
        gambles = {name: (np.random.gamma(2, 5), -np.random.exponential(4)) for name in ("left", "right")}
        values = {name: sum(0.5 * self.utility(x) for x in outcomes) for name, outcomes in gambles.items()}
        best = max(values, key=values.get)
        tick.reward = special.ndtr(values[best] / 10) + (best == "left") + special.logit(0.3) + stats.norm.ppf(0.9)


class Diffusion(Draft):
    def sizes(self):
        return []

    def decide(self, drift):
        evidence = 0
        for time in range(1, 200):
            evidence += drift * 0.01 + math.sqrt(0.01) * random.gauss(0, 1)
            if abs(evidence) >= 0.8:
                return evidence > 0, time * 0.01
        return None, 2.0

    def respond(self, tick):
        choice, time = self.decide(tick.push)
        tick.reward = -1 if choice is None else choice - time


MAZE = ["#####", "#..G#", "#.#.#", "#...#", "#####"]
Point = namedtuple("Point", "row column")


class Way(Enum):
    UP = (-1, 0)
    DOWN = (1, 0)
    LEFT = (0, -1)
    RIGHT = (0, 1)


class Maze(Draft):
    def sizes(self):
        return [("place", 2), ("visits", (5, 5))]

    def reset(self, tick):
        tick.place = 3, 1

    def respond(self, tick):
        here = Point(*map(int, tick.place))
        down, across = random.choice(list(Way)).value
        there = here._replace(row=here.row + down, column=here.column + across)
        if MAZE[there.row][there.column] != "#":
            tick.place = here = there
        tick.visits[here] += 1
        around = np.pad(tick.visits, 1)[here.row : here.row + 3, here.column : here.column + 3]
        tick.reward = around.sum() + (MAZE[here.row][here.column] in "G$")


class Need(NamedTuple):
    level: float
    target: float = 1.0

    @property
    def deficit(self):
        return max(self.target - self.level, 0)


class Homeostat(Draft):
    def sizes(self):
        return [("hunger", 0), ("thirst", 0)]

    def respond(self, tick):
        import math as m

        needs = [Need(getattr(tick, name)) for name in ("hunger", "thirst")]
        worst = None
        for index, need in enumerate(needs):
            if need.deficit > 0.2 and (worst is None or need.deficit > needs[worst].deficit):
                worst = index
        if worst is not None:
            tick.hunger += (worst == 0) * np.random.triangular(0, 0.3, 0.5)
            tick.thirst += (worst == 1) * 0.4
        tick.reward = -m.sqrt(sum(need.deficit**2 for need in needs))


class Episodes(Draft):
    def sizes(self):
        return [("keys", (10, 3)), ("values", 10)]

    def respond(self, tick):
        cue, kept = np.random.randn(3), min(tick.step, 10)
        if kept:
            likeness = tick.keys[:kept] @ cue / (np.linalg.norm(tick.keys[:kept], axis=1) * np.linalg.norm(cue))
            nearest = np.argsort(likeness)[-2:]
            tick.reward = tick.values[nearest].mean() + np.corrcoef(cue, tick.keys[0])[0, 1]
        tick.keys[tick.step % 10], tick.values[tick.step % 10] = cue, np.random.poisson(3)


DRAFTS = Draft.__subclasses__()
for _draft in DRAFTS:
    _draft.option = f"_{_draft.__name__.lower()}"
