"""The experiment's pool: the frozen classifier's answers, beside labels of which some are wrong."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlab import Array, Arrays, UserError, cache_folder, locked, read_arrays, write_arrays
from agentlab_mnist.tasks import Task

_KEPT = "pool."
_CLASSIFIER_CODE = ("classifier.py", "images.py", "kernels.py", "network.py", "tasks.py")
_PAPERS_SHARE = 0.5  # of the images that are the pool, and of the pool that is mislabelled
_PER_IMAGE = ("labels", "given", "predicted", "confidence")
_SINGLE = ("classes", "accuracy", "is_mnist", "data_hash", "settings")


class Pool(NamedTuple):
    """One entry for each image, sorted by predicted class."""

    hit: Array  # whether the prediction equals the given label
    softmax: Array
    class_start: Array
    class_size: Array
    accuracy: float  # on the test set
    papers_data: bool


def _hash(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def predictions(task: Task, device: str) -> Arrays:
    """Trains the classifier, unless one with the same config, data and code is in the cache."""
    files = task.files()
    data_hash, code_hash = _hash(files), _hash(Path(__file__).with_name(name) for name in _CLASSIFIER_CODE)
    key = task.model_dump_json(exclude={"data", "mirrors", "adulterated"}) + data_hash + code_hash
    cached = cache_folder("classifiers") / f"{task.option}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"
    with suppress(UserError):  # absent or damaged
        return read_arrays(cached)
    with locked(cached.with_suffix(".lock"), waiting="Waiting for another job to train the classifier"):
        with suppress(UserError):
            return read_arrays(cached)
        train, test = task.load(files)
        from agentlab_mnist.classifier import train_and_predict

        about = {"is_mnist": task.is_mnist(train, test), "data_hash": data_hash}
        write_arrays(cached, train_and_predict(task, train, test, device) | about)
        return read_arrays(cached)


def adulterate(labels: Array, classes: int, share: float, seed: int) -> Array:
    """Gives exactly `share` of the images a random label other than their own."""
    rng = np.random.default_rng([seed, 1])
    chosen = rng.permutation(len(labels))[: round(share * len(labels))]
    given = labels.copy()
    given[chosen] = (labels[chosen] + rng.integers(1, classes, len(chosen))) % classes
    return given


def pool_arrays(task: Task, device: str, kept: Arrays) -> Arrays:
    """All that a pool is made of, under the names that a run folder keeps.

    What an earlier run `kept` is used as far as the task's settings and data are still the same. The cache, the code
    and the machine then have no say, and the data files may be gone.
    """
    settings = {"name": task.option} | task.model_dump(mode="json", exclude={"mirrors"})
    answers, earlier = _recalled(kept)
    changed = {key for key in earlier if earlier[key] != settings.get(key)} if earlier else set(settings)
    if changed <= {"data", "adulterated"} and ("data" in changed or _has_own_files(task)):
        # By content, since files may have moved, or been replaced where they are.
        changed = changed - {"data"} if answers["data_hash"] == _hash(task.files()) else changed | {"data"}
    if changed - {"adulterated"}:
        answers = predictions(task, device)
    if changed:
        answers["given"] = adulterate(answers["labels"], int(answers["classes"]), task.adulterated, task.seed)
    answers["settings"] = np.array(json.dumps(settings))
    return {_KEPT + name: answers[name] for name in (*_PER_IMAGE, *_SINGLE)}


def _has_own_files(task: Task) -> bool:
    """Whether `task.data` names files that are still there."""
    with suppress(UserError):
        return bool(getattr(task, "data", None) and task.files())
    return False


def _recalled(kept: Arrays) -> tuple[Arrays, dict[str, object]]:
    """The pool among a run's kept arrays, and the settings that made it. Both are empty if there is none."""
    answers = {name.removeprefix(_KEPT): values for name, values in kept.items() if name.startswith(_KEPT)}
    if not answers:
        return {}, {}
    with suppress(KeyError, ValueError, TypeError):
        (shape,) = {answers[name].shape for name in _PER_IMAGE}
        if len(shape) == 1 and shape[0] and not any(answers[name].shape for name in _SINGLE):
            return answers, dict(json.loads(str(answers["settings"])))
    raise UserError("The pool in the run's kept.npz is not as it was written. Restore the file from a copy.")


def build_pool(task: Task, arrays: Arrays) -> Pool:
    """From what `pool_arrays` gave."""
    answers = _recalled(arrays)[0]
    order = np.argsort(answers["predicted"], kind="stable")
    predicted, given, confidence = (answers[name][order] for name in ("predicted", "given", "confidence"))
    start, end = np.searchsorted(predicted, predicted, "left"), np.searchsorted(predicted, predicted, "right")
    papers_data = bool(answers["is_mnist"]) and task.train_share == task.adulterated == _PAPERS_SHARE
    return Pool(predicted == given, confidence, start, end - start, float(answers["accuracy"]), papers_data)
