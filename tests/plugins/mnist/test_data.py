import gzip
import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab import UserError
from agentlab_mnist import idx
from agentlab_mnist.pool import predictions
from agentlab_mnist.tasks import FashionMnist, Mnist, OwnImages
from support import EXPLORATION, outside_data, posix, refusal, start

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 6, 6), np.uint8)
LABELS = np.arange(20, dtype=np.uint8) % 2


def write_idx(folder, zipped=True, labels=LABELS):
    folder.mkdir(parents=True)
    for name, values in zip(idx.NAMES, (IMAGES, labels, IMAGES[:5], labels[:5]), strict=True):
        content = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()
        (folder / (name + ".gz" * zipped)).write_bytes(gzip.compress(content) if zipped else content)
    return folder


@pytest.fixture
def server(tmp_path):
    """Serves this test's folder on the loopback address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as served:
        threading.Thread(target=served.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


@pytest.mark.parametrize(("place", "zipped"), [("", True), ("", False), ("raw", True), ("FashionMNIST/raw", False)])
def test_each_layout_is_read(place, zipped):
    write_idx(Path("my données", place), zipped)
    task = FashionMnist(data="my données")
    train, test = task.load(task.files())
    assert np.array_equal(train.images, IMAGES)
    assert np.array_equal(test.labels, LABELS[:5])


def test_a_download_passes_over_bad_mirrors_and_is_kept(server):
    good, wrong = write_idx(Path("good")), write_idx(Path("wrong"))
    checksums = [hashlib.md5((good / f"{name}.gz").read_bytes()).hexdigest() for name in idx.NAMES]
    (wrong / f"{idx.NAMES[0]}.gz").write_bytes(b"something else")
    Path("cache").mkdir()
    mirrors = [f"{server}/{name}" for name in ("absent", "wrong", "good")]
    assert np.array_equal(idx.read_idx(idx.download(Path("cache"), mirrors, checksums)[0], 3), IMAGES)
    shutil.rmtree(good)
    assert np.array_equal(idx.read_idx(idx.download(Path("cache"), mirrors, checksums)[0], 3), IMAGES)


@posix
def test_real_mnist_passes_its_checksums(server, monkeypatch):
    Path("mirror").symlink_to(outside_data("mnist"))
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    task = Mnist(mirrors=[f"{server}/mirror"])
    train, test = task.load(task.files())
    assert (train.images.shape, test.images.shape) == ((60_000, 28, 28), (10_000, 28, 28))
    assert train.labels[:5].tolist() == [5, 0, 4, 1, 9]
    with pytest.raises(UserError, match="belongs to mnist"):
        FashionMnist(data="mirror").files()
    assert task.is_mnist(train, test)
    assert not task.is_mnist(train, test._replace(images=test.images[::-1]))


@pytest.mark.parametrize(
    ("first_labels", "owner", "other"),
    [([5, 0, 4, 1, 9, 2, 1, 3, 1, 4], Mnist, FashionMnist), ([9, 0, 0, 3, 0, 2, 7, 2, 5, 5], FashionMnist, Mnist)],
)
def test_a_data_set_is_known_unzipped_too(first_labels, owner, other):
    write_idx(Path("data/raw"), zipped=False, labels=np.array(first_labels * 2, np.uint8))
    assert len(owner(data="data").files()) == 4
    with pytest.raises(UserError, match=f"belongs to {owner.option},"):
        other(data="data").files()


def test_a_failed_download_says_what_to_do(server, capsys, monkeypatch):
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    message = refusal(capsys, "+experiment=exploration", f"task.mirrors=['{server}/absent']")
    assert all(words in message for words in ("cache/data/mnist", "task.data=DIR", "task=digits"))


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda own, other: own[:-30], "cut off"), (lambda own, other: other, "not an IDX file of images")],
)
def test_a_damaged_file_is_named(capsys, zipped, damage, cause):
    write_idx(Path("data"), zipped)
    images, labels = (Path("data", name + ".gz" * zipped) for name in idx.NAMES[:2])
    images.write_bytes(damage(images.read_bytes(), labels.read_bytes()))
    message = refusal(capsys, "+experiment=exploration", "task.data=data")
    assert images.name in message
    assert cause in message


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": IMAGES, "labels": LABELS[1:]}, "(20, 6, 6) do not match labels of shape (19,)"),
        ({"x": IMAGES, "labels": LABELS}, "has no images"),
        ({"images": IMAGES, "labels": LABELS.astype(object)}, "plain arrays"),
        ({"x_train": IMAGES, "y_train": LABELS, "x_test": IMAGES}, "has no y_test"),
        ({"images": IMAGES * 1e300, "labels": LABELS}, "not all finite"),
        ({"images": IMAGES, "labels": np.ones((20, 14))}, "one label for each"),
        ({"images": IMAGES, "labels": LABELS, "test_images": IMAGES, "test_labels": ["a"] * 20}, "no test label"),
    ],
)
def test_a_wrong_npz_is_named(capsys, arrays, cause):
    np.savez("own.npz", **arrays)
    message = refusal(capsys, "+experiment=exploration", "task=npz", "task.data=own.npz")
    assert "own.npz" in message
    assert cause in message


COLOUR = np.random.default_rng(1).integers(0, 256, (25, 6, 7, 3), np.uint8)
CLASSES = np.arange(25) % 3


@pytest.mark.parametrize(
    ("names", "images", "labels"),
    [
        ("x_train y_train x_test y_test", COLOUR, CLASSES),
        ("X_train Y_train X_test Y_test", COLOUR, np.eye(3)[CLASSES]),
        ("train_images train_labels test_images test_labels val_images val_labels", COLOUR, CLASSES[:, None]),
        ("images labels test_images test_labels", COLOUR.transpose(0, 3, 1, 2), CLASSES),
    ],
    ids=["keras", "one-hot", "medmnist", "channels first"],
)
def test_each_npz_layout_gives_the_same_images(names, images, labels):
    arrays = images[:20], labels[:20], images[20:], labels[20:], images[:3], labels[:3]
    np.savez("own.npz", **dict(zip(names.split(), arrays, strict=False)))
    task = OwnImages(data="own.npz")
    train, test = task.load(task.files())
    np.testing.assert_equal(tuple(test), (COLOUR[20:], CLASSES[20:]))
    found = {image.tobytes(): label for image, label in zip(*train, strict=True)}
    assert found == {COLOUR[index].tobytes(): CLASSES[index] for index in range(20)}


def test_own_colour_images_sorted_by_named_class_are_learnt():
    images = np.random.default_rng(0).random((200, 8, 10, 3))
    images[100:, ..., 0] += 2
    np.savez("own.npz", images=images, labels=["cat"] * 100 + ["dog"] * 100)
    assert predictions(OwnImages(data="own.npz", epochs=15, batch=16), "cpu")["accuracy"] == 1


def test_cold_jobs_share_one_classifier_and_their_kernels(monkeypatch):
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    jobs = [start(*EXPLORATION, f"seed={seed}") for seed in range(2)]
    said = "".join(job.communicate()[0] for job in jobs)
    assert [job.returncode for job in jobs] == [0, 0], said
    preparations = ("Training the classifier", "Compiling the kernel", "Compiling the learner's update")
    # The engine has a kernel for the test, the assessment and the training. DDPG samples with one, and learns with one.
    assert [said.count(work) for work in preparations] == [1, 3, 2]
    assert len(list(Path("cache/kernels").glob("*.kernel"))) == said.count("Compiling")
    assert len({run.test["classifier_accuracy"] for run in agentlab.load("outputs").runs}) == 1
