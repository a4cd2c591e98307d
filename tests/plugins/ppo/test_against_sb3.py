"""Stable-Baselines3 is led through one of our rollouts, and works out its own advantages, loss and gradients."""

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

import agentlab
from agentlab import Action, Choice, Environment, Observation
from agentlab_ppo.parameters import NOISE, critic_layers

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


class Replayed(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, rollout, lane, action_space):
        self.rollout, self.lane, self.action_space, self.taken = rollout, lane, action_space, 0
        self.last = np.zeros((HORIZON, LANES, 3), np.float32)
        self.last[rollout.truncated] = rollout.last_inputs

    def reset(self, *, seed=None, options=None):
        return self.rollout.inputs[self.taken, self.lane], {}

    def step(self, action):
        at, self.taken = (self.taken, self.lane), self.taken + 1
        ended, truncated = self.rollout.ended[at], self.rollout.truncated[at]
        seen = self.last[at] if ended else self.rollout.inputs[self.taken, self.lane]
        return seen, self.rollout.rewards[at], ended and not truncated, truncated, {}


def twins(policy, settings):
    """Their parameter for each of our blocks."""
    critic = [*policy.mlp_extractor.value_net[::2], policy.value_net]
    names = [("input_weights", "hidden_bias"), ("output_weights", "output_bias"), *critic_layers(settings)]
    layers = zip(names, [policy.mlp_extractor.policy_net[0], policy.action_net, *critic], strict=True)
    found = {name: each for pair, layer in layers for name, each in zip(pair, (layer.weight, layer.bias), strict=True)}
    return found | ({NOISE: policy.log_std} if hasattr(policy, "log_std") else {})


def prepared(actions, epochs):
    agentlab.register(Drift)
    sizes = f"learner.lanes={LANES}", f"learner.horizon={HORIZON}", f"controller.hidden={HIDDEN}"
    lab = agentlab.compose(
        *("environment=_drift", f"environment.actions={actions}", "controller.activation=tanh", "engine=python"),
        *("learner=ppo", *sizes, "learner.minibatches=1", f"learner.epochs={epochs}", "learner.entropy_weight=0.05"),
        *("scale_inputs=false", "learner.scale_returns=false", "learner.critic_widths=[7,4]"),
    )
    settings, training, rng = lab.learner, lab.learner.start(lab, None), np.random.default_rng(0)
    own = training.own[0] = training.updater.new_agent(0)
    for values in (training.rows[0], own["learnt"]):
        values[:] = rng.normal(0, 0.5, len(values))
    rollout = training.collect(0, 0)
    assert rollout.truncated.sum() > 1
    assert (rollout.ended & ~rollout.truncated).sum() > 1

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
    weights, theirs = training.updater.parameters(training.rows[0], own)[1], twins(model.policy, settings)
    for name, parameter in theirs.items():
        parameter.data.copy_(weights[name].detach())

    chosen = np.stack([rollout.taken[..., span].argmax(-1) for span in (slice(0, 3), slice(-2, None))], -1)
    script = iter(torch.tensor({"continuous": rollout.drawn, "choice": chosen[..., 0], "choices": chosen}[actions]))

    def act_as_we_did(observations):
        action = next(script).float()
        return action, *model.policy.evaluate_actions(observations, action)[:2]

    model.policy.forward = act_as_we_did
    return training, rollout, model, weights, theirs


@pytest.mark.parametrize("actions", SPACES)
def test_loss_and_gradients(actions):
    training, rollout, model, weights, theirs = prepared(actions, epochs=1)
    steps, rng = training.updater.steps(weights, training.own[0], rollout), np.random.default_rng(1)
    train, model.max_grad_norm = model.train, np.inf

    def move_then_train():  # so that some ratios are clipped
        for name, parameter in theirs.items():
            parameter.data += torch.tensor(rng.normal(0, 0.2, parameter.shape))
            weights[name].data.copy_(parameter.data)
        train()

    model.train = move_then_train
    model.learn(HORIZON * LANES, log_interval=None)
    logged, (loss, error, _) = model.logger.name_to_value, training.updater.objective.loss(weights, steps)
    assert 0.1 < logged["train/clip_fraction"] < 0.9
    assert (loss.item(), error.item()) == pytest.approx((logged["train/loss"], logged["train/value_loss"]), rel=1e-5)
    loss.backward()
    for name, parameter in theirs.items():
        assert parameter.grad.abs().max() > 1e-3
        np.testing.assert_allclose(weights[name].grad, parameter.grad, rtol=1e-4, atol=1e-5, err_msg=name)


def test_weights_after_several_steps_of_adam():
    training, rollout, model, before, theirs = prepared("continuous", epochs=4)
    model.learn(HORIZON * LANES)
    training.updater.update(training.rows[0], training.own[0], rollout, 0.05, np.random.default_rng(0))
    after = training.updater.parameters(training.rows[0], training.own[0])[1]
    for name, parameter in theirs.items():
        assert (after[name] - before[name]).abs().max() > 0.02
        np.testing.assert_allclose(after[name].detach(), parameter.detach(), atol=1e-4, err_msg=name)
