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
from support import EXPLORATION, outside_data, refusal, start

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 6, 6), np.uint8)
LABELS = np.arange(20, dtype=np.uint8) % 2


def write_idx(folder, zipped=True):
    folder.mkdir(parents=True)
    for name, values in zip(idx.NAMES, (IMAGES, LABELS, IMAGES[:5], LABELS[:5]), strict=True):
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


def test_real_mnist_passes_its_checksums(server, monkeypatch):
    Path("mirror").symlink_to(outside_data("mnist"))
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    task = Mnist(mirrors=[f"{server}/mirror"])
    train, test = task.load(task.files())
    assert (train.images.shape, test.images.shape) == ((60_000, 28, 28), (10_000, 28, 28))
    assert train.labels[:5].tolist() == [5, 0, 4, 1, 9]
    with pytest.raises(UserError, match="belongs to mnist"):
        FashionMnist(data="mirror").files()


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
    ],
)
def test_a_wrong_npz_is_named(capsys, arrays, cause):
    np.savez("own.npz", **arrays)
    message = refusal(capsys, "+experiment=exploration", "task=npz", "task.data=own.npz")
    assert "own.npz" in message
    assert cause in message


def test_own_colour_images_sorted_by_named_class_are_learnt():
    images = np.random.default_rng(0).random((200, 8, 10, 3))
    images[100:, ..., 0] += 2
    np.savez("own.npz", images=images, labels=["cat"] * 100 + ["dog"] * 100)
    assert predictions(OwnImages(data="own.npz", epochs=15, batch=16), "cpu")["accuracy"] == 1


def test_cold_jobs_share_one_classifier_and_one_kernel(monkeypatch):
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    jobs = [start(*EXPLORATION, f"seed={seed}") for seed in range(2)]
    said = "".join(job.communicate()[0] for job in jobs)
    assert [job.returncode for job in jobs] == [0, 0], said
    preparations = ("Training the classifier", "Compiling the kernel", "Compiling DDPG")
    assert [said.count(work) for work in preparations] == [1, 1, 1]
    assert len({run.test["classifier_accuracy"] for run in agentlab.load("outputs").runs}) == 1
