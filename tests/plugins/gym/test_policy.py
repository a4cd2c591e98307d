"""A champion in a loop that is not ours."""

import gymnasium
import numpy as np
import pytest

import agentlab
from agentlab import Policy, UserError
from agentlab.engine.work import describe_lives
from agentlab_gym.envs import make_env
from support import random_weights

AGENT = "controller=rnn", "affect=dread", "affect.dread.reward_weight=1"
SMALL = "learner=es", "learner.generations=2", "learner.population=4", "learner.trials=1", "test.trials=3"


def play(policy, task, seed=None):
    policy.reset()
    observation, info = task.reset(seed=seed)
    action, total = policy(observation, info=info), 0.0
    while action is not None:
        assert action in task.action_space
        step = task.step(action)
        action, total = policy(*step), total + step[4].get("task_reward", step[1])
    return total


@pytest.mark.parametrize(
    ("name", "more"),
    [("Pendulum-v1", ["scale_inputs=true", "evolve=[affect.dread.rate]"]), ("CartPole-v1", ["lifetime=2"])],
)
def test_it_scores_in_gymnasium_what_its_test_says(name, more):
    run = agentlab.run("+experiment=gym", f"environment.id={name}", "environment.steps=40", *AGENT, *SMALL, *more)
    policy, task, lifetime = run.policy(), gymnasium.make(name, 40), run.lab.lifetime or 1
    seeds = np.transpose([run.lab.batch(run.champions, 3, age=age)["task_seed"] for age in range(lifetime)])
    scores = [[play(policy, task, int(seed)) for seed in life] for life in seeds]
    np.testing.assert_allclose(np.mean(scores, axis=1), run.test_arrays["fitness"][0], rtol=1e-12)
    last = run.lab.record(run.champions, 1, ["feelings"], age=lifetime - 1, first=2)["feelings"][-1, 0]
    np.testing.assert_allclose(list(policy.feelings.values()), last, rtol=1e-12)


@pytest.mark.parametrize("outside", [(), ("affect=dread", "affect.dread.reward_weight=5")])
def test_it_lives_a_users_task_as_in_its_test(outside, monkeypatch):
    task = "environment=burrow", "environment.effort=true", "engine=scalar", "lifetime=3"
    lab = agentlab.compose(*task, *AGENT, "lesion=[sensed_health]")
    weights, env = random_weights(lab, sd=2, seed=3), make_env(*task, *outside)

    def as_in_the_test(seed, stream, owner, first, **more):
        return describe_lives(seed, ("test",), owner=0 * owner, first=first, **more)

    monkeypatch.setattr("agentlab.experiment.cohort.describe_lives", as_in_the_test)
    policy = Policy(lab, weights)
    scores = np.reshape([play(policy, env) for _ in range(6)], (2, 3))
    tested = lab.test(weights, 2)
    assert len(np.unique(scores)) > 3
    np.testing.assert_allclose(scores.mean(0), tested.by_age["fitness"][0], rtol=1e-5)
    last = lab.record(weights, 1, ["link"], age=2, first=1)["link"][-1, 0]
    assert last.any()
    np.testing.assert_allclose(policy["link"], last, rtol=1e-5)


def test_each_agent_of_a_cohort_keeps_what_it_has_learnt():
    task = "+experiment=gym", "environment.id=Pendulum-v1", "environment.steps=20", "affect=dread", "engine=python"
    run = agentlab.run(*task, "learner=ddpg", "learner.episodes=2", "agents=2", "test.trials=1")
    seed = int(run.lab.batch(run.champions, 1)["task_seed"][1])
    assert play(run.policy(1), gymnasium.make("Pendulum-v1", 20), seed) == pytest.approx(
        run.test_arrays["fitness"][1, 0], rel=1e-12
    )
    with pytest.raises(UserError, match="0 to 1"):
        run.policy(2)


def test_it_refuses_to_go_on_without_what_it_needs():
    lab = agentlab.compose(
        "+experiment=gym", "environment.id=CartPole-v1", "affect=dread", "lifetime=2", "engine=python"
    )
    policy, seen = Policy(lab, random_weights(lab)), np.zeros(4)
    policy(seen)
    with pytest.raises(UserError, match="reward"):
        policy(seen)
    with pytest.raises(UserError, match="4 numbers"):
        policy(np.zeros(3), 1.0)
    with pytest.raises(UserError, match="last trial ended"):
        policy.reset()
    assert policy(seen, 1.0, True) is None
    with pytest.raises(UserError, match="reset"):
        policy(seen, 1.0)
    lab = agentlab.compose("environment=burrow", "engine=python")
    with pytest.raises(UserError, match="hawk"):
        Policy(lab, random_weights(lab))(seen)
    with pytest.raises(UserError, match="body=direct"):
        Policy(lab, random_weights(lab))(seen, info=make_env("+experiment=fear").reset()[1])
