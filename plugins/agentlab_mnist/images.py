"""Labelled images as people bring them: the checks that all must pass, and the layouts of an .npz file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlab import Array, UserError, read_arrays

_FEWEST_IMAGES, _MOST_CLASSES = 14, 1000
_NARROWEST, _WIDEST, _MOST_CHANNELS = 4, 256, 4
# The training images and labels, then the test's: under our names, Keras's and MedMNIST's.
_NPZ_NAMES = (
    ("images", "labels", "test_images", "test_labels"),
    ("x_train", "y_train", "x_test", "y_test"),
    ("train_images", "train_labels", "test_images", "test_labels"),
)


class Images(NamedTuple):
    """Images as (count, height, width) or (count, height, width, channels), and a label for each."""

    images: Array
    labels: Array


def checked(images: Array, labels: Array, source: object, like: Images | None = None) -> Images:
    """The arrays in the layout of `Images`, or an error that names `source`. A test set must be `like` the rest."""
    if images.ndim == 4 and images.shape[1] <= _MOST_CHANNELS:
        could_be_last = images.shape[1] >= _NARROWEST and images.shape[3] <= _MOST_CHANNELS
        images = images if could_be_last else np.moveaxis(images, 1, 3)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    elif labels.size and labels.ndim == 2 and labels.dtype.kind in "buif" and _is_one_hot(labels):
        labels = labels.argmax(1)
    if problem := _shape_problem(images, labels, like) or _value_problem(images, labels, like):
        raise UserError(
            f"{source}: {problem}. Give images as (count, height, width), with any channels before or after the "
            "height and width, and one label for each."
        )
    return Images(images, labels)


def _is_one_hot(labels: Array) -> bool:
    return bool(np.isin(labels, (0, 1)).all() and ((labels == 1).sum(1) == 1).all())


def _shape_problem(images: Array, labels: Array, like: Images | None) -> str | None:
    if labels.ndim != 1 or images.ndim not in (3, 4) or len(images) != len(labels):
        return f"images of shape {images.shape} do not match labels of shape {labels.shape}"
    if like and images.shape[1:] != like.images.shape[1:]:
        return f"the test images are {images.shape[1:]}, and the others {like.images.shape[1:]}"
    height, width, channels = (*images.shape[1:], 1)[:3]
    if not (_NARROWEST <= min(height, width) <= max(height, width) <= _WIDEST and 1 <= channels <= _MOST_CHANNELS):
        return (
            f"an image of {images.shape[1:]} must be {_NARROWEST} to {_WIDEST} pixels a side, "
            f"with 1 to {_MOST_CHANNELS} channels"
        )
    return None


def _value_problem(images: Array, labels: Array, like: Images | None) -> str | None:
    if len(labels) < (1 if like else _FEWEST_IMAGES):
        return f"it takes at least {_FEWEST_IMAGES} images, and a test set cannot be empty"
    if images.dtype.kind not in "buif" or not peak(images) <= float(np.finfo(np.float32).max):
        return "the images are not all finite numbers"
    if labels.dtype.kind not in "buifSU" or (labels.dtype.kind == "f" and not np.isfinite(labels).all()):
        return "the labels are not all finite numbers or text"
    if like and not set(labels.tolist()) & set(like.labels.tolist()):
        return f"no test label, such as {labels[0]}, is among the others, such as {like.labels[0]}"
    if not (1 if like else 2) <= (classes := len(np.unique(labels))) <= _MOST_CLASSES:
        return f"it takes 2 to {_MOST_CLASSES} classes, not {classes}"
    return None


def peak(images: Array) -> float:
    """The largest magnitude of any pixel, or NaN if one is."""
    return max(abs(float(images.min())), abs(float(images.max())))


def read_npz(path: Path) -> tuple[Images, Images | None]:
    """The file's training images, and its test images if it has any."""
    arrays = {name.lower(): np.asarray(values) for name, values in read_arrays(path).items()}
    names = max(_NPZ_NAMES, key=lambda names: len(arrays.keys() & names[:2]))
    wanted = names if arrays.keys() & names[2:] else names[:2]
    if missing := [name for name in wanted if name not in arrays]:
        raise UserError(
            f"{path} has no {' or '.join(missing)}, only {', '.join(arrays) or 'an empty archive'}. Name the arrays "
            + ", or ".join(" and ".join(names[:2]) for names in _NPZ_NAMES)
            + "."
        )
    images, labels, *test = (arrays[name] for name in wanted)
    train = checked(images, labels, path)
    return train, checked(test[0], test[1], path, train) if test else None
