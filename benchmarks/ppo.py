"""PPO against Stable-Baselines3's and rejax's. Each uses one core, and no clock includes starting up or testing."""

import math
import time
from functools import partial

import gymnasium
import numpy as np

import agentlab
import ppo_sb3_peer
from agentlab import Choice, Environment, Observation, Table

TARGETS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -250}
SEEDS = range(5)


class Race:
    """The time that a training takes until a test reaches `target`. It is infinite if none does."""

    trials, steps_between_tests = 10, 4096

    def __init__(self, target):
        self.target, self.seconds, self.steps, self.over = target, math.inf, 0, False

    def start(self):
        self._began = time.perf_counter()

    def lap(self, steps, score):
        """Call it after each update. `score` tests the agent, off the clock."""
        if self.over or steps < self.steps + self.steps_between_tests:
            return
        paused, self.steps = time.perf_counter(), steps
        if score() >= self.target:
            self.over, self.seconds = True, paused - self._began
        self._began += time.perf_counter() - paused


def _training(*overrides):
    lab = agentlab.compose(*overrides, "learner=ppo", "threads=1", "device=cpu")
    lab.learner.start(lab, None).step(0)  # compiles, and loads torch
    return lab, lab.learner.start(lab, None)


def _ours(race, task, seed):
    lab, training = _training("+experiment=gym", f"environment.id={task}", f"seed={seed}")
    race.start()
    for update in range(lab.iterations):
        race.lap(training.step(update)["steps"], lambda: lab.test(training.champions(), race.trials).fitness.mean())
        if race.over:
            return


def time_to_target(task, seeds=SEEDS):
    """Our defaults against the settings that RL Zoo has for this very task."""
    rows = []
    for seed in seeds:
        ours, theirs = Race(TARGETS[task]), Race(TARGETS[task])
        _ours(ours, task, seed)
        ppo_sb3_peer.run(theirs, task, seed)
        rows.append([seed, ours.steps, ours.seconds, theirs.steps, theirs.seconds, None])
    medians = np.median([row[1:5] for row in rows], axis=0).tolist()
    return Table(
        f"PPO on {task}, until the return is {TARGETS[task]}",
        ["seed", "our steps", "our seconds", "SB3's steps", "SB3's seconds", "times faster"],
        [*rows, ["median", *medians, medians[3] / medians[1]]],
        f"Tested without noise on {Race.trials} trials, every {Race.steps_between_tests:,} steps.",
    )


cartpole, acrobot, pendulum = (partial(time_to_target, task) for task in TARGETS)


class CartPole(Environment):
    """The equations of CartPole-v1 (Barto, Sutton and Anderson 1983), as a part that compiles."""

    option = "_cartpole"

    @property
    def max_steps(self):
        return 500

    def channels(self, wiring):
        return [*map(Observation, ("place", "speed", "angle", "spin")), Choice("side", 2)]

    def reset(self, tick):
        tick.place, tick.speed, tick.angle, tick.spin = np.random.uniform(-0.05, 0.05, 4)

    def respond(self, tick):
        sin, cos = math.sin(tick.angle), math.cos(tick.angle)
        push = (20 * tick.side - 10 + 0.05 * tick.spin**2 * sin) / 1.1
        turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        tick.place += 0.02 * tick.speed
        tick.speed += 0.02 * (push - 0.05 * turn * cos / 1.1)
        tick.angle += 0.02 * tick.spin
        tick.spin += 0.02 * turn
        tick.reward = 1
        tick.terminated = abs(tick.place) > 2.4 or abs(tick.angle) > math.radians(12)


def _our_rate(*overrides):
    lab, training = _training("environment=_cartpole", "controller=actor", *overrides)
    began = time.perf_counter()
    steps = [training.step(update)["steps"] for update in range(lab.iterations)][-1]
    return lab.learner, steps / (time.perf_counter() - began)


def throughput():
    """On a compiled CartPole. Each peer steps the same task in the form that it is made for."""
    import ppo_rejax_peer

    agentlab.register(CartPole)
    sb3 = partial(ppo_sb3_peer.steps_per_second, partial(gymnasium.make, "CartPole-v1"))
    count, _, _, zoo = ppo_sb3_peer.ZOO["CartPole-v1"]
    tuned, rows = sb3(count, 20_000, **zoo), []
    wide = ("learner.lanes=256", "learner.horizon=32", "learner.epochs=4", "learner.steps=1000000")
    for name, overrides in {"our defaults": (), "256 lanes, 4 epochs": wide}.items():
        settings, ours = _our_rate(*overrides)
        size = settings.lanes * settings.horizon // settings.minibatches
        alike = sb3(settings.lanes, 50_000, n_steps=settings.horizon, batch_size=size, n_epochs=settings.epochs)
        jitted, compiling = ppo_rejax_peer.steps_per_second(settings, settings.steps)
        rows.append([name, ours, tuned, ours / tuned, alike, ours / alike, jitted, compiling])
    columns = ["ours", "SB3, Zoo", "times faster", "SB3, same sizes", "times faster ", "rejax", "its compiling (s)"]
    note = "Our actor has one hidden layer of 64 units, and the peers' have two. All critics have two."
    return Table("PPO on CartPole, steps a second", ["sizes", *columns], rows, note)
