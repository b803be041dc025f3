"""Pictures and recordings to add."""

import av
import numpy as np
from PIL import Image

CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".ogg": "libopus", ".mp3": "libmp3lame", ".m4a": "aac"}


def picture(seed, side=120):
    """Soft blotches of colour."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    return Image.fromarray(coarse).resize((side * 4 // 3, side), Image.Resampling.BICUBIC)


def save_pictures(folder, count):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        picture(seed).save(folder / f"{seed}.png")
    return folder


def tune(seed, rate=8000, seconds=0.6):
    """A hum whose overtones swell and fade, over a faint hiss of fixed tones. Its peak is 1."""
    random, times = np.random.default_rng(seed), np.arange(int(rate * seconds)) / rate
    pitches, swells = random.uniform(60, 3500, 150), random.uniform(1, 9, 150)
    weights = np.where(np.arange(150) < 6, 1, 0.03)
    wave = weights @ (np.sin(2 * np.pi * np.outer(pitches, times)) * (1.2 + np.sin(np.outer(swells, times))))
    return wave / abs(wave).max()


def save_tune(path, seed, rate=8000, channels=1, volume=0.3, silence=0.0):
    wave = np.pad(tune(seed, rate) * volume, int(rate * silence))
    return save_sound(path, [wave] * channels, rate)


def save_sound(path, channels, rate, codec=None, **container_options):
    """`channels` holds a row of samples for each."""
    layout = av.AudioLayout(f"{len(channels)}c").name
    frame = av.AudioFrame.from_ndarray(np.float32(channels).T.reshape(1, -1), "flt", layout)
    frame.rate, frame.pts = rate, 0
    codec = codec or CODECS[path.suffix]
    with av.open(path, "w", container_options=container_options) as container:
        stream = container.add_stream(codec, 48000 if codec == "libopus" else rate, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path
