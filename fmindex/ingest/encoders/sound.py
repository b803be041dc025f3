"""Recordings, as the course of their mel-frequency cepstral coefficients (MFCCs)."""

from io import BytesIO
from pathlib import Path

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.encoders import sound_files
from fmindex.ingest.encoders.sound_files import Samples
from fmindex.ingest.extras import library

RATE = 8000  # the lowest in common use, so that a copy at any rate holds all that is measured
HIGHEST = 3600  # in Hz; above it, resampling dampens
COEFFICIENTS = 13
PIECES = 8
QUIET = 7  # below the loud frames, in the logarithm of energy: 30 dB
CLICK_FRAMES = 20  # of 10 ms each
CLICK_SHARE = 0.02  # of the frames that are not silent
PLAYED_SECONDS = 15
PLAYED_RATE = 16_000


def mfccs(path: Path) -> Samples:
    """The means of 13 coefficients in equal pieces, whatever the volume, and without silence at the ends."""
    sound_files.require_short(path)
    frames = _frames(path)
    if not len(frames) or not np.isfinite(frames).all():
        raise InputError("It is shorter than 25 ms, or holds NaN: leave it out.")
    frames[:, 0] -= frames[:, 0].max()
    heard = frames[_between_silences(frames[:, 0])]
    edges = np.arange(PIECES + 1) * len(heard) / PIECES
    sums = np.cumsum(np.pad(heard, ((1, 0), (0, 0))), axis=0, dtype=float).T
    at_edges = np.array([np.interp(edges, np.arange(len(row)), row) for row in sums]).T
    return np.asarray(np.diff(at_edges, axis=0) / edges[1], np.float32).ravel()


def excerpt(path: Path) -> tuple[bytes, bool]:
    """Its start as an MP3, which every browser plays, and whether the sound goes on after that."""
    av, most_samples = library("av", "sound"), PLAYED_SECONDS * PLAYED_RATE
    samples, written = np.empty(0, np.float32), BytesIO()
    for block in sound_files.mono(path, PLAYED_RATE):
        samples = np.concatenate([samples, block])
        if len(samples) > most_samples:
            break
    frame = av.AudioFrame.from_ndarray(samples[None, :most_samples].clip(-1, 1), "fltp", "mono")
    frame.rate = PLAYED_RATE
    with av.open(written, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", PLAYED_RATE, layout="mono", bit_rate=32_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return written.getvalue(), len(samples) > most_samples


def _frames(path: Path) -> Samples:
    """The coefficients of every 10 ms. The first is the logarithm of the energy."""
    kaldi = library("kaldi_native_fbank", "sound")
    options = kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = RATE, 0
    options.mel_opts.high_freq = HIGHEST
    analysis, parts, done = kaldi.OnlineMfcc(options), [np.empty((0, COEFFICIENTS), np.float32)], 0
    for block in sound_files.mono(path, RATE):
        analysis.accept_waveform(RATE, block * 32768)
        ready = [analysis.get_frame(number) for number in range(done, analysis.num_frames_ready)]
        parts.append(np.array(ready, np.float32).reshape(-1, COEFFICIENTS))
        analysis.pop(len(ready))
        done += len(ready)
    return np.concatenate(parts)


def _between_silences(energies: Samples) -> slice:
    """The very loudest frames do not set the level, or one click would turn a soft recording into silence."""
    audible = np.sort(energies[energies > energies.max() - 2 * QUIET])[::-1]
    level = audible[min(CLICK_FRAMES, int(CLICK_SHARE * len(audible)))]
    loud = np.flatnonzero(energies > level - QUIET)
    return slice(loud[0], loud[-1] + 1)
