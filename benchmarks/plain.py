"""A user's plain Python, against the same task written by hand as one numba loop."""

import math

import numba
import numpy as np

import agentlab
from agentlab import Table
from plain_task import Tide, Wariness
from timing import fastest

TRIALS = 32
F = np.float32


@numba.njit(fastmath=True, error_model="numpy")
def by_hand(first, first_bias, second, second_bias, trials):
    """Returns the mean return and the steps taken. `first` is (genome, input, unit), so that units fill vectors."""
    total, steps, units = 0.0, 0, first.shape[2]
    inputs, hidden, meaning = np.zeros(7, F), np.zeros(units, F), np.zeros(3, F)
    for genome in range(len(first)):
        for _ in range(trials):
            angle, warning = np.random.uniform(0, math.pi), np.random.randint(3)
            shell_x, shell_y, x, y = 0.8 * math.cos(angle), -0.8 * math.sin(angle), 0.0, 0.0
            countdown, heard, wet = 0, 0, 0.0
            meaning[:] = 0
            for _ in range(300):
                if countdown == 0 and np.random.rand() < 0.1:
                    countdown, heard = 8, np.random.randint(3)
                inputs[0], inputs[1], inputs[2], inputs[3], inputs[4] = shell_x - x, shell_y - y, 0, 0, 0
                inputs[2 + heard], inputs[5], inputs[6] = countdown > 0, wet, meaning[heard] * (countdown > 0)
                for unit in range(units):
                    hidden[unit] = first_bias[genome, unit]
                for column in range(7):
                    for unit in range(units):
                        hidden[unit] += first[genome, column, unit] * inputs[column]
                across, along = second_bias[genome, 0], second_bias[genome, 1]
                for unit in range(units):
                    activity = F(1) / (F(1) + math.exp(-hidden[unit]))
                    across += second[genome, 0, unit] * activity
                    along += second[genome, 1, unit] * activity
                x = min(max(x + 0.1 * (2 / (1 + math.exp(-across)) - 1), -1.0), 1.0)
                y = min(max(y + 0.1 * (2 / (1 + math.exp(-along)) - 1), -1.0), 1.0)
                reward, steps = 0, steps + 1
                if (x - shell_x) ** 2 + (y - shell_y) ** 2 < 0.04:
                    angle, reward = np.random.uniform(0, math.pi), 1
                    shell_x, shell_y = 0.8 * math.cos(angle), -0.8 * math.sin(angle)
                if countdown == 1 and heard == warning and y < 0.3:
                    wet, reward = wet + 0.25, -1
                    meaning[heard] += 0.7 * (1 - meaning[heard])
                total, countdown = total + reward, max(0, countdown - 1)
                if wet >= 1:
                    break
    return total / (len(first) * trials), steps


def against_a_hand_written_loop():
    agentlab.register(Tide), agentlab.register(Wariness)
    rows = []
    for hidden in (3, 20, 100):
        lab = agentlab.compose("environment=tide", "affect=wariness", f"controller.hidden={hidden}", "threads=1")
        weights = np.random.default_rng(0).normal(0, 1, (100, lab.wiring.weight_count)).astype(F)
        blocks = {name: block.copy() for name, block in lab.wiring.split(weights).items()}
        network = (
            blocks["input_weights"].mT.copy(),
            blocks["hidden_bias"],
            blocks["output_weights"],
            blocks["output_bias"],
        )
        scalar, python = lab.changed(engine="scalar"), lab.changed(engine="python")
        runs = [
            lambda lab=lab, weights=weights: lab.test(weights, TRIALS).length.sum(),
            lambda lab=scalar, weights=weights: lab.test(weights, TRIALS).length.sum(),
            lambda lab=python, weights=weights: lab.test(weights[:2], 2).length.sum(),
            lambda network=network: by_hand(*network, TRIALS)[1],
        ]
        ours, one, plain, theirs = (
            1e9 * seconds / run() for seconds, run in zip(fastest(*runs, repeats=3), runs, strict=True)
        )
        returns = f"{lab.test(weights, TRIALS).fitness.mean():.2f}, {by_hand(*network, TRIALS)[0]:.2f}"
        rows.append([hidden, ours, one, theirs, theirs / ours, round(plain / ours), returns])
    columns = [
        "hidden units",
        "ours",
        "engine=scalar",
        "numba loop",
        "times the loop",
        "times engine=python",
        "returns",
    ]
    return Table("A user's task on one core, in nanoseconds a step", columns, rows)
