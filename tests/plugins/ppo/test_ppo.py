import numpy as np
import pytest
import torch

import agentlab
import cue_task
import strange_controllers
from agentlab import Action, Choice, Environment, Observation, UserError
from agentlab.graph import Machine, Tensor
from agentlab.graph.in_torch import TorchMachine
from agentlab_ppo import training as module
from agentlab_ppo.moments import absorbed
from support import assert_same_run, run_in

CUE = ("environment=_cue", "learner=ppo", "test.trials=400")
SMALL = ("learner.lanes=3", "learner.horizon=7", "learner.epochs=2", "learner.minibatches=2", "learner.unroll=4")
SMALL += ("learner.critic_widths=[4]",)
CARTPOLE = ("+experiment=gym", "environment.id=CartPole-v1", "environment.steps=17", "learner=ppo", *SMALL)


@pytest.fixture(autouse=True)
def _parts():
    cue_task.register()
    strange_controllers.register()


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
    assert score(*CUE, "controller=_hebbian", "learner.steps=15000") == 1


class Aim(Environment):
    """The target is shown far from 0 and in tiny units, and the rewards are huge."""

    option = "_bullseye"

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
    lab, training, _ = trained("environment=_bullseye", "controller=actor", "learner=ppo", "learner.steps=25000")
    assert lab.test(training.champions(), 100).fitness.mean() / 4e4 > -0.1  # aiming at the middle gives -0.4
    blocks = lab.wiring.split(np.asarray(training.champions())[0])
    np.testing.assert_allclose(blocks["input_shift"], [0.01, 7], rtol=0.01)
    np.testing.assert_allclose(np.exp(blocks["input_log_scale"]), [0.0016 / 12**0.5, 1], rtol=0.03)


def test_moments_equal_numpys():
    samples = np.random.default_rng(0).normal(1000, [1, 50], (3, 1, 30, 2)).astype(np.float32)
    outputs = absorbed(
        Tensor.given("moments", 3, 2), Tensor.given("samples", 30, 2).T, Tensor.of([[1] * 20 + [0] * 10])
    )
    arrays = {
        name: np.zeros(each.shape, np.float32) for name, each in zip(("moments", "mean", "scale"), outputs, strict=True)
    }
    Machine().compile(dict(zip(arrays, outputs, strict=True)))(arrays | {"samples": samples})()
    flat = samples[:, :, :20].reshape(-1, 2).astype(float)
    np.testing.assert_allclose([arrays["mean"][:, 0], arrays["scale"][:, 0]], [flat.mean(0), flat.std(0)], rtol=1e-5)


@pytest.mark.parametrize(
    "overrides",
    [
        ("controller=rnn", "affect=_mood", "lesion=[hidden.1:0.7,mood]", "control=yoked"),
        ("controller=_leaky", "lesion=[rates.2,trace.0:0.5]", "lifetime=2"),
        ("controller=_hebbian",),
        ("controller=_rewarded",),
        ("controller=_branching", "agents=2", "vary={controller.slope:{uniform:[1,2]}}"),
    ],
)
def test_the_graph_sees_what_the_engine_did_across_the_ends_of_trials(overrides):
    lab = agentlab.compose(*CUE, *SMALL, *overrides, "learner.rate=0", "scale_inputs=false", "learner.champion=plain")
    for trainee in lab.learner.start(lab, None).trainees:
        trainee.updates[0].row[:] = np.random.default_rng(0).normal(0, 0.7, len(trainee.updates[0].row))
        for index in range(2):
            *_, entropy, divergence, _ = trainee.improve(index)
            assert entropy < 0.692  # so the outputs are not all alike
            assert abs(divergence) < 1e-7


@pytest.mark.parametrize(
    "task", [("environment=_cue", "controller=rnn"), ("environment=_wander", "controller=_hebbian")]
)
def test_the_gradient_through_a_memory_is_the_slope_of_the_loss(task):
    sizes = "learner.horizon=12", "learner.unroll=12", "learner.epochs=1", "learner.minibatches=1", "learner.clip=99"
    lab = agentlab.compose(*task, "learner=ppo", *SMALL, *sizes, "scale_inputs=false", "learner.champion=plain")
    (trainee,) = lab.learner.start(lab, None).trainees
    (update,), rng = trainee.updates, np.random.default_rng(0)
    update.row[:] = rng.normal(0, 0.4, len(update.row))
    trainee.collect(0)
    update.prepare(0, 0, rng)
    update.appraising()()
    learn, row = update.learning(personal=None, descends=False), update.row.copy()
    learn()
    slope, losses = update.arrays["gradient"][: len(row), 0].copy(), []
    for sign in (1, -1):
        update.row[:] = row + sign * 0.003 * slope / np.linalg.norm(slope)
        learn()
        losses.append(update.numbers()[-1])
    assert (losses[0] - losses[1]) / 0.006 == pytest.approx(np.linalg.norm(slope), rel=0.01)


def test_exploration_keeps_a_bounded_action_off_its_bounds():
    def spread(exploration):
        overrides = "environment=_wander", "learner=ppo", "learner.steps=50000", "schedule_length=100000"
        training = trained(*overrides, "learner.noise=0.3", f"learner.exploration={exploration}")[1]
        return training.trainees[0].updates[0].noise()

    # Nothing that it does matters, and logits with a deviation of 1.75 spread the outputs most evenly.
    assert spread(3) == pytest.approx([1.75, 1.75], abs=0.25)
    assert spread(0).max() < 0.6


def test_choices_are_drawn_by_softmax():
    lab = agentlab.compose(*CUE, "environment.delay=0", "learner.horizon=250")
    (trainee,) = lab.learner.start(lab, None).trainees
    trainee.updates[0].row[:] = 0
    lab.wiring.split(trainee.updates[0].row)["output_bias"][:] = 1.5, 0.5
    trainee.collect(0)
    drawn = trainee.updates[0].arrays["tape"][:, trainee.updates[0].plan.objective.explorer.spans["outcome"]][:, 1:3]
    assert drawn.argmax(-1).mean() == pytest.approx(1 / (1 + np.e), abs=0.02)


def test_a_memory_goes_with_its_life_and_each_life_has_its_own_birth():
    agentlab.register(Coin)
    lab = agentlab.compose("environment=_coin", "learner=ppo", *SMALL, "lifetime=2", "learner.horizon=8")
    (trainee,) = lab.learner.start(lab, None).trainees
    trainee.collect(0)
    drawn, age = trainee.updates[0].arrays["tape"][:, 1:3].reshape(4, 2, 3, 2).transpose(3, 0, 1, 2)
    assert (drawn[:, 0] == drawn[:, 1]).all()
    assert len(np.unique(drawn)) == 4 * 3
    assert (age == [[0], [1]]).all()


class Coin(Environment):
    option = "_coin"

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        return [agentlab.Trait("drawn"), Observation("shown", size=2), Choice("answer", 2)]

    def birth(self, tick):
        tick.drawn = np.random.random()

    def present(self, tick):
        tick.shown = tick.drawn, tick.age

    def respond(self, tick):
        pass


class Alternation(Environment):
    """It shows nothing, and pays for each change of sides. An agent with no memory earns only by its noise."""

    option = "_alternation"
    pays_for_change: bool = True

    @property
    def max_steps(self):
        return 11

    def channels(self, wiring):
        return [agentlab.State("last"), Observation("nothing"), Choice("side", 2)]

    def respond(self, tick):
        tick.reward = tick.step > 0 and (tick.side != tick.last) == self.pays_for_change
        tick.last = tick.side


def test_a_champion_keeps_its_noise_only_where_that_helps(tmp_path):
    agentlab.register(Alternation)
    task = "environment=_alternation", "learner=ppo", "learner.steps=1024", "test.trials=400"
    steady = run_in(tmp_path / "steady", *task, "environment.pays_for_change=false")
    assert (steady.result["champion_forms"], steady.test["fitness"]) == ({"noisy": 0, "plain": 1}, 10)
    run = run_in(tmp_path / "run", *task)
    assert run.result["champion_forms"] == {"noisy": 1, "plain": 0}
    assert run.test["fitness"] == pytest.approx(5, abs=0.4)

    def fitness(*overrides):
        return agentlab.retest(run.folder, *overrides).test["fitness"]

    assert fitness() == run.test["fitness"]
    assert fitness("output_noise=false") == 0
    assert fitness("lesion=[hidden.0]") == pytest.approx(5, abs=0.4)
    assert fitness("learner=none", "agents=400") == pytest.approx(5, abs=0.4)
    assert run.lab.record(run.champions, 400, ["reward"])["reward"].sum(0).mean() == run.test["fitness"]
    policy = run.policy()
    policy.reset()
    assert {int(policy(np.zeros(1), 0.0)) for _ in range(11)} == {0, 1}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_gives_the_same_update(device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    overrides = *CUE, *SMALL, "controller=_hebbian", "learner.steps=42", "learner.champion=plain"
    _, ours, metrics = trained(*overrides)
    monkeypatch.setattr(module, "machine_for", lambda name: TorchMachine(torch.device(device)))
    _, theirs, their_metrics = trained(*overrides)
    np.testing.assert_allclose(theirs.champions(), ours.champions(), atol=1e-4)
    assert their_metrics[-1] == pytest.approx(metrics[-1], rel=1e-3, abs=1e-6)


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
    training = lab.learner.start(lab, None)
    for index in range(lab.iterations):
        agentlab.write_arrays(tmp_path / "state.npz", training.state())
        training = lab.learner.start(lab.changed(threads=1 + index % 2), None)
        training.restore(agentlab.read_arrays(tmp_path / "state.npz"))
        assert training.step(index) == metrics[index]
    np.testing.assert_equal(training.state(), whole.state())


class Counting(cue_task.Cue):
    option = "_keeps_count"
    compiles = False

    def present(self, tick):
        tick.objects["seen"] = tick.objects.get("seen", 0) + 1
        tick.cue = np.sin(tick.objects["seen"])


def test_a_trial_that_cannot_be_lived_again_is_not_resumed():
    agentlab.register(Counting)
    lab, training, _ = trained("environment=_keeps_count", "learner=ppo", *SMALL, "learner.steps=42", "engine=python")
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
        (["controller=_spiking"], "cannot be trained by a gradient"),
        (["affect=_weighted"], "'gain' of affect=_weighted"),
        (["learner.minibatches=11"], "fewer than two"),
        (["device=cuda:99"], "no such device"),
    ],
)
def test_refusals(overrides, message, tmp_path):
    with pytest.raises(UserError, match=message):
        run_in(tmp_path / "run", *CUE, *SMALL, "engine=python", *overrides)
