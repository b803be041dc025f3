"""Pictures, as perceptual hashes or colour histograms."""

from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fmindex.ingest.encoders import image_files, image_hash

SIDE = 256  # of the copy that features are taken from
SHADES = 4  # of each primary colour


def perceptual_hash(path: Path) -> int:
    """The picture's 64 bits, as a bigint."""
    bits = image_hash.of_picture(image_files.read(path, SIDE))
    return int.from_bytes(np.packbits(bits).tobytes(), signed=True)


def histogram(path: Path) -> NDArray[np.float32]:
    """The shares of 64 colours. A pixel counts as far as it is opaque."""
    pixels = np.asarray(image_files.read(path, SIDE)).reshape(-1, 4)
    colours = pixels[:, :3] // (256 // SHADES) @ SHADES ** np.arange(2, -1, -1)
    weights = np.bincount(colours, pixels[:, 3], SHADES**3)
    return np.asarray(weights / max(weights.sum(), 1), np.float32)


def thumbnail(path: Path, side: int = 160) -> tuple[str, bytes]:
    written = BytesIO()
    image_files.read(path, side).save(written, "WEBP", quality=85)
    return "image/webp", written.getvalue()
