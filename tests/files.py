"""Pictures and recordings to add."""

import numpy as np
import soundfile
from PIL import Image


def picture(seed, side=120):
    """Soft blotches of colour."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    return Image.fromarray(coarse).resize((side * 4 // 3, side), Image.Resampling.BICUBIC)


def save_pictures(folder, count):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        picture(seed).save(folder / f"{seed}.png")
    return folder


def save_tune(path, seed, rate=8000, channels=1, volume=0.3, silence=0.0):
    """A hum whose overtones swell and fade, over a faint hiss of fixed tones."""
    random, times = np.random.default_rng(seed), np.arange(int(rate * 0.6)) / rate
    pitches, swells = random.uniform(60, 3500, 150), random.uniform(1, 9, 150)
    weights = np.where(np.arange(150) < 6, 1, 0.03)
    wave = weights @ (np.sin(2 * np.pi * np.outer(pitches, times)) * (1.2 + np.sin(np.outer(swells, times))))
    wave = np.pad(wave * volume / abs(wave).max(), int(rate * silence))
    soundfile.write(path, np.tile(wave[:, None], channels), rate)
    return path
