"""The config group `task`: which images, and how the classifier is trained on them."""

import hashlib
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from agentlab import Part, UserError, cache_folder
from agentlab_mnist import idx
from agentlab_mnist.images import Images, checked, read_npz

_HELD_OUT = 7  # one image in this many, as in MNIST, where the data has no test set of its own
_Filters = Annotated[int, Field(ge=1, le=1024)]
_MNIST_SHA256 = "06b0d1f124c4e5fa796686ade41a9b778edacc8622f2195a352ef479ad44fc16"  # of the pixels and labels


class Task(Part):
    """A set of labelled images, and the classifier that is trained on them. Subclass it to add a data set."""

    kind = "task"

    seed: int = Field(0, ge=0, lt=2**32, description="for the classifier and the wrong labels, apart from the agents'")
    train_share: float = Field(0.5, gt=0, lt=1, description="of the training images; the rest are the pool")
    adulterated: float = Field(0.5, ge=0, le=1, description="share of the pool that gets a wrong label")
    epochs: int = Field(50, ge=1, le=10_000)
    batch: int = Field(128, ge=1)
    learning_rate: float = Field(0.001, gt=0)
    filters: tuple[_Filters, _Filters] = Field((32, 64), description="of the two convolutions")
    kernel: int = Field(3, ge=1, le=15)
    dropout: float = Field(0.5, ge=0, lt=1)
    hidden: int = Field(128, ge=1, le=8192)

    @abstractmethod
    def files(self) -> list[Path]:
        """Where the data is. The classifier is cached by their content."""

    @abstractmethod
    def load(self, files: list[Path]) -> tuple[Images, Images]:
        """The training and the test images."""

    def is_mnist(self, train: Images, test: Images) -> bool:
        """Whether what `load` gave is MNIST itself. Other data comes in files of the same names."""
        return False

    def hold_out(self, data: Images, test: Images | None = None) -> tuple[Images, Images]:
        """The training and test images, with a seventh held out if there is no `test`.

        They are shuffled first, because a file may well be sorted by class.
        """
        order = np.random.default_rng(self.seed).permutation(len(data.labels))
        held, kept = np.split(order, [0 if test else len(order) // _HELD_OUT])
        return Images(data.images[kept], data.labels[kept]), test or Images(data.images[held], data.labels[held])


class Mnist(Task):
    """MNIST, by LeCun, Cortes and Burges."""

    option = "mnist"
    folder_name: ClassVar[str] = "MNIST"
    first_labels: ClassVar[tuple[tuple[int, ...], ...]] = (
        (5, 0, 4, 1, 9, 2, 1, 3, 1, 4),
        (7, 2, 1, 0, 4, 1, 4, 9, 5, 9),
    )
    checksums: ClassVar[tuple[str, ...]] = (
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    )

    data: Path | None = Field(None, description="a folder with the four files; null to download them")
    mirrors: list[str] = [
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ]

    def files(self) -> list[Path]:
        if self.data is None:
            return idx.download(cache_folder("data", self.option), self.mirrors, self.checksums)
        files = idx.find_files(self.data, self.folder_name)
        # The data sets share their file names, so one is easily taken for the other.
        for other in (Mnist, FashionMnist):
            if other.option != self.option and (foreign := other.own_files(files)):
                raise UserError(
                    f"{foreign[0]} belongs to {other.option}, not {self.option}. "
                    f"Use task={other.option}, or another folder."
                )
        return files

    @classmethod
    def own_files(cls, files: list[Path]) -> list[Path]:
        """Which of the four files are this data set's: by checksum as downloaded, and by their labels in any form."""
        checksums = {path: hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() for path in files}
        return [path for path in files if checksums[path] in cls.checksums] or [
            path for path in files[1::2] if tuple(idx.read_idx(path, 1)[:10]) in cls.first_labels
        ]

    def is_mnist(self, train: Images, test: Images) -> bool:
        return hashlib.sha256(b"".join(values.tobytes() for values in (*train, *test))).hexdigest() == _MNIST_SHA256

    def load(self, files: list[Path]) -> tuple[Images, Images]:
        images, labels, test_images, test_labels = map(idx.read_idx, files, (3, 1, 3, 1))
        train = checked(images, labels, f"{files[0]} and {files[1].name}")
        return train, checked(test_images, test_labels, f"{files[2]} and {files[3].name}", train)


class FashionMnist(Mnist):
    """Fashion-MNIST, by Xiao, Rasul and Vollgraf."""

    option = "fashion_mnist"
    folder_name = "FashionMNIST"
    first_labels = ((9, 0, 0, 3, 0, 2, 7, 2, 5, 5), (9, 2, 1, 1, 6, 1, 4, 6, 5, 7))
    checksums = (
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    )

    mirrors: list[str] = [
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ]


class Digits(Task):
    """The 8 x 8 digits that come with scikit-learn (Alpaydin and Kaynak), which need no download."""

    option = "digits"

    batch: int = Field(32, ge=1)

    def files(self) -> list[Path]:
        return []

    def load(self, files: list[Path]) -> tuple[Images, Images]:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return self.hold_out(Images(digits.images, digits.target))


class OwnImages(Task):
    """Your own .npz of `images` and `labels`, or one laid out as Keras's or MedMNIST's are."""

    option = "npz"

    data: Path = Field(description="the .npz file")

    def files(self) -> list[Path]:
        if not self.data.is_file():
            raise UserError(f"task.data={self.data} is not a file. Give an .npz of `images` and `labels`.")
        return [self.data]

    def load(self, files: list[Path]) -> tuple[Images, Images]:
        return self.hold_out(*read_npz(self.data))
