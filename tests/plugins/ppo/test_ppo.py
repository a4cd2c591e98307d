import numpy as np
import pytest
import torch

import agentlab
import cue_task
from agentlab import Action, Environment, Observation, UserError
from agentlab_ppo.moments import absorb, no_moments
from support import assert_same_run, run_in

CUE = ("environment=_cue", "learner=ppo", "test.trials=400")
SMALL = ("learner.lanes=3", "learner.horizon=7", "learner.epochs=2", "learner.minibatches=2", "learner.unroll=4")
CARTPOLE = ("+experiment=gym", "environment.id=CartPole-v1", "environment.steps=17", "learner=ppo", *SMALL)


@pytest.fixture(autouse=True)
def _parts():
    cue_task.register()


def trained(*overrides):
    lab = agentlab.compose(*overrides)
    training = lab.learner.start(lab, None)
    return lab, training, [training.step(index) for index in range(lab.iterations)]


def score(*overrides):
    lab, training, _ = trained(*overrides)
    return lab.test(training.champions(), 400).fitness.mean()


def test_a_cue_is_remembered_only_with_a_memory():
    assert score(*CUE, "controller=rnn", "learner.steps=12000") == 1
    assert score(*CUE, "controller=ann", "learner.steps=12000") < 0.6
    assert score(*CUE, "controller=ann", "learner.steps=3000", "environment.delay=0") == 1


def test_a_strangers_controllers_learn():
    assert score(*CUE, "controller=_leaky", "learner.steps=15000") == 1
    assert score(*CUE, "controller=_stack", "learner.steps=3000", "environment.delay=0") == 1


class Aim(Environment):
    """The target is shown far from 0 and in tiny units, and the rewards are huge."""

    option = "_aim"

    @property
    def max_steps(self):
        return 4

    def channels(self, wiring):
        return [Observation("shown"), Observation("still"), Action("aim", -1, 1)]

    def present(self, tick):
        tick.shown, tick.still = 0.01 + 0.001 * np.random.uniform(-0.8, 0.8), 7

    def respond(self, tick):
        tick.reward = -1e4 * abs(tick.aim - 1000 * (tick.shown - 0.01))


def test_continuous_actions_are_learnt_at_any_scale_and_the_scaling_is_the_agents():
    agentlab.register(Aim)
    lab, training, _ = trained("environment=_aim", "controller=actor", "learner=ppo", "learner.steps=25000")
    assert lab.test(training.champions(), 100).fitness.mean() / 4e4 > -0.1  # aiming at the middle gives -0.4
    blocks = lab.wiring.split(np.asarray(training.champions())[0])
    np.testing.assert_allclose(blocks["input_shift"], [0.01, 7], rtol=0.01)
    np.testing.assert_allclose(np.exp(blocks["input_log_scale"]), [0.0016 / 12**0.5, 1], rtol=0.03)


def test_moments_equal_numpys():
    samples, moments = np.random.default_rng(0).normal(1000, [1, 50], (90, 2)), no_moments(2)
    found = [absorb(moments, piece) for piece in np.split(samples, [1, 30])][-1]
    np.testing.assert_allclose(found, [samples.mean(0), samples.std(0)])


@pytest.mark.parametrize(
    "overrides",
    [
        ("controller=rnn", "affect=_mood", "lesion=[hidden.1:0.7,mood]", "control=yoked"),
        ("controller=_leaky", "lesion=[rates.2,trace.0:0.5]", "lifetime=2"),
        ("controller=_stack", "lesion=[middle.1:0.9]"),
    ],
)
def test_torch_sees_what_the_engine_did_across_the_ends_of_trials(overrides):
    lab = agentlab.compose(*CUE, *SMALL, *overrides, "learner.horizon=14", "engine=python")
    training = lab.learner.start(lab, None)
    training.rows[:] = np.random.default_rng(0).normal(0, 0.5, training.rows.shape)
    rollout, updater = training.collect(0, 0), training.updater
    weights = updater.parameters(training.rows[0], training.own[0])[1]
    steps = updater.select(updater.steps(weights, training.own[0], rollout), updater.runs())
    assert rollout.logits.std() > 0.05
    assert updater.objective.loss(weights, steps)[2].abs().max() < 1e-5


def test_choices_are_drawn_by_softmax():
    lab = agentlab.compose(*CUE, "environment.delay=0", "learner.horizon=250")
    training = lab.learner.start(lab, None)
    training.rows[:] = 0
    lab.wiring.split(training.rows[0])["output_bias"][:] = 1.5, 0.5
    assert training.collect(0, 0).taken.argmax(-1).mean() == pytest.approx(1 / (1 + np.e), abs=0.02)


def test_a_feeling_in_the_reward_is_what_is_maximised():
    sour = "affect=_mood", "affect._mood.reward_weight=-5", "affect._mood.reward_on=level"
    lab, training, metrics = trained(*CUE, *sour, "environment.delay=0", "learner.steps=8000")
    assert lab.test(training.champions(), 100).fitness.mean() == 0
    assert metrics[-1]["task_return"] < 0.2


@pytest.mark.parametrize(
    "overrides",
    [
        (*CARTPOLE, "controller=rnn", "affect=_mood", "agents=2"),
        (*CARTPOLE, "environment.id=Pendulum-v1", "affect=_mood", "lifetime=2", "control=yoked"),
        (*CUE, *SMALL, "controller=rnn"),
    ],
)
def test_resuming_is_exact_at_every_checkpoint(overrides, tmp_path):
    lab, whole, metrics = trained(*overrides, "learner.steps=126")
    training, threads = lab.learner.start(lab, None), torch.get_num_threads()
    for index in range(lab.iterations):
        agentlab.write_arrays(tmp_path / "state.npz", training.state())
        training = lab.learner.start(lab.changed(threads=1 + index % 2), None)
        training.restore(agentlab.read_arrays(tmp_path / "state.npz"))
        assert training.step(index) == metrics[index]
    np.testing.assert_equal(training.state(), whole.state())
    assert torch.get_num_threads() == threads


class Counting(cue_task.Cue):
    option = "_counting"
    compiles = False

    def present(self, tick):
        tick.objects["seen"] = tick.objects.get("seen", 0) + 1
        tick.cue = np.sin(tick.objects["seen"])


def test_a_trial_that_cannot_be_lived_again_is_not_resumed():
    agentlab.register(Counting)
    lab, training, _ = trained("environment=_counting", "learner=ppo", *SMALL, "learner.steps=42", "engine=python")
    with pytest.raises(UserError, match="cannot be resumed exactly"):
        lab.learner.start(lab, None).restore(training.state())


def test_agents_share_nothing():
    one, three = (trained(*CUE, *SMALL, "learner.steps=63", f"agents={count}")[1].champions() for count in (1, 3))
    np.testing.assert_array_equal(one[0], three[0])
    assert len({row.tobytes() for row in three}) == 3


def test_the_curve_never_shows_part_of_a_trial():
    metrics = trained(*CARTPOLE, "environment.id=MountainCar-v0", "environment.steps=30", "learner.steps=126")[2]
    assert [row["mean"] for row in metrics] == [-30] * 6


def test_a_run_is_extended_tested_and_continued(tmp_path):
    task = (*CARTPOLE, "affect=_mood", "test.trials=4")
    short = run_in(tmp_path / "short", *task, "learner.steps=63")
    assert short.champions.identities.learnt
    assert agentlab.retest(short.folder, f"hydra.run.dir={tmp_path / 'again'}").test == short.test
    further = run_in(tmp_path / "further", *task, "learner.steps=21", f"init={short.folder}")
    then, now = (run.lab.wiring.split(np.asarray(run.champions)) for run in (short, further))
    np.testing.assert_array_equal(then["input_shift"], now["input_shift"])
    assert 0 < np.abs(then["input_weights"] - now["input_weights"]).max() < 0.1

    agentlab.resume(short.folder, "learner.steps=126")
    run_in(tmp_path / "long", *task, "learner.steps=126", "schedule_length=3")
    assert_same_run(tmp_path / "short", tmp_path / "long")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["controller=_opaque"], "no form in torch"),
        (["controller=_forgetful"], "act_in_torch and act give different 'trace'"),
        (["learner.minibatches=11"], "fewer than two"),
        (["device=cuda:99"], "no such device"),
    ],
)
def test_refusals(overrides, message, tmp_path):
    with pytest.raises(UserError, match=message):
        run_in(tmp_path / "run", *CUE, *SMALL, "engine=python", *overrides)


def test_the_checker_holds_the_torch_form_to_act():
    setting = "environment=_cue", "engine=python"
    assert agentlab.check(cue_task.Leaky, *setting)["torch matches"] is None
    assert "different 'trace'" in agentlab.check(cue_task.Forgetful, *setting)["torch matches"]
