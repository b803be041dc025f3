"""All of a sound is heard, in any ordinary file."""

import struct
from functools import cache

import numpy as np
import pytest

import fmindex
from fmindex.ingest.encoders import sound, sound_files
from tests.files import save_sound, tune

RATE = 16_000


@cache
def melody(first_seed):
    return np.concatenate([0.3 * tune(first_seed + note, RATE) for note in range(8)])


@pytest.fixture
def is_copy(tmp_path):
    """Whether a file is far nearer to the first melody than another melody is."""
    plain, other = (sound.mfccs(save_sound(tmp_path / "plain.wav", [melody(it)], RATE)) for it in (0, 10))
    return lambda path: np.linalg.norm(sound.mfccs(path) - plain) < 0.25 * np.linalg.norm(other - plain)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.m4a", "aac", {}),
        ("a.m4a", "alac", {}),
        ("a.caf", "alac", {}),
        ("a.aac", "aac", {}),
        ("a.opus", "libopus", {}),
        ("a.mka", "libopus", {"live": "1"}),
        ("a.mp3", "libmp3lame", {"write_xing": "0"}),
        ("a.aiff", "pcm_s24be", {}),
        ("http:a.wav", "pcm_f64le", {}),
    ],
)
def test_any_ordinary_format_gives_the_same_sound(tmp_path, is_copy, name, codec, options):
    assert is_copy(save_sound(tmp_path / name, [melody(0)] * 2, RATE, codec, **options))


def test_lossless_sound_in_a_caf_is_heard_to_its_last_sample(tmp_path):
    path = save_sound(tmp_path / "a.caf", [melody(0)], RATE, "alac")
    assert np.concatenate([*sound_files.mono(path, RATE)]) == pytest.approx(melody(0), abs=1e-4)


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_that_was_written_to_a_pipe_is_heard_to_its_end(tmp_path, is_copy, size):
    data = bytearray(save_sound(tmp_path / "a.wav", [melody(0)], RATE).read_bytes())
    for place in (4, data.index(b"data") + 4):
        struct.pack_into("<I", data, place, size)
    (tmp_path / "a.wav").write_bytes(data)
    assert is_copy(tmp_path / "a.wav")


def test_a_flac_need_not_state_its_length_but_must_keep_to_it(tmp_path, is_copy):
    path = save_sound(tmp_path / "a.flac", [melody(0)], RATE)
    data = path.read_bytes()
    path.write_bytes(data[:22] + bytes(4) + data[26:])
    assert is_copy(path)
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(fmindex.InputError, match=r"of its 4\.8 seconds"):
        sound.mfccs(path)


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_files_joined_end_to_end_are_heard_whole(tmp_path, is_copy, suffix):
    first, second = np.split(melody(0), 2)
    parts = [
        save_sound(tmp_path / f"part.{suffix}", channels, RATE).read_bytes()
        for channels in ([first], [second] * (2 if suffix == "mp3" else 1))
    ]
    (tmp_path / f"joined.{suffix}").write_bytes(b"".join(parts))
    assert is_copy(tmp_path / f"joined.{suffix}")


@pytest.mark.parametrize("gains", [(1, -1), (-1, 0.9), (0, 1), (1, 1, -1, -1), (0, 0, 0, 1, 0, 0)])
def test_no_channel_is_lost_or_cancels_another(tmp_path, is_copy, gains):
    assert is_copy(save_sound(tmp_path / "a.wav", np.outer(gains, melody(0)), RATE))


def test_a_loud_click_does_not_silence_a_soft_recording(tmp_path):
    wave = melody(0) / 60
    wave[:160] = np.random.default_rng(0).uniform(-0.5, 0.5, 160)
    heard = sound.mfccs(save_sound(tmp_path / "click.wav", [wave], RATE, "pcm_f32le")).reshape(8, -1)
    plain = sound.mfccs(save_sound(tmp_path / "plain.wav", [melody(0)], RATE)).reshape(8, -1)
    assert heard[1:, 1:] == pytest.approx(plain[1:, 1:], abs=0.5)


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_a_sound_past_the_limit_is_refused_before_it_is_decoded(tmp_path, monkeypatch, suffix):
    path = save_sound(tmp_path / f"a.{suffix}", [melody(0)], RATE)
    monkeypatch.setattr(sound_files, "LONGEST_HOURS", 0.001)
    monkeypatch.delattr(sound_files, "mono")
    with pytest.raises(fmindex.InputError, match="longer than"):
        sound.mfccs(path)


@pytest.mark.parametrize("content", ["", "no sound", "ffconcat version 1.0\nfile plain.wav\n"])
def test_text_and_playlists_are_no_sounds(tmp_path, is_copy, content):
    (tmp_path / "a.mp3").write_text(content)
    with pytest.raises(fmindex.InputError, match="convert it"):
        sound.mfccs(tmp_path / "a.mp3")
