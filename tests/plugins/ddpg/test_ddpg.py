import copy
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

import agentlab
import cue_task
import strange_controllers
from agentlab.graph import Machine, Routine
from agentlab.graph.in_torch import TorchMachine
from agentlab_ddpg import training as module
from agentlab_ddpg.update import Graphs
from support import EXPLORATION, assert_same_run, refusal, run_in

RAGGED = ("+experiment=fear", "arch=ann", "learner=ddpg", "environment.steps=30", "learner.episodes=2")


def rectified(*widths):
    return nn.Sequential(*(layer for sizes in pairwise(widths) for layer in (nn.Linear(*sizes), nn.ReLU())))


class PlainCritic(nn.Module):
    def __init__(self, inputs, outputs, settings):
        super().__init__()
        state, action = [inputs, *settings.state_widths], [outputs, *settings.action_widths]
        self.state, self.action = rectified(*state), rectified(*action)
        self.joint = rectified(state[-1] + action[-1], *settings.joint_widths, 1)[:-1]

    def forward(self, states, actions):
        return self.joint(torch.cat([self.state(states), self.action(actions)], 1))


class PlainAgent:
    def __init__(self, lab, actor_weights, critic_weights):
        inputs, outputs, hidden = len(lab.wiring.inputs), len(lab.wiring.outputs), lab.controller.hidden
        activation = {"relu": nn.ReLU, "logistic": nn.Sigmoid, "tanh": nn.Tanh}[lab.controller.activation]
        self.lab, self.widths = lab, [inputs, outputs, 1, 1, inputs]
        self.actor = nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs), nn.Sigmoid())
        self.critic = PlainCritic(inputs, outputs, lab.learner)
        nn.utils.vector_to_parameters(actor_weights.clone(), self.in_our_order(self.actor))
        nn.utils.vector_to_parameters(critic_weights.clone(), self.critic.parameters())
        self.targets = copy.deepcopy((self.actor, self.critic))
        self.optimisers = (
            torch.optim.Adam(self.actor.parameters(), 0.001),
            torch.optim.Adam(self.critic.parameters(), 0.002),
        )

    @staticmethod
    def in_our_order(actor):
        return [actor[0].bias, actor[2].bias, actor[0].weight, actor[2].weight]

    def update(self, transitions):
        states, actions, rewards, goes_on, following = transitions.split(self.widths, 1)
        with torch.no_grad():
            wanted = rewards + 0.99 * goes_on * self.targets[1](following, self.targets[0](following))
        losses = (
            lambda: -self.critic(states, self.actor(states)).mean(),
            lambda: (wanted - self.critic(states, actions)).square().mean(),
        )
        for which in (1, 0):
            self.optimisers[which].zero_grad()
            loss = losses[which]()
            loss.backward()
            self.optimisers[which].step()
            if which:
                self.critic_loss = loss.item()
        for network, target in zip((self.actor, self.critic), self.targets, strict=True):
            for new, old in zip(network.parameters(), target.parameters(), strict=True):
                old.data = 0.005 * new.data + 0.995 * old.data

    def vectors(self):
        lists = {
            "actor.weights": self.in_our_order(self.actor),
            "actor.target": self.in_our_order(self.targets[0]),
            "critic.weights": self.critic.parameters(),
            "critic.target": self.targets[1].parameters(),
        }
        return {name: nn.utils.parameters_to_vector(parameters).detach() for name, parameters in lists.items()}


@pytest.mark.parametrize(
    "overrides",
    [
        EXPLORATION,
        (*RAGGED, "agents=3"),
        (*EXPLORATION, "controller.activation=tanh", "learner.batch=1"),
        (*EXPLORATION, "learner.state_widths=[]", "learner.action_widths=[3,1,5]", "learner.joint_widths=[]"),
        (*EXPLORATION, "learner.action_widths=[]", "learner.batch=37"),
    ],
    ids=["relu", "wide", "tanh", "bare state", "bare action"],
)
@pytest.mark.parametrize("machine", [Machine(), TorchMachine(torch.device("cpu"))], ids=["compiled", "torch"])
def test_a_cohort_update_equals_a_plain_one(overrides, machine):
    lab = agentlab.compose(*overrides, "engine=python")
    state, rng = lab.learner.start(lab, None).state(), np.random.default_rng(0)
    plain = [
        PlainAgent(lab, *(torch.from_numpy(state[f"{name}.weights"][k]) for name in ("actor", "critic")))
        for k in range(3)
    ]
    update = machine.compile(Graphs(lab.learner, lab.networks()[0]).update())
    arrays = {name: state[name].reshape(3, -1, 1) for name in state if name.startswith(("actor", "critic"))}
    for live in ([0, 1, 2], [0, 1, 2], [0, 2], [0, 1, 2], [0, 1, 2]):
        transitions = rng.random((3, sum(plain[0].widths), lab.learner.batch), np.float32)
        mask, losses = np.isin([range(3)], live).astype(np.float32), np.zeros((3, 1, 1), np.float32)
        update(arrays | {"transitions": transitions, "loss": losses}, mask)()
        for k in live:
            plain[k].update(torch.from_numpy(transitions[k].T))
            assert losses[k].item() == pytest.approx(plain[k].critic_loss, rel=1e-3)
    for k, agent in enumerate(plain):
        for name, expected in agent.vectors().items():
            # Adam magnifies the rounding of a gradient near zero. This is a twentieth of the critic's step.
            np.testing.assert_allclose(state[name][k], expected, rtol=0, atol=2e-6 if "target" in name else 1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_gives_the_same_episodes(device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    ours = trained(*AIM, "learner.episodes=2").state()
    monkeypatch.setattr(module, "machine_for", lambda name: TorchMachine(torch.device(device)))
    theirs = trained(*AIM, "learner.episodes=2").state()
    for name in ("replay", "actor.weights", "critic.target", "critic.steps"):
        np.testing.assert_allclose(theirs[name], ours[name], atol=3e-3, err_msg=name)


def trained(*overrides):
    lab = agentlab.compose(*overrides)
    training = lab.learner.start(lab, None)
    for episode in range(lab.iterations):
        training.step(episode)
    return training


@pytest.mark.parametrize("overrides", [EXPLORATION, RAGGED], ids=["even", "ragged"])
def test_an_agent_does_not_depend_on_the_others(overrides):
    states = []
    for agents in (2, 70):
        lab = agentlab.compose(*overrides, f"agents={agents}")
        training = lab.learner.start(lab, None)
        training.step(0)
        states.append(training.state())
    few, many = states
    for name in ("noise", "traits", "stored", "actor.steps", "actor.weights", "critic.weights"):
        assert np.array_equal(few[name], many[name][:2])
    assert np.array_equal(few["replay"], many["replay"][:2, : few["replay"].shape[1]])
    assert not np.array_equal(few["actor.weights"][0], few["actor.weights"][1])


def test_results_do_not_depend_on_threads():
    for threads in (1, 2):
        run_in(threads, *EXPLORATION, "agents=70", f"threads={threads}")
    assert_same_run("1", "2")


class Aim(agentlab.Environment):
    """A miss is paid for a step later, so only a critic that looks ahead can teach the actor."""

    option = "_aim"

    @property
    def max_steps(self):
        return 25

    def channels(self, wiring):
        return [agentlab.Observation("mark", -1, 1), agentlab.Observation("miss", 0, 2), agentlab.Action("shot", -1, 1)]

    def present(self, tick):
        tick.mark = 1.6 * np.random.random() - 0.8

    def respond(self, tick):
        tick.reward = -tick.miss
        tick.miss = abs(tick.shot - tick.mark)


agentlab.register(Aim)
AIM = ("environment=_aim", "controller=actor", "learner=ddpg", "agents=3", "device=cpu")


def test_every_agent_improves_over_a_run():
    run = agentlab.run(*AIM, "learner.episodes=80", "learner.gamma=0.8", "learner.tau=0.05", "test.trials=20")
    untrained = -24 * 0.4  # always the middle; a perfect agent gets 0
    assert run.history["reward"][0].mean() == pytest.approx(untrained, rel=0.25)
    assert run.test_arrays["fitness"].mean(1).min() > untrained / 4


def test_a_strangers_controller_learns_and_its_lesion_holds():
    strange_controllers.register()
    learning = "learner.episodes=80", "learner.gamma=0.8", "learner.tau=0.05", "learner.actor_rate=0.01"
    overrides = *AIM, *learning, "controller=_by_hand", "lesion=[rates.1]"
    lab, before, after = agentlab.compose(*overrides), trained(*overrides, "learner.episodes=0"), trained(*overrides)
    assert np.median(lab.test(after.champions(), 20).fitness.mean(1)) > -24 * 0.4 / 3
    then, now = (lab.wiring.split(np.asarray(each.champions()))["into"] for each in (before, after))
    assert (then != now).any((0, 2)).tolist() == [unit != 1 for unit in range(6)]


@pytest.mark.parametrize(
    ("overrides", "capacity"), [(AIM, 40), (AIM, 7), ((*RAGGED, "agents=3", "environment.steps=70"), 90)]
)
def test_an_update_samples_the_agents_own_latest_transitions(overrides, capacity, monkeypatch):
    seen = [[], [], []]

    class Spy(Machine):
        def compile(self, outputs):
            return lambda arrays, when: Routine(len(when), None, partial(look, arrays, when))

    def look(arrays, when, turn):
        for agent in np.flatnonzero(when[turn]):
            newest = [arrays["tape"][agent, turn, span] for span in training.plan.graphs.explorer.transition]
            seen[agent].append(np.concatenate(newest).tobytes())
            assert {row.tobytes() for row in arrays["transitions"][agent].T} == set(seen[agent][-capacity:])

    monkeypatch.setattr(module, "machine_for", lambda name: Spy())
    lab = agentlab.compose(
        *overrides, f"learner.replay={capacity}", "learner.batch=2000", "learner.episodes=3", "threads=1"
    )
    training = lab.learner.start(lab, None)
    for episode in range(3):
        training.step(episode)
    assert training.state()["stored"].tolist() == [len(rows) for rows in seen]
    assert max(map(len, seen)) > capacity


def test_only_termination_stops_the_look_ahead():
    for overrides, last in ((EXPLORATION, 1), (RAGGED, 0)):
        lab = agentlab.compose(*overrides, "agents=1")
        training = lab.learner.start(lab, None)
        training.step(0)
        goes_on = training.state()["replay"][0, :, len(lab.wiring.inputs) + len(lab.wiring.outputs) + 1]
        assert goes_on.tolist() == [1] * (len(goes_on) - 1) + [last]


def test_what_it_cannot_train_is_refused_with_the_reason(capsys):
    assert "no memory" in refusal(capsys, "+experiment=fear", "arch=rnn", "learner=ddpg")
    assert "continuous" in refusal(capsys, "+experiment=gym", "environment.id=CartPole-v1", "learner=ddpg")
    deep = f"learner.joint_widths=[{','.join(['1000'] * 1000)}]"
    assert "GB" in refusal(capsys, *EXPLORATION, "agents=1", "learner.batch=65536", deep)


def test_another_parts_weights_are_refused_by_name(capsys):
    cue_task.register()
    assert "'gain' of affect=_weighted" in refusal(capsys, *RAGGED, "affect=_weighted")


def test_a_loss_that_is_not_finite_fails_the_run(capsys):
    assert "in episode 0" in refusal(capsys, *EXPLORATION, "learner.critic_rate=1e30", "hydra.run.dir=run")
    assert agentlab.Run("run").status == "failed"
