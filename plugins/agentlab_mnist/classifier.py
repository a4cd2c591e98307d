"""Trains the classifier with PyTorch Lightning, to the same bits on any number of cores.

Torch's own threads would add up in an order that depends on their number. So each batch is cut into fixed shards, a
single thread works on each, and their gradients are added in order.
"""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from torch import Tensor
from torch.nn.functional import cross_entropy

from agentlab import Array, Arrays, UserError, activity, available_cores, torch_device
from agentlab_mnist.images import Images, peak
from agentlab_mnist.network import Network
from agentlab_mnist.tasks import Task

_IMAGES_IN_A_SHARD, _MOST_SHARDS = 32, 16
_PREDICTED_AT_ONCE = 64
_PIXELS_WORTH_COMPILING = 20_000_000  # about an epoch of MNIST


def _work_alone() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # a well-trained network's gradients decay into these slow numbers


@contextmanager
def single_threaded_workers() -> Iterator[Executor]:
    """One for each core: other jobs are waiting for this result, so it may use them all."""
    threads = torch.get_num_threads()
    _work_alone()
    try:
        with ThreadPoolExecutor(available_cores(), initializer=_work_alone) as workers:
            yield workers
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


class Classifier(pl.LightningModule):
    """Adam on the cross-entropy. `advance` is called after each batch."""

    def __init__(self, network: Network, task: Task, workers: Executor, advance: Callable[[], None]) -> None:
        super().__init__()
        self.network, self.task, self.workers, self.advance = network, task, workers, advance
        self.automatic_optimization = False

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> None:
        count, kept, weights = len(batch[1]), 1 - self.task.dropout, list(self.parameters())
        dropout = batch[0].new_empty(count, self.network.features).bernoulli_(kept).div_(kept)

        def gradients(images: Tensor, labels: Tensor, dropout: Tensor) -> tuple[Tensor, ...]:
            loss = cross_entropy(self.network(images, dropout), labels, reduction="sum") / count
            return torch.autograd.grad(loss, weights)

        size = max(_IMAGES_IN_A_SHARD, -(-count // _MOST_SHARDS)) if self.device.type == "cpu" else count
        shards = (self.workers.map if count > size else map)(gradients, *(x.split(size) for x in (*batch, dropout)))
        # Fused Adam needs each gradient in its weight's own layout.
        totals = [torch.empty_like(weight).copy_(own) for weight, own in zip(weights, next(shards), strict=True)]
        for shard in shards:
            for total, own in zip(totals, shard, strict=True):
                total.add_(own)
        for weight, total in zip(weights, totals, strict=True):
            weight.grad = total
        optimiser: Any = self.optimizers()
        optimiser.step()
        self.advance()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.task.learning_rate, fused=True)


class Batches:
    """Slices of tensors in memory; a DataLoader would fetch and stack the images one by one."""

    def __init__(self, images: Tensor, labels: Tensor, size: int) -> None:
        self.images, self.labels, self.size = images, labels, size

    def __len__(self) -> int:
        return -(-len(self.labels) // self.size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        for chosen in torch.randperm(len(self.labels)).split(self.size):
            yield self.images[chosen], self.labels[chosen]


def as_tensor(images: Array, scale: float) -> Tensor:
    """As (image, channel, height, width), with channels last in memory."""
    pixels = images.reshape(*images.shape[:3], -1).astype(np.float32, order="C")
    return torch.from_numpy(pixels).div_(scale).permute(0, 3, 1, 2)


def fit(task: Task, images: Tensor, labels: Tensor, classes: int, device: torch.device, workers: Executor) -> Network:
    """A network trained on images as `as_tensor` gives them, and on labels from 0 to `classes` - 1."""
    fused = device.type == "cpu" and task.epochs * images.numel() >= _PIXELS_WORTH_COMPILING
    network: Any = Network(task, images.shape[1:], classes, fused)
    network.to(memory_format=torch.channels_last)
    batches = Batches(images, labels, task.batch)
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    with (
        activity("Training the classifier, once", task.epochs * len(batches)) as advance,
        warnings.catch_warnings(),
        tempfile.TemporaryDirectory() as empty,
    ):
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer = pl.Trainer(
            max_epochs=task.epochs,
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            # In a Slurm job, Lightning would take over the signals, and load any hpc_ckpt_* in its root folder.
            plugins=[LightningEnvironment()],
            default_root_dir=empty,
            barebones=True,
        )
        try:
            trainer.fit(Classifier(network, task, workers, advance), batches)
        except SystemExit:  # what Lightning turns Ctrl-C and SIGTERM into
            raise KeyboardInterrupt from None
    return network.to(device).requires_grad_(False)


def train_and_predict(task: Task, train: Images, test: Images, device_name: str) -> Arrays:
    """Train on the first of the training images, and predict the rest of them, the pool."""
    device, scale = torch_device(device_name), peak(train.images) or 1.0
    classes, numbered = np.unique(np.concatenate([train.labels, test.labels]), return_inverse=True)
    labels, test_labels = np.split(numbered, [len(train.labels)])
    split = min(max(round(task.train_share * len(labels)), 1), len(labels) - 1)

    with single_threaded_workers() as workers, torch.random.fork_rng([]):
        torch.manual_seed(task.seed)
        studied = as_tensor(train.images[:split], scale), torch.from_numpy(labels[:split])
        network = fit(task, *studied, len(classes), device, workers)

        def predict(images: Array) -> Tensor:
            parts = as_tensor(images, scale).split(_PREDICTED_AT_ONCE)
            return torch.cat(list(workers.map(lambda part: network(part.to(device)).cpu(), parts)))

        pool, tested = predict(train.images[split:]), predict(test.images)
        if not pool.isfinite().all():
            raise UserError("The classifier's training diverged. Lower task.learning_rate.")
        confidence, predicted = pool.softmax(1).max(1)
        return {
            "labels": labels[split:],
            "predicted": predicted.numpy(),
            "confidence": confidence.numpy(),
            "classes": np.array(len(classes)),
            "accuracy": np.mean(tested.argmax(1).numpy() == test_labels),
            "loss": cross_entropy(tested, torch.from_numpy(test_labels)).numpy(),
        }
