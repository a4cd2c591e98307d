"""Finds, downloads and reads the four IDX files of MNIST and its look-alikes."""

import gzip
import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agentlab import Array, UserError, activity, locked

NAMES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
_MAX_BYTES, _PIECE = 2_000_000_000, 2**20
_GZIP_MAGIC = b"\x1f\x8b"


def find_files(root: Path, torchvision_name: str) -> list[Path]:
    """The four files, gzipped or not, in `root` or where torchvision puts them below it."""
    folders = [folder for folder in (root, root / "raw", root / torchvision_name / "raw") if folder.is_dir()]
    files = [path for folder in folders for path in sorted(folder.iterdir()) if path.is_file()]
    by_name = {path.name.lower().removesuffix(".gz").replace(".", "-"): path for path in reversed(files)}
    if missing := [name for name in NAMES if name not in by_name]:
        raise UserError(
            f"task.data={root} lacks {', '.join(missing)} (gzipped or not). Give the folder that holds all four "
            "files, leave task.data out to download them, or use task=digits, which needs none."
        )
    return [by_name[name] for name in NAMES]


def download(folder: Path, mirrors: Sequence[str], checksums: Sequence[str]) -> list[Path]:
    """The four files in `folder`, each fetched from the first mirror that has it with the right MD5 checksum."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with locked(folder / ".lock", waiting="Waiting for another job to download the data"):
        for name, checksum in zip(NAMES, checksums, strict=True):
            problem = "there is no mirror"
            for mirror in mirrors:
                path = folder / f"{name}.gz"
                if path.exists() and pooch.file_hash(str(path), "md5") == checksum:
                    break
                try:
                    with activity(f"Downloading {path.name}"):
                        pooch.retrieve(f"{mirror.rstrip('/')}/{path.name}", f"md5:{checksum}", path.name, folder)
                    break
                except (OSError, ValueError) as error:
                    problem = "its checksum is wrong" if "MD5" in str(error) else type(error).__name__
            else:
                raise UserError(
                    f"Could not download {name}.gz ({problem}). Put the four .gz files in {folder}, or name "
                    "their folder with task.data=DIR. task=digits runs offline."
                )
    return [folder / f"{name}.gz" for name in NAMES]


def read_idx(path: Path, dimensions: int) -> Array:
    """The bytes of an IDX file of images (3 dimensions) or labels (1), in their shape."""
    try:
        with path.open("rb") as raw:
            # By content, because a browser may unzip a download and leave its name.
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == _GZIP_MAGIC else raw
            header = file.read(4 + 4 * dimensions)
            if len(header) < 4 + 4 * dimensions or header[:4] != bytes([0, 0, 8, dimensions]):
                raise ValueError(f"it is not an IDX file of {'images' if dimensions == 3 else 'labels'}")
            shape = np.frombuffer(header[4:], ">u4").tolist()
            size, values = math.prod(shape), bytearray()
            if not 0 < size <= _MAX_BYTES:
                raise ValueError(f"its header promises {'over 2 GB' if size else 'no values'}")
            # In pieces, so that a wrong header costs no more memory than the file holds.
            while len(values) <= size and (piece := file.read(_PIECE)):
                values += piece
        if len(values) != size:
            raise ValueError(f"its header promises {size:,} values, so it is cut off or has been added to")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"Cannot read {path}: it is cut off or damaged ({error}). Fetch it again.") from None
    except (ValueError, OSError) as error:
        raise UserError(f"Cannot read {path}: {error}. Fetch it again.") from None
    except MemoryError:
        raise UserError(f"Cannot read {path}: it does not fit in memory. Use fewer images.") from None
    return np.frombuffer(values, np.uint8).reshape(shape)
