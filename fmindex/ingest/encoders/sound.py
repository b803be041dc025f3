"""Recordings, as the course of their mel-frequency cepstral coefficients (MFCCs)."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.extras import library

RATE = 8000  # the lowest in common use, so that a copy at any rate holds all that is measured
HIGHEST = 3600  # in Hz; above it, resampling dampens
PIECES = 8
QUIET = 7  # below the loudest frame, in the logarithm of energy: 30 dB
LONGEST_HOURS = 6
PLAYED_SECONDS = 15

Samples = NDArray[np.float32]


def mfccs(path: Path) -> Samples:
    """The means of 13 coefficients in equal pieces, whatever the volume, and without silence at the ends."""
    kaldi = library("kaldi_native_fbank", "sound")
    options = kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = RATE, 0
    options.mel_opts.high_freq = HIGHEST
    analysis = kaldi.OnlineMfcc(options)
    for block in _mono(path, RATE):
        analysis.accept_waveform(RATE, block * 32768)
    frames = np.array([analysis.get_frame(number) for number in range(analysis.num_frames_ready)])
    if not len(frames) or not np.isfinite(frames).all():
        raise InputError("It is shorter than 25 ms, or holds NaN: leave it out.")
    frames[:, 0] -= frames[:, 0].max()
    loud = np.flatnonzero(frames[:, 0] > -QUIET)
    heard = frames[loud[0] : loud[-1] + 1]
    edges = np.arange(PIECES + 1) * len(heard) / PIECES
    sums = np.cumsum(np.pad(heard, ((1, 0), (0, 0))), axis=0, dtype=float).T
    at_edges = np.array([np.interp(edges, np.arange(len(row)), row) for row in sums]).T
    return np.asarray(np.diff(at_edges, axis=0) / edges[1], np.float32).ravel()


def excerpt(path: Path) -> tuple[str, bytes]:
    """Its start, in a form that every browser plays."""
    samples, written = np.empty(0, np.float32), BytesIO()
    for block in _mono(path, 2 * RATE):
        samples = np.concatenate([samples, block])[: PLAYED_SECONDS * 2 * RATE]
        if len(samples) == PLAYED_SECONDS * 2 * RATE:
            break
    library("soundfile", "sound").write(written, np.clip(samples, -1, 1), 2 * RATE, format="MP3")
    return "audio/mpeg", written.getvalue()


def _mono(path: Path, rate: int) -> Iterator[Samples]:
    soundfile, soxr = library("soundfile", "sound"), library("soxr", "sound")
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames > 3600 * LONGEST_HOURS * file.samplerate:
                raise InputError(f"It is longer than {LONGEST_HOURS} hours: cut it into parts.")
            resampler = soxr.ResampleStream(file.samplerate, rate, 1)
            while len(block := file.read(min(file.samplerate * 4, 1 << 18), "float32", always_2d=True)):
                yield resampler.resample_chunk(block.mean(axis=1))
            yield resampler.resample_chunk(np.empty(0, np.float32), last=True)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"It is no WAV, FLAC, Ogg, MP3 or AIFF ({error.error_string.rstrip('.')}): convert it."
        ) from None
