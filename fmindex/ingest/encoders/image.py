"""Pictures, as perceptual hashes or colour histograms."""

import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from fmindex.errors import InputError
from fmindex.ingest.extras import library

FORMATS = ("AVIF", "BMP", "GIF", "ICO", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")
SIDE = 256  # of the copy that features are taken from
SHADES = 4  # of each primary colour


def perceptual_hash(path: Path) -> int:
    """As a bigint. What is transparent counts as white, as it does on a page."""
    picture = _small(path, SIDE)
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return int.from_bytes(np.packbits(library("imagehash", "image").phash(flat).hash).tobytes(), signed=True)


def histogram(path: Path) -> NDArray[np.float32]:
    """The shares of 64 colours. A pixel counts as far as it is opaque."""
    pixels = np.asarray(_small(path, SIDE)).reshape(-1, 4)
    colours = pixels[:, :3] // (256 // SHADES) @ SHADES ** np.arange(2, -1, -1)
    weights = np.bincount(colours, pixels[:, 3], SHADES**3)
    return np.asarray(weights / max(weights.sum(), 1), np.float32)


def thumbnail(path: Path, side: int = 160) -> tuple[str, bytes]:
    written = BytesIO()
    _small(path, side).save(written, "WEBP", quality=85)
    return "image/webp", written.getvalue()


def _small(path: Path, side: int) -> Image.Image:
    """Upright, in RGBA, and at most this wide and high. Pillow refuses a huge one by its header."""
    Image.init()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=[*filter(Image.OPEN.get, FORMATS)]) as file,
        ):
            file.draft(None, (2 * side, 2 * side))
            ImageOps.exif_transpose(file, in_place=True)
            picture = _in_rgba(file)
            picture.thumbnail((side, side))
            return picture
    except Image.DecompressionBombError as error:
        raise InputError(f"It is too large: scale it down. {str(error).partition(', could')[0]}.") from None
    except UnidentifiedImageError:
        raise InputError(f"It is no picture in {', '.join(FORMATS)}: convert it.") from None


def _in_rgba(picture: Image.Image) -> Image.Image:
    if picture.mode[0] in "IF":  # converting would turn all but the darkest greys white
        greys = np.nan_to_num(np.asarray(picture, np.float32))
        low, high = (0, 65535) if picture.mode.startswith("I;16") else (greys.min(), greys.max())
        picture = Image.fromarray(((greys - low) * (255 / ((high - low) or 1))).round().astype(np.uint8))
    return picture.convert("RGBA")
