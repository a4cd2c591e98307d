"""PPO against Stable-Baselines3's and rejax's. No clock includes starting up, compiling or testing."""

import math
import time
from functools import partial
from itertools import product

import gymnasium
import numpy as np

import agentlab
import ppo_sb3_peer
from agentlab import Choice, Controller, Environment, Observation, Table, Weights, available_cores
from agentlab.engine.compiled.target import cpu
from agentlab.ops import logistic
from timing import fastest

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
    lab.learner.start(lab, None).step(0)  # compiles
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
    time_limit = True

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


class TwoLayers(Controller):
    """The peers' actor: two layers of 64 tanh units."""

    option = "_two_layers"
    precision = "float32"

    def channels(self, wiring):
        sizes = {"first": (64, len(wiring.inputs)), "second": (64, 64), "last": (len(wiring.outputs), 64)}
        return [
            each for name, shape in sizes.items() for each in (Weights(name, shape), Weights(f"{name}_bias", shape[:1]))
        ]

    def act(self, tick):
        hidden = np.tanh(tick.first @ tick.inputs + tick.first_bias)
        hidden = np.tanh(tick.second @ hidden + tick.second_bias)
        tick.outputs = logistic(tick.last @ hidden + tick.last_bias)


SIZES = {
    "8 lanes of 64 steps": ("learner.lanes=8", "learner.horizon=64", "learner.steps=102400"),
    "256 lanes of 32 steps": ("learner.lanes=256", "learner.horizon=32", "learner.steps=204800"),
}


def _on_cartpole(*overrides):
    """The settings, and a function that trains anew."""
    agentlab.register(CartPole)
    agentlab.register(TwoLayers)
    lab = agentlab.compose("environment=_cartpole", "controller=_two_layers", "learner=ppo", *overrides)
    training = lab.learner.start(lab, None)
    training.step(0)
    first = training.state()

    def train():
        training.restore(first)
        for update in range(lab.iterations):
            training.step(update)

    return lab.learner, train


def throughput():
    """On a compiled CartPole. Each peer steps the same task in the form that it is made for."""
    import ppo_rejax_peer

    rows = []
    for name, overrides in SIZES.items():
        settings, train = _on_cartpole(*overrides, "threads=1")
        ours, jitted = (settings.steps / each for each in fastest(train, ppo_rejax_peer.training(settings), repeats=5))
        sizes = {"n_steps": settings.horizon, "batch_size": settings.lanes * settings.horizon // settings.minibatches}
        make = partial(gymnasium.make, "CartPole-v1")
        sb3 = ppo_sb3_peer.steps_per_second(make, settings.lanes, 50_000, n_epochs=settings.epochs, **sizes)
        rows.append([name, ours, jitted, ours / jitted, sb3, ours / sb3])
    columns = ["an update has", "ours", "rejax", "times rejax", "Stable-Baselines3", "times that"]
    note = (
        f"All have the same networks and batch sizes. Ours has one core, as {cpu().name} with {cpu().register} lanes."
    )
    return Table("PPO on CartPole, steps a second", columns, rows, note)


def on_all_cores():
    """Several agents, on one core and on all."""
    rows, cores = [], available_cores()
    for (name, overrides), agents in product(SIZES.items(), (cores, 4 * cores)):
        pair = [_on_cartpole(*overrides, f"agents={agents}", f"threads={threads}") for threads in (1, cores)]
        alone, together = (
            agents * pair[0][0].steps / each for each in fastest(*(train for _, train in pair), repeats=3)
        )
        rows.append([name, agents, alone, together, together / alone])
    columns = ["an update has", "agents", "one core", f"{cores} cores", "times faster"]
    return Table("PPO with several agents, steps a second", columns, rows)
