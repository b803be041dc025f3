"""The mappings for users' functions never put a match beyond reach, however the data is shaped."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fmindex.mapping.euclidean import FastMapCoordinates
from fmindex.mapping.leaves import leaf_order
from fmindex.mapping.pivots import PivotDistances


@pytest.mark.parametrize("kind", [FastMapCoordinates, PivotDistances])
@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    length=st.sampled_from([1, 2, 3, 10, 40]),
    decay=st.sampled_from([1, 0.7, 0.02]),
    size=st.sampled_from([1e-20, 1, 1e20]),
    precision=st.sampled_from([np.float32, np.float64]),
)
def test_no_match_lies_beyond_the_reach_of_a_probe(kind, seed, length, decay, size, precision):
    random = np.random.default_rng(seed)
    points = random.normal(size=(120, length)) * float(decay) ** np.arange(length)
    points[-10:] *= 10.0 ** random.integers(1, 14, (10, 1))  # outliers
    twins = points + random.normal(size=points.shape) * 10.0 ** random.integers(-9, 0, (120, 1))
    distances = (cdist(*[np.vstack([points, twins])] * 2) * size).astype(precision).astype(float)

    fitted_on = (
        (distances[:120, :120], 10_000) if kind is PivotDistances else (lambda i: distances[i, :120], 0)
    )
    mapping, pivots = kind.fit(*fitted_on)
    images = mapping.map(distances[:, pivots])
    norm = "euclidean" if kind.norm == "l2" else "chebyshev"
    for a in range(120):
        for b in (a, a + 120, *random.integers(240, size=4), 119):
            reach = mapping.reach(images.head[[a]], distances[a, b])
            assert cdist([images.head[a]], [images.head[b]], norm) <= reach
            assert cdist([images.best[a]], [images.best[b]], norm) <= reach


def test_leaves_hold_near_heads():
    heads = np.random.default_rng(0).random((4099, 2))
    order = leaf_order(heads, 16)
    assert sorted(order) == list(range(4099))
    sides = np.ptp(heads[order[:4096]].reshape(-1, 16, 2), axis=1)
    assert sides.prod(axis=1).sum() < 1  # they hardly overlap
