"""Worlds of several players on one core: against a numba loop and JaxMARL, and as the players grow in number."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np

import agentlab
from agentlab import Table
from social_tasks import AtRandom, Grudge, Pot, Spread
from timing import fastest

PAIRS, ROUNDS, WORLDS = 512, 10_000, 1024
PRISONER = np.array([[3.0, 1.0], [4.0, 2.0]])
quickest = partial(fastest, clock=time.process_time)

for part in (AtRandom, Grudge, Pot, Spread):
    agentlab.register(part)


@numba.njit(fastmath=True, error_model="numpy")
def plain_dilemma(pairs, payoffs, guilt):
    """Returns the share of lives that end in CC, CD, DC and DD. With `guilt`, the second player learns from that."""
    endings, q, moves, last = np.zeros(4), np.empty((2, 4, 2)), np.empty(2, np.int64), np.empty(2, np.int64)
    for _ in range(pairs):
        q[:] = 0
        last[0], last[1] = np.random.randint(2), np.random.randint(2)
        for step in range(ROUNDS):
            for me in range(2):
                state = 2 * last[me] + last[1 - me]
                if np.random.random() < 1 - step / ROUNDS or q[me, state, 0] == q[me, state, 1]:
                    moves[me] = np.random.random() < 0.5
                else:
                    moves[me] = q[me, state, 1] > q[me, state, 0]
            for me in range(2):
                state, landed = 2 * last[me] + last[1 - me], 2 * moves[me] + moves[1 - me]
                paid = -5.0 * (moves[1] > last[0]) if guilt and me else payoffs[moves[me], moves[1 - me]]
                target = paid + 0.9 * max(q[me, landed, 0], q[me, landed, 1])
                q[me, state, moves[me]] += 0.01 * (target - q[me, state, moves[me]])
            last[0], last[1] = moves[0], moves[1]
        endings[2 * last[0] + last[1]] += 1
    return endings / pairs


def _lives(count, *overrides):
    lab = agentlab.compose(*overrides, "learner=none", f"agents={count}", "threads=1")
    return partial(lab.live, lab.origin[None], 0, count)


def peers():
    """A step is one of the whole world, in which every player moves."""
    rows = []
    for affect in ("none", "guilt"):
        ours = _lives(PAIRS, "+experiment=dilemma", f"player1.affect={affect}")
        theirs = partial(plain_dilemma, PAIRS, PRISONER, affect == "guilt")
        own, plain = (seconds / (PAIRS * ROUNDS) * 1e9 for seconds in quickest(ours, theirs, repeats=3))
        results = f"{ours().measures['ending.DD'].mean():.2f} and {theirs()[3]:.2f} end in DD"
        rows.append([f"dilemma, player1.affect={affect}", own, "numba loop", plain, plain / own, results])
    ours = _lives(WORLDS, "environment=spread", "controller=at_random")
    own = quickest(ours)[0] / (WORLDS * 25) * 1e9
    peer = [sys.executable, Path(__file__).with_name("jaxmarl_peer.py"), str(WORLDS)]
    jax, returned = map(float, subprocess.run(peer, stdout=subprocess.PIPE, check=True).stdout.split()[-2:])
    results = f"returns of {ours().fitness.mean():.1f} and {returned:.1f}"
    rows.append([f"spread, {WORLDS:,} worlds", own, "JaxMARL", jax, jax / own, results])
    return Table("A step of several players", ["task", "agentlab ns", "peer", "peer ns", "speed-up", "results"], rows)


def growth():
    """In the pot, each player has a network and shows a feeling. In spread, each sees every other."""
    tasks = {
        "pot": ("environment=pot", "affect=grudge", "affect.grudge.expressed=true", "controller.hidden=8"),
        "spread": ("environment=spread", "controller=at_random", "learner=none", "agents=64"),
    }
    rows = []
    for players in (2, 4, 8, 16, 32, 64):
        rows.append([players])
        for power, overrides in enumerate(tasks.values(), 1):
            with tempfile.TemporaryDirectory() as os.environ["AGENTLAB_CACHE"]:
                began = time.process_time()
                (lab := agentlab.compose(*overrides, f"environment.players={players}", "threads=1")).prepare()
                compiling = time.process_time() - began
                weights, trials = np.random.default_rng(0).normal(size=(1, lab.wiring.weight_count)), 8192 // players
                (seconds,) = quickest(partial(lab.test, weights, trials), repeats=3)
            rows[-1] += [seconds / (trials * lab.environment.max_steps * players**power) * 1e9, compiling]
    columns = ["players", "pot: ns a player", "compiling s", "spread: ns a pair", "compiling s"]
    return Table("A step, as the players grow in number", columns, rows, "Compiling is from an empty cache.")
