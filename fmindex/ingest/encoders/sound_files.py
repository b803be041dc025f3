"""Decoding a sound's file into one channel, with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.extras import library

# FFmpeg's names. Playlists and the like are left out, as they would make it open other files or addresses.
CONTAINERS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv"
ESTIMATED_LENGTH = ("aac", "amr", "mp3")  # FFmpeg may guess theirs from the first frames' bit rate
EXACT_LENGTH = ("flac", "mov")
LONGEST_HOURS = 6
BLOCK_SECONDS = 4
OPPOSED = -0.25  # a correlation between channels, below which one is taken to be inverted
MOST_DAMAGE = 0.05  # the share of a sound that may be missing

Samples = NDArray[np.float32]


def mono(path: Path, rate: int) -> Iterator[Samples]:
    """All of the sound at this sample rate, in blocks."""
    av = library("av", "sound")
    with _opened(path) as stream:
        # Files that were joined end to end may change their rate or their channels midway.
        for _, frames in groupby(_frames(stream), _shape):
            resampler = av.AudioResampler("flt", rate=rate, frame_size=BLOCK_SECONDS * rate)
            for frame in chain(frames, [None]):
                for block in resampler.resample(frame):
                    yield _mixed(block.to_ndarray().reshape(block.samples, -1))


def require_short(path: Path) -> None:
    """Refuse a sound past the limit without decoding it."""
    with _opened(path) as stream:
        seconds = _stated_seconds(stream)
        if seconds and _container(stream) not in ESTIMATED_LENGTH:
            _require_seconds(seconds)
            return
        ticks, tick = 0, float(stream.time_base)
        for packet in stream.container.demux(stream):
            ticks += packet.duration or 0
            _require_seconds(ticks * tick)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The file's main audio stream."""
    av = library("av", "sound")
    try:
        with av.open(path.absolute(), container_options={"format_whitelist": CONTAINERS}) as container:
            stream = container.streams.best("audio")
            if stream is None:
                raise InputError("It holds no sound: leave it out.")
            yield stream
    except OSError:
        raise
    except av.FFmpegError as error:
        raise InputError(
            f"It is damaged, or no WAV, FLAC, Ogg, MP3, M4A, AAC or AIFF ({error.strerror}): convert it."
        ) from None


def _frames(stream: Any) -> Iterator[Any]:
    """As a player does, pass over a few packets that are no sound, such as tags between joined files."""
    av = library("av", "sound")
    if _container(stream) == "caf" and stream.codec_context.name == "alac":
        # The last packet is short already, and trimming it as libsndfile's header asks would lose sound.
        stream.codec_context.flags2 |= av.codec.context.Flags2.skip_manual
    seconds, packets, damaged = 0.0, 0, 0
    for packet in stream.container.demux(stream):
        packets += 1
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged += 1
            continue
        for frame in frames:
            seconds += frame.samples / frame.rate
            _require_seconds(seconds)
            yield frame
    if damaged > 2 + MOST_DAMAGE * packets:
        raise InputError(f"Of its {packets:,} packets, {damaged:,} are damaged: restore it, or convert it.")
    stated = _stated_seconds(stream)
    if _container(stream) in EXACT_LENGTH and seconds < (1 - MOST_DAMAGE) * stated - 0.5:
        raise InputError(
            f"It ends after {seconds:.1f} of its {stated:.1f} seconds: restore it, or convert it."
        )


def _shape(frame: Any) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.rate


def _container(stream: Any) -> str:
    return str(stream.container.format.name).partition(",")[0]


def _stated_seconds(stream: Any) -> float:
    """0 if the file does not say."""
    return float((stream.duration or 0) * stream.time_base)


def _require_seconds(seconds: float) -> None:
    if seconds > 3600 * LONGEST_HOURS:
        raise InputError(f"It is longer than {LONGEST_HOURS} hours: cut it into parts.")


def _mixed(block: Samples) -> Samples:
    """The mean of the channels. One that would cancel the others is inverted first."""
    total = block[:, 0].astype(float)
    with np.errstate(invalid="ignore"):
        for channel in block.T[1:].astype(float):
            so_far, added = total - total.mean(), channel - channel.mean()
            if so_far @ added < OPPOSED * np.linalg.norm(so_far) * np.linalg.norm(added):
                total -= channel
            else:
                total += channel
    return np.asarray(total / block.shape[1], np.float32)
