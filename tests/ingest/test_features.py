"""The same picture or sound gives the same features, however it was saved."""

import struct
import sys
import zlib

import imagehash
import numpy as np
import pytest
from PIL import Image

import fmindex
from fmindex.ingest.encoders import image, series, sound
from tests.files import picture, save_tune


def bits_apart(a, b):
    return ((image.perceptual_hash(a) ^ image.perceptual_hash(b)) % 2**64).bit_count()


def test_the_hash_is_imagehashs_as_a_bigint(tmp_path):
    picture(1).save(tmp_path / "a.png")
    assert f"{image.perceptual_hash(tmp_path / 'a.png') % 2**64:016x}" == str(imagehash.phash(picture(1)))


def test_a_picture_is_taken_upright_and_at_any_size_or_depth(tmp_path):
    picture(1).save(tmp_path / "plain.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(1, 1500).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=turned)
    picture(1).rotate(90, expand=True).save(tmp_path / "sideways.jpg")
    Image.fromarray(np.asarray(picture(1).convert("L"), np.uint16) * 257).save(tmp_path / "deep.png")
    picture(1).convert("CMYK").save(tmp_path / "print.tif")
    for name in ("turned.jpg", "deep.png", "print.tif"):
        assert bits_apart(tmp_path / "plain.png", tmp_path / name) <= 2
    assert bits_apart(tmp_path / "plain.png", tmp_path / "sideways.jpg") > 16


def test_colours_that_are_transparent_do_not_count(tmp_path):
    for name, hidden in (("a.png", picture(2)), ("b.png", picture(3))):
        hidden.putalpha(0)
        hidden.paste(picture(1, 60), (20, 20))
        hidden.save(tmp_path / name)
    picture(1, 60).save(tmp_path / "seen.png")
    assert bits_apart(tmp_path / "a.png", tmp_path / "b.png") == 0
    assert image.histogram(tmp_path / "a.png") == pytest.approx(image.histogram(tmp_path / "seen.png"))


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 25000, 25000, 8, 6, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(fmindex.InputError, match=r"too large.*625000000 pixels"):
        image.perceptual_hash(tmp_path / "huge.png")


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("wav", {"rate": 44100, "channels": 2}),
        ("flac", {"rate": 22050, "volume": 0.05}),
        ("wav", {"rate": 96000, "channels": 6}),
    ],
)
def test_a_sound_is_the_same_at_any_rate_volume_and_number_of_channels(tmp_path, suffix, options):
    plain, other = (sound.mfccs(save_tune(tmp_path / f"{seed}.wav", seed)) for seed in (1, 2))
    copy = sound.mfccs(save_tune(tmp_path / f"copy.{suffix}", 1, **options))
    assert np.linalg.norm(copy - plain) < 0.01 * np.linalg.norm(other - plain)


def test_silence_at_the_ends_hardly_counts(tmp_path):
    plain, other = (sound.mfccs(save_tune(tmp_path / f"{seed}.wav", seed)) for seed in (1, 2))
    padded = sound.mfccs(save_tune(tmp_path / "padded.wav", 1, silence=2))
    assert np.linalg.norm(padded - plain) < 0.25 * np.linalg.norm(other - plain)


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(fmindex.MissingExtraError, match=r'pip install "fastmap-index\[sound\]"'):
        sound.mfccs(save_tune(tmp_path / "a.wav", 1))


def test_normalising_twice_changes_nothing_and_a_flat_series_is_zeros():
    rows = series.normalised(np.array([[1, 5, 2.2, 9], [0.1, 0.1, 0.1, 0.1]]))
    assert (rows[0].mean(), rows[0].std()) == pytest.approx((0, 1))
    assert rows[1].tolist() == [0] * 4
    assert series.normalised(rows).tolist() == rows.tolist()
