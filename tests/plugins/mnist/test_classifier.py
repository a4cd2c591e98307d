from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import agentlab
from agentlab import Lab, UserError
from agentlab_mnist import classifier, pool
from agentlab_mnist.images import Images
from agentlab_mnist.network import Network
from agentlab_mnist.tasks import Digits
from support import EXPLORATION, run_in

TASK = Digits(epochs=2, batch=100, filters=(8, 12), hidden=16)
RNG = np.random.default_rng(0)
# Half the pixels are zero, so that pooling meets ties, as it does in MNIST.
PIXELS = RNG.integers(0, 256, (460, 21, 19, 2), np.uint8) * (np.arange(21) < 11)[:, None, None]
DATA = Images(PIXELS, RNG.integers(0, 3, 460))


def plain_network():
    return nn.Sequential(
        *(nn.Conv2d(2, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 12, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.5), nn.Linear(108, 16), nn.ReLU(), nn.Linear(16, 3)),
    )


@pytest.fixture(params=[0, np.inf], ids=["fused", "torch"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(classifier, "_PIXELS_WORTH_COMPILING", request.param)


@pytest.mark.parametrize("fused", [True, False])
def test_the_gradients_are_those_of_a_plain_network(fused):
    torch.manual_seed(0)
    ours, plain = Network(TASK, (2, 21, 19), 3, fused), plain_network().eval()
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(ours.parameters()), plain.parameters())
    images, labels = classifier.as_tensor(PIXELS[:9], 255), torch.from_numpy(DATA.labels[:9])
    found, expected = (
        torch.autograd.grad(nn.functional.cross_entropy(network(images), labels), list(network.parameters()))
        for network in (ours, plain)
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-7)


@pytest.mark.usefixtures("either_way")
def test_training_in_shards_equals_a_plain_loop():
    images, labels = classifier.as_tensor(PIXELS, 255), torch.from_numpy(DATA.labels)
    torch.manual_seed(TASK.seed)
    plain = plain_network()
    optimiser = torch.optim.Adam(plain.parameters())
    for _ in range(TASK.epochs):
        for chosen in torch.randperm(230).split(TASK.batch):
            optimiser.zero_grad()
            nn.functional.cross_entropy(plain(images[chosen]), labels[chosen]).backward()
            optimiser.step()
    expected = plain.eval()(images[230:]).softmax(1).max(1).values.detach()
    np.testing.assert_allclose(classifier.train_and_predict(TASK, DATA, DATA, "cpu")["confidence"], expected, atol=1e-5)


@pytest.mark.usefixtures("either_way")
def test_the_answers_do_not_depend_on_the_cores(monkeypatch):
    answers, threads = [], torch.get_num_threads()
    for cores in (1, 3):
        monkeypatch.setattr(classifier, "available_cores", lambda cores=cores: cores)
        torch.set_num_threads(cores)
        answers.append(classifier.train_and_predict(TASK, DATA, DATA, "cpu"))
        assert torch.get_num_threads() == cores
    torch.set_num_threads(threads)
    np.testing.assert_equal(*answers)


def test_a_slurm_job_loads_no_checkpoint_that_lies_around(monkeypatch):
    expected = classifier.train_and_predict(TASK, DATA, DATA, "cpu")
    Path("hpc_ckpt_1.ckpt").write_text("another program's")
    for name, value in {"SLURM_NTASKS": "1", "SLURM_JOB_NAME": "job", "SLURM_JOB_ID": "1"}.items():
        monkeypatch.setenv(name, value)
    np.testing.assert_equal(classifier.train_and_predict(TASK, DATA, DATA, "cpu"), expected)


def test_a_run_needs_no_cache_to_be_tested_or_resumed(monkeypatch):
    run, longer = run_in("run", *EXPLORATION), run_in("longer", *EXPLORATION, "learner.episodes=4")
    monkeypatch.setenv("AGENTLAB_CACHE", "empty")
    assert agentlab.retest("run").test["shaped"] == run.test["shaped"]
    assert agentlab.resume("run", "learner.episodes=4").test == longer.test
    assert not Path("empty/classifiers").exists()


def pool_of(config, kept, **task):
    return Lab(config | {"task": config["task"] | task}, kept=kept).environment.pool("cpu")


def test_a_kept_pool_serves_until_the_classifiers_settings_change(monkeypatch):
    np.savez("own.npz", images=PIXELS[:60, :8, :8], labels=DATA.labels[:60])
    lab = agentlab.compose("+experiment=exploration", "task=npz", "task.data=own.npz", "task.epochs=1")
    config, kept, original = lab.config, lab.keep(), tuple(lab.environment.pool("cpu"))
    Path("own.npz").rename("moved.npz")
    np.savez("other.npz", images=PIXELS[:60, :8, :8], labels=DATA.labels[60:120])

    def train_again(task, device):
        raise LookupError

    monkeypatch.setattr(pool, "predictions", train_again)
    np.testing.assert_equal(tuple(pool_of(config, kept)), original)
    np.testing.assert_equal(tuple(pool_of(config, kept, data="moved.npz")), original)
    truthful = pool_of(config, kept, adulterated=0)
    assert truthful.hit.sum() == (kept["pool.predicted"] == kept["pool.labels"]).sum()
    assert not np.array_equal(truthful.hit, original[0])
    for change in ({"epochs": 2}, {"seed": 1}, {"data": "other.npz"}):
        with pytest.raises(LookupError):
            pool_of(config, kept, **change)
    Path("other.npz").rename("own.npz")
    with pytest.raises(LookupError):
        pool_of(config, kept)
    with pytest.raises(UserError, match="Restore"):
        pool_of(config, kept | {"pool.given": kept["pool.given"][1:]})
