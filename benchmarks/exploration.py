"""The DDPG cohort and the classifier, against their peers."""

import numpy as np
import torch
from torch import nn

import agentlab
import sb3_peer
from agentlab import Table
from agentlab.engine.compiled import target
from agentlab_mnist import classifier
from agentlab_mnist.tasks import Mnist
from timing import fastest

EPISODES, STEPS_IN_EACH = 100, 20


def _training(agents, episodes):
    """A function that trains a cohort anew, with the task, the feelings and the statistics of a real run."""
    lab = agentlab.compose("+experiment=exploration", "task=digits", f"agents={agents}", "device=cpu")

    training = lab.learner.start(lab, None)
    first = {name: values.copy() for name, values in training.state().items()}

    def train():
        training.restore(first)
        for episode in range(episodes):
            training.step(episode)

    return train


def cohort():
    """Prefix NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma to hold ours and XLA's own code to AVX2."""
    import jax_ddpg_peer

    rows, cores = [], jax_ddpg_peer.CORES
    for agents, episodes in ((250 // cores * cores, 20), (16 * cores, EPISODES), (1, EPISODES)):
        peers = jax_ddpg_peer.trainings(agents, episodes * STEPS_IN_EACH)
        ours, *theirs = np.array(fastest(_training(agents, episodes), *peers, repeats=2)) * EPISODES / episodes / agents
        rows.append([agents, ours, min(theirs), min(theirs) / ours])
    cpu = target.cpu()
    note = f"{cores} cores, as {cpu.name} with {cpu.register} lanes. JAX's time is the better of vmap and lax.map."
    return Table("DDPG, seconds an agent for 2,000 steps", ["agents", "ours", "JAX", "times faster"], rows, note)


def cohort_against_sb3():
    """Stable-Baselines3 is the usual choice, but a far weaker peer."""
    ours = [fastest(_training(agents, EPISODES), repeats=1)[0] / agents for agents in (64, 1)]
    rows = [
        [label, mine, theirs, theirs / mine]
        for label, mine, theirs in zip(("64 agents", "one agent"), ours, sb3_peer.seconds_per_agent(), strict=True)
    ]
    return Table("DDPG, seconds an agent for 2,000 steps", ["", "ours", "Stable-Baselines3", "times faster"], rows)


def training():
    """Random pixels, of MNIST's shape. The timing leaves out compiling, which a training does once."""
    rng, task = np.random.default_rng(0), Mnist(epochs=1)
    pixels, labels = rng.integers(0, 256, (30_000, 28, 28), np.uint8), torch.from_numpy(rng.integers(0, 10, 30_000))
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

    def own():
        with classifier.single_threaded_workers() as workers:
            classifier.fit(task, images, labels, 10, torch.device("cpu"), workers)

    ours, theirs = fastest(own, plain, repeats=2)
    columns = ["ours", "plain torch loop", "times faster"]
    return Table("The classifier, seconds for 30,000 images", columns, [[ours, theirs, theirs / ours]])
