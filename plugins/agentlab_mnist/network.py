"""The classifier's network: two convolutions, each with pooling, then dropout and two dense layers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d

from agentlab import Array
from agentlab_mnist.kernels import kernels
from agentlab_mnist.tasks import Task


def _channels_last(values: Tensor) -> Array:
    return values.detach().permute(0, 2, 3, 1).contiguous().numpy()


def _channels_first(values: Array) -> Tensor:
    return torch.from_numpy(values).permute(0, 3, 1, 2)


def _room_to_pool(count: int, height: int, width: int, filters: int) -> tuple[Array, Array]:
    shape = count, height // 2, width // 2, filters
    return np.empty(shape, np.float32), np.empty(shape, np.uint8)


class _FusedFeatures(torch.autograd.Function):
    """Both convolutions, unpadded and on the CPU, through `kernels.py`."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, first: Tensor, first_bias: Tensor, second: Tensor, bias: Tensor) -> Tensor:
        (filters, channels, side, _), pixels = first.shape, _channels_last(images)
        loops, taps = kernels(side, channels, filters, len(second)), first.detach().permute(2, 3, 1, 0).contiguous()
        middle = _room_to_pool(len(pixels), pixels.shape[1] - side + 1, pixels.shape[2] - side + 1, filters)
        loops.first_forward(pixels, taps.numpy(), first_bias.detach().numpy(), *middle)
        drive = _channels_last(conv2d(_channels_first(middle[0]), second, bias))
        last = _room_to_pool(*drive.shape)
        loops.pool(drive, *last)
        ctx.held = loops, pixels, taps, middle, last, _channels_last(second)
        return _channels_first(last[0])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        loops, pixels, taps, middle, (out, corners), second = ctx.held
        gradient = (gradient * (_channels_first(out) > 0)).contiguous()
        for_middle, for_second = np.zeros_like(middle[0]), np.zeros_like(second)
        rows = [values.reshape(*values.shape[:2], -1) for values in (middle[0], second, for_middle, for_second)]
        loops.second_backward(*rows[:2], corners, gradient.numpy(), *rows[2:])
        for_taps, for_bias = torch.zeros_like(taps), taps.new_zeros(taps.shape[3])
        loops.first_backward(pixels, *middle, for_middle, for_taps.numpy(), for_bias.numpy())
        return None, for_taps.permute(3, 2, 0, 1), for_bias, _channels_first(for_second), gradient.sum((0, 2, 3))


class Network(nn.Module):
    """For images of `shape`, which is (channels, height, width). With `fused` it runs on the CPU only, but faster."""

    def __init__(self, task: Task, shape: tuple[int, ...], classes: int, fused: bool) -> None:
        super().__init__()
        # Two unpadded convolutions would leave nothing of a small image.
        padding = 0 if min(shape[1:]) >= 5 * task.kernel + 1 else task.kernel // 2
        lost = task.kernel - 1 - 2 * padding
        height, width = (((length - lost) // 2 - lost) // 2 for length in shape[1:])
        # Pooling drops an odd last row or column, so the pixels that would reach only those are left out at once.
        self._used = [None if padding else 4 * length + 3 * lost for length in (height, width)]
        self._fused, self.features = fused and not padding, task.filters[1] * height * width
        self.first = nn.Conv2d(shape[0], task.filters[0], task.kernel, padding=padding)
        self.second = nn.Conv2d(*task.filters, task.kernel, padding=padding)
        self.hidden, self.scores = nn.Linear(self.features, task.hidden), nn.Linear(task.hidden, classes)

    def forward(self, images: Tensor, dropout: Tensor | None = None) -> Tensor:
        """Each class's logit. In training, `dropout` is (image, feature): 0 to drop one, and else its scale."""
        values = images[:, :, : self._used[0], : self._used[1]]
        if self._fused:
            values = _FusedFeatures.apply(values, *self.first.parameters(), *self.second.parameters())
        else:
            for convolution in (self.first, self.second):
                # Pooling before the ReLU gives the same numbers for a quarter of its work.
                values = max_pool2d(convolution(values), 2).relu()
        values = values.flatten(1)
        return self.scores(self.hidden(values if dropout is None else values * dropout).relu())
