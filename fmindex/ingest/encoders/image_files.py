"""Decoding a picture's file into a small, upright copy that keeps its content."""

import struct
import sys
import warnings
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError

from fmindex.errors import InputError
from fmindex.ingest.extras import library

FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "ICO", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")
WITH_FRAMES = ("AVIF", "GIF", "PNG", "TIFF", "WEBP")
MOST_FRAME_PIXELS = 200_000_000  # that are decoded in the search for a frame with content
CLEAR_CONTRAST = 6  # a deviation, in levels of 255, that a blank frame or page does not reach
NARROW_RANGE = 1 << 14  # of 16-bit values
JPEG_END = b"\xff\xd9"
UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Of 16-bit colour, Pillow keeps each value's high byte. Told of the other byte order, it keeps the low one.
OTHER_BYTE_ORDER = {
    f"{mode};16{order}": f"{mode};16{other}"
    for mode in ("RGB", "RGBA")
    for order, other in (("B", "L"), ("L", "B"), ("N", "B" if sys.byteorder == "little" else "L"))
}


def read(path: Path, side: int) -> Image.Image:
    """The picture in RGBA, at most this wide and high. Of several frames, the first with content."""
    with warnings.catch_warnings(action="ignore"), _opened(path) as file:
        file.draft(None, (2 * side, 2 * side))
        first = _small(_decoded(file, path), side)
        has_frames = file.format in WITH_FRAMES and getattr(file, "is_animated", False)
        if not has_frames or _contrast(first) >= CLEAR_CONTRAST:
            return first
        return _frame_with_content(file, first, side)


def size(path: Path) -> tuple[int, int]:
    """The width and the height in pixels, when upright."""
    with warnings.catch_warnings(action="ignore"), _opened(path) as file:
        # Pillow gives a TIFF's size upright already.
        if file.format != "TIFF" and _orientation(file) in (5, 6, 7, 8):
            return file.height, file.width
        return file.size


def _opened(path: Path) -> ImageFile.ImageFile:
    """Pillow refuses a huge picture by its header."""
    with path.open("rb") as file:
        brand = file.read(12)[4:]
    if brand.startswith(b"ftyp") and not brand.startswith(b"ftypavi"):
        library("pillow_heif", "image").register_heif_opener()
    Image.init()
    try:
        return Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN])
    except Image.DecompressionBombError as error:
        raise InputError(f"It is too large: scale it down. {str(error).partition(', could')[0]}.") from None
    except UnidentifiedImageError:
        raise InputError(f"It is no picture in {', '.join(FORMATS)}: convert it.") from None


def _decoded(file: ImageFile.ImageFile, path: Path) -> Image.Image:
    """The first frame, upright."""
    is_deep_colour = _is_deep_colour(file)
    picture: Image.Image = file
    try:
        file.load()
    except OSError as error:
        if file.format not in ("JPEG", "MPO"):
            raise InputError(f"It is damaged ({error}): restore it, or save it anew.") from None
        picture = _with_end_marker(path, file.size)
    if is_deep_colour:
        picture = _with_low_bytes(picture, path)
    turn = UPRIGHT.get(_orientation(file))
    return picture if turn is None else picture.transpose(turn)


def _orientation(file: Image.Image) -> Any:
    """EXIF data that cannot be parsed has no bearing on the pixels."""
    try:
        return file.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError, ValueError, TypeError, OSError, struct.error:
        return None


def _with_end_marker(path: Path, size: tuple[int, int]) -> Image.Image:
    """Some cameras leave the marker out. If pixels are missing too, the decoder paints them middle grey."""
    damaged = InputError("It is cut short or damaged: restore it, or save it anew.")
    picture = Image.open(BytesIO(path.read_bytes() + JPEG_END), formats=["JPEG"])
    picture.draft(None, size)
    try:
        picture.load()
    except OSError:
        raise damaged from None
    last_row = np.asarray(picture.crop((0, picture.height - 1, picture.width, picture.height)))
    if np.isin(last_row, (127, 128)).all():
        raise damaged
    return picture


def _is_deep_colour(file: ImageFile.ImageFile) -> bool:
    """Whether the file has 16 bits a colour, which only its undecoded tiles show."""
    if file.mode not in ("RGB", "RGBA") or not file.tile:
        return False
    if file.tile[0].codec_name == "ppm":
        arguments: Any = file.tile[0].args
        return bool(arguments[-1] > 255)  # the largest value
    return file.format in ("PNG", "TIFF") and ";16" in _raw_mode(file.tile[0])


def _raw_mode(tile: Any) -> Any:
    return tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args


def _with_low_bytes(high: Image.Image, path: Path) -> Image.Image:
    """A 16-bit colour picture whose values lie in a narrow range has its content in the low bytes."""
    pixels = np.array(high)
    levels = np.ptp(pixels[..., :3])
    if levels >= NARROW_RANGE >> 8:
        return high
    with _opened(path) as low:
        is_in_planes = getattr(low, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) == 2
        if is_in_planes or _raw_mode(low.tile[0]) not in OTHER_BYTE_ORDER:
            if levels < CLEAR_CONTRAST:
                raise InputError(
                    "Its 16-bit values are too close to be read in this layout: save it as RGB PNG."
                )
            return high
        for place, tile in enumerate(low.tile):
            swapped = OTHER_BYTE_ORDER[_raw_mode(tile)]
            arguments = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
            low.tile[place] = tile._replace(args=arguments)
        values = pixels[..., :3] * np.float32(256) + np.asarray(low)[..., :3]
    pixels[..., :3] = _in_eight_bits(values, is_sixteen_bits=True)
    return Image.fromarray(pixels)


def _small(picture: Image.Image, side: int) -> Image.Image:
    if picture.mode[0] in "IF":  # converting would turn all but the darkest greys white
        greys = np.asarray(picture)
        picture = Image.fromarray(_in_eight_bits(greys, picture.mode.startswith("I;16")))
    is_transparent = picture.has_transparency_data
    picture = picture.convert("RGBA")
    if is_transparent:
        _strengthen_alpha(picture)
    if min(picture.size) * side < max(picture.size):  # `thumbnail` would leave no pixel of so thin a strip
        return picture.resize((side, 1) if picture.width > picture.height else (1, side))
    picture.thumbnail((side, side))
    return picture


def _strengthen_alpha(picture: Image.Image) -> None:
    """Scaling down would round faint colours away. If no pixel shows at all, the alpha channel is unused."""
    alpha = picture.getchannel("A")
    strongest = int(np.asarray(alpha).max())
    if strongest == 0:
        picture.putalpha(255)
    elif strongest < 128:
        picture.putalpha(alpha.point([min(level * 255 // strongest, 255) for level in range(256)]))


def _in_eight_bits(values: NDArray[Any], is_sixteen_bits: bool) -> NDArray[np.uint8]:
    """Stretch the range that the content takes, unless it takes a fair part of 16 bits or there is none."""
    low, high = _usual_range(values)
    if is_sixteen_bits and not 0 < high - low < NARROW_RANGE:
        low, high = 0, 65535
    elif low == high:
        low, high = 0, 1 if high <= 1 else max(high, 255)
    levels = np.empty(values.shape, np.uint8)
    for row, own in zip(levels, values, strict=True):  # a row at a time, to spare memory
        row[:] = np.nan_to_num((own.astype(float).clip(low, high) - low) / (high - low) * 255).round()
    return levels


def _usual_range(values: NDArray[Any]) -> tuple[float, float]:
    """The range without hot pixels and marks for "no data", which lie far out among the distinct values."""
    distinct = np.unique(values[np.isfinite(values)]).astype(float)
    if not len(distinct):
        return 0, 0
    lower, upper = np.quantile(distinct, [0.25, 0.75])
    reach = 10 * (upper - lower)
    usual = distinct[(distinct >= lower - reach) & (distinct <= upper + reach)]
    return float(usual[0]), float(usual[-1])


def _frame_with_content(file: ImageFile.ImageFile, first: Image.Image, side: int) -> Image.Image:
    """The first frame with clear contrast, or else the one with the most."""
    best, most_frames = first, MOST_FRAME_PIXELS // max(file.width * file.height, side * side)
    for frame in islice(ImageSequence.Iterator(file), 1, 2 + most_frames):
        best = max(best, _small(frame, side), key=_contrast)
        if _contrast(best) >= CLEAR_CONTRAST:
            break
    return best


def _contrast(picture: Image.Image) -> float:
    """The deviation of the channel that varies most, with grain averaged out."""
    coarse = np.asarray(picture.convert("RGBa").resize((32, 32), Image.Resampling.BOX))
    return float(coarse.std(axis=(0, 1)).max())
