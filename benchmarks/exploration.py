"""The DDPG cohort and the classifier, against their peers."""

import time

import numpy as np
import torch
from torch import nn

import agentlab
import sb3_peer
from agentlab import Table
from agentlab_mnist import classifier
from agentlab_mnist.tasks import Mnist
from timing import blas_note, fastest

EPISODES = 100


def _seconds_per_agent(agents):
    lab = agentlab.compose("+experiment=exploration", "task=digits", f"agents={agents}")
    training, episodes = lab.learner.start(lab, None), 5 if agents > 1 else 50
    training.step(0)
    began = time.perf_counter()
    for episode in range(episodes):
        training.step(episode + 1)
    return (time.perf_counter() - began) / episodes * EPISODES / agents


def cohort():
    ours = [_seconds_per_agent(agents) for agents in (250, 1)]
    rows = [
        [label, mine, theirs, theirs / mine]
        for label, mine, theirs in zip(("250 agents", "one agent"), ours, sb3_peer.seconds_per_agent(), strict=True)
    ]
    columns = ["", "ours", "Stable-Baselines3", "times faster"]
    return Table("DDPG, seconds an agent for 2,000 steps", columns, rows, blas_note())


def training():
    """Random pixels, of MNIST's shape, cost the same as digits."""
    rng, task = np.random.default_rng(0), Mnist(epochs=1)
    pixels, labels = rng.integers(0, 256, (6000, 28, 28), np.uint8), torch.from_numpy(rng.integers(0, 10, 6000))
    images = classifier.as_tensor(pixels, 255)
    flat = images.contiguous()

    def plain():
        layers = nn.Sequential(
            *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Dropout(0.5), nn.Linear(1600, 128), nn.ReLU(), nn.Linear(128, 10)),
        )
        optimiser = torch.optim.Adam(layers.parameters())
        for chosen in torch.randperm(len(labels)).split(task.batch):
            optimiser.zero_grad()
            nn.functional.cross_entropy(layers(flat[chosen]), labels[chosen]).backward()
            optimiser.step()

    ours, theirs = fastest(lambda: classifier.fit(task, images, labels, 10, torch.device("cpu")), plain, repeats=2)
    columns = ["ours", "plain torch loop", "times faster"]
    return Table("The classifier, seconds for 30,000 images", columns, [[5 * ours, 5 * theirs, theirs / ours]])
