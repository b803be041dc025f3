"""Lowering a map's stress in linear time: scale a few landmarks fully, and place all objects by those."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.manifold import smacof

from fmindex.mapping.base import Floats, principal_axes
from fmindex.mapping.svd import classical_scaling

LANDMARKS = 256
STEPS = 24
PLACED_AT_ONCE = 512


def arranged(between: Floats, start: Floats) -> Floats:
    """The landmarks' images, from the better of two starts, with the most spread in the first axes."""
    between = (between + between.T) / 2
    if not between.any():
        return np.zeros_like(start)
    count, scale = start.shape[1], between.max()
    tries = [
        smacof(between / scale, n_components=count, init=first / scale, n_init=1, max_iter=150, eps=1e-6)
        for first in (start, classical_scaling(between, count))
    ]
    images = min(tries, key=lambda found: found[1])[0] * scale
    return np.asarray((images - images.mean(axis=0)) @ principal_axes(images))


def placed(to_landmarks: Floats, landmarks: Floats) -> Floats:
    """From its nearest landmark, each step lowers an object's stress against them all (de Leeuw, 1977)."""
    images = landmarks[to_landmarks.argmin(axis=1)]
    for first in range(0, len(images), PLACED_AT_ONCE):
        own, true = images[first : first + PLACED_AT_ONCE], to_landmarks[first : first + PLACED_AT_ONCE]
        for _ in range(STEPS):
            apart = cdist(own, landmarks)
            pulls = np.divide(true, apart, out=np.zeros_like(true), where=apart > 0)
            own[:] = landmarks.mean(axis=0) + (pulls.sum(axis=1)[:, None] * own - pulls @ landmarks) / len(
                landmarks
            )
    return np.asarray(images)
