"""Real data, from Debian's packages."""

import gzip
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from shutil import which

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Pixels = NDArray[np.uint8]


@cache
def fashion(split: str) -> Pixels:
    """Fashion-MNIST (Zalando Research, MIT): "train" has 60,000 images, and "t10k" 10,000."""
    path = _file("dataset-fashion-mnist", f"usr/share/datasets/fashion-mnist/{split}-images-idx3-ubyte.gz")
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 784)


def words() -> list[str]:
    """SCOWL's largest list of American words."""
    return _file("wamerican-insane", "usr/share/dict/american-english-insane").read_text("utf-8").split()


def patches(count: int, first: int = 0) -> Pixels:
    """6×6 colour patches of scikit-learn's photographs and their mirror images, in a seeded order."""
    from sklearn.datasets import load_sample_images

    photographs = np.array(load_sample_images().images)
    photographs = np.concatenate([photographs, photographs[:, :, ::-1]])
    windows = np.lib.stride_tricks.sliding_window_view(photographs, (6, 6), axis=(1, 2))
    order = np.random.default_rng(0).permutation(np.prod(windows.shape[:3]))[first : first + count]
    return np.asarray(windows[np.unravel_index(order, windows.shape[:3])].reshape(count, -1))


def _file(package: str, path: str) -> Path:
    """The installed file, or else that of a copy of the package, which needs no root to unpack."""
    folder = Path(os.environ.get("FMINDEX_BENCH_DATA") or user_cache_path("fmindex"))
    for found in (Path("/", path), folder / path):
        if found.exists():
            return found
    if not which("apt-get"):
        sys.exit(f"Unpack Debian's package {package} into {folder}, so that {folder / path} exists.")
    (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
    for command in ([*apt, "update"], [*apt, "download", package]):
        subprocess.run(command, cwd=folder, check=True)
    subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), folder], check=True)
    return folder / path
