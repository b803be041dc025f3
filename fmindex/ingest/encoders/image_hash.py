"""A picture's 64 bits. An ordinary photograph gets ImageHash's pHash.

Each bit of a pHash says whether one of the 64 coarsest waves in the picture's greys is stronger than their
median. Unlike pictures get the same bits if their content does not reach those waves: if it is white on
transparent, faint, of one brightness, tiny, or too plain. Each step here brings one of these into view.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fmindex.ingest.extras import library
from fmindex.mapping.base import Floats

type Bits = NDArray[np.bool_]

# Brightness, contrast and deviations are in levels of 255.
LUMA = np.array([19595, 38470, 7471]) / 65536  # the weights of Pillow's greys
BACKDROPS = (255, 0, 128)
VISIBLE = 12  # the least step in brightness that shows an outline or a subject
MOST_HIDDEN_OUTLINE = 0.3
SMALL_SUBJECT = 0.25  # of the picture's width and of its height
FAINT = 32  # a range of greys in which rounding would decide bits
FLAT = 0.25  # a deviation that is only grain
WEAK_WAVE = 0.002  # of all the waves' strength
MOST_WEAK_WAVES = 40
STRIPE = 32  # see `_stripes`


def of_picture(picture: Image.Image) -> Bits:
    """`picture` is small, and in RGBA."""
    colours = _on_backdrop(np.asarray(picture, float))
    box = _small_subject(colours)
    if box is None:
        return _of_colours(colours)
    # The subject alone would make copies of all pictures that have it, wherever and on whatever colour.
    top, bottom, left, right = box
    height, width, _ = colours.shape
    place = 255 * np.array([top / height, bottom / height, left / width, right / width])
    setting = _stripes(np.concatenate([place, np.median(colours, axis=(0, 1))]))
    return _of_colours(colours[top:bottom, left:right]) ^ setting


def _on_backdrop(pixels: Floats) -> Floats:
    """The colours on white, as on a page. If white hides much of the outline, on black or on grey."""
    colours, alpha = pixels[..., :3], pixels[..., 3:] / 255
    outline = _steps(alpha)
    if not outline.any():
        return colours * alpha + 255 * (1 - alpha)
    hidden_and_colours = []
    for backdrop in BACKDROPS:
        flattened = colours * alpha + backdrop * (1 - alpha)
        hidden = outline[_steps(flattened) < VISIBLE * outline].sum() / outline.sum()
        if hidden <= MOST_HIDDEN_OUTLINE:
            return flattened
        hidden_and_colours.append((hidden, flattened))
    return min(hidden_and_colours, key=lambda pair: pair[0])[1]


def _steps(pixels: Floats) -> Floats:
    """The difference between each two neighbouring pixels, in the channel where it is largest."""
    return np.concatenate([abs(np.diff(pixels, axis=axis)).max(axis=2).ravel() for axis in (0, 1)])


def _small_subject(colours: Floats) -> tuple[int, int, int, int] | None:
    """The top, bottom, left and right of all that stands out from a plain ground, if that is a small part."""
    ground = np.median(colours[::8, ::8], axis=(0, 1))
    stands_out = (abs(colours - ground) > VISIBLE).any(axis=2)
    rows, columns = np.flatnonzero(stands_out.any(axis=1)), np.flatnonzero(stands_out.any(axis=0))
    height, width = stands_out.shape
    if not len(rows) or np.ptp(rows) > SMALL_SUBJECT * height or np.ptp(columns) > SMALL_SUBJECT * width:
        return None
    if colours[~stands_out].std(axis=0).max() > VISIBLE / 4:
        return None
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1


def _of_colours(colours: Floats) -> Bits:
    phash = library("imagehash", "image").phash
    coarse = np.dstack([_resized(colours[..., channel], 32) for channel in range(3)])
    weights = _grey_weights(coarse)
    coarse_greys = coarse @ weights
    if coarse_greys.std() < FLAT or _is_plain(coarse_greys):
        return _of_plain(coarse)
    greys = colours @ weights
    if np.ptp(coarse_greys) < FAINT:
        greys = (coarse_greys - coarse_greys.min()) * 255 / np.ptp(coarse_greys)
    return np.asarray(phash(Image.fromarray((greys + 0.5).astype(np.uint8))).hash).ravel()


def _resized(channel: Floats, side: int) -> Floats:
    picture = Image.fromarray(channel.astype(np.float32))
    return np.asarray(picture.resize((side, side), Image.Resampling.LANCZOS), float)


def _grey_weights(colours: Floats) -> Floats:
    """Brightness, unless the colours are about equally bright. Then the channel that varies most."""
    deviations = colours.std(axis=(0, 1))
    if (colours @ LUMA).std() >= deviations.max() / 16:
        return np.asarray(LUMA)
    return np.asarray(np.eye(3)[deviations.argmax()])


def _is_plain(greys: Floats) -> bool:
    """Whether most waves are missing, as from a gradient, stripes or a symmetrical shape."""
    cosines = np.cos(np.pi * np.outer(np.arange(8), np.arange(len(greys)) + 0.5) / len(greys))
    waves = cosines @ (greys - greys.mean()) @ cosines.T
    strength = np.linalg.norm(greys - greys.mean()) * len(greys) / 2
    return bool(np.count_nonzero(abs(waves) < WEAK_WAVE * strength) > MOST_WEAK_WAVES)


def _of_plain(colours: Floats) -> Bits:
    """A plain picture is known by its colours and where they lie. A faint pattern counts as a clear one."""
    mean = colours.mean(axis=(0, 1))
    pattern = colours - mean
    if FLAT < pattern.std() < STRIPE:
        pattern *= STRIPE / pattern.std()
    return _stripes((mean + pattern).ravel())


def _stripes(levels: Floats) -> Bits:
    """Bits of which about 1.6 change for each level by which all the numbers do, until half have changed.

    Each bit says whether the numbers, as a point, lie in an odd or an even stripe along a random direction.
    The directions come from a digest, which no release of a library can change.
    """
    digest = hashlib.shake_128(b"stripes").digest(64 * (len(levels) + 1))
    random = np.frombuffer(digest, np.uint8).reshape(64, -1)
    directions, shifts = random[:, 1:] - 127.5, random[:, 0] / 128
    along = directions @ levels / np.linalg.norm(directions, axis=1)
    return np.asarray(np.floor(along / STRIPE + shifts) % 2 == 1)
