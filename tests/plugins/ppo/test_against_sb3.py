"""Stable-Baselines3 is led through one of our rollouts, and works out its own advantages, loss and gradients."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

import agentlab
from agentlab import Action, Choice, Environment, Observation, split_weights
from agentlab_ppo.parameters import NOISE

LANES, HORIZON, HIDDEN = 3, 20, 5
SPACES = {
    "continuous": gymnasium.spaces.Box(-50, 50, (2,)),
    "choice": gymnasium.spaces.Discrete(3),
    "choices": gymnasium.spaces.MultiDiscrete([3, 2]),
}


class Drift(Environment):
    """Trials end in both ways."""

    option = "_drift"
    time_limit = True
    actions: str = "choice"

    @property
    def max_steps(self):
        return 6

    def channels(self, wiring):
        choices = [Choice("first", 3), Choice("second", 2)][: 1 + (self.actions == "choices")]
        return [
            Observation("place", size=3),
            *([Action("push", -1, 1, 2)] if self.actions == "continuous" else choices),
        ]

    def present(self, tick):
        tick.place += np.random.normal(0, 1, 3)

    def respond(self, tick):
        tick.reward = tick.actions[0] * tick.place[0]
        tick.terminated = np.random.random() < 0.12


def rollout_of(update):
    """The tape by name, each as (step, lane, ...)."""
    explorer, tape = update.plan.objective.explorer, update.arrays["tape"].reshape(HORIZON, LANES, -1)
    names, sizes = zip(*explorer.outcome, strict=True)
    found = dict(zip(names, np.split(tape[..., explorer.spans["outcome"]], np.cumsum(sizes), -1), strict=False))
    return SimpleNamespace(**found, **{part: tape[..., explorer.spans[part]] for part in ("seen", "landed")})


class Replayed(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, rollout, lane, action_space):
        self.rollout, self.lane, self.action_space, self.taken = rollout, lane, action_space, 0

    def reset(self, *, seed=None, options=None):
        return self.rollout.seen[self.taken % HORIZON, self.lane], {}

    def step(self, action):
        rollout, at, self.taken = self.rollout, (self.taken, self.lane), self.taken + 1
        return (
            rollout.landed[at],
            rollout.reward[at][0],
            rollout.terminated[at][0] > 0,
            rollout.truncated[at][0] > 0,
            {},
        )


def twins(policy):
    """Their parameter for each of our blocks."""
    critic = [*policy.mlp_extractor.value_net[::2], policy.value_net]
    names = [("input_weights", "hidden_bias"), ("output_weights", "output_bias")]
    names += [(f"critic{place}", f"critic{place}_bias") for place in range(len(critic))]
    layers = zip(names, [policy.mlp_extractor.policy_net[0], policy.action_net, *critic], strict=True)
    found = {name: each for pair, layer in layers for name, each in zip(pair, (layer.weight, layer.bias), strict=True)}
    return found | ({NOISE: policy.log_std} if hasattr(policy, "log_std") else {})


def blocks_of(update, name):
    layouts = update.plan.objective.layouts
    return split_weights(layouts["actor"] + layouts["critic"], update.arrays[name][:, 0])


def prepared(actions, epochs):
    agentlab.register(Drift)
    sizes = f"learner.lanes={LANES}", f"learner.horizon={HORIZON}", f"controller.hidden={HIDDEN}"
    lab = agentlab.compose(
        *("environment=_drift", f"environment.actions={actions}", "controller.activation=tanh", "engine=python"),
        *("learner=ppo", *sizes, "learner.minibatches=1", f"learner.epochs={epochs}", "learner.entropy_weight=0.05"),
        *("scale_inputs=false", "learner.scale_returns=false", "learner.critic_widths=[7,4]", "learner.champion=plain"),
    )
    settings, (trainee,) = lab.learner, lab.learner.start(lab, None).trainees
    (update,) = trainee.updates
    update.arrays["weights"][:] = np.random.default_rng(0).normal(0, 0.5, update.arrays["weights"].shape)
    trainee.collect(0)
    rollout = rollout_of(update)
    assert rollout.truncated.sum() > 1
    assert rollout.terminated.sum() > 1
    goes_on = (rollout.terminated + rollout.truncated)[:-1, :, 0] == 0
    np.testing.assert_array_equal(rollout.landed[:-1][goes_on], rollout.seen[1:][goes_on])

    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda lane=lane: Replayed(rollout, lane, SPACES[actions]) for lane in range(LANES)]),
        policy_kwargs={"net_arch": {"pi": [HIDDEN], "vf": settings.critic_widths}},
        n_steps=HORIZON,
        batch_size=HORIZON * LANES,
        n_epochs=epochs,
        learning_rate=0.05,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        max_grad_norm=settings.gradient_limit,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    weights, theirs = blocks_of(update, "weights"), twins(model.policy)
    for name, parameter in theirs.items():
        parameter.data.copy_(torch.tensor(weights[name]))

    chosen = np.stack([rollout.drawn[..., span].argmax(-1) for span in (slice(0, 3), slice(-2, None))], -1)
    script = iter(torch.tensor({"continuous": rollout.drawn, "choice": chosen[..., 0], "choices": chosen}[actions]))

    def act_as_we_did(observations):
        action = next(script).float()
        return action, *model.policy.evaluate_actions(observations, action)[:2]

    model.policy.forward = act_as_we_did
    update.prepare(0.05, 0, np.random.default_rng(0))
    update.appraising()()
    return update, model, weights, theirs


@pytest.mark.parametrize("actions", SPACES)
def test_loss_and_gradients(actions):
    update, model, weights, theirs = prepared(actions, epochs=1)
    train, model.max_grad_norm, rng = model.train, np.inf, np.random.default_rng(1)

    def move_then_train():  # so that some ratios are clipped
        for name, parameter in theirs.items():
            parameter.data += torch.tensor(rng.normal(0, 0.2, parameter.shape))
            weights[name][:] = parameter.data
        train()

    model.train = move_then_train
    model.learn(HORIZON * LANES, log_interval=None)
    update.learning(personal=None, descends=False)()
    logged, (*_, error, _, divergence, actors_loss) = model.logger.name_to_value, update.numbers()
    assert 0.1 < logged["train/clip_fraction"] < 0.9
    wanted = [logged[f"train/{name}"] for name in ("loss", "value_loss", "approx_kl")]
    assert [actors_loss + 0.5 * error, error, divergence] == pytest.approx(wanted, rel=2e-5)
    for name, parameter in theirs.items():
        assert parameter.grad.abs().max() > 1e-3
        found = blocks_of(update, "gradient")[name]
        np.testing.assert_allclose(found, parameter.grad, rtol=1e-4, atol=1e-5, err_msg=name)


def test_weights_after_several_steps_of_adam():
    update, model, weights, theirs = prepared("continuous", epochs=4)
    before = {name: block.copy() for name, block in weights.items()}
    model.learn(HORIZON * LANES)
    update.learning(personal=None)()
    for name, parameter in theirs.items():
        assert np.abs(weights[name] - before[name]).max() > 0.02
        np.testing.assert_allclose(weights[name], parameter.detach(), atol=1e-4, err_msg=name)
