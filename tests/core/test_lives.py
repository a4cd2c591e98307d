"""Lives, evolved settings, choices, and champions that are whole agents."""

import gc
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab import Action, Choice, Constant, Feeling, Field, Measure, Observation, Trait, UserError, Weights
from support import FEAR, random_weights, refusal, run_in

ENGINES = ("auto", "scalar", "python")


@agentlab.register
class Meadow(agentlab.Environment):
    """Pays for an answer near 0.5, in trials of uneven length."""

    option = "_meadow"
    steps: int = 6
    ends: float = 0.3

    @property
    def max_steps(self):
        return self.steps

    def channels(self, wiring):
        measures = [Measure("visits", total=True), Measure("odd_age"), Measure("home")]
        return [Observation("cue", 0, 1), Action("answer", 0, 1), Trait("born_at"), *measures]

    def birth(self, tick):
        tick.born_at = np.random.random()

    def respond(self, tick):
        tick.visits += 1
        tick.odd_age, tick.home = tick.age if tick.age % 2 else np.nan, tick.born_at
        tick.reward, tick.terminated = 1 - abs(tick.answer - 0.5), np.random.random() < self.ends


@agentlab.register
class Habit(agentlab.Affect):
    """Counts the steps of a life as it learns, and feels what its settings say."""

    option = "_habit"
    level: float = Field(0.2, ge=0, le=1)
    tabled: float = Field(0.1, gt=0, lt=1)
    span: float = Field(2.0, ge=1, le=9)
    free: float = Field(1.0, ge=0)
    count: int = Field(1, ge=0, le=5)

    def channels(self, wiring):
        own = [Trait("steps_lived"), Trait("paid"), Trait("whim"), Constant("doubled", [2 * self.tabled])]
        return [Feeling("content"), Feeling("seen", size=int(self.span)), Measure("habit"), *own]

    def birth(self, tick):
        tick.whim = np.random.uniform(0, self.free)

    def appraise(self, tick):
        tick.content = -((self.level - 0.7) ** 2) - (tick.doubled[0] - 1.2) ** 2
        tick.seen[0] = tick.whim

    def learn(self, tick):
        tick.steps_lived += 1
        tick.paid += tick.task_reward
        tick.habit = tick.steps_lived


MEADOW = ("environment=_meadow", "affect=_habit", "controller.hidden=2", "test.trials=6")
CONTENT = ("affect._habit.reward_on=level", "affect._habit.reward_weight={content:1}")
COHORT = (*MEADOW, "learner=ddpg", "learner.episodes=3", "agents=8", "device=cpu")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("control", ["none", "yoked"])
def test_traits_last_a_life_and_measures_are_kept_by_age(engine, control):
    lab = agentlab.compose(*MEADOW, "lifetime=4", f"engine={engine}", f"control={control}")
    weights = random_weights(lab)
    outcomes, batch, lengths, returns = lab.test(weights, 5), lab.batch(weights, 5), [], []
    for age in range(4):
        assert np.array_equal(batch["steps_lived"], np.sum(lengths, 0) + np.zeros(5))
        assert np.array_equal(batch["paid"], lab.batch(weights, 5, age=age)["paid"])
        while batch["running"].any():
            batch.step()
        lengths.append(batch["step"])
        returns.append(batch["fitness"])
        batch.next_trial()
    assert len(np.unique(lengths)) > 3
    assert np.array_equal(outcomes.measures["visits"][0], np.sum(lengths, 0))
    assert outcomes.measures["odd_age"].tolist() == [[2] * 5]
    np.testing.assert_allclose(outcomes.fitness[0], np.mean(returns, 0), 1e-6)
    np.testing.assert_allclose(outcomes.by_age["habit"][0], np.cumsum(lengths, 0).mean(1))
    assert len(np.unique(outcomes.measures["home"])) == 5  # each life has a birth of its own


def test_a_life_is_as_long_under_a_learner_that_steps_it():
    cohort, lived = agentlab.compose(*MEADOW, "lifetime=3", "environment.ends=0").cohort([0]), []
    for episode in range(7):
        cohort.begin(episode)
        while cohort["running"].any():
            cohort.perceive()
            cohort.respond()
        cohort.perceive()
        lived.append((cohort["age"].item(), cohort["steps_lived"].item()))
    assert lived == [(0, 6), (1, 12), (2, 18)] * 2 + [(0, 6)]


def test_lanes_that_begin_anew_leave_the_others_alone():
    lab = agentlab.compose(*MEADOW, "environment.ends=0")
    cohort = lab.cohort([0, 0, 1])
    cohort.step()
    cohort.begin(1, which=[False, True, False])
    saved = cohort.state()
    cohort.step()
    again = lab.cohort([0, 0, 1])
    again.restore(saved)
    again.step()
    assert cohort["step"].tolist() == again["step"].tolist() == [2, 1, 2]
    assert cohort["whim"][0] == cohort["whim"][1] != cohort["whim"][2]


def test_a_generation_frees_its_memory_without_a_garbage_collection():
    lab = agentlab.compose(*MEADOW, "lifetime=500", "threads=1")
    weights, held = random_weights(lab), []
    gc.disable()
    tracemalloc.start()
    try:
        for generation in range(12):
            lab.outcomes(weights, generation, 64)
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held[-1] - held[1] < 500 * 64 * 8  # less than one result of one generation


def test_totals_are_exact_past_what_float32_counts():
    lab = agentlab.compose(
        *MEADOW, "environment.ends=0", "environment.steps=2000001", "lifetime=9", "controller.hidden=1"
    )
    outcomes = lab.test(np.zeros((1, lab.wiring.weight_count)), 1)
    assert (outcomes.measures["visits"].item(), outcomes.by_age["habit"][0, -1]) == (18_000_009, 18_000_009)


def test_fitness_is_the_tasks_own_and_shaped_adds_the_feelings():
    plain, shaped = (run_in(len(more), *MEADOW, "learner.generations=0", *more) for more in ((), CONTENT))
    assert (plain.score, plain.test["fitness"], plain.test["shaped"]) == (shaped.score, *[shaped.test["fitness"]] * 2)
    assert shaped.test["shaped"] == pytest.approx(shaped.test["fitness"] - 1.25 * shaped.test["visits"])
    outcomes = shaped.lab.outcomes(shaped.champions, 0, 4)
    assert shaped.lab.evaluate(shaped.champions, 0, 4) == outcomes.shaped.mean() < outcomes.fitness.mean()


GENES = "evolve=[affect._habit.tabled,affect._habit.level]"


@pytest.mark.parametrize("learner", ["ga learner.mutation=0.03", "steady_ga", "es", "cma"])
def test_every_evolutionary_learner_finds_the_best_settings(learner):
    budget = "learner.generations=100", "learner.population=20", "learner.trials=9", "environment.ends=0"
    run = run_in("run", *MEADOW, *CONTENT, GENES, *f"learner={learner}".split(), *budget, "control=disconnected")
    assert run.result["evolved"] == pytest.approx({"affect._habit.level": 0.7, "affect._habit.tabled": 0.6}, abs=0.05)
    assert run.metrics["evolved.affect._habit.level"].iloc[-1] == pytest.approx(
        run.result["evolved"]["affect._habit.level"]
    )


def test_evolved_settings_go_with_the_champion():
    run = run_in("run", *MEADOW, *CONTENT, GENES, "learner=cma", "learner.generations=5", "learner.population=6")
    level = run.result["evolved"]["affect._habit.level"]
    assert level != pytest.approx(0.2, abs=0.01)
    assert agentlab.retest("run").test == pytest.approx(run.test, nan_ok=True)
    assert agentlab.retest("run", "engine=python").test == pytest.approx(run.test, nan_ok=True)
    started = run_in("started", *MEADOW, *CONTENT, "init=run", "learner.generations=0")
    assert started.config["affect"]["_habit"]["level"] == level
    assert started.test == pytest.approx(run.test, nan_ok=True)
    typed = agentlab.retest("run", "affect._habit.level=0.2").test
    gained = typed["shaped"] - typed["fitness"] - (run.test["shaped"] - run.test["fitness"])
    assert gained == pytest.approx(run.test["visits"] * ((level - 0.7) ** 2 - 0.25), abs=1e-5)


@pytest.mark.parametrize(
    ("key", "words"),
    [("free", "is unbounded"), ("count", "is not a float"), ("span", "fixes a size"), ("levle", "Did you mean")],
)
def test_a_key_that_cannot_evolve_is_refused_by_name(capsys, key, words):
    said = refusal(capsys, *MEADOW, f"evolve=[affect._habit.{key}]")
    assert f"affect._habit.{key}" in said
    assert words in said
    assert not list(Path().iterdir())


@agentlab.register
class Taste(agentlab.Affect):
    option = "_taste"

    def channels(self, wiring):
        return [Feeling("taste"), Weights("liking", (2,))]

    def appraise(self, tick):
        tick.taste = tick.liking[0] - tick.liking[1]


def test_any_part_may_have_weights():
    lab = agentlab.compose(*MEADOW, "affect=_taste")
    weights = random_weights(lab, 2)
    assert np.array_equal(
        lab.record(weights, 1, ["taste"])["taste"][0], -np.diff(lab.wiring.split(weights)["liking"].astype(float))[:, 0]
    )


def test_a_cohort_is_tested_as_the_agents_that_it_became(capsys):
    run = run_in("run", *COHORT)
    arrays, trained = run.test_arrays, agentlab.read_arrays("run/checkpoint.npz")["state.stored"]
    assert np.array_equal(arrays["habit"], trained[:, None] + arrays["length"])
    some = agentlab.retest("run", "agents=4").test_arrays
    assert all(np.array_equal(some[name], arrays[name][:4]) for name in ("fitness", "habit", "home"))
    assert np.array_equal(run.lab.test(run.champions[5:7], 6).fitness, arrays["fitness"][5:7])
    assert len(np.unique(arrays["home"])) == arrays["home"].size  # each test life has a world of its own
    assert "agents=8 or fewer" in refusal(capsys, "test", "run", "agents=12")

    started = run_in("started", *COHORT, "init=run", "agents=3", "learner.episodes=0")
    assert np.array_equal(started.test_arrays["habit"], arrays["habit"][:3])
    # What an agent was only born with follows a changed setting.
    assert not agentlab.retest("run", "affect._habit.free=0").lab.batch(run.champions, 1)["whim"].any()


def test_weights_are_not_taken_into_another_kind_of_network(capsys):
    run_in("run", *FEAR, "arch=ann")
    for other in (["controller.activation=relu"], ["controller=actor", "controller.hidden=20"]):
        assert "controller.activation=logistic" in refusal(capsys, *FEAR, "arch=ann", *other, "init=run")


def test_a_silenced_motor_rests():
    lab = agentlab.compose(*FEAR, "environment.steps=40", "lesion=[pan,tilt:0]")
    seen = lab.record(random_weights(lab), 2, ["gaze_x", "gaze_y"])
    assert (seen["gaze_x"].any(), seen["gaze_y"].min()) == (False, -90)


@agentlab.register
class Doors(agentlab.Environment):
    option = "_push_doors"

    @property
    def max_steps(self):
        return 4

    def channels(self, wiring):
        return [Observation("light", 0, 255, size=2), Action("push", -1, 3), Choice("door", 3)]

    def present(self, tick):
        tick.light = np.random.uniform(0, 255, 2)

    def respond(self, tick):
        tick.reward = (10, 20, 30)[tick.door]


@agentlab.register
class Pointer(agentlab.Body):
    option = "_pointer"

    def channels(self, wiring):
        return [agentlab.Sense("nothing"), agentlab.Motor("finger")]

    def actuate(self, tick):
        tick.door = 8 * tick.finger - 3


@pytest.mark.parametrize("engine", ENGINES)
def test_a_choice_is_the_largest_motor_or_the_nearest_option(engine):
    lab = agentlab.compose("environment=_push_doors", f"engine={engine}", "lesion=[motor_push]")
    seen = lab.record(random_weights(lab, 20, sd=3), 5, ["outputs", "reward", "push", "inputs", "light"])
    assert np.array_equal(seen["reward"], 10 + 10 * seen["outputs"][..., 1:].argmax(2))
    assert (len(np.unique(seen["reward"])), seen["push"].any()) == (3, False)
    np.testing.assert_allclose(seen["inputs"], seen["light"] / 255, 1e-6)

    batch = lab.changed(body={"name": "_pointer"}, lesion=[]).batch(np.zeros((1, 61)), 5)
    batch["outputs"] = [0, 0.43, 0.45, 0.6, 1]
    batch.respond()
    assert batch["reward"].tolist() == [10, 10, 20, 30, 30]


def test_scaled_inputs_are_the_agents_own():
    lab, plain = (agentlab.compose("environment=_push_doors", f"scale_inputs={scales}") for scales in ("true", "false"))
    weights = random_weights(lab)
    blocks, folded = lab.wiring.split(weights[0]), weights[:, : plain.wiring.weight_count].copy()
    own = plain.wiring.split(folded[0])
    own["input_weights"] *= np.exp(-blocks["input_log_scale"])
    own["hidden_bias"] -= own["input_weights"] @ blocks["input_shift"]
    outputs = (each.record(rows, 3, ["outputs"])["outputs"] for each, rows in ((lab, weights), (plain, folded)))
    np.testing.assert_allclose(*outputs, atol=1e-5)
    with pytest.raises(UserError, match="rows of"):
        plain.test(weights, 1)
