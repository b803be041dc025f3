"""A picture's 64 bits. An ordinary photograph gets ImageHash's pHash.

Each bit of a pHash says whether one of the 64 coarsest waves in the picture's greys is stronger than their
median. Unlike pictures get the same bits if their content does not reach those waves: if it is white on
transparent, faint, of one brightness, tiny, or too plain. Each step here brings one of these into view.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fmindex.ingest.extras import library
from fmindex.mapping.base import Floats

type Bits = NDArray[np.bool_]
type Planes = NDArray[np.float32]  # by channel, row and column, in which NumPy compares channels fastest

COARSE_SIDE = 32  # as in pHash
COSINES = np.cos(np.pi * np.outer(np.arange(8), np.arange(COARSE_SIDE) + 0.5) / COARSE_SIDE)

# Brightness, contrast and deviations are in levels of 255.
LUMA = np.array([19595, 38470, 7471]) / 65536  # the weights of Pillow's greys
BACKDROPS = (255, 0, 128)
VISIBLE = 12  # the least step in brightness that shows an outline or a subject
MOST_HIDDEN_OUTLINE = 0.3
SMALL_SUBJECT = 0.25  # of the picture's width and of its height
CLEAR_GREYS = 10  # a deviation that is over a 16th of any channel's
FAINT = 32  # a range of greys in which rounding would decide bits
FLAT = 0.25  # a deviation that is only grain
WEAK_WAVE = 0.002  # of all the waves' strength
MOST_WEAK_WAVES = 40
STRIPE = 32  # see `_stripes`


def of_picture(picture: Image.Image) -> Bits:
    """`picture` is small, and in RGBA."""
    colours = _on_backdrop(np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C"))
    box = _small_subject(colours)
    if box is None:
        return _of_colours(colours)
    # The subject alone would make copies of all pictures that have it, wherever and on whatever colour.
    top, bottom, left, right = box
    _, height, width = colours.shape
    place = 255 * np.array([top / height, bottom / height, left / width, right / width])
    setting = _stripes(np.concatenate([place, np.median(colours, axis=(1, 2))]))
    return _of_colours(colours[:, top:bottom, left:right]) ^ setting


def _on_backdrop(pixels: Planes) -> Planes:
    """The colours on white, as on a page. If white hides much of the outline, on black or on grey."""
    colours, alpha = pixels[:3], pixels[3:] / np.float32(255)
    if alpha.min() == 1:
        return colours
    outline = _steps(alpha[0])
    least_steps, most_hidden = VISIBLE * outline, MOST_HIDDEN_OUTLINE * outline.sum()
    hidden_and_colours = []
    for backdrop in BACKDROPS:
        flattened = colours * alpha
        flattened += backdrop * (1 - alpha)
        # An outline is hidden where no channel shows it. Mostly, the first channel shows enough of it.
        is_hidden = np.ones(len(outline), bool)
        for channel in flattened:
            is_hidden &= _steps(channel) < least_steps
            hidden = outline @ is_hidden
            if hidden <= most_hidden:
                return flattened
        hidden_and_colours.append((hidden, flattened))
    return min(hidden_and_colours, key=lambda pair: pair[0])[1]


def _steps(channel: NDArray[np.float32]) -> NDArray[np.float32]:
    """The difference between each two neighbouring pixels."""
    down, across = channel[1:] - channel[:-1], channel[:, 1:] - channel[:, :-1]
    return abs(np.concatenate([down.ravel(), across.ravel()]))


def _small_subject(colours: Planes) -> tuple[int, int, int, int] | None:
    """The top, bottom, left and right of all that stands out from a plain ground, if that is a small part."""
    _, height, width = colours.shape
    # Whatever the ground is, something stands out in a column with so wide a range. Most pictures end here.
    if np.count_nonzero(np.ptp(colours[1], axis=0) > 2 * VISIBLE) > SMALL_SUBJECT * width + 1:
        return None
    ground = np.median(colours[:, ::8, ::8], axis=(1, 2), keepdims=True)
    stands_out = (abs(colours - ground) > VISIBLE).any(axis=0)
    rows, columns = np.flatnonzero(stands_out.any(axis=1)), np.flatnonzero(stands_out.any(axis=0))
    if not len(rows) or np.ptp(rows) > SMALL_SUBJECT * height or np.ptp(columns) > SMALL_SUBJECT * width:
        return None
    if colours[:, ~stands_out].std(axis=1, dtype=float).max() > VISIBLE / 4:
        return None
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1


def _of_colours(colours: Planes) -> Bits:
    greys = np.einsum("c,cyx->yx", LUMA, colours)
    coarse = _coarse(greys)
    deviation = coarse.std()
    if deviation < CLEAR_GREYS:
        # If the colours are about equally bright, take the channel that varies most.
        deviations = [_coarse(channel).std() for channel in colours]
        if deviation < max(deviations) / 16:
            greys = colours[np.argmax(deviations)]
            coarse, deviation = _coarse(greys), max(deviations)
    if deviation < FLAT or _is_plain(coarse, deviation):
        return _of_plain(np.dstack([_coarse(channel) for channel in colours]))
    if np.ptp(coarse) < FAINT:
        greys = (coarse - coarse.min()) * 255 / np.ptp(coarse)
    phash = library("imagehash", "image").phash
    return np.asarray(phash(Image.fromarray((greys + 0.5).astype(np.uint8))).hash).ravel()


def _coarse(channel: NDArray[Any]) -> Floats:
    picture = Image.fromarray(channel.astype(np.float32))
    return np.asarray(picture.resize((COARSE_SIDE, COARSE_SIDE), Image.Resampling.LANCZOS), float)


def _is_plain(greys: Floats, deviation: float) -> bool:
    """Whether most waves are missing, as from a gradient, stripes or a symmetrical shape."""
    waves = COSINES @ (greys - greys.mean()) @ COSINES.T
    strength = deviation * greys.size / 2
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
