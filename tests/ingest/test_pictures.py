"""A picture's content reaches its hash, and ordinary files are read."""

import struct
import sys
import zlib
from itertools import combinations

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw

import fmindex
from fmindex.ingest.encoders import image, image_files
from tests.files import picture

RADIUS = 6


def bits_apart(a, b):
    return ((image.perceptual_hash(a) ^ image.perceptual_hash(b)) % 2**64).bit_count()


def greys(seed):
    return np.asarray(picture(seed).convert("L"), float) / 255


def mask(seed, level=255):
    return Image.fromarray(np.uint8((greys(seed) > 0.5) * level))


def on_transparent(colour, alpha):
    shape = Image.new("RGBA", alpha.size, colour)
    shape.putalpha(alpha)
    return shape


def with_black_logo(seed):
    shape = on_transparent("white", mask(seed))
    shape.paste("black", (10, 10, 60, 50))
    return shape


def with_no_data(seed):
    values = np.float32(greys(seed))
    values[:3, :3], values[5, 5], values[9, 9] = -3e38, np.inf, np.nan
    return Image.fromarray(values)


def with_hot_pixel(seed):
    values = np.uint16(1000 + 60 * greys(seed))
    values[5, 5] = 65535
    return Image.fromarray(values)


def tiny_on_white(seed):
    page = Image.new("RGB", (800, 600), "white")
    page.paste(picture(seed, 60), (360, 270))
    return page


UNLIKE = {
    "white on transparent.png": lambda seed: on_transparent("white", mask(seed)),
    "black on transparent.png": lambda seed: on_transparent("black", mask(seed)),
    "white beside one black logo.png": with_black_logo,
    "nearly transparent.png": lambda seed: on_transparent("grey", mask(seed, 1)),
    "unused alpha.png": lambda seed: Image.merge("RGBA", [*picture(seed).split(), mask(seed, 0)]),
    "zeros and ones.png": lambda seed: mask(seed, 1),
    "narrow 16 bits.png": lambda seed: Image.fromarray(np.uint16(30000 + 90 * greys(seed))),
    "narrow 32 bits.tif": lambda seed: Image.fromarray(np.int32(2**30 + 90 * greys(seed))),
    "hot pixel.tif": with_hot_pixel,
    "no data.tif": with_no_data,
    "equally bright.png": lambda seed: Image.fromarray(
        np.where(greys(seed)[..., None] > 0.5, np.uint8([255, 0, 0]), np.uint8([0, 130, 0]))
    ),
    "tiny on white.png": tiny_on_white,
}


@pytest.mark.parametrize("name", UNLIKE)
def test_unlike_pictures_are_far_apart_and_a_larger_copy_is_near(tmp_path, name):
    paths = [tmp_path / f"{seed} {name}" for seed in range(4)]
    for seed, path in enumerate(paths):
        UNLIKE[name](seed).save(path)
    assert min(bits_apart(*pair) for pair in combinations(paths, 2)) > 2 * RADIUS
    first = UNLIKE[name](0)
    first.resize((2 * first.width, 2 * first.height), Image.Resampling.NEAREST).save(tmp_path / name)
    assert bits_apart(paths[0], tmp_path / name) <= RADIUS


def test_plain_pictures_are_copies_only_of_their_like(tmp_path):
    plain = [Image.new("RGB", (256, 256), it) for it in ("white", "black", "blue", "navy", "red", "#e8e8e8")]
    ramp = Image.linear_gradient("L")
    plain += [ramp.rotate(turn) for turn in (0, 90, 180)]
    plain += [ramp.point(lambda level: 100 + level // 64).rotate(turn) for turn in (0, 90)]
    for colour in ("green", "blue"):
        plain.append(Image.new("RGB", (256, 256), "white"))
        plain[-1].paste(colour, (0, 0, 85, 256))
    for shape in ("ellipse", "rectangle"):
        for box in ((48, 48, 207, 207), (20, 20, 35, 35), (200, 90, 215, 105)):
            plain.append(Image.new("RGB", (256, 256), "white"))
            getattr(ImageDraw.Draw(plain[-1]), shape)(box, "black")
    for number, made in enumerate(plain):
        made.save(tmp_path / f"{number}.png")
    hashes = [image.perceptual_hash(tmp_path / f"{number}.png") for number in range(len(plain))]
    assert min(((a ^ b) % 2**64).bit_count() for a, b in combinations(hashes, 2)) > RADIUS
    for number in (0, 2, 4, 6, 11, 13):
        plain[number].resize((400, 400)).save(tmp_path / "copy.jpg", quality=90)
        assert bits_apart(tmp_path / f"{number}.png", tmp_path / "copy.jpg") <= RADIUS


def test_a_thin_strip_keeps_its_content(tmp_path):
    for seed in (1, 2):
        picture(seed).resize((3000, 8)).save(tmp_path / f"{seed}.png")
    assert bits_apart(tmp_path / "1.png", tmp_path / "2.png") > 2 * RADIUS


def test_a_dark_drawing_on_transparent_is_a_copy_of_itself_on_white(tmp_path):
    drawing = on_transparent("navy", mask(1))
    drawing.save(tmp_path / "a.png")
    Image.alpha_composite(Image.new("RGBA", drawing.size, "white"), drawing).save(tmp_path / "b.png")
    assert bits_apart(tmp_path / "a.png", tmp_path / "b.png") == 0


def test_sixteen_bit_colour_in_a_narrow_range_keeps_its_content(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    picture(1).save(tmp_path / "plain.png")
    rows = b"".join(b"\0" + row.tobytes() for row in np.asarray(picture(1)).astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *picture(1).size, 16, 2, 0, 0, 0))
    deep = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    (tmp_path / "deep.png").write_bytes(deep)
    assert bits_apart(tmp_path / "plain.png", tmp_path / "deep.png") <= 2
    (tmp_path / "deep.ppm").write_bytes(b"P6 2 1 65535\n" + np.arange(6, dtype=">u2").tobytes())
    with pytest.raises(fmindex.InputError, match="too close"):
        image.perceptual_hash(tmp_path / "deep.ppm")


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_blank_frames_at_the_start_are_passed_over(tmp_path, suffix):
    picture(1).save(tmp_path / f"still.{suffix}")
    black, white = (Image.new("RGB", picture(1).size, colour) for colour in ("black", "white"))
    black.save(tmp_path / f"film.{suffix}", save_all=True, append_images=[white, picture(1), picture(2)])
    assert bits_apart(tmp_path / f"still.{suffix}", tmp_path / f"film.{suffix}") <= 4


def test_heic_is_read_upright_and_needs_its_extra(tmp_path, monkeypatch):
    picture(1).save(tmp_path / "plain.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    pillow_heif.register_heif_opener()
    picture(1).rotate(90, expand=True).save(tmp_path / "IMG_1.HEIC", exif=turned.tobytes())
    assert bits_apart(tmp_path / "plain.png", tmp_path / "IMG_1.HEIC") <= 4
    assert image_files.size(tmp_path / "IMG_1.HEIC") == picture(1).size
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(fmindex.MissingExtraError, match=r"fastmap-index\[image\]"):
        image.perceptual_hash(tmp_path / "IMG_1.HEIC")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_odd_exif_tags_do_not_matter_and_the_orientation_still_does(tmp_path, suffix):
    picture(1).save(tmp_path / "plain.png")
    tags = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack(
        "<HHII", 305, 5, 1, 38
    )  # a fraction for a name
    odd = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4) + struct.pack("<ii", 72, 1)
    picture(1).rotate(90, expand=True).save(tmp_path / f"odd.{suffix}", exif=odd)
    picture(1).save(tmp_path / f"garbled.{suffix}", exif=b"Exif\0\0\0\x08" + bytes(24))
    for name in ("odd", "garbled"):
        assert bits_apart(tmp_path / "plain.png", tmp_path / f"{name}.{suffix}") <= 4


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_needs_no_end_marker_but_all_its_rows(tmp_path, progressive):
    whole, cut = tmp_path / "whole.jpg", tmp_path / "cut.jpg"
    picture(1, 1200).save(whole, progressive=progressive)
    cut.write_bytes(whole.read_bytes()[:-2])
    assert bits_apart(whole, cut) == 0
    cut.write_bytes(whole.read_bytes()[:5000])
    with pytest.raises(fmindex.InputError, match="cut short"):
        image.perceptual_hash(cut)
