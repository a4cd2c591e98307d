"""The convolutional classifier, and its training with PyTorch Lightning."""

import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from torch import Tensor, nn

from agentlab import Array, Arrays, UserError, activity, available_cores, torch_device
from agentlab_mnist.images import Images
from agentlab_mnist.tasks import Task

_PREDICTED_AT_ONCE = 256


def network(task: Task, shape: tuple[int, ...], classes: int) -> nn.Sequential:
    """For images of (channels, height, width)."""
    # Two unpadded convolutions would leave nothing of a small image.
    padding = 0 if min(shape[1:]) >= 5 * task.kernel + 1 else task.kernel // 2
    features = nn.Sequential()
    for before, after in zip((shape[0], task.filters[0]), task.filters, strict=True):
        # Pooling before the ReLU gives the same numbers for a quarter of its work.
        features.extend(
            nn.Sequential(nn.Conv2d(before, after, task.kernel, padding=padding), nn.MaxPool2d(2), nn.ReLU())
        )
    flat = features(torch.zeros(1, *shape)).numel()
    head = (
        nn.Flatten(),
        nn.Dropout(task.dropout),
        nn.Linear(flat, task.hidden),
        nn.ReLU(),
        nn.Linear(task.hidden, classes),
    )
    return nn.Sequential(*features, *head)


class Classifier(pl.LightningModule):
    def __init__(self, layers: nn.Module, learning_rate: float, advance: Callable[[], None]) -> None:
        super().__init__()
        self.layers, self.learning_rate, self.advance = layers, learning_rate, advance

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> Tensor:
        self.advance()
        return nn.functional.cross_entropy(self.layers(batch[0]), batch[1])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)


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
    return torch.from_numpy(images.reshape(*images.shape[:3], -1).astype(np.float32)).div_(scale).permute(0, 3, 1, 2)


def fit(task: Task, images: Tensor, labels: Tensor, classes: int, device: torch.device) -> nn.Module:
    layers: Any = network(task, images.shape[1:], classes)
    layers.to(memory_format=torch.channels_last)
    batches = Batches(images, labels, task.batch)
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    with activity("Training the classifier, once", task.epochs * len(batches)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer = pl.Trainer(
            max_epochs=task.epochs,
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            # Otherwise Lightning takes a Slurm job's signals and requeueing over.
            plugins=[LightningEnvironment()],
            barebones=True,
        )
        try:
            trainer.fit(Classifier(layers, task.learning_rate, advance), batches)
        except SystemExit:  # what Lightning turns Ctrl-C and SIGTERM into
            raise KeyboardInterrupt from None
    return layers.to(device).eval()


def train_and_predict(task: Task, train: Images, test: Images, device_name: str) -> Arrays:
    """Train on the first of the training images, and predict the rest of them, the pool."""
    device, threads = torch_device(device_name), torch.get_num_threads()
    classes, numbered = np.unique(np.concatenate([train.labels, test.labels]), return_inverse=True)
    labels, test_labels = np.split(numbered, [len(train.labels)])
    split = min(max(round(task.train_share * len(labels)), 1), len(labels) - 1)
    scale = float(np.abs(train.images).max()) or 1.0

    # Other jobs are waiting for this result, so it may use every core.
    torch.set_num_threads(available_cores())
    with torch.random.fork_rng([]):
        torch.manual_seed(task.seed)
        layers = fit(
            task, as_tensor(train.images[:split], scale), torch.from_numpy(labels[:split]), len(classes), device
        )
    with torch.inference_mode():
        pool, tested = (
            torch.cat([layers(part.to(device)).cpu() for part in as_tensor(images, scale).split(_PREDICTED_AT_ONCE)])
            for images in (train.images[split:], test.images)
        )
    torch.set_num_threads(threads)
    if not pool.isfinite().all():
        raise UserError("The classifier's training diverged. Lower task.learning_rate.")
    confidence, predicted = pool.softmax(1).max(1)
    return {
        "labels": labels[split:],
        "predicted": predicted.numpy(),
        "confidence": confidence.numpy(),
        "classes": np.array(len(classes)),
        "accuracy": np.mean(tested.argmax(1).numpy() == test_labels),
        "loss": nn.functional.cross_entropy(tested, torch.from_numpy(test_labels)).numpy(),
    }
